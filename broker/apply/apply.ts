import type { ConsumerDraft } from "../model/consumer-config.ts";
import { settleConsumer } from "../model/consumer-rules.ts";
import { BrokerError, type Failure } from "../model/errors.ts";
import type { ConsumerInfo, StreamInfo } from "../model/info.ts";
import type { StreamDraft } from "../model/stream-config.ts";
import type { StreamManager } from "../model/stream-manager.ts";
import { settleStream, settleStreamUpdate } from "../model/stream-rules.ts";
import { differingFields } from "./difference.ts";

export type Change = { kind: "none" } | { kind: "created" } | { kind: "updated"; fields: string[] };

export interface Applied<Info> {
  change: Change;
  info: Info;
}

const TRANSIENT: readonly Failure[] = [
  "noPlacement",
  "unavailable",
  "streamOffline",
  "tooManyRequests",
  "accountNotFound",
  "jetStreamDisabled",
];

/** Whether the same request may succeed later, once there is a quorum or there are enough brokers. */
export function isTransient(error: unknown): boolean {
  return error instanceof BrokerError && TRANSIENT.includes(error.failure);
}

/** Makes the stream match the draft, and writes nothing if it does. */
export async function applyStream(manager: StreamManager, draft: StreamDraft): Promise<Applied<StreamInfo>> {
  // Sealing turns both denials on, and an update that left them out would be taken for turning them off.
  const whole = draft.sealed ? { ...draft, denyDelete: true, denyPurge: true } : draft;
  const wanted = settleStreamUpdate(settleStream(whole, false), whole, false);
  const found = await manager.findStream(draft.name);
  const change = changeFor(wanted, found?.config);
  if (found && change.kind === "none") return { change, info: found };
  // Sealing is an update: no stream is created sealed.
  if (!found && draft.sealed) await manager.putStream({ ...draft, sealed: false });
  const info = await manager.putStream(whole);
  refuseIfKept("streamInvalid", differingFields(wanted, info.config));
  return { change, info };
}

/** Makes the consumer match the draft, and writes nothing if it does. Throws `streamNotFound` without its stream. */
export async function applyConsumer(
  manager: StreamManager,
  streamName: string,
  draft: ConsumerDraft,
): Promise<Applied<ConsumerInfo> & { stream: StreamInfo }> {
  const stream = await manager.findStream(streamName);
  if (!stream) throw new BrokerError("streamNotFound");
  const wanted = settleConsumer(draft, stream.config, false);
  const found = await manager.findConsumer(streamName, draft.name);
  const change: Change = found?.diverged
    ? { kind: "updated", fields: ["partitions"] }
    : changeFor(wanted, found?.config);
  if (found && change.kind === "none") return { change, info: found, stream };
  const info = await manager.putConsumer(streamName, draft);
  refuseIfKept("consumerInvalid", differingFields(wanted, info.config));
  return { change, info, stream };
}

export function describeChange(change: Change, subject: string): string {
  switch (change.kind) {
    case "none":
      return `The ${subject} is up to date`;
    case "created":
      return `Created ${subject}`;
    case "updated":
      return `Updated ${subject} (${change.fields.join(", ")})`;
  }
}

function changeFor<Config extends { metadata: Record<string, string> }>(wanted: Config, actual?: Config): Change {
  if (!actual) return { kind: "created" };
  const fields = differingFields(wanted, actual);
  return fields.length === 0 ? { kind: "none" } : { kind: "updated", fields };
}

/** An update that succeeds and leaves a field as it was must not pass for done. */
function refuseIfKept(failure: Failure, fields: string[]): void {
  if (fields.length > 0) throw new BrokerError(failure, `the brokers keep another value of ${fields.join(", ")}`);
}
