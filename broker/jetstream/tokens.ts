import type { Slice } from "../model/bytes.ts";

const DOT = 0x2e;

/** Reads a subject's tokens from left to right. Instances are reused. */
export class Tokens {
  #bytes: Buffer = Buffer.alloc(0);
  #at = 0;
  #end = 0;

  start(subject: Slice, prefix: string): this {
    this.#bytes = subject.region.bytes;
    this.#at = subject.start + prefix.length;
    this.#end = subject.end;
    return this;
  }

  next(): string {
    const start = this.#at;
    let end = start;
    while (end < this.#end && this.#bytes[end] !== DOT) end++;
    this.#at = end + 1;
    return this.#bytes.toString("utf8", start, end);
  }

  /** Empty after the last token. */
  rest(): string {
    return this.#bytes.toString("utf8", this.#at, this.#end);
  }
}
