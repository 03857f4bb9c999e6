import type { ConsumerDraft } from "../model/consumer-config.ts";
import type { StreamDraft } from "../model/stream-config.ts";

/** Something that a manifest asks for. `origin` says where, as "file:line". */
export type Desired =
  | { kind: "stream"; origin: string; draft: StreamDraft }
  | { kind: "consumer"; origin: string; stream: string; draft: ConsumerDraft };

export interface DesiredSet {
  /** Streams come before consumers. */
  desired: Desired[];
  /** Sentences for the user, on what will not be done as it is written. */
  notices: string[];
}

export function nameOf(desired: Desired): string {
  return desired.kind === "stream"
    ? `stream ${desired.draft.name}`
    : `consumer ${desired.draft.name} of stream ${desired.stream}`;
}

/** Lets manifests that were written for a cluster run on fewer brokers. */
export function capReplicas(desired: readonly Desired[], limit: number): DesiredSet {
  const exceeds = (item: Desired): boolean => (item.draft.replicas ?? 0) > limit;
  const capped = <Item extends Desired>(item: Item): Item => ({ ...item, draft: { ...item.draft, replicas: limit } });
  return {
    desired: desired.map((item) => (exceeds(item) ? capped(item) : item)),
    notices: desired
      .filter(exceeds)
      .map((item) => `The ${nameOf(item)} asks for ${item.draft.replicas} replicas and gets ${limit}, one per broker.`),
  };
}
