import type { ConsumerDefinition, Repositioning } from "../consumer/records.ts";
import type { Disk } from "../host/host.ts";
import { spansOf } from "../log/entry-scan.ts";
import { intactEntries } from "../log/message-source.ts";
import { readSegmentFile, type Survey } from "../log/survey.ts";
import type { Region } from "../model/bytes.ts";
import {
  ENTRY_HEADER_BYTES,
  entryIndex,
  EntryKind,
  entryKind,
  entryLastSequence,
  entryLength,
} from "../model/entry.ts";
import type { SequenceRange } from "../model/info.ts";
import {
  messageSequence,
  readJsonRecord,
  recordLength,
  recordType,
  RecordType,
  RemovalRecord,
} from "../model/records.ts";
import { SectionReader } from "../model/sections.ts";
import type { StreamDefinition } from "../model/stream-config.ts";
import type { LinkPositions, PositionChange } from "../stream/link-positions.ts";
import type { Dispatch, Outbox } from "../stream/outbox.ts";
import type { SequenceSet } from "../stream/sequence-set.ts";
import { readAppointment, type Timetable } from "../stream/timetable.ts";
import { applyEntry } from "./machine.ts";
import { StreamMachine } from "./stream-machine.ts";

/** A consumer, and the sequence up to which it is known to be done. */
export interface ConsumerRemains {
  definition: ConsumerDefinition;
  floor: number | undefined;
}

/**
 * What a damaged log still shows of its stream. Up to the first gap that is the exact state. Records behind it may
 * build on missing ones, so only those count that stand by themselves.
 */
export class Remains {
  readonly live: SequenceSet;
  readonly outbox: Outbox;
  readonly positions: LinkPositions;
  /** It may list messages that are not `live`. */
  readonly timetable: Timetable;
  readonly consumers: Map<number, ConsumerRemains> = new Map();
  /** Sequences that were given out in entries that are gone. */
  readonly gaps: SequenceRange[];
  definition: StreamDefinition | undefined;
  lastSequence: number;
  readonly lastTimeMicros: number;
  readonly #removal = new RemovalRecord();

  private constructor({ contents, consumers }: StreamMachine) {
    this.live = contents.live;
    this.outbox = contents.outbox;
    this.positions = contents.positions;
    this.timetable = contents.timetable;
    this.definition = contents.definition;
    this.gaps = [...contents.lost];
    this.lastSequence = contents.lastSequence;
    this.lastTimeMicros = contents.lastTimeMicros;
    for (const { id, config, createdMicros, selector, unacked, exhausted } of consumers.byName.values()) {
      const firstOwed = Math.min(
        unacked.size > 0 ? unacked.sequence(unacked.first) : Infinity,
        exhausted.next(0) || Infinity,
      );
      const floor = Math.min(selector.floor, firstOwed - 1);
      this.consumers.set(id, { definition: { id, config, createdMicros }, floor });
    }
  }

  static async of(disk: Disk, { checkpoint, files }: Survey): Promise<Remains> {
    const machine = new StreamMachine(0);
    const known = typeof checkpoint === "object" ? checkpoint : undefined;
    if (known?.state.length) machine.load(new SectionReader(known.state));
    let index = known?.outline.index ?? 0;
    let remains: Remains | undefined;
    const firstNeeded = known?.outline.segments.at(-1)?.firstIndex ?? 0;
    for (const file of files.filter(({ packed, firstIndex }) => !known || (!packed && firstIndex >= firstNeeded))) {
      const region = await readSegmentFile(disk, file);
      if (file.packed) {
        remains ??= new Remains(machine);
        for (const content of intactEntries(region, 1)) {
          for (const at of content.messageOffsets) remains.#stored(messageSequence(content.region, at), false);
        }
        continue;
      }
      for (const { at, intact } of spansOf(region, file.firstIndex)) {
        if (!intact || entryIndex(region, at) <= index) continue;
        const follows = entryIndex(region, at) === index + 1;
        if (!follows) remains ??= new Remains(machine);
        // Without the checkpoint, what lies between two files was most likely dropped because it was dead.
        const missed = !follows && (checkpoint !== "damaged" || entryIndex(region, at) !== file.firstIndex);
        index = entryIndex(region, at);
        if (remains) remains.#take(region, at, missed);
        else applyEntry(machine, region, at);
      }
    }
    return remains ?? new Remains(machine);
  }

  /** The stream is known to have reached this sequence. */
  reach(sequence: number, missed: boolean = true): void {
    if (sequence <= this.lastSequence) return;
    if (missed) this.gaps.push([this.lastSequence + 1, sequence]);
    this.lastSequence = sequence;
  }

  #stored(sequence: number, missed: boolean): void {
    this.reach(sequence - 1, missed);
    if (sequence > this.lastSequence) this.live.add(sequence);
    this.reach(sequence, false);
  }

  /** `missed` is about what lies before the entry. Gaps within it are a mirror's or a restored stream's own. */
  #take(region: Region, entryAt: number, missed: boolean): void {
    const before = this.lastSequence;
    const end = entryKind(region, entryAt) === EntryKind.records ? entryAt + entryLength(region, entryAt) : 0;
    for (let at = entryAt + ENTRY_HEADER_BYTES; at < end; at += recordLength(region, at)) {
      const type = recordType(region, at);
      if (type === RecordType.message)
        this.#stored(messageSequence(region, at), missed && this.lastSequence === before);
      else if (type === RecordType.removal) this.live.delete(this.#removal.read(region, at).sequence);
      else if (type === RecordType.removeAll) this.live.clear();
      else if (type === RecordType.deadLetter) this.outbox.add(region, at);
      else if (type === RecordType.lettersDispatched) this.outbox.dispatched(readJsonRecord(region, at) as Dispatch);
      else if (type === RecordType.linkPosition) this.positions.apply(readJsonRecord(region, at) as PositionChange);
      else if (type === RecordType.scheduled) this.timetable.set(readAppointment(region, at));
      else if (type === RecordType.streamConfig) this.definition = readJsonRecord(region, at) as StreamDefinition;
      else if (type === RecordType.consumerDeleted) this.consumers.delete(readJsonRecord(region, at) as number);
      else if (type === RecordType.consumerConfig) this.#define(readJsonRecord(region, at) as ConsumerDefinition);
      else if (type === RecordType.consumerPosition) this.#place(readJsonRecord(region, at) as Repositioning);
    }
    this.reach(entryLastSequence(region, entryAt), missed && this.lastSequence === before);
  }

  #define(definition: ConsumerDefinition): void {
    const floor = this.consumers.get(definition.id)?.floor;
    for (const [id, other] of this.consumers) {
      if (other.definition.config.name === definition.config.name) this.consumers.delete(id);
    }
    this.consumers.set(definition.id, { definition, floor });
  }

  #place({ id, selector, afresh }: Repositioning): void {
    const consumer = this.consumers.get(id);
    if (consumer && afresh) consumer.floor = selector.cursor;
  }
}
