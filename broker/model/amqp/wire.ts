import { ByteWriter } from "../byte-writer.ts";
import type { ByteString } from "../bytes.ts";

/** Bytes that are not what AMQP says should be there. */
export class Malformed extends Error {}

export const MAX_SHORT_STRING = 255;

/** Reads AMQP's big-endian numbers and its strings, which stay bytes. */
export class WireReader {
  readonly #bytes: Buffer;
  #position: number;

  constructor(bytes: Buffer, position: number = 0) {
    this.#bytes = bytes;
    this.#position = position;
  }

  get done(): boolean {
    return this.#position === this.#bytes.length;
  }

  u8(): number {
    return this.#bytes[this.#skip(1)];
  }

  u16(): number {
    return this.#bytes.readUInt16BE(this.#skip(2));
  }

  u32(): number {
    return this.#bytes.readUInt32BE(this.#skip(4));
  }

  /** Inexact past 2^53, which no count or size that is accepted reaches. */
  u64(): number {
    return this.u32() * 2 ** 32 + this.u32();
  }

  shortString(): ByteString {
    const length = this.u8();
    return length === 0 ? "" : this.#bytes.toString("latin1", this.#skip(length), this.#position);
  }

  longString(): ByteString {
    return this.take(this.u32()).toString("latin1");
  }

  /** Shares the memory. */
  take(length: number): Buffer {
    return this.#bytes.subarray(this.#skip(length), this.#position);
  }

  rest(): Buffer {
    return this.take(this.#bytes.length - this.#position);
  }

  #skip(count: number): number {
    const at = this.#position;
    if (at + count > this.#bytes.length) throw new Malformed("it ends in the middle of a field");
    this.#position = at + count;
    return at;
  }
}

/** Writes what `WireReader` reads. */
export class WireWriter {
  readonly output: ByteWriter;

  constructor(output: ByteWriter = new ByteWriter()) {
    this.output = output;
  }

  u8(value: number): void {
    this.output.u8(value);
  }

  u16(value: number): void {
    const at = this.output.claim(2);
    this.output.region.view.setUint16(at, value);
  }

  u32(value: number): void {
    const at = this.output.claim(4);
    this.output.region.view.setUint32(at, value);
  }

  u64(value: number): void {
    this.u32(Math.floor(value / 2 ** 32));
    this.u32(value >>> 0);
  }

  /** What is too long is cut. */
  shortString(value: ByteString): void {
    this.u8(Math.min(value.length, MAX_SHORT_STRING));
    this.output.byteString(value.slice(0, MAX_SHORT_STRING));
  }

  longString(value: ByteString): void {
    this.u32(value.length);
    this.output.byteString(value);
  }

  /** Leaves room for the length of what follows, which `endSized` fills in. */
  beginSized(): number {
    return this.output.claim(4);
  }

  endSized(at: number): void {
    this.output.region.view.setUint32(at, this.output.length - at - 4);
  }
}
