/** A buffer with its DataView, which is too costly to make per message. */
export class Region {
  readonly bytes: Buffer;
  readonly view: DataView;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  }

  static allocate(length: number): Region {
    return new Region(Buffer.allocUnsafe(length));
  }
}

export const EMPTY_REGION: Region = new Region(Buffer.alloc(0));

/** One character per byte (latin1), so that subjects which are not UTF-8 survive in maps and JSON. */
export type ByteString = string;

/** A movable window on a region. A slice that a callee receives is lent for the call: `clone` it to keep it. */
export class Slice {
  region: Region;
  start: number;
  end: number;

  constructor(region: Region = EMPTY_REGION, start: number = 0, end: number = region.bytes.length) {
    this.region = region;
    this.start = start;
    this.end = end;
  }

  static ofBytes(bytes: Buffer): Slice {
    return new Slice(new Region(bytes));
  }

  static ofText(text: string): Slice {
    return Slice.ofBytes(Buffer.from(text));
  }

  static ofByteString(bytes: ByteString): Slice {
    return Slice.ofBytes(Buffer.from(bytes, "latin1"));
  }

  get length(): number {
    return this.end - this.start;
  }

  set(region: Region, start: number, end: number): this {
    // Storing a pointer costs a call to the collector, and a run of messages shares its region.
    if (this.region !== region) this.region = region;
    this.start = start;
    this.end = end;
    return this;
  }

  /** Looks at the same bytes as `other` does now. It does not call `set`, since it runs for every message. */
  pointAt(other: Slice): this {
    if (this.region !== other.region) this.region = other.region;
    this.start = other.start;
    this.end = other.end;
    return this;
  }

  clear(): this {
    return this.set(EMPTY_REGION, 0, 0);
  }

  equals(other: Slice): boolean {
    return this.length === other.length && sameBytes(this.region, this.start, other.region, other.start, this.length);
  }

  startsWith(prefix: Slice): boolean {
    return (
      this.length >= prefix.length && sameBytes(this.region, this.start, prefix.region, prefix.start, prefix.length)
    );
  }

  /** Shares the region's memory. */
  buffer(): Buffer {
    return this.region.bytes.subarray(this.start, this.end);
  }

  clone(): Slice {
    return Slice.ofBytes(Buffer.from(this.buffer()));
  }

  text(): string {
    return this.region.bytes.toString("utf8", this.start, this.end);
  }

  byteString(): ByteString {
    return this.region.bytes.toString("latin1", this.start, this.end);
  }
}

export function sameBytes(left: Region, leftStart: number, right: Region, rightStart: number, length: number): boolean {
  const leftView = left.view;
  const rightView = right.view;
  if (length < 4) {
    for (let offset = 0; offset < length; offset++) {
      if (leftView.getUint8(leftStart + offset) !== rightView.getUint8(rightStart + offset)) return false;
    }
    return true;
  }
  // Subjects and ids differ at their ends, so that is the first place to look.
  const last = length - 4;
  if (leftView.getInt32(leftStart + last, true) !== rightView.getInt32(rightStart + last, true)) return false;
  for (let offset = 0; offset < last; offset += 4) {
    if (leftView.getInt32(leftStart + offset, true) !== rightView.getInt32(rightStart + offset, true)) return false;
  }
  return true;
}

/** Below this, a loop beats the call into native code and the subarray that it needs. */
const LOOP_COPY_BYTES = 320;

/** The two ranges must not overlap. */
export function copyBytes(source: Region, start: number, end: number, target: Region, at: number): void {
  const length = end - start;
  if (length > LOOP_COPY_BYTES) {
    target.bytes.set(new Uint8Array(source.bytes.buffer, source.bytes.byteOffset + start, length), at);
    return;
  }
  const from = source.view;
  const to = target.view;
  const shift = at - start;
  if (length < 8) {
    for (let position = start; position < end; position++) to.setUint8(position + shift, from.getUint8(position));
    return;
  }
  for (let position = start; position < end - 8; position += 8) copyEight(from, position, to, position + shift);
  copyEight(from, end - 8, to, end - 8 + shift);
}

/** A double is the widest thing that moves at full speed. All keep their bits, except those that are NaN. */
function copyEight(from: DataView, start: number, to: DataView, at: number): void {
  const value = from.getFloat64(start, true);
  if (!Number.isNaN(value)) return to.setFloat64(at, value, true);
  to.setInt32(at, from.getInt32(start, true), true);
  to.setInt32(at + 4, from.getInt32(start + 4, true), true);
}

/** Clients choose the bytes, so `seed` must be random. Two rounds a word leave no collision that holds for every seed. */
export function hashBytes(region: Region, start: number, end: number, seed: number): number {
  const view = region.view;
  let hash = seed ^ (end - start);
  let at = start;
  for (; at + 4 <= end; at += 4) hash = mix(hash ^ view.getInt32(at, true));
  let rest = 0;
  for (; at < end; at++) rest = (rest << 8) | view.getUint8(at);
  return mix(hash ^ rest) & 0x3fffffff;
}

function mix(value: number): number {
  let hash = Math.imul(value, 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 15), 0xc2b2ae35);
  return hash ^ (hash >>> 13);
}

export function bytesOfText(text: string): ByteString {
  return Buffer.from(text).toString("latin1");
}

export function textOfBytes(bytes: ByteString): string {
  return Buffer.from(bytes, "latin1").toString();
}
