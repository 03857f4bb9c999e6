/** Chooses how the target admits a link's messages. */
export type LinkKind = "deadLetter" | "redrive" | "copy";

/** How far a link has come in its target. */
export interface LinkPosition {
  /** Whoever numbers the messages. Another origin counts afresh. */
  origin: string;
  number: number;
  /** Of the last message that was taken, by its origin's clock. */
  timeMicros?: number;
}

/** Messages on their way from one stream into another. Sending a batch again does no harm, however late. */
export interface LinkedBatch {
  kind: LinkKind;
  /** Tells the link from the others that lead into the same stream. */
  link: string;
  origin: string;
  /** Message records in base64, with rising numbers in place of sequences. None that the target lacks is left out. */
  records: string;
  /** The position once all are taken, if that is past the last of them, as after a stretch that a filter passed over. */
  upTo?: number;
  /** How full the outbox is that dead letters come from. */
  outboxLoad?: number;
  /** Whether a queue at its maximum length passes them over, as RabbitMQ's default has it, rather than make them wait. */
  dropsIfFull?: boolean;
}

export interface LinkReceipt {
  /** Everything up to here is committed in the target. */
  number: number;
  /** Why the next message was not taken. */
  refusal?: string;
}

/** A batch ends with the message that takes it past this. */
export const LINK_BATCH_BYTES: number = 256 * 1024;
