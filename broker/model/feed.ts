/** How far a mirror or a source has come. All of it is committed in the stream that copies. */
export interface FeedPosition {
  /** As an earlier batch named it. Empty if there was none, or if the stream was restored without it. */
  origin: string;
  /** In that origin. With 0, the start in the config applies. */
  sequence: number;
  /** The origin's time of the last message that was copied; 0 for none. */
  timeMicros: number;
}

export interface FeedBatch {
  /** Names one life of the origin. It changes when sequences may have been given out anew. No spaces. */
  origin: string;
  /**
   * Message records, one after another, with the origin's subjects, sequences and times. They are committed there,
   * match the filters, and leave out no match since the position. Of their other fields, only the due time
   * counts, and only from the same account.
   */
  records: Buffer;
  /** The origin has no other match up to this sequence, which is not below the last record's. */
  upTo: number;
  /** How many matches are left after these. */
  pending: number;
}

/** Reads the origin of one mirror or source, wherever that is. One call runs at a time. */
export interface Feed {
  /**
   * The messages after a position, about `FEED_BATCH_BYTES` at most. With nothing to give it waits some seconds for a
   * message, except in the first call and after a failure. The same position may be asked for again, and a work queue
   * or an interest stream must keep whatever is past it. If the origin is not the position's any more, the batch starts
   * with the first message that the position's origin did not have. A rejection's message is shown in the stream's info.
   */
  read(position: FeedPosition): Promise<FeedBatch>;
  /** This broker stops reading. The outcome of a `read` under way is ignored. */
  close(): void;
}

export const FEED_BATCH_BYTES: number = 512 * 1024;

/** What a mirror or source asks of an origin in its own account. */
export interface FeedRequest {
  position: FeedPosition;
  filters: string[];
  /** These two apply until a message has been copied. */
  startSequence: number;
  startTimeMicros: number;
  /** The user's consumer, which then selects the messages and has them kept. */
  consumer?: string;
  /** The name for the consumer that an origin without `limits` retention otherwise makes. */
  holder: string;
  /** The stream that asks. */
  copier: string;
  /** What the last batch said, if this one follows it; otherwise 0. */
  pending: number;
  /** Whether to wait some seconds for a message. */
  wait: boolean;
}

/** As it crosses between brokers. */
export function packBatch({ records, ...rest }: FeedBatch): Buffer {
  return Buffer.concat([Buffer.from(`${JSON.stringify(rest)}\n`), records]);
}

export function unpackBatch(packed: Buffer): FeedBatch {
  const end = packed.indexOf("\n");
  const rest = JSON.parse(packed.toString("utf8", 0, end)) as Omit<FeedBatch, "records">;
  return { ...rest, records: packed.subarray(end + 1) };
}
