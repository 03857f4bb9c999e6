import type { Slice } from "../model/bytes.ts";
import type { SectionReader, SectionWriter } from "../model/sections.ts";
import { ByteTable } from "./byte-table.ts";

const SEQUENCE = 0;
const TIME = 1;
const NEXT = 2;
const WIDTH = 3;
/** More than one, so that a backlog shrinks; bounded, so that no single publish pays for all of it. */
const FORGOTTEN_PER_MESSAGE = 8;

/** The ids of recent messages, linked from the oldest to the newest. */
export class DuplicateWindow {
  readonly #ids: ByteTable;
  #oldest = 0;
  #newest = 0;

  constructor(seed: number) {
    this.#ids = new ByteTable(WIDTH, seed);
  }

  /** The message that has had this id since that time, or 0. */
  find(id: Slice, sinceMicros: number): number {
    const row = this.#ids.find(id);
    const values = this.#ids.values;
    return row >= 0 && values[row * WIDTH + TIME] > sinceMicros ? values[row * WIDTH + SEQUENCE] : 0;
  }

  add(id: Slice, sequence: number, timeMicros: number): void {
    const row = this.#ids.findOrAdd(id);
    const values = this.#ids.values;
    // An expired id that is still listed keeps its place, and holds back those behind it until it expires again.
    if (values[row * WIDTH + SEQUENCE] === 0) {
      if (this.#ids.size === 1) this.#oldest = row;
      else values[this.#newest * WIDTH + NEXT] = row;
      this.#newest = row;
    }
    values[row * WIDTH + SEQUENCE] = sequence;
    values[row * WIDTH + TIME] = timeMicros;
  }

  forgetUpTo(timeMicros: number): void {
    const ids = this.#ids;
    for (let count = 0; count < FORGOTTEN_PER_MESSAGE && ids.size > 0; count++) {
      const row = this.#oldest;
      if (ids.values[row * WIDTH + TIME] > timeMicros) return;
      this.#oldest = ids.values[row * WIDTH + NEXT];
      ids.remove(row);
    }
  }

  save(writer: SectionWriter): void {
    writer.numbers([this.#oldest, this.#newest]);
    this.#ids.save(writer);
  }

  load(reader: SectionReader): void {
    [this.#oldest, this.#newest] = reader.numbers();
    this.#ids.load(reader);
  }
}
