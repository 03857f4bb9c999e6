import type { Slice } from "../model/bytes.ts";
import {
  beginRecord,
  logJson,
  RecordType,
  RemovalRecord,
  type MessageRecord,
  type RemovalReason,
} from "../model/records.ts";
import type { StreamDefinition } from "../model/stream-config.ts";
import type { Duties } from "./contents.ts";
import type { Context, Work } from "./context.ts";
import { writeAppointment, type Appointment } from "./timetable.ts";

/** Writes the records that change a stream. Each has been applied when its method returns. */
export class Changes {
  readonly #context: Context;
  readonly #removal = new RemovalRecord();

  constructor(context: Context) {
    this.#context = context;
  }

  /** No two messages have the same time, and none is older than the one before it, whatever the clocks say. */
  get nextTimeMicros(): number {
    return Math.max(this.#context.nowMicros, this.#context.contents.lastTimeMicros + 1);
  }

  /** Gives the message its sequence and time. `row` is its subject's, or -1. Afterwards it points into the log. */
  store(message: MessageRecord, row: number): void {
    message.sequence = this.#context.contents.lastSequence + 1;
    message.timeMicros = this.nextTimeMicros;
    this.storeNumbered(message, row);
  }

  /** For a message that has its sequence and time, both above the stream's last. */
  storeNumbered(message: MessageRecord, row: number): void {
    const { contents, journal } = this.#context;
    message.previousSequence = row < 0 ? 0 : contents.subjects.last(row);
    const writer = journal.writer();
    message.offset = message.write(writer);
    if (message.region !== writer.region) message.region = writer.region;
    journal.written(message.offset);
    this.#context.arrivals?.stored(message.sequence, message.subject);
  }

  remove(message: MessageRecord, reason: RemovalReason): void {
    const bytes = this.#context.contents.sizeOf(message);
    // A marker only tells of a message that has gone.
    if (!message.marker) this.#context.deaths?.removing(message.sequence, message.subject, bytes, reason);
    this.#remove(message.sequence, message.previousSequence, message.subject, bytes, reason);
  }

  removeUnread(sequence: number, previousSequence: number, subject: Slice, bytes: number, reason: RemovalReason): void {
    this.#context.deaths?.removing(sequence, subject, bytes, reason);
    this.#remove(sequence, previousSequence, subject, bytes, reason);
  }

  /** Every single removal passes through here. */
  #remove(sequence: number, previousSequence: number, subject: Slice, bytes: number, reason: RemovalReason): void {
    const { journal } = this.#context;
    const removal = this.#removal;
    removal.sequence = sequence;
    removal.previousSequence = previousSequence;
    removal.bytes = bytes;
    removal.subject.pointAt(subject);
    journal.written(removal.write(journal.writer(), reason));
  }

  removeAll(reason: RemovalReason): void {
    const { journal } = this.#context;
    journal.written(beginRecord(journal.writer(), RecordType.removeAll, reason, 0, 0, 0));
  }

  /** Puts a schedule in force, or gives it its next time. */
  schedule(appointment: Appointment): void {
    const { journal } = this.#context;
    journal.written(writeAppointment(journal.writer(), appointment));
  }

  configure(definition: StreamDefinition): void {
    logJson(this.#context.journal, RecordType.streamConfig, definition);
  }

  leaveDuties(duties: Duties): void {
    logJson(this.#context.journal, RecordType.duties, duties);
  }

  /** Does work that must be finished once begun. If it has to wait, the log says what a next leader would owe. */
  *owing(duties: Duties, work: Work): Work {
    const first = work.next();
    if (first.done) return;
    this.leaveDuties(duties);
    yield first.value;
    yield* work;
    this.leaveDuties({});
  }
}
