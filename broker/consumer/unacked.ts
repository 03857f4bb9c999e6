import { firstReaching } from "../model/search.ts";
import type { SectionReader, SectionWriter } from "../model/sections.ts";

const SEQUENCE = 0;
const CONSUMER_SEQUENCE = 1;
/** 0 in a row that was removed. */
const DELIVERIES = 2;
const TOUCHED = 3;
const NAK_DUE = 4;
const WIDTH = 5;
const MIN_ROWS = 8;

/** A consumer's deliveries that wait for an ack, in rows ordered by sequence. Adding one may renumber the rows. */
export class Unacked {
  size = 0;
  /** How many have been delivered more than once. */
  redelivered = 0;
  #rows: Float64Array = new Float64Array(0);
  /** The row at `#start` is never a removed one. */
  #start = 0;
  #end = 0;
  /** Where the last search ended. One ack asks for its row several times, and the next mostly for the row after it. */
  #recent = 0;

  /** The row of the lowest sequence, or -1. */
  get first(): number {
    return this.size === 0 ? -1 : this.#start;
  }

  after(row: number): number {
    for (let next = row + 1; next < this.#end; next++) if (this.deliveries(next) > 0) return next;
    return -1;
  }

  find(sequence: number): number {
    if (this.size === 0 || sequence < this.sequence(this.#start) || sequence > this.sequence(this.#end - 1)) return -1;
    // Without a filter the sequences are mostly consecutive.
    let row = this.#start + sequence - this.sequence(this.#start);
    if (row >= this.#end || this.sequence(row) !== sequence) row = this.#searchNearby(sequence);
    return this.sequence(row) === sequence && this.deliveries(row) > 0 ? row : -1;
  }

  sequence(row: number): number {
    return this.#rows[row * WIDTH + SEQUENCE];
  }

  /** Of the first delivery. */
  consumerSequence(row: number): number {
    return this.#rows[row * WIDTH + CONSUMER_SEQUENCE];
  }

  deliveries(row: number): number {
    return this.#rows[row * WIDTH + DELIVERIES];
  }

  /** When it was last delivered, or said to be in progress. */
  touchedMicros(row: number): number {
    return this.#rows[row * WIDTH + TOUCHED];
  }

  /** 0 unless a nak has set it. */
  nakDueMicros(row: number): number {
    return this.#rows[row * WIDTH + NAK_DUE];
  }

  add(sequence: number, consumerSequence: number, timeMicros: number): void {
    if (this.#end * WIDTH === this.#rows.length) this.#repack();
    let row = this.#end;
    if (this.size > 0 && sequence <= this.sequence(row - 1)) {
      row = this.#search(sequence);
      this.#rows.copyWithin((row + 1) * WIDTH, row * WIDTH, this.#end * WIDTH);
    }
    this.#end++;
    this.size++;
    this.#rows[row * WIDTH + SEQUENCE] = sequence;
    this.#rows[row * WIDTH + CONSUMER_SEQUENCE] = consumerSequence;
    this.#rows[row * WIDTH + DELIVERIES] = 1;
    this.touch(row, timeMicros);
  }

  deliveredAgain(row: number, deliveries: number, timeMicros: number): void {
    if (deliveries > 1 && this.deliveries(row) === 1) this.redelivered++;
    this.#rows[row * WIDTH + DELIVERIES] = deliveries;
    this.touch(row, timeMicros);
  }

  touch(row: number, timeMicros: number): void {
    this.#rows[row * WIDTH + TOUCHED] = timeMicros;
    this.#rows[row * WIDTH + NAK_DUE] = 0;
  }

  nak(row: number, dueMicros: number): void {
    this.#rows[row * WIDTH + NAK_DUE] = dueMicros;
  }

  remove(row: number): void {
    if (this.deliveries(row) > 1) this.redelivered--;
    this.#rows[row * WIDTH + DELIVERIES] = 0;
    if (--this.size === 0) this.#start = this.#end = 0;
    else if (row === this.#start) this.#start = this.after(row);
  }

  save(writer: SectionWriter): void {
    writer.numbers([this.size, this.redelivered]);
    writer.array(this.#rows.subarray(this.#start * WIDTH), (this.#end - this.#start) * WIDTH);
  }

  load(reader: SectionReader): void {
    [this.size, this.redelivered] = reader.numbers();
    this.#rows = reader.numbers();
    this.#start = 0;
    this.#end = this.#rows.length / WIDTH;
  }

  #searchNearby(sequence: number): number {
    if (!this.#holds(this.#recent, sequence) && !this.#holds(++this.#recent, sequence))
      this.#recent = this.#search(sequence);
    return this.#recent;
  }

  #holds(row: number, sequence: number): boolean {
    return row >= this.#start && row < this.#end && this.sequence(row) === sequence && this.deliveries(row) > 0;
  }

  #search(sequence: number): number {
    return (
      this.#start + firstReaching(this.#end - this.#start, (offset) => this.sequence(this.#start + offset) >= sequence)
    );
  }

  #repack(): void {
    const old = this.#rows;
    const wanted = Math.max(MIN_ROWS, this.size * 2) * WIDTH;
    const rows = old.length >= wanted && old.length <= wanted * 4 ? old : new Float64Array(wanted * 2);
    let filled = 0;
    for (let at = this.#start * WIDTH; at < this.#end * WIDTH; at += WIDTH) {
      if (old[at + DELIVERIES] > 0) for (let field = 0; field < WIDTH; field++) rows[filled++] = old[at + field];
    }
    this.#rows = rows;
    this.#start = 0;
    this.#end = this.size;
  }
}
