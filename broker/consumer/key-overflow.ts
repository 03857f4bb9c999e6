import { SequenceSet } from "../stream/sequence-set.ts";
import type { KeyQueues } from "./key-queues.ts";

/** A key's messages in the overflow lie between these sequences, both included, and behind all that its queue lists. */
interface Gap {
  from: number;
  to: number;
  /** The last pass that had to leave one of them where it was. */
  skippedIn: number;
}

/**
 * Waiting messages for which their keys' queues had no room, at one bit each. When such a queue has run dry, a pass reads
 * them again. It also fills the other queues on its way, so that many long backlogs do not cost a pass each.
 */
export class Overflow {
  readonly #queues: KeyQueues;
  readonly #sequences = new SequenceSet();
  /** By the rows of their keys. */
  readonly #gaps = new Map<number, Gap>();
  /** Rows with a gap and no head. */
  readonly #dry = new Set<number>();
  /** The row that the present pass is for, or -1. */
  #served = -1;
  #pass = 0;
  #passStart = 0;
  #position = 0;

  constructor(queues: KeyQueues) {
    this.#queues = queues;
  }

  has(row: number): boolean {
    return this.#gaps.size > 0 && this.#gaps.has(row);
  }

  add(row: number, sequence: number): void {
    const gap = this.#gaps.get(row);
    if (gap) gap.to = sequence;
    else this.#gaps.set(row, { from: sequence, to: sequence, skippedIn: 0 });
    this.#sequences.add(sequence);
  }

  removed(sequence: number): void {
    this.#sequences.delete(sequence);
  }

  ranDry(row: number): void {
    this.#dry.add(row);
  }

  /** The message that `offer` needs next, or 0 when no queue is dry. */
  wanted(): number {
    while (this.#served >= 0 || this.#beginPass()) {
      const sequence = this.#sequences.next(this.#position);
      if (sequence !== 0 && sequence <= this.#gapOf(this.#served).to) return sequence;
      this.#close(this.#served);
    }
    return 0;
  }

  /** Moves the wanted message to its key's queue if it can. Returns whether that gave it the turn. */
  offer(row: number, sequence: number): boolean {
    const queues = this.#queues;
    const gap = this.#gapOf(row);
    this.#position = sequence + 1;
    if (gap.from < this.#passStart || gap.skippedIn === this.#pass) return false;
    gap.from = sequence;
    const hasTurn = this.#dry.delete(row);
    if (!hasTurn && !queues.hasRoom(row)) {
      gap.skippedIn = this.#pass;
      if (row === this.#served) this.#served = -1;
      return false;
    }
    queues.add(row, sequence);
    this.#sequences.delete(sequence);
    if (sequence === gap.to) this.#close(row);
    return hasTurn;
  }

  #beginPass(): boolean {
    if (this.#dry.size === 0) return false;
    [this.#served] = this.#dry;
    this.#pass++;
    this.#position = this.#passStart = this.#gapOf(this.#served).from;
    return true;
  }

  #close(row: number): void {
    this.#gaps.delete(row);
    if (this.#dry.delete(row)) this.#queues.drop(row);
    if (row === this.#served) this.#served = -1;
  }

  #gapOf(row: number): Gap {
    return this.#gaps.get(row) as Gap;
  }
}
