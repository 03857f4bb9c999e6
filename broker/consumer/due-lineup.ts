import type { MessageRecord } from "../model/records.ts";
import { DeadlineQueue } from "../stream/deadline-queue.ts";
import type { Consumer } from "./consumer.ts";
import type { ConsumerContext } from "./context.ts";
import { holdBack, MIN_CLUTTER, type Lineup } from "./lineup.ts";

/** Held messages are timed by spans of this many sequences. Their own times are the stream's, which all consumers share. */
const SPAN = 32;
/** Looking through this many takes about a millisecond. */
const SPANS_PER_CALL = 1024;
const HOLDS_PER_CALL = SPANS_PER_CALL * SPAN;

/** Stream order, except that a delayed message waits aside, and goes first once it is due. */
export class DueLineup implements Lineup {
  readonly #context: ConsumerContext;
  readonly #consumer: Consumer;
  /** The start of each span with held messages, and a time before which none of them is due. */
  readonly #spans = new DeadlineQueue();
  /** The span that may still gain messages is kept apart, so that it needs only one entry. */
  #openSpan = -1;
  #openDueMicros = Infinity;
  /** Of the message that `#earliestIn` found. */
  #earliestMicros = Infinity;

  constructor(context: ConsumerContext, consumer: Consumer) {
    this.#context = context;
    this.#consumer = consumer;
    const { held } = consumer.selector;
    for (let sequence = held.next(0); sequence !== 0; sequence = held.next(this.#openSpan + SPAN))
      this.#time(sequence, 0);
  }

  get dueMicros(): number {
    return Math.min(this.#spans.firstTime, this.#openDueMicros);
  }

  get cluttered(): boolean {
    return this.#spans.size > 2 * this.#consumer.selector.held.size + MIN_CLUTTER;
  }

  next(into: MessageRecord): number {
    const context = this.#context;
    const consumer = this.#consumer;
    const due = this.dueMicros < Infinity ? this.#nextDue(into) : 0;
    if (due !== 0) return due;
    for (let holdsLeft = HOLDS_PER_CALL; ;) {
      const sequence = consumer.selector.next(context, consumer.filter, into);
      if (sequence <= 0 || !consumer.isEarly(into, context.nowMicros)) return sequence;
      this.#time(sequence, into.dueMicros);
      let last = sequence;
      while (--holdsLeft > 0 && this.#timeIfEarly(last + 1, into)) last++;
      holdBack(context, consumer, sequence, last);
      // Waiting for a message that is at hand lets other work have its turn.
      if (holdsLeft === 0) return -sequence;
    }
  }

  ended(): boolean {
    return false;
  }

  #nextDue(into: MessageRecord): number {
    const context = this.#context;
    const spans = this.#spans;
    const { held } = this.#consumer.selector;
    for (let count = 0; this.dueMicros <= context.nowMicros; count++) {
      if (count >= SPANS_PER_CALL && held.size > 0) return -held.next(0);
      const open = this.#openDueMicros < spans.firstTime;
      const span = open ? this.#openSpan : spans.firstValue;
      const sequence = this.#earliestIn(span);
      if (this.#earliestMicros <= this.dueMicros) {
        if (!context.read(sequence, into)) return -sequence;
        // The stream drops times by the clock of whoever stored its last message, which may have been ahead.
        if (!this.#consumer.isEarly(into, context.nowMicros)) return sequence;
        this.#earliestMicros = into.dueMicros;
      }
      if (open) {
        this.#openDueMicros = this.#earliestMicros;
        continue;
      }
      spans.removeFirst();
      if (sequence !== 0) spans.add(this.#earliestMicros, span);
    }
    return 0;
  }

  #earliestIn(span: number): number {
    const { held } = this.#consumer.selector;
    const { delays } = this.#context.contents;
    let earliest = 0;
    this.#earliestMicros = Infinity;
    for (let sequence = held.next(span); sequence !== 0 && sequence < span + SPAN; sequence = held.next(sequence + 1)) {
      const dueMicros = this.#consumer.features.ignoreDelays ? 0 : delays.dueMicros(sequence);
      if (dueMicros >= this.#earliestMicros) continue;
      earliest = sequence;
      this.#earliestMicros = dueMicros;
    }
    return earliest;
  }

  /** Delayed messages that follow each other are held in one record. Without a filter, they are not even read. */
  #timeIfEarly(sequence: number, into: MessageRecord): boolean {
    const context = this.#context;
    const { delays, live } = context.contents;
    const { selector, filter } = this.#consumer;
    const dueMicros = delays.dueMicros(sequence);
    if (dueMicros <= context.nowMicros || !live.has(sequence) || !selector.owes(sequence)) return false;
    if (!filter.takesAll && !(context.read(sequence, into) && filter.matches(into.subject))) return false;
    this.#time(sequence, dueMicros);
    return true;
  }

  #time(sequence: number, dueMicros: number): void {
    const span = sequence - (sequence % SPAN);
    if (span !== this.#openSpan) {
      if (this.#openDueMicros < Infinity) this.#spans.add(this.#openDueMicros, this.#openSpan);
      this.#openSpan = span;
      this.#openDueMicros = Infinity;
    }
    this.#openDueMicros = Math.min(this.#openDueMicros, dueMicros);
  }
}
