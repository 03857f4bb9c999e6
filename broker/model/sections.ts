import { parseJson, writeJson } from "./json.ts";

type NumberArray = Float64Array | Uint32Array | Int32Array | Uint8Array;

/** Collects a copy of some state as a list of byte sections, for a checkpoint. */
export class SectionWriter {
  readonly sections: Buffer[] = [];

  /** Not copied: the bytes must never change. */
  bytes(bytes: Buffer): void {
    this.sections.push(bytes);
  }

  json(value: unknown): void {
    this.sections.push(Buffer.from(writeJson(value)));
  }

  numbers(values: readonly number[]): void {
    this.array(Float64Array.from(values), values.length);
  }

  array(values: NumberArray, count: number): void {
    const bytes = new Uint8Array(values.buffer, values.byteOffset, count * values.BYTES_PER_ELEMENT);
    this.sections.push(Buffer.from(bytes));
  }
}

/** Gives back what a `SectionWriter` took, in the same order. */
export class SectionReader {
  readonly #sections: readonly Buffer[];
  #next = 0;

  constructor(sections: readonly Buffer[]) {
    this.#sections = sections;
  }

  get done(): boolean {
    return this.#next === this.#sections.length;
  }

  /** A copy, so that keeping it does not keep the whole checkpoint. */
  bytes(): Buffer {
    return Buffer.from(this.#take());
  }

  json(): unknown {
    return parseJson(this.#take().toString());
  }

  numbers(): Float64Array<ArrayBuffer> {
    return this.array(Float64Array);
  }

  array<Values extends NumberArray>(kind: new (buffer: ArrayBuffer) => Values): Values {
    return new kind(new Uint8Array(this.#take()).buffer);
  }

  #take(): Buffer {
    if (this.done) throw new RangeError("the checkpoint has too few sections");
    return this.#sections[this.#next++];
  }
}
