import { ByteReader } from "../model/byte-reader.ts";
import { ByteWriter } from "../model/byte-writer.ts";
import { Slice } from "../model/bytes.ts";
import { firstReaching } from "../model/search.ts";

const PAGE_BITS = 4096;
const PAGE_WORDS = PAGE_BITS / 32;
/** Shared by all full pages, which is what most of a long stream consists of. */
const FULL_WORDS = new Int32Array(PAGE_WORDS).fill(-1);

class Page {
  readonly base: number;
  words: Int32Array;
  count: number;

  constructor(base: number, count: number) {
    this.base = base;
    this.count = count;
    this.words = count === PAGE_BITS ? FULL_WORDS : new Int32Array(PAGE_WORDS);
  }

  /** The lowest set bit at or above this one, or -1. */
  next(bit: number): number {
    let position = bit >>> 5;
    let word = this.words[position] & (-1 << (bit & 31));
    while (word === 0) {
      if (++position === PAGE_WORDS) return -1;
      word = this.words[position];
    }
    return position * 32 + 31 - Math.clz32(word & -word);
  }

  countBelow(bit: number): number {
    if (bit >= PAGE_BITS) return this.count;
    let count = 0;
    for (let position = 0; position * 32 < bit; position++) {
      let word = this.words[position] & (bit - position * 32 >= 32 ? -1 : ~(-1 << (bit & 31)));
      word -= (word >>> 1) & 0x55555555;
      word = (word & 0x33333333) + ((word >>> 2) & 0x33333333);
      count += Math.imul((word + (word >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
    }
    return count;
  }

  previous(bit: number): number {
    let position = bit >>> 5;
    let word = this.words[position] & (-1 >>> (31 - (bit & 31)));
    while (word === 0) {
      if (--position < 0) return -1;
      word = this.words[position];
    }
    return position * 32 + 31 - Math.clz32(word);
  }
}

/** Sequences, at one bit each or less, in pages that exist only where there are some. 0 stands for none. */
export class SequenceSet {
  size = 0;
  /** In order, and none empty. */
  #pages: Page[] = [];
  #recent = 0;
  /** A queue that keeps running empty would otherwise allocate a page per message. */
  #spare: Page | undefined;

  static fromBytes(bytes: Buffer): SequenceSet {
    const set = new SequenceSet();
    for (const reader = ByteReader.of(Slice.ofBytes(bytes)); !reader.done;) {
      const base = reader.f64();
      const count = reader.f64();
      set.size += Math.abs(count);
      for (let offset = 0; offset < -count; offset += PAGE_BITS) set.#pages.push(new Page(base + offset, PAGE_BITS));
      if (count < 0) continue;
      const page = new Page(base, count);
      for (let position = 0; position < PAGE_WORDS; position++) page.words[position] = reader.u32();
      set.#pages.push(page);
    }
    return set;
  }

  get pageCount(): number {
    return this.#pages.length;
  }

  /** Each page as its base and count (f64 each), then its words. A run of full ones has a negated count and no words. */
  toBytes(): Buffer {
    const writer = new ByteWriter();
    let runEnd = -1;
    for (const { base, count, words } of this.#pages) {
      if (count === PAGE_BITS && base === runEnd) {
        const { view } = writer.region;
        view.setFloat64(writer.length - 8, view.getFloat64(writer.length - 8, true) - count, true);
      } else {
        writer.f64(base);
        writer.f64(count === PAGE_BITS ? -count : count);
        if (count < PAGE_BITS) writer.bytes(new Uint8Array(words.buffer));
      }
      runEnd = count === PAGE_BITS ? base + PAGE_BITS : -1;
    }
    return writer.take();
  }

  has(sequence: number): boolean {
    if (this.size === 0) return false;
    const position = this.#locate(sequence);
    if (position === this.#pages.length) return false;
    const page = this.#pages[position];
    const bit = sequence - page.base;
    return bit >= 0 && (page.words[bit >>> 5] & (1 << (bit & 31))) !== 0;
  }

  add(sequence: number): void {
    const position = this.#locate(sequence);
    if (position === this.#pages.length || this.#pages[position].base > sequence) {
      const base = sequence - (sequence % PAGE_BITS);
      this.#pages.splice(position, 0, this.#spare?.base === base ? this.#spare : new Page(base, 0));
    }
    const page = this.#pages[position];
    const bit = sequence - page.base;
    if (page.words[bit >>> 5] & (1 << (bit & 31))) return;
    page.words[bit >>> 5] |= 1 << (bit & 31);
    if (++page.count === PAGE_BITS) page.words = FULL_WORDS;
    this.size++;
  }

  delete(sequence: number): boolean {
    if (!this.has(sequence)) return false;
    const position = this.#locate(sequence);
    const page = this.#pages[position];
    const bit = sequence - page.base;
    if (page.count === PAGE_BITS) page.words = FULL_WORDS.slice();
    page.words[bit >>> 5] &= ~(1 << (bit & 31));
    this.size--;
    if (--page.count === 0) [this.#spare] = this.#pages.splice(position, 1);
    return true;
  }

  clear(): void {
    this.#pages = [];
    this.#spare = undefined;
    this.size = 0;
  }

  /** The lowest member at or above the sequence. */
  next(sequence: number): number {
    for (let position = this.#locate(sequence); position < this.#pages.length; position++) {
      const page = this.#pages[position];
      const bit = page.next(Math.max(sequence - page.base, 0));
      if (bit >= 0) return page.base + bit;
    }
    return 0;
  }

  /** The highest member at or below the sequence. */
  previous(sequence: number): number {
    for (let position = Math.min(this.#locate(sequence), this.#pages.length - 1); position >= 0; position--) {
      const page = this.#pages[position];
      const bit = sequence < page.base ? -1 : page.previous(Math.min(sequence - page.base, PAGE_BITS - 1));
      if (bit >= 0) return page.base + bit;
    }
    return 0;
  }

  /** Both ends included. */
  countBetween(first: number, last: number): number {
    let count = 0;
    for (
      let position = this.#locate(first);
      position < this.#pages.length && this.#pages[position].base <= last;
      position++
    ) {
      const page = this.#pages[position];
      count += page.countBelow(last + 1 - page.base) - page.countBelow(first - page.base);
    }
    return count;
  }

  clone(): SequenceSet {
    return SequenceSet.fromBytes(this.toBytes());
  }

  union(other: SequenceSet): SequenceSet {
    const both = this.clone();
    for (let sequence = other.next(0); sequence !== 0; sequence = other.next(sequence + 1)) both.add(sequence);
    return both;
  }

  /** The first page that ends after the sequence. */
  #locate(sequence: number): number {
    const pages = this.#pages;
    const recent = this.#recent;
    if (recent < pages.length && sequence >= pages[recent].base && sequence < pages[recent].base + PAGE_BITS)
      return recent;
    return this.#search(sequence);
  }

  #search(sequence: number): number {
    const pages = this.#pages;
    return (this.#recent = firstReaching(pages.length, (position) => sequence < pages[position].base + PAGE_BITS));
  }
}
