import type { MessageRecord } from "../model/records.ts";
import { firstReaching } from "../model/search.ts";
import type { SectionReader, SectionWriter } from "../model/sections.ts";
import type { SequenceSet } from "./sequence-set.ts";

const PAGE_SEQUENCES = 1024;
/** In the year 2248. A later time would not fit a row, and counts as this one. */
const LAST_MS = Math.floor(Number.MAX_SAFE_INTEGER / PAGE_SEQUENCES);
const FIRST_ROWS = 8;
const MIN_SWEEP_ROWS = 16;

interface Page {
  readonly base: number;
  /** Each is a time in ms, times `PAGE_SEQUENCES`, plus its sequence's distance from the base. */
  rows: Float64Array;
  count: number;
}

/**
 * When a stream's delayed messages are due, in 8 bytes each, whatever the number of consumers. Rows are in stream order
 * and never change, so a checkpoint needs no copy. Those of messages that are gone, or were due before the last one was
 * stored, are dropped in bulk.
 */
export class Delays {
  size = 0;
  /** None is empty. */
  #pages: Page[] = [];
  #sweepSize = MIN_SWEEP_ROWS;
  #latestMicros = 0;
  /** Where the last search ended, since the next is usually for the following row. */
  #recentPage: Page | undefined;
  #recentRow = 0;

  /** 0 if it was not delayed, and perhaps if it is due already. */
  dueMicros(sequence: number): number {
    const page = this.#recentPage;
    const row = ++this.#recentRow;
    return page && holds(page, row, sequence) ? microsAt(page, row) : this.#search(sequence);
  }

  stored({ sequence, timeMicros, dueMicros }: MessageRecord, live: SequenceSet): void {
    if (this.size > 0 && (timeMicros >= this.#latestMicros || this.size >= this.#sweepSize))
      this.#sweep(live, timeMicros);
    if (dueMicros > 0) this.#add(sequence, dueMicros);
  }

  /** After one message or all have left `live`. */
  removed(live: SequenceSet): void {
    if (this.size > 2 * live.size + MIN_SWEEP_ROWS) this.#sweep(live, 0);
  }

  save(writer: SectionWriter): void {
    writer.numbers(this.#pages.map(({ base }) => base));
    for (const { rows, count } of this.#pages)
      writer.bytes(Buffer.from(rows.buffer, 0, count * rows.BYTES_PER_ELEMENT));
  }

  load(reader: SectionReader): void {
    for (const base of reader.numbers()) {
      const rows = reader.numbers();
      this.#adopt({ base, rows, count: rows.length });
    }
    this.#sweepSize = 2 * this.size + MIN_SWEEP_ROWS;
  }

  #search(sequence: number): number {
    const pages = this.#pages;
    const page = pages.at(firstReaching(pages.length, (position) => sequence < pages[position].base + PAGE_SEQUENCES));
    if (!page) return 0;
    const row = firstReaching(page.count, (each) => sequenceAt(page, each) >= sequence);
    this.#recentPage = page;
    this.#recentRow = row;
    return holds(page, row, sequence) ? microsAt(page, row) : 0;
  }

  #add(sequence: number, dueMicros: number): void {
    const base = sequence - (sequence % PAGE_SEQUENCES);
    let page = this.#pages.at(-1);
    if (page?.base !== base) this.#pages.push((page = { base, rows: new Float64Array(FIRST_ROWS), count: 0 }));
    const { rows, count } = page;
    if (count === rows.length) (page.rows = new Float64Array(Math.min(count * 2, PAGE_SEQUENCES))).set(rows);
    page.rows[page.count++] = Math.min(Math.ceil(dueMicros / 1000), LAST_MS) * PAGE_SEQUENCES + (sequence - base);
    this.size++;
    this.#latestMicros = Math.max(this.#latestMicros, microsAt(page, count));
  }

  #adopt(page: Page): void {
    this.#pages.push(page);
    this.size += page.count;
    for (let row = 0; row < page.count; row++) this.#latestMicros = Math.max(this.#latestMicros, microsAt(page, row));
  }

  /** Pages that lose nothing stay as they are, so that growing never needs the memory twice. */
  #sweep(live: SequenceSet, nowMicros: number): void {
    const stays = (page: Page, row: number): boolean =>
      microsAt(page, row) > nowMicros && live.has(sequenceAt(page, row));
    const pages = this.#pages;
    this.#pages = [];
    this.#recentPage = undefined;
    this.size = this.#latestMicros = 0;
    for (const page of pages) {
      let intact = 0;
      while (intact < page.count && stays(page, intact)) intact++;
      if (intact === page.count) {
        this.#adopt(page);
        continue;
      }
      for (let row = 0; row < page.count; row++)
        if (stays(page, row)) this.#add(sequenceAt(page, row), microsAt(page, row));
    }
    this.#sweepSize = 2 * this.size + MIN_SWEEP_ROWS;
  }
}

function holds(page: Page, row: number, sequence: number): boolean {
  return row < page.count && sequenceAt(page, row) === sequence;
}

function sequenceAt({ base, rows }: Page, row: number): number {
  return base + (rows[row] - Math.floor(rows[row] / PAGE_SEQUENCES) * PAGE_SEQUENCES);
}

function microsAt({ rows }: Page, row: number): number {
  return Math.floor(rows[row] / PAGE_SEQUENCES) * 1000;
}
