import { ByteWriter } from "../../model/byte-writer.ts";
import type { MessageRecord } from "../../model/records.ts";

/** With a time, it is the first message at or after that. */
export interface Start {
  afterSequence: number;
  fromTimeMicros: number;
}

/** Writes a message into the batch, or leaves it out. */
export type Pack = (message: MessageRecord, into: ByteWriter) => void;

/** A stretch of the origin. An `upTo` of 0 says that the reader has not come further. */
export class Stretch {
  readonly records: ByteWriter = new ByteWriter();
  upTo = 0;
  pending = 0;
}

/** One way of reading an origin from a start onwards. After a rejection it is of no more use. */
export interface Reader {
  /** Asking confirms that all earlier stretches are committed. With `wait`, it waits some seconds for a message. */
  next(wait: boolean): Promise<Stretch>;
  close(): void;
}
