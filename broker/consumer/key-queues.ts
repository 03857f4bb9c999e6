import { Slice } from "../model/bytes.ts";
import { ByteTable } from "../stream/byte-table.ts";

/** A key's row: the sequence whose turn it is, and the first and last link of those that wait (0 for none). */
const HEAD = 0;
const FIRST = 1;
const LAST = 2;
const WIDTH = 3;
/** About what a key costs beside its own bytes: its row, and its head's entries in a map and a heap. */
const BYTES_PER_KEY = 128;
const FIRST_LINKS = 16;
/** Stands for the empty key, which a table cannot hold. No subject and no header has a line feed. */
const NO_KEY = Slice.ofText("\n");

/** For each key, the message whose turn it is and those that wait behind it, with no object for either. */
export class KeyQueues {
  /** How many wait. */
  waiting = 0;
  /** About how much memory the keys take. */
  keyBytes = 0;
  readonly #table: ByteTable;
  readonly #rowOfHead = new Map<number, number>();
  readonly #key = new Slice();
  /** Linked lists. Link 0 is unused. */
  #sequences = new Float64Array(FIRST_LINKS);
  #nextLinks = new Uint32Array(FIRST_LINKS);
  #linkLimit = 1;
  #firstFree = 0;

  constructor(seed: number) {
    this.#table = new ByteTable(WIDTH, seed);
  }

  /** The key's row. If it had none, the message becomes its head. */
  claim(key: Slice, sequence: number): number {
    const table = this.#table;
    const name = key.length > 0 ? key : NO_KEY;
    const row = table.findOrAdd(name);
    if (this.head(row) === 0) {
      this.keyBytes += name.length + BYTES_PER_KEY;
      this.#makeHead(row, sequence);
    }
    return row;
  }

  head(row: number): number {
    return this.#table.values[row * WIDTH + HEAD];
  }

  append(row: number, sequence: number): void {
    const { values } = this.#table;
    const link = this.#takeLink();
    const last = values[row * WIDTH + LAST];
    this.#sequences[link] = sequence;
    this.#nextLinks[link] = 0;
    if (values[row * WIDTH + FIRST] === 0) values[row * WIDTH + FIRST] = link;
    else this.#nextLinks[last] = link;
    values[row * WIDTH + LAST] = link;
    this.waiting++;
  }

  /** Ends the turn of a message, if it has one. Returns the sequence whose turn it is then, or 0. */
  advance(sequence: number): number {
    const row = this.#rowOfHead.get(sequence);
    if (row === undefined) return 0;
    this.#rowOfHead.delete(sequence);
    const table = this.#table;
    const link = table.values[row * WIDTH + FIRST] | 0;
    if (link === 0) {
      this.keyBytes -= table.key(row, this.#key).length + BYTES_PER_KEY;
      table.remove(row);
      return 0;
    }
    table.values[row * WIDTH + FIRST] = this.#nextLinks[link];
    this.#nextLinks[link] = this.#firstFree;
    this.#firstFree = link;
    this.waiting--;
    this.#makeHead(row, this.#sequences[link]);
    return this.#sequences[link];
  }

  #makeHead(row: number, sequence: number): void {
    this.#table.values[row * WIDTH + HEAD] = sequence;
    this.#rowOfHead.set(sequence, row);
  }

  #takeLink(): number {
    const free = this.#firstFree;
    if (free !== 0) {
      this.#firstFree = this.#nextLinks[free];
      return free;
    }
    if (this.#linkLimit === this.#sequences.length) {
      const [sequences, nextLinks] = [this.#sequences, this.#nextLinks];
      (this.#sequences = new Float64Array(sequences.length * 2)).set(sequences);
      (this.#nextLinks = new Uint32Array(sequences.length * 2)).set(nextLinks);
    }
    return this.#linkLimit++;
  }
}
