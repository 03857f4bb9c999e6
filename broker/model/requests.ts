import type { LeaseCommand } from "./amqp/lease.ts";
import type { QueueStatus } from "./amqp/queue.ts";
import { Slice, type ByteString } from "./bytes.ts";
import type { ConsumerDraft } from "./consumer-config.ts";
import type { Parcel } from "./dead-letter.ts";
import type { FeedBatch, FeedRequest } from "./feed.ts";
import type { ConsumerInfo, StreamInfo } from "./info.ts";
import type { LinkedBatch, LinkReceipt } from "./link-contract.ts";
import type { Nanos } from "./nanos.ts";
import type { StreamDefinition } from "./stream-config.ts";

export interface StreamInfoQuery {
  listDeleted?: boolean;
}

export interface SubjectQuery {
  filter: string;
  offset: number;
  limit: number;
}

export interface SubjectPage {
  /** How many match in all. */
  total: number;
  /** An object of message counts by subject, or empty. It is text, since writing a full page at once would block. */
  countsJson: string;
}

export interface PurgeRequest {
  filter?: string;
  /** Removes only what is below this sequence. */
  belowSequence?: number;
  keep?: number;
}

export type MessageQuery =
  | { kind: "sequence"; sequence: number }
  | { kind: "last"; filter: string }
  /** The first match at or after both bounds. */
  | { kind: "next"; filter: string; fromSequence: number; fromTimeMicros: number };

export type DirectQuery =
  | MessageQuery
  | { kind: "batch"; filter: string; fromSequence: number; fromTimeMicros: number; batch: number; maxBytes: number }
  /** The last message of each matching subject. A bound of 0 sets none. */
  | {
      kind: "lastOfEach";
      filters: string[];
      fromSequence: number;
      upToSequence: number;
      upToTimeMicros: number;
      batch: number;
      maxBytes: number;
    };

export interface MessageCopy {
  subject: string;
  sequence: number;
  timeMicros: number;
  headersBase64: string;
  bodyBase64: string;
}

export interface Page<Item> {
  total: number;
  items: Item[];
}

/** What a stream's leader answers. Requests and replies cross between brokers as JSON. */
export interface StreamCalls {
  info: { request: StreamInfoQuery; reply: StreamInfo };
  listSubjects: { request: SubjectQuery; reply: SubjectPage };
  /** Changes nothing if the stream already has this revision or a later one. */
  configure: { request: StreamDefinition; reply: StreamInfo };
  purge: { request: PurgeRequest; reply: { purged: number } };
  getMessage: { request: MessageQuery; reply: MessageCopy };
  deleteMessage: { request: { sequence: number }; reply: null };
  beginSnapshot: { request: { consumers: boolean }; reply: { token: string; info: StreamInfo } };
  /** With `hold` it reads nothing, and only keeps the snapshot readable. */
  readSnapshot: { request: { token: string; hold?: true }; reply: { base64: string; last: boolean } };
  /** Takes the next entry of a snapshot into a stream that was created for it. */
  restore: { request: { base64: string }; reply: { ended: boolean } };
  takeLinked: { request: LinkedBatch; reply: LinkReceipt };
  forgetLinks: { request: { links: string[] }; reply: null };
  /** Only on the leader's own broker, since the reply is not JSON. */
  readFeed: { request: { request: FeedRequest; life: string; scanned: number }; reply: FeedBatch };
  packLetters: { request: { route: string; target: string; limit: number }; reply: Parcel };
  dispatchLetters: { request: { route: string; upTo: number }; reply: null };
  /** It skips what did not die in `stream`, on a subject that one of the filters matches. */
  redrive: {
    request: { stream: string; filters: string[]; sequences: number[] };
    reply: { redriven: number; skipped: number[]; refusal?: string };
  };
  /** `counts` makes it a use of the queue, which puts off its expiry. */
  queueStatus: { request: { counts: boolean }; reply: QueueStatus };
  dropLeases: { request: { broker: string }; reply: null };
  /** `preferred` is a broker's name. */
  stepDown: { request: { preferred?: string }; reply: null };
  /** An update keeps the consumer's pause, which only `replace` takes from the draft. */
  putConsumer: {
    request: {
      draft: ConsumerDraft;
      action: "create" | "update" | "either" | "replace";
      pedantic: boolean;
      /** Makes it a mirror's copy of the origin's consumer, which has this ack floor. */
      copiedAt?: number;
    };
    reply: ConsumerInfo;
  };
  /** The ack floors of all the lasting consumers of a mirror's origin, by name. */
  followConsumers: { request: { floors: [string, number][] }; reply: null };
  consumerInfo: { request: { consumer: string }; reply: ConsumerInfo };
  consumerNames: { request: { offset: number; limit: number }; reply: Page<string> };
  listConsumers: { request: { offset: number; limit: number }; reply: Page<ConsumerInfo> };
  deleteConsumer: { request: { consumer: string }; reply: null };
  /** `until` is RFC 3339; empty resumes. */
  pauseConsumer: { request: { consumer: string; until: string }; reply: ConsumerInfo };
  unpinConsumer: { request: { consumer: string; group: string }; reply: null };
  /** A sequence of 0 goes back to the ack floor. */
  resetConsumer: { request: { consumer: string; sequence: number }; reply: { info: ConsumerInfo; sequence: number } };
}

export type CallName = keyof StreamCalls;
export type CallRequest<Name extends CallName> = StreamCalls[Name]["request"];
export type CallReply<Name extends CallName> = StreamCalls[Name]["reply"];

/** A 0 or an empty string sets nothing. */
export interface PullRequest {
  batch: number;
  maxBytes: number;
  expiresNs: Nanos;
  heartbeatNs: Nanos;
  noWait: boolean;
  group: string;
  minPending: number;
  minAckPending: number;
  pinId: string;
  priority: number;
}

/** Requests whose answers, if any, go to a subject through the stream's sink. */
export type StreamCommand =
  | LeaseCommand
  | { kind: "pull"; consumer: string; reply: ByteString; request: PullRequest }
  /** With `forOrigin`, a mirror answers in its origin's place. */
  | { kind: "directGet"; reply: ByteString; query: DirectQuery; bodyOnly: boolean; forOrigin?: true }
  /** The answer to a flow control notice. The sequences are the receiver's position, where it states one. */
  | { kind: "resumeFlow"; consumer: string; token: string; streamSequence: number; consumerSequence: number };

/** `none` settles nothing and is only confirmed. */
export const AckKind = { ack: 0, nak: 1, progress: 2, term: 3, none: 4 } as const;
export type AckKind = (typeof AckKind)[keyof typeof AckKind];

/** A client's answer to a delivery. Instances are reused. */
export class Acknowledgement {
  kind: AckKind = AckKind.ack;
  readonly consumer: Slice = new Slice();
  streamSequence = 0;
  consumerSequence = 0;
  deliveries = 0;
  /** Of a nak. */
  delayMs = 0;
  /** Of a term. */
  readonly reason: Slice = new Slice();
  /** Where to confirm once it is committed; empty for nowhere. */
  readonly reply: Slice = new Slice();
}
