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
   * match the filters, and leave out no match since the position. Their other fields mean nothing.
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
  /** The link is gone for good, so the origin need keep nothing for it. It may follow `close`, and is tried once. */
  release(): Promise<void>;
  /** This broker stops reading. The outcome of a `read` under way is ignored. */
  close(): void;
}

export const FEED_BATCH_BYTES: number = 512 * 1024;
