import { createHash } from "node:crypto";
import { MAX_NAME_BYTES } from "../asset-rules.ts";
import type { ByteString } from "../bytes.ts";

export const QUEUE_TYPES = ["classic", "quorum", "feed"] as const;
export const OVERFLOWS = ["drop-head", "reject-publish", "reject-publish-dlx"] as const;
export const DEAD_LETTER_STRATEGIES = ["at-most-once", "at-least-once"] as const;

/** What a client declared. It is part of the config of the queue's stream, and never changes. */
export interface QueueSettings {
  name: ByteString;
  durable: boolean;
  autoDelete: boolean;
  /** Of an exclusive queue. */
  owner?: { broker: string; connection: string };
  /** The first two differ only in the defaults and headers that a client meets. A feed is read by other clusters alone. */
  type: (typeof QUEUE_TYPES)[number];
  ttlMs?: number;
  expiresMs?: number;
  /** These two count what is ready, and bodies alone. */
  maxLength?: number;
  maxBytes?: number;
  overflow?: (typeof OVERFLOWS)[number];
  /** How often a message may be returned; -1 for any number. */
  deliveryLimit?: number;
  maxPriority?: number;
  singleActiveConsumer?: boolean;
  deadLetterExchange?: ByteString;
  deadLetterKey?: ByteString;
  /** For a target that is full. */
  deadLettersWait?: boolean;
  /** The feed that it gets messages from, in the cluster that its stream's metadata describes. */
  upstream?: ByteString;
  /** The exchange that it passes every message on to. */
  forwardTo?: ByteString;
}

/** Undefined unless the stream is a queue that keeps each message until it is consumed. */
export function workQueueOf({ queue }: { queue?: QueueSettings }): QueueSettings | undefined {
  return queue?.type === "feed" ? undefined : queue;
}

export interface QueueStatus {
  ready: number;
  subscribers: number;
}

/** The one consumer of a queue's stream. */
export const QUEUE_CONSUMER = "queue";

/** Of a queue that was declared without a name. */
export const SERVER_NAMED_PREFIX = "amq.gen-";

export const STREAM_PREFIX = "AMQP_";
const HASH_LENGTH = 32;

/** Frozen, since it finds stored queues. No two queues share one. */
export function streamNameOf(queue: ByteString): string {
  const name = STREAM_PREFIX + queue.replace(/[^\w.-]/g, percentEncoded).replaceAll(".", "~");
  if (name.length <= MAX_NAME_BYTES) return name;
  const hash = createHash("sha256").update(queue, "latin1").digest("hex").slice(0, HASH_LENGTH);
  return `${name.slice(0, MAX_NAME_BYTES - HASH_LENGTH - 1)}+${hash}`;
}

export function percentEncoded(byte: ByteString): string {
  return `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`;
}
