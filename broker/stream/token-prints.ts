import type { Slice } from "../model/bytes.ts";
import type { SectionReader, SectionWriter } from "../model/sections.ts";
import { endOfToken } from "../model/subjects.ts";

const STAR = 0x2a;
const TAIL = 0x3e;
const PRINTED_TOKENS = 8;

/** What the print of every subject that matches a filter has: the bits of `value` wherever `mask` has one. */
export interface Sieve {
  readonly mask: Int32Array;
  readonly value: Int32Array;
}

/**
 * A byte of hash for each of the first eight tokens of each row's subject, and 0 past its last. A wildcard filter,
 * wherever its wildcards are, then rules a row out in about a nanosecond, without reading the subject.
 */
export class TokenPrints {
  /** Two words a row. */
  #words: Int32Array = new Int32Array(0);

  set(row: number, { region, start, end }: Slice): void {
    if (row * 2 >= this.#words.length) this.#grow(row);
    const words = this.#words;
    words[row * 2] = words[row * 2 + 1] = 0;
    for (let token = 0, at = start; token < PRINTED_TOKENS && at <= end; token++) {
      const tokenEnd = endOfToken(region.bytes, at, end);
      put(words, row * 2, token, printOf(region.bytes, at, tokenEnd));
      at = tokenEnd + 1;
    }
  }

  /** The first row from `row` on that may match, or else `limit`. */
  next({ mask, value }: Sieve, row: number, limit: number): number {
    const words = this.#words;
    while (row < limit && ((words[row * 2] & mask[0]) !== value[0] || (words[row * 2 + 1] & mask[1]) !== value[1]))
      row++;
    return row;
  }

  save(writer: SectionWriter, rows: number): void {
    writer.array(this.#words, rows * 2);
  }

  load(reader: SectionReader): void {
    this.#words = reader.array(Int32Array);
  }

  #grow(row: number): void {
    const grown = new Int32Array((row + 1) * 4);
    grown.set(this.#words);
    this.#words = grown;
  }
}

export function sieveOf({ region: { bytes }, start, end }: Slice): Sieve {
  const sieve = { mask: new Int32Array(2), value: new Int32Array(2) };
  for (let token = 0, at = start; token < PRINTED_TOKENS; token++) {
    const tokenEnd = endOfToken(bytes, at, end);
    const only = tokenEnd === at + 1 ? bytes[at] : 0;
    if (only === TAIL) break;
    if (only !== STAR) put(sieve.mask, 0, token, 0xff);
    if (only !== STAR && at <= end) put(sieve.value, 0, token, printOf(bytes, at, tokenEnd));
    at = tokenEnd + 1;
  }
  return sieve;
}

function put(words: Int32Array, at: number, token: number, byte: number): void {
  words[at + (token >> 2)] |= byte << ((token & 3) * 8);
}

/** Never 0. Tokens that collide only cost a closer look, so the hash needs no seed. */
function printOf(bytes: Buffer, start: number, end: number): number {
  let hash = 0;
  for (let at = start; at < end; at++) hash = Math.imul(hash ^ (hash >>> 15) ^ bytes[at], 0x9e3779b1);
  return hash >>> 24 || 1;
}
