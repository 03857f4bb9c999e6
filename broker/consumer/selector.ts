import type { MessageRecord } from "../model/records.ts";
import type { Context } from "../stream/context.ts";
import { SequenceSet } from "../stream/sequence-set.ts";
import type { SubjectFilter } from "../stream/subject-filter.ts";
import type { SelectorState } from "./records.ts";

/** Chooses a consumer's first deliveries among the messages that match its filter. */
export interface Selector {
  /** How many are still to be delivered. */
  readonly pending: number;
  /** The highest sequence that has been delivered or passed over. */
  readonly cursor: number;
  /** Whether this matching message is still to be delivered. */
  owes(sequence: number): boolean;
  stored(sequence: number): void;
  removed(sequence: number): void;
  delivered(sequence: number): void;
  /** Reads the next one and returns its sequence; 0 if there is none; a sequence, negated, if it must wait for that. */
  next(context: Context, filter: SubjectFilter, into: MessageRecord): number;
  save(): SelectorState;
}

/** In stream order. */
export class InOrderSelector implements Selector {
  pending: number;
  cursor: number;
  #searchFrom: number;
  #listed: SequenceSet | undefined;
  readonly #listedUpTo: number;

  constructor({ cursor, pending, searchFrom, listed }: SelectorState) {
    this.cursor = cursor;
    this.pending = pending;
    this.#searchFrom = searchFrom;
    this.#listed = listed && SequenceSet.fromBytes(Buffer.from(listed.sequences, "base64"));
    this.#listedUpTo = listed?.upTo ?? 0;
  }

  owes(sequence: number): boolean {
    return sequence > this.cursor && (sequence > this.#listedUpTo || (this.#listed?.has(sequence) ?? false));
  }

  stored(sequence: number): void {
    if (sequence > this.cursor && this.pending++ === 0) this.#searchFrom = sequence;
  }

  removed(sequence: number): void {
    if (!this.owes(sequence)) return;
    this.pending--;
    this.#listed?.delete(sequence);
  }

  delivered(sequence: number): void {
    this.removed(sequence);
    this.cursor = sequence;
  }

  next(context: Context, filter: SubjectFilter, into: MessageRecord): number {
    if (this.pending === 0) return 0;
    if (this.#listed?.size === 0) this.#listed = undefined;
    const candidates = this.#listed ?? context.contents.live;
    const from = this.#listed ? 0 : Math.max(this.cursor + 1, this.#listedUpTo + 1, this.#searchFrom);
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
    };
  }
}
