import { EMPTY_REGION, type ByteString, type Region, type Slice } from "../model/bytes.ts";

const TAB = 0x09;
const LF = 0x0a;
const CR = 0x0d;
const SPACE = 0x20;

/** HPUB has the most. Further ones are counted but not kept. */
const MAX_KEPT = 4;
/** Enough for any size, and few enough to be exact. */
const MAX_DIGITS = 15;

/** The arguments of one control line, as positions in the bytes that were read. Instances are reused. */
export class Arguments {
  count = 0;
  #region: Region = EMPTY_REGION;
  readonly #starts: number[] = [0, 0, 0, 0];
  readonly #ends: number[] = [0, 0, 0, 0];

  /** Returns the position of the line's LF, or -1 if there is none before `limit`. */
  split(region: Region, from: number, limit: number): number {
    const { bytes, view } = region;
    if (this.#region !== region) this.#region = region;
    let count = 0;
    let start = from;
    for (let at = from; ; at++) {
      // Finds the next byte below 0x21, four at a time. Only the lowest flag is sure, and only that one is used.
      for (; at + 4 <= limit; at += 4) {
        const word = view.getInt32(at, true);
        const flags = (word - 0x21212121) & ~word & 0x80808080;
        if (flags === 0) continue;
        at += (31 - Math.clz32(flags & -flags)) >> 3;
        break;
      }
      if (at >= limit) return -1;
      const byte = bytes[at];
      if (byte !== SPACE && byte !== CR && byte !== LF && byte !== TAB) continue;
      if (at > start) {
        if (count < MAX_KEPT) {
          this.#starts[count] = start;
          this.#ends[count] = at;
        }
        count++;
      }
      if (byte === LF) {
        this.count = count;
        return at;
      }
      start = at + 1;
    }
  }

  slice(position: number, into: Slice): void {
    into.set(this.#region, this.#starts[position], this.#ends[position]);
  }

  byteString(position: number): ByteString {
    return this.#region.bytes.toString("latin1", this.#starts[position], this.#ends[position]);
  }

  /** -1 unless it is a whole number in decimal. */
  number(position: number): number {
    const bytes = this.#region.bytes;
    const end = this.#ends[position];
    if (end - this.#starts[position] > MAX_DIGITS) return -1;
    let value = 0;
    for (let at = this.#starts[position]; at < end; at++) {
      const digit = bytes[at] - 48;
      if (digit < 0 || digit > 9) return -1;
      value = value * 10 + digit;
    }
    return value;
  }

  /** Lets go of the bytes. */
  clear(): void {
    this.#region = EMPTY_REGION;
  }
}
