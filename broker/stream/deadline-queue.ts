import type { SectionReader, SectionWriter } from "../model/sections.ts";

/** Numbers, each with a time, earliest first and then lowest first. A binary heap of (time, value) pairs in one array. */
export class DeadlineQueue {
  size = 0;
  #pairs: Float64Array = new Float64Array(0);

  get firstTime(): number {
    return this.size === 0 ? Infinity : this.#pairs[0];
  }

  get firstValue(): number {
    return this.#pairs[1];
  }

  add(time: number, value: number): void {
    if (this.size * 2 === this.#pairs.length) {
      const grown = new Float64Array(Math.max(8, this.size * 4));
      grown.set(this.#pairs);
      this.#pairs = grown;
    }
    const pairs = this.#pairs;
    let at = this.size++;
    for (
      let parent = (at - 1) >> 1;
      at > 0 && !this.#precedes(parent, time, value);
      at = parent, parent = (at - 1) >> 1
    ) {
      this.#put(at, pairs[parent * 2], pairs[parent * 2 + 1]);
    }
    this.#put(at, time, value);
  }

  removeFirst(): void {
    const pairs = this.#pairs;
    const size = --this.size;
    const time = pairs[size * 2];
    const value = pairs[size * 2 + 1];
    let at = 0;
    for (let child = 1; child < size; at = child, child = at * 2 + 1) {
      if (child + 1 < size && this.#precedes(child + 1, pairs[child * 2], pairs[child * 2 + 1])) child++;
      if (!this.#precedes(child, time, value)) break;
      this.#put(at, pairs[child * 2], pairs[child * 2 + 1]);
    }
    this.#put(at, time, value);
  }

  save(writer: SectionWriter): void {
    writer.array(this.#pairs, this.size * 2);
  }

  load(reader: SectionReader): void {
    this.#pairs = reader.numbers();
    this.size = this.#pairs.length / 2;
  }

  #precedes(at: number, time: number, value: number): boolean {
    const pairs = this.#pairs;
    return pairs[at * 2] < time || (pairs[at * 2] === time && pairs[at * 2 + 1] < value);
  }

  #put(at: number, time: number, value: number): void {
    this.#pairs[at * 2] = time;
    this.#pairs[at * 2 + 1] = value;
  }
}
