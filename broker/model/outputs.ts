import type { LeaseAnswer } from "./amqp/lease.ts";
import { Slice } from "./bytes.ts";
import type { BrokerError } from "./errors.ts";
import type { GroupInfo } from "./info.ts";
import type { StoredMessage } from "./message.ts";
import type { Nanos } from "./nanos.ts";
import { MessageRecord } from "./records.ts";

/** A message on its way to a consumer's client. Instances are reused. */
export class Delivery {
  readonly target: Slice = new Slice();
  /** Whether another stream takes the target, and so stores the delivery. */
  captured = false;
  readonly consumer: Slice = new Slice();
  readonly message: MessageRecord = new MessageRecord();
  /** 1 the first time. */
  deliveries = 0;
  consumerSequence = 0;
  pending = 0;
  headersOnly = false;
  /** Empty unless the client is pinned. */
  readonly pinId: Slice = new Slice();
}

/** What was left of a pull when it ended. */
export interface Unfilled {
  messages: number;
  bytes: number;
}

/** A status in place of a message. */
export type Notice =
  | { kind: "noResponders" | "noMessages" | "tooManyWaiting" | "pushBased" | "consumerDeleted" }
  | { kind: "badRequest"; why: string }
  | { kind: "batchTooLarge" | "bytesTooLarge"; limit: number }
  | { kind: "expiryTooLong"; limitNs: Nanos }
  | {
      kind: "expired" | "requestsPending" | "messageTooLarge" | "batchCompleted";
      unfilled: Unfilled;
    }
  | { kind: "leadershipChanged" | "shuttingDown" | "pinLost"; unfilled: Unfilled }
  | { kind: "wrongPin" }
  | { kind: "lease"; answer: LeaseAnswer }
  /** `stalledOn` is the token of an unanswered flow control notice, or empty. */
  | { kind: "heartbeat"; consumer: string; consumerSequence: number; streamSequence: number; stalledOn: string }
  | { kind: "flowControl"; consumer: string; token: string }
  | { kind: "messageNotFound" | "noResults" | "tooManyResults" }
  /** `upToSequence` is 0 except after `lastOfEach`. */
  | { kind: "endOfBatch"; pending: number; lastSequence: number; upToSequence: number };

export interface DeliveryRef {
  consumer: string;
  streamSequence: number;
  consumerSequence: number;
  deliveries: number;
}

export type StreamEvent =
  | { kind: "streamCreated" | "streamUpdated" | "streamDeleted" }
  | { kind: "leaderElected" | "quorumLost"; group: GroupInfo }
  | { kind: "consumerCreated" | "consumerDeleted"; consumer: string }
  | { kind: "consumerPaused"; consumer: string; paused: boolean; until: string }
  | { kind: "pinned"; consumer: string; group: string; pinId: string }
  | { kind: "unpinned"; consumer: string; group: string; reason: "admin" | "timeout" }
  | ({ kind: "exhausted" | "naked" } & DeliveryRef)
  | ({ kind: "terminated"; reason: string } & DeliveryRef)
  | ({ kind: "ackSampled"; delayNs: number } & DeliveryRef)
  | { kind: "batchAbandoned"; batchId: string; reason: "timeout" | "large" | "incomplete" | "unsupported" };

/** An answer to a publish that says more than a sequence. */
export type Receipt =
  | { kind: "counter"; sequence: number; value: string }
  | { kind: "batch"; sequence: number; batchId: string; count: number; duplicate?: boolean }
  /** Of a fast batch: `every` is how many messages the publisher may send per answer. */
  | { kind: "batchProgress"; batchSequence: number; every: number }
  | { kind: "batchGap"; expected: number; received: number }
  | { kind: "batchError"; batchSequence: number; error: BrokerError };

/**
 * Where one stream's outputs go once they are committed. A protocol implements it, and so decides their encoding.
 * Slices and messages are lent for the call.
 */
export interface StreamSink {
  stored(reply: Slice, sequence: number, duplicate: boolean): void;
  receipt(reply: Slice, receipt: Receipt): void;
  refused(reply: Slice, error: BrokerError): void;
  /** An empty answer: an ack is committed, or a part of a batch was taken. */
  confirmed(reply: Slice): void;
  delivered(delivery: Delivery): void;
  /** What a delivery counts against a pull's byte limit and a flow control window. */
  costOf(delivery: Delivery): number;
  /** If the stream that captures deliveries to the target has fallen behind, says so and calls back when it has not. */
  isBacklogged(target: Slice, cleared: () => void): boolean;
  /** The answer to a direct get. `pending` is -1 outside a batch. */
  found(reply: Slice, message: StoredMessage, bodyOnly: boolean, pending: number, previousSequence: number): void;
  republished(subject: Slice, message: StoredMessage, previousSequence: number, headersOnly: boolean): void;
  notice(target: Slice, notice: Notice): void;
  event(event: StreamEvent): void;
}

export type SinkFactory = (account: string, stream: string) => StreamSink;
