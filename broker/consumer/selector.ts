import type { MessageRecord } from "../model/records.ts";
import type { Context } from "../stream/context.ts";
import { SequenceSet } from "../stream/sequence-set.ts";
import type { SubjectFilter } from "../stream/subject-filter.ts";
import type { SelectorState } from "./records.ts";

/**
 * The first deliveries that a consumer still owes among the messages that match its filter. It offers them in stream
 * order. A `Lineup` may have it hold one back, and delivers that later, out of sequence.
 */
export class Selector {
  /** How many are still to be delivered, the held ones included. */
  pending: number;
  /** The highest sequence that has been delivered, or that the consumer began after. */
  cursor: number;
  readonly held: SequenceSet;
  /** Up to here, only held messages are owed. */
  #heldUpTo: number;
  /** None below this is held. Most acks ask for the lowest, which a search from 0 would find slowly. */
  #heldFrom = 0;
  #searchFrom: number;
  #listed: SequenceSet | undefined;
  readonly #listedUpTo: number;

  constructor({ cursor, pending, searchFrom, listed, held }: SelectorState) {
    this.cursor = cursor;
    this.pending = pending;
    this.held = SequenceSet.fromBytes(Buffer.from(held?.sequences ?? "", "base64"));
    this.#heldUpTo = held?.upTo ?? 0;
    this.#searchFrom = searchFrom;
    this.#listed = listed && SequenceSet.fromBytes(Buffer.from(listed.sequences, "base64"));
    this.#listedUpTo = listed?.upTo ?? 0;
  }

  /** Nothing up to here is owed. */
  get floor(): number {
    if (this.held.size === 0) return this.cursor;
    this.#heldFrom = this.held.next(this.#heldFrom);
    return Math.min(this.cursor, this.#heldFrom - 1);
  }

  /** Whether first deliveries may ever have been out of sequence. */
  get shuffled(): boolean {
    return this.#heldUpTo > 0;
  }

  /** Whether this matching message is still to be delivered. */
  owes(sequence: number): boolean {
    if (sequence <= this.#heldUpTo) return this.held.has(sequence);
    return sequence > this.cursor && (sequence > this.#listedUpTo || (this.#listed?.has(sequence) ?? false));
  }

  stored(sequence: number): void {
    if (sequence > this.cursor && this.pending++ === this.held.size) this.#searchFrom = sequence;
  }

  removed(sequence: number): void {
    if (!this.owes(sequence)) return;
    this.pending--;
    if (sequence <= this.#heldUpTo) this.held.delete(sequence);
    else this.#listed?.delete(sequence);
  }

  delivered(sequence: number): void {
    this.removed(sequence);
    if (sequence > this.cursor) this.cursor = sequence;
  }

  /** Of the message that `next` offers, and of that many sequences after it. */
  hold(first: number, following: number): void {
    this.#heldFrom = Math.min(this.#heldFrom, first);
    this.#heldUpTo = first + following;
    for (let sequence = first; sequence <= this.#heldUpTo; sequence++) {
      this.#listed?.delete(sequence);
      this.held.add(sequence);
    }
  }

  /**
   * Reads the first one that is not held and returns its sequence; 0 if there is none; a sequence, negated, if it must
   * wait for that.
   */
  next(context: Context, filter: SubjectFilter, into: MessageRecord): number {
    if (this.pending === this.held.size) return 0;
    if (this.#listed?.size === 0) this.#listed = undefined;
    const candidates = this.#listed ?? context.contents.live;
    const passed = Math.max(this.cursor, this.#listedUpTo, this.#heldUpTo);
    const from = this.#listed ? 0 : Math.max(passed + 1, this.#searchFrom);
    for (let sequence = candidates.next(from); sequence !== 0; sequence = candidates.next(sequence + 1)) {
      if (!this.#listed) this.#searchFrom = sequence;
      if (!context.read(sequence, into)) return -sequence;
      if (this.#listed || filter.matches(into.subject)) return sequence;
    }
    return 0;
  }

  save(): SelectorState {
    const listed = { sequences: this.#listed?.toBytes().toString("base64") ?? "", upTo: this.#listedUpTo };
    return {
      cursor: this.cursor,
      pending: this.pending,
      searchFrom: this.#searchFrom,
      listed: listed.upTo > this.cursor ? listed : undefined,
      held: this.shuffled ? { sequences: this.held.toBytes().toString("base64"), upTo: this.#heldUpTo } : undefined,
    };
  }
}
