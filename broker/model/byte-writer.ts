import { copyBytes, EMPTY_REGION, Region, type ByteString, type Slice } from "./bytes.ts";

/** Appends little-endian numbers, bytes and decimal digits to a buffer that grows. It allocates at the first write. */
export class ByteWriter {
  region: Region = EMPTY_REGION;
  length = 0;
  #capacity = 0;
  #firstCapacity: number;

  constructor(firstCapacity: number = 256) {
    this.#firstCapacity = firstCapacity;
  }

  /** Makes room for `count` more bytes and returns where they start. `region` may change. */
  claim(count: number): number {
    const at = this.length;
    if (at + count > this.#capacity) this.#grow(at + count);
    this.length = at + count;
    return at;
  }

  u8(value: number): void {
    const at = this.claim(1);
    this.region.view.setUint8(at, value);
  }

  u16(value: number): void {
    const at = this.claim(2);
    this.region.view.setUint16(at, value, true);
  }

  u32(value: number): void {
    const at = this.claim(4);
    this.region.view.setUint32(at, value, true);
  }

  f64(value: number): void {
    const at = this.claim(8);
    this.region.view.setFloat64(at, value, true);
  }

  copy(source: Region, start: number, end: number): void {
    const at = this.claim(end - start);
    copyBytes(source, start, end, this.region, at);
  }

  slice(slice: Slice): void {
    this.copy(slice.region, slice.start, slice.end);
  }

  /** The slice after its length, as `ByteReader.sized` reads it. */
  sized(slice: Slice): void {
    this.u32(slice.length);
    this.copy(slice.region, slice.start, slice.end);
  }

  bytes(bytes: Uint8Array): void {
    const at = this.claim(bytes.length);
    this.region.bytes.set(bytes, at);
  }

  byteString(bytes: ByteString): void {
    const at = this.claim(bytes.length);
    const target = this.region.bytes;
    for (let offset = 0; offset < bytes.length; offset++) target[at + offset] = bytes.charCodeAt(offset);
  }

  /** UTF-8 after its length, as `ByteReader.sizedText` reads it. */
  sizedText(text: string): void {
    const length = Buffer.byteLength(text);
    this.u32(length);
    const at = this.claim(length);
    this.region.bytes.write(text, at);
  }

  /** A whole number from 0 to 2^53, in decimal. */
  digits(value: number): void {
    if (value < 1e9) return this.#paddedDigits(value | 0, digitCount(value));
    // The remainder of a double is a slow call. The quotient may have been rounded up to a whole number.
    let high = Math.floor(value / 1e9);
    if (high * 1e9 > value) high--;
    this.#paddedDigits(high | 0, digitCount(high));
    this.#paddedDigits((value - high * 1e9) | 0, 9);
  }

  /** Hands over what was written. The next write starts a new buffer, sized by this one's use. */
  take(): Buffer {
    const written = this.region.bytes.subarray(0, this.length);
    this.#firstCapacity = Math.min(Math.max(256, this.length + (this.length >>> 2)), MAX_FIRST_CAPACITY);
    this.region = EMPTY_REGION;
    this.#capacity = 0;
    this.length = 0;
    return written;
  }

  /** Starts again in the same buffer, which nobody may still be reading. */
  reset(): void {
    this.length = 0;
  }

  #paddedDigits(value: number, count: number): void {
    const at = this.claim(count);
    const { view } = this.region;
    let rest = value;
    let position = at + count;
    for (; position >= at + 2; position -= 2) {
      const next = (rest / 100) | 0;
      view.setUint16(position - 2, DIGIT_PAIRS[rest - next * 100], true);
      rest = next;
    }
    if (position > at) view.setUint8(at, ZERO + rest);
  }

  #grow(needed: number): void {
    this.#capacity = Math.max(needed, this.#capacity * 2, this.#firstCapacity);
    const grown = Region.allocate(this.#capacity);
    if (this.length > 0) this.region.bytes.copy(grown.bytes, 0, 0, this.length);
    this.region = grown;
  }
}

const MAX_FIRST_CAPACITY = 256 * 1024;
const ZERO = 0x30;
/** "00" to "99", as little-endian numbers. */
const DIGIT_PAIRS = Uint16Array.from(
  { length: 100 },
  (_, pair) => ZERO + Math.floor(pair / 10) + ((ZERO + (pair % 10)) << 8),
);

export function digitCount(value: number): number {
  if (value < 1e4) return value < 100 ? (value < 10 ? 1 : 2) : value < 1e3 ? 3 : 4;
  if (value < 1e8) return value < 1e6 ? (value < 1e5 ? 5 : 6) : value < 1e7 ? 7 : 8;
  let count = 9;
  for (let bound = 1e9; bound <= value; bound *= 10) count++;
  return count;
}
