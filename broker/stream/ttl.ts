import { BrokerError } from "../model/errors.ts";
import { nanosToMs } from "../model/nanos.ts";
import type { StreamConfig } from "../model/stream-config.ts";
import { parseGoDuration } from "../model/time-text.ts";
import type { Candidate } from "./candidate.ts";

/** Infinity for never, and undefined for what is no TTL. */
export function parseTtlSeconds(text: string): number | undefined {
  if (text.toLowerCase() === "never") return Infinity;
  if (/^\d{1,15}$/.test(text)) return Number(text);
  const seconds = Math.floor(nanosToMs(parseGoDuration(text) ?? 0) / 1000);
  return seconds < 1 ? undefined : seconds;
}

/** Gives a message the TTL that its header asks for. Throws the refusal. */
export function settleTtl(config: StreamConfig, candidate: Candidate): void {
  const text = candidate.headers.get("Nats-TTL");
  if (text === "") return;
  if (!config.allowMessageTtl) throw new BrokerError("ttlDisabled");
  const seconds = parseTtlSeconds(text);
  if (seconds === undefined) throw new BrokerError("ttlInvalid");
  candidate.ttlSeconds = effectiveTtlSeconds(seconds, config);
  if (candidate.ttlSeconds !== seconds) candidate.headers.set("Nats-TTL", String(candidate.ttlSeconds));
}

/** No shorter than a marker's, since an older value must not outlive its marker and come back. */
export function effectiveTtlSeconds(seconds: number, config: StreamConfig): number {
  if (seconds === 0 || config.maxMessagesPerSubject === 1) return seconds;
  return Math.max(seconds, Math.floor(nanosToMs(config.deleteMarkerTtlNs) / 1000));
}
