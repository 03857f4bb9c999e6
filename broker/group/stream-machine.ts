import { ConsumerSet } from "../consumer/consumer-set.ts";
import type { LiveData } from "../log/upkeep.ts";
import type { Region } from "../model/bytes.ts";
import { StreamCounters } from "../model/counters.ts";
import { MessageRecord, readJsonRecord, recordType, RecordType, RemovalRecord } from "../model/records.ts";
import type { SectionReader, SectionWriter } from "../model/sections.ts";
import type { StreamDefinition } from "../model/stream-config.ts";
import { Contents, type Duties, type StreamEnd } from "../stream/contents.ts";
import type { PositionChange } from "../stream/link-positions.ts";
import type { Dispatch } from "../stream/outbox.ts";
import { readAppointment } from "../stream/timetable.ts";
import type { Machine } from "./machine.ts";

/** A stream with its consumers. */
export class StreamMachine implements Machine {
  readonly contents: Contents;
  readonly consumers: ConsumerSet;
  /** The replica puts its own here after recovery, so that a replay counts nothing twice. */
  counters: StreamCounters = new StreamCounters();
  readonly #message = new MessageRecord();
  readonly #removal = new RemovalRecord();

  constructor(seed: number) {
    this.contents = new Contents(seed);
    this.consumers = new ConsumerSet(seed);
  }

  get lastSequence(): number {
    return this.contents.lastSequence;
  }

  apply(region: Region, at: number): void {
    const { contents, consumers } = this;
    const type = recordType(region, at);
    switch (type) {
      case RecordType.message: {
        const message = this.#message.read(region, at);
        this.counters.storedMessages++;
        this.counters.storedBytes += message.payload.length;
        contents.add(message);
        return consumers.stored(message.sequence, message.subject);
      }
      case RecordType.removal: {
        const removal = this.#removal.read(region, at);
        contents.remove(removal);
        return consumers.removed(removal.sequence, removal.subject);
      }
      case RecordType.removeAll:
        contents.removeAll();
        return consumers.removedAll(contents.lastSequence);
      case RecordType.streamConfig:
        return contents.configure(readJsonRecord(region, at) as StreamDefinition);
      case RecordType.duties:
        contents.duties = readJsonRecord(region, at) as Duties;
        return;
      case RecordType.streamEnd:
        return contents.endAt(readJsonRecord(region, at) as StreamEnd);
      case RecordType.linkPosition:
        return contents.positions.apply(readJsonRecord(region, at) as PositionChange);
      case RecordType.deadLetter:
        return contents.outbox.add(region, at);
      case RecordType.lettersDispatched:
        return contents.outbox.dispatched(readJsonRecord(region, at) as Dispatch);
      case RecordType.scheduled:
        return contents.timetable.set(readAppointment(region, at));
      default:
        return consumers.apply(type, region, at);
    }
  }

  liveData(): LiveData {
    const { kept, bytes, outbox, definition } = this.contents;
    return { live: kept, bytes: bytes + outbox.bytes, compress: definition?.config.compression === "s2" };
  }

  save(writer: SectionWriter): void {
    this.contents.save(writer);
    this.consumers.save(writer);
    this.contents.outbox.save(writer);
    this.contents.delays.save(writer);
    this.contents.timetable.save(writer);
  }

  load(reader: SectionReader): void {
    this.contents.load(reader);
    this.consumers.load(reader);
    if (!reader.done) this.contents.outbox.restore(reader);
    if (!reader.done) this.contents.delays.load(reader);
    if (!reader.done) this.contents.timetable.load(reader);
  }
}
