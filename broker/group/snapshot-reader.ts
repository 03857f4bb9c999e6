import { Consumer } from "../consumer/consumer.ts";
import { readConsumerState } from "../consumer/records.ts";
import type { Region } from "../model/bytes.ts";
import { readDeadLetter } from "../model/dead-letter.ts";
import { ENTRY_HEADER_BYTES, entryIndex, entryLength } from "../model/entry.ts";
import { BrokerError } from "../model/errors.ts";
import type { LinkPosition } from "../model/link-contract.ts";
import {
  MessageRecord,
  readJsonRecord,
  RECORD_HEADER_BYTES,
  recordLength,
  recordType,
  RecordType,
} from "../model/records.ts";
import { isPublishable, isValidFilter } from "../model/subjects.ts";
import type { StreamEnd } from "../stream/contents.ts";
import { Importer } from "../stream/importer.ts";
import { readAppointment } from "../stream/timetable.ts";
import type { LeaderContext } from "./leader-context.ts";

/** Checks the entries of a snapshot, which a client sends, and logs what they hold in a new stream. */
export class SnapshotReader {
  ended = false;
  readonly #context: LeaderContext;
  readonly #importer: Importer;
  readonly #message = new MessageRecord();
  #index = 0;
  /** How many of the messages that dead letters wait for have come. */
  #pinnedCount = 0;
  #letterNumber = 0;
  #lastSchedule = 0;

  constructor(context: LeaderContext) {
    const { contents, consumers, journal } = context;
    if (contents.lastTimeMicros > 0 || consumers.byName.size > 0) throw failure("the stream's leader has changed");
    this.#context = context;
    this.#importer = new Importer(contents, journal);
  }

  /** Takes one whole entry with a good checksum. */
  take(entry: Region): void {
    if (entryIndex(entry, 0) !== ++this.#index) throw failure(`part ${this.#index} is missing`);
    const end = entryLength(entry, 0);
    try {
      for (let at = ENTRY_HEADER_BYTES; at < end; at += recordLength(entry, at)) {
        const length = recordLength(entry, at);
        if (this.ended || length < RECORD_HEADER_BYTES || at + length > end)
          throw new Error("a record is out of bounds");
        this.#takeRecord(entry, at);
      }
    } catch (error) {
      throw error instanceof BrokerError
        ? error
        : failure(`part ${this.#index} is invalid: ${(error as Error).message}`);
    }
  }

  #takeRecord(entry: Region, at: number): void {
    const type = recordType(entry, at);
    if (type === RecordType.message) return this.#takeMessage(entry, at);
    if (type === RecordType.consumerState) return this.#takeConsumer(entry, at);
    if (type === RecordType.deadLetter) return this.#takeLetter(entry, at);
    if (type === RecordType.scheduled) return this.#takeSchedule(entry, at);
    if (type === RecordType.removal) return this.#retire();
    if (type !== RecordType.streamEnd) throw new Error(`a record has the type ${type}`);
    const { lastSequence, lastTimeMicros, lost, positions = [] } = readJsonRecord(entry, at) as StreamEnd;
    const numbers = [lastSequence, lastTimeMicros, ...lost.flatMap(([first, last]) => [first, last])];
    if (!numbers.every(Number.isSafeInteger) || !positions.every(isSoundPosition))
      throw new Error("the stream's end is malformed");
    if (this.#pinnedCount !== this.#context.contents.outbox.pinned.size)
      throw new Error("a dead letter has no message");
    this.#importer.end({ lastSequence, lastTimeMicros, lost, positions });
    this.ended = true;
  }

  #takeMessage(entry: Region, at: number): void {
    const context = this.#context;
    const { contents } = context;
    const message = this.#message.read(entry, at);
    const { sequence, timeMicros, subject, payload, id, headerLength } = message;
    const inOrder =
      Number.isSafeInteger(sequence) &&
      sequence > contents.lastSequence &&
      Number.isSafeInteger(timeMicros) &&
      timeMicros > contents.lastTimeMicros &&
      context.consumers.byName.size === 0;
    const whole =
      headerLength <= payload.length &&
      id.end <= payload.end &&
      message.expiresMicros >= 0 &&
      message.dueMicros >= 0 &&
      message.dueMicros < Infinity;
    if (!inOrder || !whole || !isValidFilter(subject.text())) throw new Error(`message ${sequence} is malformed`);
    if (context.fullDisk) throw context.fullDisk;
    // Room up to `maxBytes` is reserved. A snapshot may hold more, which stays until the restore ends.
    const size = contents.sizeOf(message);
    const lack = contents.bytes + size > contents.config.maxBytes ? context.lackOfRoom(size) : undefined;
    if (lack) throw lack;
    this.#importer.message(entry, at);
    if (contents.outbox.pinned.has(sequence)) this.#pinnedCount++;
  }

  #takeLetter(entry: Region, at: number): void {
    const { contents } = this.#context;
    const letter = readDeadLetter(entry, at);
    const { sequence, target } = letter;
    const sound = Number.isSafeInteger(sequence) && sequence > 0 && isPublishable(target);
    if (!sound || contents.lastTimeMicros > 0) throw new Error("a dead letter is malformed");
    this.#importer.deadLetter({ ...letter, number: ++this.#letterNumber });
  }

  #takeSchedule(entry: Region, at: number): void {
    const appointment = readAppointment(entry, at);
    const { sequence, dueMicros } = appointment;
    const inOrder = [sequence, dueMicros].every(Number.isSafeInteger) && sequence > this.#lastSchedule;
    const sound = inOrder && this.#context.contents.live.has(sequence) && dueMicros > 0;
    if (!sound) throw new Error("a schedule is malformed");
    this.#lastSchedule = sequence;
    this.#importer.schedule(appointment);
  }

  #retire(): void {
    const { contents, consumers } = this.#context;
    const { lastSequence, live, outbox } = contents;
    const sound = live.has(lastSequence) && outbox.pinned.has(lastSequence) && consumers.byName.size === 0;
    if (!sound) throw new Error("a removal is out of place");
    this.#importer.retire();
  }

  #takeConsumer(entry: Region, at: number): void {
    const { contents, consumers, journal } = this.#context;
    const { id, config, volatile, unacked, selector } = Consumer.load(readConsumerState(entry, at));
    const known = consumers.byName.has(config.name) || [...consumers.byName.values()].some((other) => other.id === id);
    let sound = !known && !volatile && id >= 1 && selector.pending <= contents.live.size;
    for (let row = unacked.first; sound && row >= 0; row = unacked.after(row)) {
      sound = contents.live.has(unacked.sequence(row));
    }
    for (let held = selector.held.next(0); sound && held !== 0; held = selector.held.next(held + 1)) {
      sound = contents.live.has(held);
    }
    if (!sound) throw new Error(`consumer ${config.name} does not fit the messages`);
    const writer = journal.writer();
    const start = writer.length;
    writer.copy(entry, at, at + recordLength(entry, at));
    journal.written(start);
  }
}

function isSoundPosition([link, { origin, number, timeMicros = 0 }]: [string, LinkPosition]): boolean {
  return [link, origin].every((text) => typeof text === "string") && [number, timeMicros].every(Number.isSafeInteger);
}

function failure(why: string): BrokerError {
  return new BrokerError("restoreFailed", why);
}
