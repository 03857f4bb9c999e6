import { SequenceSet } from "../stream/sequence-set.ts";

const MIN_STALE = 1024;

/** Distinct sequences in the order in which they were added. Any can be deleted. 0 stands for none. */
export class SequenceQueue {
  readonly #members = new SequenceSet();
  /** Deleted ones stay until they come first or outnumber the rest, and keep their place if they are added again. */
  #order: number[] = [];
  #head = 0;

  get size(): number {
    return this.#members.size;
  }

  get first(): number {
    if (this.size === 0) return 0;
    while (!this.#members.has(this.#order[this.#head])) this.#head++;
    return this.#order[this.#head];
  }

  get lowest(): number {
    return this.#members.next(0);
  }

  has(sequence: number): boolean {
    return this.#members.has(sequence);
  }

  add(sequence: number): void {
    if (this.#members.has(sequence)) return;
    if (this.size === 0 || this.#order.length > 2 * this.size + MIN_STALE) this.#compact();
    this.#members.add(sequence);
    this.#order.push(sequence);
  }

  delete(sequence: number): void {
    if (this.#members.delete(sequence) && this.#order[this.#head] === sequence) this.#head++;
  }

  clear(): void {
    this.#members.clear();
  }

  #compact(): void {
    const members = this.#members;
    this.#order = this.#order.slice(this.#head).filter((sequence) => members.delete(sequence));
    this.#head = 0;
    for (const sequence of this.#order) members.add(sequence);
  }
}
