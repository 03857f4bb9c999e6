import { RecordType, type MessageRecord } from "../model/records.ts";
import type { Consumer } from "./consumer.ts";
import { journalOf, type ConsumerContext } from "./context.ts";
import { writeStep } from "./records.ts";

/**
 * Chooses which of the messages that a consumer's selector owes goes out next. It has the selector hold back those that
 * must wait. It lives on the leader alone, and a new one works out the same from the consumer's replicated state.
 */
export interface Lineup {
  /** Reads the next one and returns its sequence; 0 if there is none; a sequence, negated, if it must wait for that. */
  next(into: MessageRecord): number;
  /** After `next` found none: when time alone may change that. */
  readonly dueMicros: number;
  /** Whether it keeps so much about removed messages that a new one should take its place. */
  readonly cluttered: boolean;
  /** The message was settled or removed. Returns whether that lets another go. */
  ended(sequence: number): boolean;
}

/** What a lineup may keep about removed messages, beyond as much as it keeps about held ones. */
export const MIN_CLUTTER = 1024;

/** The selector has just offered the first message, and owes every sequence up to the last. */
export function holdBack(context: ConsumerContext, consumer: Consumer, first: number, last: number = first): void {
  writeStep(journalOf(context, consumer), RecordType.heldBack, 0, consumer.id, last - first, first, context.nowMicros);
}
