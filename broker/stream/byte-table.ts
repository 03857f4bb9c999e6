import { ByteWriter } from "../model/byte-writer.ts";
import { hashBytes, sameBytes, type Slice } from "../model/bytes.ts";
import type { SectionReader, SectionWriter } from "../model/sections.ts";

/** Per row: where its key is, the key's length (0 in a free row), and its hash (in a free row, the next free one). */
const KEY_FIELDS = 3;
const FIRST_ROWS = 4;
const MIN_GARBAGE_BYTES = 64 * 1024;

/** Rows of numbers under keys of bytes, with no object per row. Keys are not empty. Freed rows are used again. */
export class ByteTable {
  size = 0;
  /** Every row is below this. */
  rowLimit = 0;
  /** Row after row. Adding a key may replace the array. */
  values: Float64Array;
  readonly #width: number;
  #seed: number;
  #keys = new Uint32Array(FIRST_ROWS * KEY_FIELDS);
  /** Open addressing; each holds a row + 1, or 0. Twice as many as there is room for rows. */
  #slots = new Int32Array(FIRST_ROWS * 2);
  #arena = new ByteWriter();
  #garbageBytes = 0;
  /** A row + 1, or 0. */
  #firstFree = 0;
  /** Keys come in runs, and a leader looks each up to decide and again to apply. */
  #recentRow = 0;

  constructor(width: number, seed: number) {
    this.#width = width;
    this.#seed = seed | 0;
    this.values = new Float64Array(FIRST_ROWS * width);
  }

  /** The row, or -1. */
  find(key: Slice): number {
    if (this.#isRecent(key)) return this.#recentRow;
    const row = this.#slots[this.#slotOf(key, hashBytes(key.region, key.start, key.end, this.#seed))] - 1;
    if (row >= 0) this.#recentRow = row;
    return row;
  }

  /** The key's row. A new one holds zeros. */
  findOrAdd(key: Slice): number {
    if (this.#isRecent(key)) return this.#recentRow;
    const hash = hashBytes(key.region, key.start, key.end, this.#seed);
    const found = this.#slots[this.#slotOf(key, hash)] - 1;
    if (found >= 0) return (this.#recentRow = found);
    const row = this.#takeRow();
    const at = row * KEY_FIELDS;
    this.#keys[at] = this.#arena.length;
    this.#keys[at + 1] = key.length;
    this.#keys[at + 2] = hash;
    this.#arena.slice(key);
    this.#place(row);
    this.size++;
    return row;
  }

  remove(row: number): void {
    const slots = this.#slots;
    const keys = this.#keys;
    const mask = slots.length - 1;
    let hole = keys[row * KEY_FIELDS + 2] & mask;
    while (slots[hole] !== row + 1) hole = (hole + 1) & mask;
    // Later rows of the same run move up, so that no search stops short at the hole.
    for (let slot = (hole + 1) & mask; slots[slot] !== 0; slot = (slot + 1) & mask) {
      const home = keys[(slots[slot] - 1) * KEY_FIELDS + 2] & mask;
      if (((slot - home) & mask) < ((slot - hole) & mask)) continue;
      slots[hole] = slots[slot];
      hole = slot;
    }
    slots[hole] = 0;
    this.#garbageBytes += keys[row * KEY_FIELDS + 1];
    keys[row * KEY_FIELDS + 1] = 0;
    keys[row * KEY_FIELDS + 2] = this.#firstFree;
    this.#firstFree = row + 1;
    for (let at = row * this.#width; at < (row + 1) * this.#width; at++) this.values[at] = 0;
    this.size--;
    if (this.#garbageBytes > Math.max(MIN_GARBAGE_BYTES, this.#arena.length / 2, this.rowLimit)) this.#compact();
  }

  /** Empty for a free row. */
  key(row: number, into: Slice): Slice {
    const start = this.#keys[row * KEY_FIELDS];
    return into.set(this.#arena.region, start, start + this.#keys[row * KEY_FIELDS + 1]);
  }

  /** Negative if the first row's key comes before the other's, by their bytes. */
  compareKeys(one: number, other: number): number {
    const keys = this.#keys;
    const bytes = this.#arena.region.bytes;
    const left = keys[one * KEY_FIELDS];
    const right = keys[other * KEY_FIELDS];
    const shared = Math.min(keys[one * KEY_FIELDS + 1], keys[other * KEY_FIELDS + 1]);
    for (let at = 0; at < shared; at++)
      if (bytes[left + at] !== bytes[right + at]) return bytes[left + at] - bytes[right + at];
    return keys[one * KEY_FIELDS + 1] - keys[other * KEY_FIELDS + 1];
  }

  save(writer: SectionWriter): void {
    writer.numbers([this.size, this.rowLimit, this.#seed, this.#garbageBytes, this.#firstFree]);
    writer.array(this.#slots, this.#slots.length);
    writer.array(this.#keys, this.rowLimit * KEY_FIELDS);
    writer.array(this.values, this.rowLimit * this.#width);
    writer.bytes(this.#arena.region.bytes.subarray(0, this.#arena.length));
  }

  load(reader: SectionReader): void {
    [this.size, this.rowLimit, this.#seed, this.#garbageBytes, this.#firstFree] = reader.numbers();
    this.#slots = reader.array(Int32Array);
    this.#keys = reader.array(Uint32Array);
    this.values = reader.numbers();
    this.#arena.bytes(reader.bytes());
    this.#makeRoom(this.#slots.length / 2);
  }

  #isRecent({ region, start, end }: Slice): boolean {
    const at = this.#recentRow * KEY_FIELDS;
    const length = this.#keys[at + 1];
    return length === end - start && length > 0 && sameBytes(this.#arena.region, this.#keys[at], region, start, length);
  }

  /** The slot that holds the key, or the empty one at which the search ends. */
  #slotOf(key: Slice, hash: number): number {
    const slots = this.#slots;
    const keys = this.#keys;
    const mask = slots.length - 1;
    for (let slot = hash & mask; ; slot = (slot + 1) & mask) {
      if (slots[slot] === 0) return slot;
      const at = (slots[slot] - 1) * KEY_FIELDS;
      if (keys[at + 2] !== hash || keys[at + 1] !== key.length) continue;
      if (sameBytes(this.#arena.region, keys[at], key.region, key.start, key.length)) return slot;
    }
  }

  #place(row: number): void {
    const slots = this.#slots;
    const mask = slots.length - 1;
    let slot = this.#keys[row * KEY_FIELDS + 2] & mask;
    while (slots[slot] !== 0) slot = (slot + 1) & mask;
    slots[slot] = row + 1;
  }

  #takeRow(): number {
    if (this.#firstFree !== 0) {
      const row = this.#firstFree - 1;
      this.#firstFree = this.#keys[row * KEY_FIELDS + 2];
      return row;
    }
    if (this.rowLimit * 2 === this.#slots.length) {
      this.#makeRoom(this.rowLimit * 2);
      this.#slots = new Int32Array(this.rowLimit * 4);
      for (let row = 0; row < this.rowLimit; row++) this.#place(row);
    }
    return this.rowLimit++;
  }

  #makeRoom(rows: number): void {
    const { values } = this;
    const keys = this.#keys;
    this.#keys = new Uint32Array(rows * KEY_FIELDS);
    this.#keys.set(keys);
    this.values = new Float64Array(rows * this.#width);
    this.values.set(values);
  }

  #compact(): void {
    const old = this.#arena;
    const keys = this.#keys;
    this.#arena = new ByteWriter(old.length);
    for (let at = 0; at < this.rowLimit * KEY_FIELDS; at += KEY_FIELDS) {
      const start = keys[at];
      keys[at] = this.#arena.length;
      if (keys[at + 1] > 0) this.#arena.copy(old.region, start, start + keys[at + 1]);
    }
    this.#garbageBytes = 0;
  }
}
