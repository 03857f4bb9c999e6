import { createHash } from "node:crypto";
import { Region } from "../model/bytes.ts";
import { NUMBER_DIGITS, readNumber } from "./digits.ts";
import type { Frame } from "./frame.ts";

/** From here on, a call into native code compares faster than a loop. */
const NATIVE_COMPARE_BYTES = 512;

/** ASCII that is looked for in what arrives. */
export class Expected {
  readonly length: number;
  readonly #region: Region;

  constructor(text: string) {
    this.#region = new Region(Buffer.from(text, "latin1"));
    this.length = text.length;
  }

  isAt(frame: Frame, start: number): boolean {
    const { length } = this;
    const { bytes, view } = this.#region;
    if (length >= NATIVE_COMPARE_BYTES) return bytes.compare(frame.bytes, start, start + length) === 0;
    const found = frame.view;
    if (length < 8) {
      for (let at = 0; at < length; at++) if (frame.bytes[start + at] !== bytes[at]) return false;
      return true;
    }
    // Eight bytes of text are never NaN or zero as a double, so equal doubles are equal bytes.
    const last = length - 8;
    for (let at = 0; at < last; at += 8) {
      if (found.getFloat64(start + at, true) !== view.getFloat64(at, true)) return false;
    }
    return found.getFloat64(start + last, true) === view.getFloat64(last, true);
  }
}

/** Every body is a number and then the same filler. */
export class Payload {
  readonly bytes: number;
  readonly filler: string;
  readonly #expected: Expected;

  constructor(bytes: number) {
    const length = bytes - NUMBER_DIGITS;
    this.bytes = bytes;
    this.filler = createHash("shake128", { outputLength: bytes }).digest("base64").slice(0, length);
    this.#expected = new Expected(this.filler);
  }

  /** The number in the frame's body, or -1 if any byte of it is not what was sent. */
  numberIn(frame: Frame): number {
    const { bodyStart } = frame;
    const fillerStart = bodyStart + NUMBER_DIGITS;
    if (frame.bodyEnd - bodyStart !== this.bytes || !this.#expected.isAt(frame, fillerStart)) return -1;
    return readNumber(frame.bytes, bodyStart, fillerStart);
  }
}

/** Which key each message has. */
export class Keys {
  readonly count: number;
  readonly #inTurn: boolean;

  /** Scattered keys come as by chance, so that messages of one key do meet in a window. */
  constructor(count: number, order: "scattered" | "in turn" = "scattered") {
    this.count = count;
    this.#inTurn = order === "in turn";
  }

  of(number: number): number {
    if (this.#inTurn) return number % this.count;
    const mixed = Math.imul(number ^ (number >>> 16), 0x21f0aaad);
    return (Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97) >>> 2) % this.count;
  }
}
