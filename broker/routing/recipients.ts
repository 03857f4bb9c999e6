import type { ByteString, Slice } from "../model/bytes.ts";
import type { Message } from "../model/message.ts";
import type { Gate } from "./gate.ts";
import type { Publisher, ServiceHandler } from "./subject-space.ts";

/** One subscription of a client of this broker. */
export interface Subscriber {
  /** The client's connection, as it appears when it publishes. */
  readonly owner: Publisher;
  /** Closed while the connection is backlogged. */
  readonly gate: Gate;
  /** Set where it drops some of what its filter matches, so that a queue group can draw another member. */
  readonly withholds?: ((message: Message, target: Slice) => boolean) | undefined;
  /** May still be called for the message that was on its way when the subscription ended. */
  receive(message: Message, publisher: Publisher | undefined): void;
}

export interface Service {
  readonly handler: ServiceHandler;
  active: boolean;
}

/** A filter that has gained its first service or lost its last. */
export interface ServiceChange {
  account: string;
  filter: string;
  served: boolean;
}

/** What one account's subjects report to the router. */
export interface SpaceObserver {
  announce(announcement: Announcement): void;
  serviceChanged(change: ServiceChange): void;
}

/** The way to another broker's subscribers. */
export interface Link {
  /** Closed while the link is backlogged. */
  readonly gate: Gate;
  announce(announcement: Announcement): void;
  /** For the plain subscribers to `target` there, and one member of each of the first `queueCount` queue groups. */
  forward(account: string, target: Slice, message: Message, queueIds: readonly number[], queueCount: number): void;
}

/** What a broker tells its peers about its clients' subscriptions to one filter. */
export interface Announcement {
  account: string;
  filter: ByteString;
  /** Empty for plain subscriptions. */
  queue: ByteString;
  /** The number by which the announcing broker knows the queue group. */
  queueId: number;
  /** The members of a queue group, or 1 for any number of plain subscriptions. 0 withdraws it. */
  weight: number;
}
