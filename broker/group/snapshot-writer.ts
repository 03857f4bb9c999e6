import type { ConsumerSet } from "../consumer/consumer-set.ts";
import { writeConsumerState } from "../consumer/records.ts";
import { fileHeader } from "../log/file-header.ts";
import type { LogReader } from "../log/log-reader.ts";
import { ByteWriter } from "../model/byte-writer.ts";
import { ENTRY_HEADER_BYTES, EntryKind, finishEntry } from "../model/entry.ts";
import { beginRecord, recordLength, RecordType, writeJsonRecord } from "../model/records.ts";
import { SectionWriter } from "../model/sections.ts";
import type { Contents, StreamEnd } from "../stream/contents.ts";
import type { SequenceSet } from "../stream/sequence-set.ts";
import { writeAppointment, type Appointment } from "../stream/timetable.ts";

const PART_BYTES = 256 * 1024;

/**
 * A stream as it was at one moment, part by part: a file header, and then checksummed entries with the dead letters that
 * wait, the messages, the schedules, the consumers, and last the stream's end. A bare removal follows a
 * message that only letters need.
 */
export class SnapshotWriter {
  done = false;
  readonly #reader: LogReader;
  readonly #live: SequenceSet;
  readonly #kept: SequenceSet;
  readonly #letters: Buffer;
  readonly #schedules: Iterator<Appointment, undefined>;
  readonly #end: StreamEnd;
  readonly #consumers: Buffer[][];
  #sequence = 0;
  #index = 0;

  constructor(reader: LogReader, contents: Contents, consumers: ConsumerSet | undefined) {
    const { lastSequence, lastTimeMicros, lost } = contents;
    this.#reader = reader;
    this.#live = contents.live.clone();
    this.#kept = contents.outbox.size === 0 ? this.#live : contents.kept;
    this.#letters = contents.outbox.toBytes();
    this.#end = { lastSequence, lastTimeMicros, lost, positions: [...contents.positions.byLink] };
    this.#schedules = contents.timetable.list();
    this.#consumers = [...(consumers?.byName.values() ?? [])]
      .filter((consumer) => !consumer.volatile)
      .map((consumer) => {
        const writer = new SectionWriter();
        consumer.save(writer);
        return writer.sections;
      });
  }

  /** After a failure it may be called again, and gives the same part. */
  async next(): Promise<Buffer> {
    const part = new ByteWriter();
    if (this.#index === 0) part.bytes(fileHeader("MRSN"));
    const at = part.claim(ENTRY_HEADER_BYTES);
    if (this.#index === 0) part.bytes(this.#letters);
    this.#sequence = await this.#copyMessages(part);
    while (part.length < PART_BYTES && !this.done) {
      const appointment = this.#schedules.next().value;
      if (appointment) {
        writeAppointment(part, appointment);
        continue;
      }
      const consumer = this.#consumers.shift();
      if (consumer) writeConsumerState(part, consumer);
      else writeJsonRecord(part, RecordType.streamEnd, this.#end);
      this.done = !consumer;
    }
    const header = { index: ++this.#index, term: 0, kind: EntryKind.records };
    finishEntry(part.region, at, part.length, header, this.#sequence);
    return part.take();
  }

  async #copyMessages(part: ByteWriter): Promise<number> {
    const kept = this.#kept;
    let copied = this.#sequence;
    for (let sequence = kept.next(copied + 1); sequence !== 0 && part.length < PART_BYTES;) {
      const { content } = await this.#reader.load("lastSequence", sequence);
      let at = content.find(sequence);
      if (at < 0) throw new Error(`message ${sequence} has left the disk while the receiver was slow`);
      for (; at >= 0; at = sequence === 0 ? -1 : content.find(sequence)) {
        part.copy(content.region, at, at + recordLength(content.region, at));
        if (!this.#live.has(sequence)) beginRecord(part, RecordType.removal, 0, 0, 0, 0);
        copied = sequence;
        sequence = kept.next(sequence + 1);
      }
    }
    return copied;
  }
}
