import type { ConsumerConfig } from "../model/consumer-config.ts";
import type { StreamConfig } from "../model/stream-config.ts";
import type { Contents } from "../stream/contents.ts";
import { Pulls } from "./pulls.ts";
import { Push } from "./push.ts";
import type { Sender } from "./sender.ts";

/** Messages that have failed are among the oldest unacked ones, so a search may stop early. */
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
  /** Only a client that asks makes the consumer look at them again, so without one some may be free to go. */
  held: number;
  /** Unacked, and due to be sent again. */
  due: number;
  /** Unacked, and waiting out the delay of a nak. */
  postponed: number;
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
  const clients = audience instanceof Pulls ? audience.count() : (queue?.leases.takers.size ?? Number(pushes));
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
    ...failuresOf(sender, nowMicros),
    clients,
    clientsWantMore: audience.wantsMore,
    pausedForMs: Math.max(0, sender.pausedUntilMicros - nowMicros) / 1000,
    // Asking while a client is there would put off the consumer's expiry. A queue does not know when its last one left.
    sinceClientMs: clients > 0 ? 0 : queue ? Infinity : since(audience.lastActiveMicros()),
    sinceDeliveryMs: since(consumer.lastDeliveryMicros),
    sinceAckMs: since(consumer.ackFloor.lastActiveMicros),
  };
}

function failuresOf({ consumer: { unacked } }: Sender, nowMicros: number): Pick<ConsumerFacts, "worst" | "postponed"> {
  let worst = unacked.first;
  let postponed = 0;
  for (let row = worst, left = MAX_SEARCHED_DELIVERIES; row >= 0 && left-- > 0; row = unacked.after(row)) {
    if (unacked.deliveries(row) > unacked.deliveries(worst)) worst = row;
    if (unacked.nakDueMicros(row) > nowMicros) postponed++;
  }
  if (worst < 0) return { worst: undefined, postponed };
  return { worst: { sequence: unacked.sequence(worst), deliveries: unacked.deliveries(worst) }, postponed };
}
