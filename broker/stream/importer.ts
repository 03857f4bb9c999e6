import type { Region } from "../model/bytes.ts";
import { writeDeadLetter, type DeadLetter } from "../model/dead-letter.ts";
import { logJson, MessageRecord, RecordType, RemovalReason, RemovalRecord, type Journal } from "../model/records.ts";
import type { Contents, StreamEnd } from "./contents.ts";
import { writeAppointment, type Appointment } from "./timetable.ts";

/** Logs messages that already have their sequences and times, as in a restore or a salvage. */
export class Importer {
  readonly #contents: Contents;
  readonly #journal: Journal;
  readonly #message = new MessageRecord();

  constructor(contents: Contents, journal: Journal) {
    this.#contents = contents;
    this.#journal = journal;
  }

  /** Its sequence must be above the stream's last. The result is lent until the next call. */
  message(region: Region, at: number): MessageRecord {
    const { subjects } = this.#contents;
    const message = this.#message.read(region, at);
    const row = subjects.find(message.subject);
    message.previousSequence = row < 0 ? 0 : subjects.last(row);
    this.#journal.written(message.write(this.#journal.writer()));
    return message;
  }

  /** Takes the message that came last out of the stream again, since only dead letters need it. */
  retire(): void {
    const message = this.#message;
    const removal = new RemovalRecord();
    removal.sequence = message.sequence;
    removal.previousSequence = message.previousSequence;
    removal.bytes = this.#contents.sizeOf(message);
    removal.subject.pointAt(message.subject);
    this.#journal.written(removal.write(this.#journal.writer(), RemovalReason.consumed));
  }

  deadLetter(letter: DeadLetter): void {
    this.#journal.written(writeDeadLetter(this.#journal.writer(), letter));
  }

  /** Its message must be in the stream. */
  schedule(appointment: Appointment): void {
    this.#journal.written(writeAppointment(this.#journal.writer(), appointment));
  }

  end(end: StreamEnd): void {
    logJson(this.#journal, RecordType.streamEnd, end);
  }
}
