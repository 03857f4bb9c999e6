import type { QueueDraft } from "../model/amqp/queue-draft.ts";
import type { Binding, Exchange } from "../model/amqp/topology.ts";
import { textOfBytes } from "../model/bytes.ts";
import type { ConsumerDraft } from "../model/consumer-config.ts";
import type { StreamDraft } from "../model/stream-config.ts";

/** All the bindings that a manifest lists for one queue or exchange. */
export interface BindingSet extends Pick<Binding, "to" | "destination"> {
  bindings: Binding[];
}

/** Something that a manifest asks for. `origin` says where, as "file:line", and `declaredAs` by which kind of resource. */
export type Desired =
  | { kind: "stream"; origin: string; draft: StreamDraft; declaredAs?: string }
  | { kind: "consumer"; origin: string; stream: string; draft: ConsumerDraft }
  | { kind: "queue"; origin: string; draft: QueueDraft }
  | { kind: "exchange"; origin: string; draft: Exchange }
  | { kind: "bindings"; origin: string; draft: BindingSet };

/** Each kind comes after those that it needs. */
export const APPLY_ORDER: readonly Desired["kind"][] = ["stream", "consumer", "exchange", "queue", "bindings"];

export interface DesiredSet {
  /** In `APPLY_ORDER`. */
  desired: Desired[];
  /** Sentences for the user, on what will not be done as it is written. */
  notices: string[];
}

export function nameOf(desired: Desired): string {
  switch (desired.kind) {
    case "stream":
      return `stream ${desired.draft.name}`;
    case "consumer":
      return `consumer ${desired.draft.name} of stream ${desired.stream}`;
    case "queue":
      return `queue ${textOfBytes(desired.draft.queue.name)}`;
    case "exchange":
      return `exchange ${textOfBytes(desired.draft.name)}`;
    case "bindings":
      return `routing to ${desired.draft.to} ${textOfBytes(desired.draft.destination)}`;
  }
}

/** Lets manifests that were written for a cluster run on fewer brokers. */
export function capReplicas(desired: readonly Desired[], limit: number): DesiredSet {
  const replicasOf = ({ draft }: Desired): number => ("replicas" in draft ? (draft.replicas ?? 0) : 0);
  const exceeds = (item: Desired): boolean => replicasOf(item) > limit;
  const capped = <Item extends Desired>(item: Item): Item => ({ ...item, draft: { ...item.draft, replicas: limit } });
  return {
    desired: desired.map((item) => (exceeds(item) ? capped(item) : item)),
    notices: desired
      .filter(exceeds)
      .map((item) => `The ${nameOf(item)} asks for ${replicasOf(item)} replicas and gets ${limit}, one per broker.`),
  };
}
