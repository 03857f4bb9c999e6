import { ByteWriter, digitCount } from "../model/byte-writer.ts";
import { Slice } from "../model/bytes.ts";
import type { Message, StoredMessage } from "../model/message.ts";
import { formatTimeMicros } from "../model/time-text.ts";

const VERSION_LINE = Slice.ofText("NATS/1.0\r\n");
const LINE_END_BYTES = 2;
const CRLF = 0x0a0d;
const DAY_MICROS = 86_400e6;
const ZERO = 0x30;

/** A header's name with its colon and space. */
export function headerName(name: string): Slice {
  return Slice.ofText(`${name}: `);
}

/** Builds the payload of a stored message with more headers. The payload is lent until the next `begin`. */
export class HeaderWriter {
  readonly #output = new ByteWriter(4096);
  #dayStartMicros = -Infinity;
  /** Up to and including the T. */
  #date = new Slice();

  /** What the block has before any header is added. */
  static baseLength(stored: StoredMessage): number {
    return stored.headerLength > LINE_END_BYTES ? stored.headerLength : VERSION_LINE.length + LINE_END_BYTES;
  }

  static lineLength(name: Slice, valueLength: number): number {
    return name.length + valueLength + LINE_END_BYTES;
  }

  begin({ payload, headerLength }: StoredMessage): void {
    this.#output.reset();
    if (headerLength <= LINE_END_BYTES) this.#output.slice(VERSION_LINE);
    else this.#output.copy(payload.region, payload.start, payload.start + headerLength - LINE_END_BYTES);
  }

  text(name: Slice, value: Slice): void {
    this.#output.slice(name);
    this.#output.slice(value);
    this.#output.u16(CRLF);
  }

  number(name: Slice, value: number): void {
    this.#output.slice(name);
    this.#output.digits(value);
    this.#output.u16(CRLF);
  }

  /** Writes what `formatTimeMicros` would, with a string only when the day changes. */
  time(name: Slice, micros: number): void {
    if (micros < this.#dayStartMicros || micros >= this.#dayStartMicros + DAY_MICROS) {
      this.#dayStartMicros = micros - (micros % DAY_MICROS);
      this.#date = Slice.ofText(formatTimeMicros(micros).slice(0, "2000-01-01T".length));
    }
    const output = this.#output;
    const seconds = Math.floor((micros - this.#dayStartMicros) / 1e6);
    const fraction = micros - this.#dayStartMicros - seconds * 1e6;
    output.slice(name);
    output.slice(this.#date);
    this.#padded(Math.floor(seconds / 3600), 2);
    output.byteString(":");
    this.#padded(Math.floor(seconds / 60) % 60, 2);
    output.byteString(":");
    this.#padded(seconds % 60, 2);
    if (fraction > 0) {
      output.byteString(".");
      this.#padded(fraction, 6);
      while (output.region.bytes[output.length - 1] === ZERO) output.length--;
    }
    output.byteString("Z\r\n");
  }

  finish({ payload, headerLength }: StoredMessage, withBody: boolean, message: Message): void {
    const output = this.#output;
    output.u16(CRLF);
    message.headerLength = output.length;
    if (withBody) output.copy(payload.region, payload.start + headerLength, payload.end);
    message.payload.set(output.region, 0, output.length);
  }

  #padded(value: number, width: number): void {
    for (let count = digitCount(value); count < width; count++) this.#output.u8(ZERO);
    this.#output.digits(value);
  }
}
