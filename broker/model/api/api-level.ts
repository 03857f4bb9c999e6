import { API_LEVEL, NATS_VERSION } from "../compatibility.ts";
import type { Message } from "../message.ts";

export function reportedMetadata(metadata: Record<string, string>, requiredLevel: number): Record<string, string> {
  return {
    ...metadata,
    "_nats.level": String(API_LEVEL),
    "_nats.req.level": String(requiredLevel),
    "_nats.ver": NATS_VERSION,
  };
}

export function needsHigherLevel({ payload, headerLength }: Message): boolean {
  if (headerLength === 0) return false;
  const headers = payload.region.bytes.toString("latin1", payload.start, payload.start + headerLength);
  const level = /\r\nNats-Required-Api-Level: *([^\r]*)/.exec(headers)?.[1];
  return Boolean(level) && !(Number(level) <= API_LEVEL);
}
