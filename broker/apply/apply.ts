import type { ConsumerDraft } from "../model/consumer-config.ts";
import { settleConsumer } from "../model/consumer-rules.ts";
import { BrokerError, type Failure } from "../model/errors.ts";
import type { StreamConfig, StreamDraft } from "../model/stream-config.ts";
import type { AssetManager, SeenConsumer, SeenStream } from "../model/stream-manager.ts";
import { settleStream, settleStreamUpdate } from "../model/stream-rules.ts";
import { differingFields, hidesSecrets, type Comparable } from "./difference.ts";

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

/** Sealing turns both denials on, and an update that left them out would be taken for turning them off. */
export function withDenials(draft: StreamDraft): StreamDraft {
  return draft.sealed ? { ...draft, denyDelete: true, denyPurge: true } : draft;
}

/** The config that applying the draft leads to. */
export function wantedStream(draft: StreamDraft): StreamConfig {
  const whole = withDenials(draft);
  return settleStreamUpdate(settleStream(whole, false), whole, false);
}

/** Makes the stream match the draft, and writes nothing if it is known to. */
export async function applyStream<Stream extends SeenStream>(
  manager: AssetManager<Stream>,
  draft: StreamDraft,
): Promise<Applied<Stream>> {
  const wanted = wantedStream(draft);
  const found = await manager.findStream(draft.name);
  const change = changeFor(wanted, found?.config);
  if (found && change.kind === "none" && !hidesSecrets(found.config)) return { change, info: found };
  // Sealing is an update: no stream is created sealed.
  if (!found && draft.sealed) await manager.putStream({ ...draft, sealed: false });
  const info = await manager.putStream(withDenials(draft));
  refuseIfKept("streamInvalid", differingFields(wanted, info.config));
  return { change, info };
}

/** Makes the consumer match the draft, and writes nothing if it does. Throws `streamNotFound` without its stream. */
export async function applyConsumer<Stream extends SeenStream, Consumer extends SeenConsumer>(
  manager: AssetManager<Stream, Consumer>,
  streamName: string,
  draft: ConsumerDraft,
): Promise<Applied<Consumer> & { stream: Stream }> {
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

export function changeFor<Config extends Comparable>(wanted: Config, actual?: Config): Change {
  if (!actual) return { kind: "created" };
  const fields = differingFields(wanted, actual);
  return fields.length === 0 ? { kind: "none" } : { kind: "updated", fields };
}

/** An update that succeeds and leaves a field as it was must not pass for done. */
function refuseIfKept(failure: Failure, fields: string[]): void {
  if (fields.length > 0) throw new BrokerError(failure, `the brokers keep another value of ${fields.join(", ")}`);
}
