import type { MessageRecord } from "../model/records.ts";
import { firstReaching } from "../model/search.ts";
import type { SectionReader, SectionWriter } from "../model/sections.ts";
import type { SequenceSet } from "./sequence-set.ts";

const MIN_ROWS = 16;

/**
 * When a stream's delayed messages are due, in 16 bytes each, whatever the number of consumers. Rows are in stream order
 * and never change. Those of messages that are gone or were due before the last one was stored are dropped in bulk.
 */
export class Delays {
  size = 0;
  /** Sequence and time, row after row. */
  #pairs: Float64Array = new Float64Array(0);
  #latestMicros = 0;
  /** Where the last search ended, since the next is usually for the following row. */
  #recent = 0;

  /** 0 if it was not delayed, and perhaps if it is due already. */
  dueMicros(sequence: number): number {
    const pairs = this.#pairs;
    let row = this.#recent + 1;
    if (row >= this.size || pairs[row * 2] !== sequence) row = this.#search(sequence);
    this.#recent = row;
    return row < this.size && pairs[row * 2] === sequence ? pairs[row * 2 + 1] : 0;
  }

  stored({ sequence, timeMicros, dueMicros }: MessageRecord, live: SequenceSet): void {
    if (this.size > 0 && timeMicros >= this.#latestMicros) this.size = this.#repack(live, Infinity);
    if (dueMicros === 0) return;
    if (this.size * 2 === this.#pairs.length) this.size = this.#repack(live, timeMicros);
    this.#pairs[this.size * 2] = sequence;
    this.#pairs[this.size++ * 2 + 1] = dueMicros;
    this.#latestMicros = Math.max(this.#latestMicros, dueMicros);
  }

  /** After one message or all have left `live`. */
  removed(live: SequenceSet): void {
    if (this.size > 2 * live.size + MIN_ROWS) this.size = this.#repack(live, 0);
  }

  save(writer: SectionWriter): void {
    writer.bytes(Buffer.from(this.#pairs.buffer, 0, this.size * 2 * Float64Array.BYTES_PER_ELEMENT));
  }

  load(reader: SectionReader): void {
    this.#pairs = reader.numbers();
    this.size = this.#pairs.length / 2;
    for (let row = 0; row < this.size; row++)
      this.#latestMicros = Math.max(this.#latestMicros, this.#pairs[row * 2 + 1]);
  }

  #search(sequence: number): number {
    return firstReaching(this.size, (row) => this.#pairs[row * 2] >= sequence);
  }

  /** Into a new array, since a checkpoint may still refer to the old one. Returns how many rows stay. */
  #repack(live: SequenceSet, nowMicros: number): number {
    const old = this.#pairs;
    const stays = (row: number): boolean => old[row * 2 + 1] > nowMicros && live.has(old[row * 2]);
    let count = 0;
    for (let row = 0; row < this.size; row++) if (stays(row)) count++;
    const pairs = (this.#pairs = new Float64Array(Math.max(MIN_ROWS, count * 2) * 2));
    this.#latestMicros = 0;
    for (let row = 0, at = 0; row < this.size; row++) {
      if (!stays(row)) continue;
      pairs[at++] = old[row * 2];
      pairs[at++] = old[row * 2 + 1];
      this.#latestMicros = Math.max(this.#latestMicros, old[row * 2 + 1]);
    }
    return count;
  }
}
