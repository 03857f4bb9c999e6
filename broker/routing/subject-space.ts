import type { Slice } from "../model/bytes.ts";
import type { Message } from "../model/message.ts";
import type { Permissions } from "../model/permissions.ts";
import type { Gate } from "./gate.ts";

/** What a user may do, for a service that acts on its behalf. Asking uses up no permission to respond. */
export interface PublisherPermissions {
  readonly rules: Permissions;
  mayPublish(subject: Slice): boolean;
  /** Whether it may publish to every subject that the filter matches. */
  mayPublishAll(filter: string): boolean;
  /** Whether it may subscribe, outside any queue group, and would be sent everything that matches. */
  maySubscribe(filter: string): boolean;
}

/** A user whose permissions do not apply here: one of another account, or of a broker without streams. */
export interface DistantUser {
  /** Whether it has any, where it is. */
  readonly restricted: boolean;
  maySendTo(subject: Slice): boolean;
}

/** Where a message came from. */
export interface Publisher {
  /** Undefined when it is unrestricted. */
  readonly permissions?: PublisherPermissions | undefined;
  readonly standsFor?: DistantUser | undefined;
  /** Set when it passes on what was published elsewhere: in another account, or to a stream. */
  readonly secondHand?: true;
  /** Of one that is reused for other users: the same user, for use after the call that brought it. */
  kept?(): Publisher;
  /** Tells it that a message was dropped, because the broker may not answer to its reply subject. */
  refuseReply?(reply: Slice): void;
  /** Stops reading from the publisher until the gate, which is closed, opens. What is already read may still come. */
  waitFor(gate: Gate): void;
}

/** A publisher is lent for the call, like its message. */
export function keep(publisher: Publisher | undefined): Publisher | undefined {
  return publisher?.kept?.() ?? publisher;
}

/** A part of the broker that takes messages: a stream, or an API. */
export type ServiceHandler = (message: Message, publisher: Publisher | undefined) => void;

/** One account's subjects across the cluster, as the broker's own services use them. */
export interface SubjectSpace {
  /**
   * Takes matching messages that enter the cluster at this broker. Peers are not told, since every broker runs the
   * same services. A service counts as a responder. Returns the function that ends it.
   */
  serve(filter: string, handler: ServiceHandler): () => void;
  /** Sends the broker's own message to subscribers on every broker, and to this broker's services. */
  publish(message: Message): void;
  /** Sends a client's message on under another subject, as if it had published that. */
  publishFor(publisher: Publisher | undefined, message: Message): void;
  /** Sends to the clients that subscribe to `target`, on any broker. They see the message's own subject. */
  deliver(target: Slice, message: Message): void;
  /** Like `deliver`, but also to this broker's services, so that one stream can store another's deliveries. */
  deliverToAll(target: Slice, message: Message, publisher: Publisher | undefined): void;
  /** Whether one of this broker's services takes the subject. */
  hasService(target: Slice): boolean;
  /** Whether one takes exactly this subject, with no wildcard. */
  hasExactService(subject: string): boolean;
  /** Whether `deliver` would reach a client. */
  hasListener(target: Slice): boolean;
  /** Whether a client subscribes to exactly this subject, with no wildcard; in that queue group, unless it is empty. */
  hasExactListener(subject: string, queue: string): boolean;
  /**
   * Calls back when `hasExactListener` or `hasExactService` may have changed for the subject, from within the call that
   * changed it. Returns the function that ends it.
   */
  watchExact(subject: string, changed: () => void): () => void;
  /** The closed gate of a backlogged connection that `deliver` would write to, if there is one. */
  congestion(target: Slice): Gate | undefined;
}

export interface SubjectSpaces {
  space(account: string): SubjectSpace;
}
