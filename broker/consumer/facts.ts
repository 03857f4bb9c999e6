import type { ConsumerConfig } from "../model/consumer-config.ts";
import type { StreamConfig } from "../model/stream-config.ts";
import type { Contents } from "../stream/contents.ts";
import { Pulls } from "./pulls.ts";
import { Push } from "./push.ts";
import type { Sender } from "./sender.ts";

/** A message that keeps failing is among the oldest unacked ones, so a search may stop early. */
const MAX_SEARCHED_DELIVERIES = 4096;

/** What a diagnosis goes by. A span in milliseconds is infinite for what has never happened. */
export interface ConsumerFacts {
  stream: StreamConfig;
  config: ConsumerConfig;
  /** On a mirror, it moves along with the origin's consumer. */
  standsBy: boolean;
  unreadable: boolean;
  /** Never delivered, those that a delay or their key holds back included. */
  pending: number;
  held: number;
  /** Unacked, and due to be sent again. */
  due: number;
  ackPending: number;
  exhausted: number;
  /** Whether the stream has messages after the last that it was sent, or after its start. */
  passedOver: boolean;
  /** Of the unacked messages, the one that was delivered most often. */
  worst: { sequence: number; deliveries: number } | undefined;
  /** Waiting pulls, a queue's subscribers, or 1 for a push subject that somebody listens on. */
  clients: number;
  clientsWantMore: boolean;
  pausedForMs: number;
  sinceClientMs: number;
  sinceDeliveryMs: number;
  sinceAckMs: number;
}

export function factsOf(sender: Sender, contents: Contents, unreadable: boolean, nowMicros: number): ConsumerFacts {
  const { consumer, audience, queue } = sender;
  const { selector, unacked } = consumer;
  const since = (micros: number): number => (micros === 0 ? Infinity : Math.max(0, nowMicros - micros) / 1000);
  const pushes = audience instanceof Push && audience.bound;
  return {
    stream: contents.config,
    config: consumer.config,
    standsBy: consumer.copied === true && contents.config.mirror !== undefined && consumer.standsBy,
    unreadable,
    pending: selector.pending,
    held: queue ? queue.lineup.delayedCount : selector.held.size,
    due: sender.redeliveries.size,
    ackPending: unacked.size,
    exhausted: consumer.exhausted.size,
    passedOver: contents.live.next(selector.cursor + 1) !== 0,
    worst: worstOf(sender),
    clients: audience instanceof Pulls ? audience.count() : (queue?.leases.takers.size ?? Number(pushes)),
    clientsWantMore: audience.wantsMore,
    pausedForMs: Math.max(0, sender.pausedUntilMicros - nowMicros) / 1000,
    sinceClientMs: since(audience.lastActiveMicros()),
    sinceDeliveryMs: since(consumer.lastDeliveryMicros),
    sinceAckMs: since(consumer.ackFloor.lastActiveMicros),
  };
}

function worstOf({ consumer: { unacked } }: Sender): ConsumerFacts["worst"] {
  let worst = unacked.first;
  if (worst < 0) return undefined;
  let left = unacked.redelivered > 0 ? MAX_SEARCHED_DELIVERIES : 0;
  for (let row = worst; row >= 0 && left-- > 0; row = unacked.after(row))
    if (unacked.deliveries(row) > unacked.deliveries(worst)) worst = row;
  return { sequence: unacked.sequence(worst), deliveries: unacked.deliveries(worst) };
}
