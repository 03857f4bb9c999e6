import { Slice, type ByteString } from "../model/bytes.ts";
import type { SequenceRange } from "../model/info.ts";
import type { StoredMessage } from "../model/message.ts";
import { nanosToMicros } from "../model/nanos.ts";
import type { LinkPosition } from "../model/link-contract.ts";
import type { MessageRecord, RemovalRecord } from "../model/records.ts";
import type { SectionReader, SectionWriter } from "../model/sections.ts";
import type { StreamConfig, StreamDefinition } from "../model/stream-config.ts";
import { DeadlineQueue } from "./deadline-queue.ts";
import { Delays } from "./delays.ts";
import { DuplicateWindow } from "./duplicate-window.ts";
import { LinkPositions } from "./link-positions.ts";
import { Outbox } from "./outbox.ts";
import { SequenceSet } from "./sequence-set.ts";
import { SubjectTable } from "./subject-table.ts";
import { Timetable } from "./timetable.ts";

/** What one leader leaves to the next. */
export interface Duties {
  /** It stopped with every delivery sent. */
  handedOver?: boolean;
  /** It was removing what limits no longer allow. */
  sweep?: boolean;
  /** It was removing what no consumer wants. */
  release?: boolean;
  /** It was removing a subject's messages below a sequence. */
  rollups?: [subject: ByteString, below: number][];
}

/** Where an imported stream ends, which may be past its last message. */
export interface StreamEnd {
  lastSequence: number;
  lastTimeMicros: number;
  /** What a salvage could not find. */
  lost: SequenceRange[];
  /** Of the links that lead into it. */
  positions?: [string, LinkPosition][];
}

interface Saved {
  definition?: StreamDefinition;
  duties: Duties;
  bytes: number;
  lastSequence: number;
  lastTimeMicros: number;
  lastId: ByteString;
  lost: SequenceRange[];
  positions?: [string, LinkPosition][];
}

/** A stream's replicated state: all that is known of its messages without reading them. Only records change it. */
export class Contents {
  /** Undefined until the first leader has logged it, which it does before anything else. */
  definition: StreamDefinition | undefined;
  duties: Duties = {};
  live: SequenceSet = new SequenceSet();
  bytes = 0;
  lastSequence = 0;
  lastTimeMicros = 0;
  /** Of the last message; empty if it had none. */
  lastId: Slice = new Slice();
  subjects: SubjectTable;
  readonly ids: DuplicateWindow;
  /** Messages with a TTL of their own. Removed ones stay until they come first. */
  expiries: DeadlineQueue = new DeadlineQueue();
  readonly delays: Delays = new Delays();
  readonly timetable: Timetable = new Timetable();
  /** Given up by a salvage, and reported until the stream is purged. */
  lost: SequenceRange[] = [];
  readonly positions: LinkPositions = new LinkPositions();
  readonly outbox: Outbox = new Outbox();
  duplicateWindowMicros = 0;
  readonly #seed: number;
  #onFile = true;

  constructor(seed: number) {
    this.#seed = seed;
    this.subjects = new SubjectTable(seed);
    this.ids = new DuplicateWindow(seed);
  }

  get config(): StreamConfig {
    return (this.definition as StreamDefinition).config;
  }

  /** In an empty stream, that of the next message. */
  get firstSequence(): number {
    return this.live.next(0) || this.lastSequence + 1;
  }

  /** The messages that the log has to keep: the live ones, and those that dead letters wait for. */
  get kept(): SequenceSet {
    return this.outbox.size === 0 ? this.live : this.live.union(this.outbox.pinned);
  }

  /** What nats-server would count, since limits and monitoring are written for those figures. */
  sizeOf({ subject, payload, headerLength }: StoredMessage): number {
    return subject.length + payload.length + (this.#onFile ? (headerLength > 0 ? 34 : 30) : 16);
  }

  configure(definition: StreamDefinition): void {
    const { config } = definition;
    if (!this.definition && config.firstSequence > 0) this.lastSequence = config.firstSequence - 1;
    this.definition = definition;
    this.duplicateWindowMicros = nanosToMicros(config.duplicateWindowNs);
    this.#onFile = config.storage === "file";
  }

  add(message: MessageRecord): void {
    const { sequence, timeMicros, id } = message;
    const bytes = this.sizeOf(message);
    this.live.add(sequence);
    this.bytes += bytes;
    this.lastSequence = sequence;
    this.lastTimeMicros = timeMicros;
    this.subjects.stored(message.subject, sequence, bytes);
    this.delays.stored(message, this.live);
    // A schedule holds only while it is the last message on its subject.
    this.timetable.delete(message.previousSequence);
    this.lastId.pointAt(id);
    this.ids.forgetUpTo(timeMicros - this.duplicateWindowMicros);
    if (id.length > 0) this.ids.add(id, sequence, timeMicros);
    if (message.expiresMicros > 0 && message.expiresMicros < Infinity)
      this.expiries.add(message.expiresMicros, sequence);
  }

  remove(removal: RemovalRecord): void {
    this.live.delete(removal.sequence);
    this.bytes -= removal.bytes;
    this.subjects.removed(removal);
    this.timetable.delete(removal.sequence);
    this.delays.removed(this.live);
    while (this.expiries.size > 0 && !this.live.has(this.expiries.firstValue)) this.expiries.removeFirst();
  }

  endAt({ lastSequence, lastTimeMicros, lost, positions = [] }: StreamEnd): void {
    for (const change of positions) this.positions.apply(change);
    this.lastSequence = Math.max(this.lastSequence, lastSequence);
    this.lastTimeMicros = Math.max(this.lastTimeMicros, lastTimeMicros);
    this.lost = lost;
  }

  removeAll(): void {
    this.lost = [];
    this.live.clear();
    this.timetable.clear();
    this.delays.removed(this.live);
    this.bytes = 0;
    this.subjects = new SubjectTable(this.#seed);
    this.expiries = new DeadlineQueue();
  }

  save(writer: SectionWriter): void {
    const { definition, duties, bytes, lastSequence, lastTimeMicros } = this;
    writer.json({
      definition,
      duties,
      bytes,
      lastSequence,
      lastTimeMicros,
      lastId: this.lastId.byteString(),
      lost: this.lost,
      positions: [...this.positions.byLink],
    } satisfies Saved);
    writer.bytes(this.live.toBytes());
    for (const part of [this.subjects, this.ids, this.expiries]) part.save(writer);
  }

  load(reader: SectionReader): void {
    const saved = reader.json() as Saved;
    if (saved.definition) this.configure(saved.definition);
    this.duties = saved.duties;
    this.lost = saved.lost;
    for (const change of saved.positions ?? []) this.positions.apply(change);
    this.bytes = saved.bytes;
    this.lastSequence = saved.lastSequence;
    this.lastTimeMicros = saved.lastTimeMicros;
    this.lastId = Slice.ofByteString(saved.lastId);
    this.live = SequenceSet.fromBytes(reader.bytes());
    for (const part of [this.subjects, this.ids, this.expiries]) part.load(reader);
  }
}
