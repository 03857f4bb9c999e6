import { Slice } from "../model/bytes.ts";
import { ByteTable } from "../stream/byte-table.ts";
import { MAX_LISTED, MAX_LISTED_PER_KEY } from "./key-bounds.ts";

/** A key's row: the sequence whose turn it is (0 for none), how many wait, and the first and last link of those. */
const HEAD = 0;
const WAITING = 1;
const FIRST = 2;
const LAST = 3;
const WIDTH = 4;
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

  /** The key's row, which lasts until `drop`. */
  rowOf(key: Slice): number {
    const table = this.#table;
    const name = key.length > 0 ? key : NO_KEY;
    const before = table.size;
    const row = table.findOrAdd(name);
    if (table.size > before) this.keyBytes += name.length + BYTES_PER_KEY;
    return row;
  }

  /** Of a row without a head. */
  drop(row: number): void {
    this.keyBytes -= this.#table.key(row, this.#key).length + BYTES_PER_KEY;
    this.#table.remove(row);
  }

  head(row: number): number {
    return this.#table.values[row * WIDTH + HEAD];
  }

  hasRoom(row: number): boolean {
    return this.waiting < MAX_LISTED && this.#table.values[row * WIDTH + WAITING] < MAX_LISTED_PER_KEY;
  }

  /** As the head, or behind the others. */
  add(row: number, sequence: number): void {
    if (this.head(row) === 0) return this.#makeHead(row, sequence);
    const { values } = this.#table;
    const link = this.#takeLink();
    this.#sequences[link] = sequence;
    if (values[row * WIDTH + WAITING]++ === 0) values[row * WIDTH + FIRST] = link;
    else this.#nextLinks[values[row * WIDTH + LAST]] = link;
    values[row * WIDTH + LAST] = link;
    this.waiting++;
  }

  /** Gives the turn to the next message of the key. Returns the key's row, or -1 if this one did not have the turn. */
  advance(sequence: number): number {
    const row = this.#rowOfHead.get(sequence);
    if (row === undefined) return -1;
    this.#rowOfHead.delete(sequence);
    const { values } = this.#table;
    values[row * WIDTH + HEAD] = 0;
    if (values[row * WIDTH + WAITING] === 0) return row;
    const link = values[row * WIDTH + FIRST] | 0;
    values[row * WIDTH + FIRST] = this.#nextLinks[link];
    values[row * WIDTH + WAITING]--;
    this.#nextLinks[link] = this.#firstFree;
    this.#firstFree = link;
    this.waiting--;
    this.#makeHead(row, this.#sequences[link]);
    return row;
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
