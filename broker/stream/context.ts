import type { Slice } from "../model/bytes.ts";
import type { BrokerError } from "../model/errors.ts";
import type { StoredMessage } from "../model/message.ts";
import type { StreamSink } from "../model/outputs.ts";
import type { Journal, MessageRecord, RemovalReason } from "../model/records.ts";
import type { Contents } from "./contents.ts";

/**
 * A decision that may have to wait. It yields the sequence of a message that it could not read, or 0 to let the event
 * loop run. The stream does not change while it waits, but a leader may be replaced at any such point.
 */
export type Work<Result = void> = Generator<number, Result, void>;

/** What a stream that is a queue adds to admission. */
export interface QueueLimits {
  refusalOf(message: StoredMessage): BrokerError | undefined;
  isFull(refusal: BrokerError): boolean;
  /** Whether a publish that meets this refusal is stored all the same, for `bury` to make it a dead letter. */
  buries(refusal: BrokerError): boolean;
  bury(message: MessageRecord): void;
  stored(message: StoredMessage): void;
}

/** What a stream's leader decides with. */
export interface Context {
  readonly contents: Contents;
  readonly journal: Journal;
  /** Held until the log is committed as far as it then reached. Messages given to it must come from `read`. */
  readonly outputs: StreamSink;
  readonly nowMicros: number;
  /** The message must be live. False if it is not in memory, or if this turn has read enough. */
  read(sequence: number, into: MessageRecord): boolean;
  /** Whether a consumer has yet to get this message, or to settle it. */
  isNeeded(sequence: number, subject: Slice): boolean;
  /** Told of each message that is stored, for the mirrors and sources that wait. */
  readonly arrivals?: { stored(sequence: number, subject: Slice): void };
  /** Told before a single message is removed, which may make it a dead letter. */
  readonly deaths?: { removing(sequence: number, subject: Slice, bytes: number, reason: RemovalReason): void };
  readonly queue?: QueueLimits | undefined;
  /** Set while so many dead letters wait that no more messages should expire. */
  readonly holdsExpiry?: boolean;
  /** The refusal, if the broker's or the account's allowance for this kind of storage lacks that many more bytes. */
  lackOfRoom(bytes: number): BrokerError | undefined;
  /** Set while the disk of one of the stream's brokers is full. */
  readonly fullDisk?: BrokerError;
}

export function* load(context: Context, sequence: number, into: MessageRecord): Work<MessageRecord> {
  while (!context.read(sequence, into)) yield sequence;
  return into;
}

/** Turns a step that returns the sequence that it waits for, or 0 when it is done, into work. */
export function* repeat(step: () => number): Work {
  for (let missing = step(); missing !== 0; missing = step()) yield missing;
}

/** Loops that read no messages yield after this many steps, which take a few milliseconds. */
export const STEPS_PER_TURN = 8192;

/** Visits the rows of a table in order, and lets the event loop run in between. */
export function* visit(rows: readonly number[], action: (row: number) => void): Work {
  for (let start = 0; start < rows.length; start += STEPS_PER_TURN) {
    if (start > 0) yield 0;
    for (const row of rows.slice(start, start + STEPS_PER_TURN)) action(row);
  }
}
