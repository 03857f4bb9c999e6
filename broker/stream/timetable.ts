import type { ByteWriter } from "../model/byte-writer.ts";
import type { Region } from "../model/bytes.ts";
import { beginRecord, RECORD_HEADER_BYTES, RecordType } from "../model/records.ts";
import { firstReaching } from "../model/search.ts";
import type { SectionReader, SectionWriter } from "../model/sections.ts";
import { DeadlineQueue } from "./deadline-queue.ts";

/** A schedule's message, and when it fires next. A time of 0 ends it. */
export interface Appointment {
  sequence: number;
  dueMicros: number;
}

/** What has ended is cleared away when it is as much as the rest, and this. */
const SLACK = 64;

export function writeAppointment(writer: ByteWriter, { sequence, dueMicros }: Appointment): number {
  const at = beginRecord(writer, RecordType.scheduled, 0, 0, 16, 0);
  writer.region.view.setFloat64(at + RECORD_HEADER_BYTES, sequence, true);
  writer.region.view.setFloat64(at + RECORD_HEADER_BYTES + 8, dueMicros, true);
  return at;
}

export function readAppointment({ view }: Region, at: number): Appointment {
  const body = at + RECORD_HEADER_BYTES;
  return { sequence: view.getFloat64(body, true), dueMicros: view.getFloat64(body + 8, true) };
}

/** Which of a stream's messages are schedules in force, and when each fires next. Only records change it. */
export class Timetable {
  size = 0;
  /** Rows of (sequence, time) in the order of their sequences. The time of one that has ended is 0. */
  #rows: Float64Array = new Float64Array(0);
  #rowCount = 0;
  /** Made when a leader asks what comes first. It keeps times that no longer hold until they come first. */
  #queue: DeadlineQueue | undefined;

  get first(): Appointment | undefined {
    if (this.size === 0) return undefined;
    const queue = (this.#queue ??= this.#newQueue());
    while (this.dueOf(queue.firstValue) !== queue.firstTime) queue.removeFirst();
    return { sequence: queue.firstValue, dueMicros: queue.firstTime };
  }

  /** 0 unless it is a schedule in force. */
  dueOf(sequence: number): number {
    const row = this.#rowOf(sequence);
    return row < this.#rowCount && this.#rows[row * 2] === sequence ? this.#rows[row * 2 + 1] : 0;
  }

  set({ sequence, dueMicros }: Appointment): void {
    if (dueMicros === 0) return this.delete(sequence);
    const row = this.#rowOf(sequence);
    if (row === this.#rowCount || this.#rows[row * 2] !== sequence) this.#insert(row, sequence);
    if (this.#rows[row * 2 + 1] === 0) this.size++;
    this.#rows[row * 2 + 1] = dueMicros;
    if (this.#queue && this.#queue.size > this.size * 2 + SLACK) this.#queue = undefined;
    this.#queue?.add(dueMicros, sequence);
  }

  delete(sequence: number): void {
    if (this.size === 0 || this.dueOf(sequence) === 0) return;
    this.#rows[this.#rowOf(sequence) * 2 + 1] = 0;
    if (this.#rowCount > --this.size * 2 + SLACK) this.#adopt(this.#rowsInForce());
  }

  clear(): void {
    this.#adopt(new Float64Array(0));
  }

  /** As they are at the call, in the order of their sequences. */
  list(): Generator<Appointment, undefined> {
    return appointmentsIn(this.#rowsInForce());
  }

  save(writer: SectionWriter): void {
    writer.array(this.#rowsInForce(), this.size * 2);
  }

  load(reader: SectionReader): void {
    this.#adopt(reader.numbers());
  }

  #rowOf(sequence: number): number {
    return firstReaching(this.#rowCount, (row) => this.#rows[row * 2] >= sequence);
  }

  #insert(row: number, sequence: number): void {
    if (this.#rowCount * 2 === this.#rows.length) {
      const grown = new Float64Array(Math.max(8, this.#rowCount * 4));
      grown.set(this.#rows);
      this.#rows = grown;
    }
    this.#rows.copyWithin(row * 2 + 2, row * 2, this.#rowCount++ * 2);
    this.#rows[row * 2] = sequence;
    this.#rows[row * 2 + 1] = 0;
  }

  #rowsInForce(): Float64Array {
    const kept = new Float64Array(this.size * 2);
    for (let from = 0, to = 0; to < kept.length; from += 2) {
      if (this.#rows[from + 1] === 0) continue;
      kept[to++] = this.#rows[from];
      kept[to++] = this.#rows[from + 1];
    }
    return kept;
  }

  #adopt(rows: Float64Array): void {
    this.#rows = rows;
    this.size = this.#rowCount = rows.length / 2;
    this.#queue = undefined;
  }

  #newQueue(): DeadlineQueue {
    const queue = new DeadlineQueue();
    const rows = this.#rows;
    for (let at = 0; at < this.#rowCount * 2; at += 2) if (rows[at + 1] > 0) queue.add(rows[at + 1], rows[at]);
    return queue;
  }
}

function* appointmentsIn(rows: Float64Array): Generator<Appointment, undefined> {
  for (let at = 0; at < rows.length; at += 2) yield { sequence: rows[at], dueMicros: rows[at + 1] };
}
