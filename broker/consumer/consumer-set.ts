import type { Region, Slice } from "../model/bytes.ts";
import { deadLetterSubjectOf } from "../model/dead-letter-rules.ts";
import { readJsonRecord, recordFlags, RecordType } from "../model/records.ts";
import type { SectionReader, SectionWriter } from "../model/sections.ts";
import { SubjectTree } from "../model/subject-tree.ts";
import { Consumer } from "./consumer.ts";
import {
  readConsumerState,
  stepConsumer,
  stepCount,
  stepMicros,
  stepSequence,
  type ConsumerDefinition,
  type Outcome,
  type Repositioning,
} from "./records.ts";

/** The replicated state of a stream's consumers. A message costs only those whose filters it matches. */
export class ConsumerSet {
  readonly byName: Map<string, Consumer> = new Map();
  /** Those that keep messages for a mirror or source. */
  readonly holders: Set<Consumer> = new Set();
  nextId = 1;
  readonly #byId = new Map<number, Consumer>();
  readonly #byFilter: SubjectTree<Consumer>;
  /** Those that must see every message. */
  readonly #broad = new Set<Consumer>();
  #broadList: Consumer[] | undefined;
  readonly #withDeadLetters = new Set<Consumer>();
  readonly #found: Consumer[] = [];
  #visit = 0;
  #recent: Consumer | undefined;

  constructor(seed: number) {
    this.#byFilter = new SubjectTree(seed);
  }

  stored(sequence: number, subject: Slice): void {
    for (let position = this.#concernedBy(subject) - 1; position >= 0; position--) {
      const consumer = this.#found[position];
      if (consumer.refiltered && !consumer.filter.matches(subject)) continue;
      consumer.selector.stored(sequence);
      if (consumer.awaited) consumer.sender?.wake();
    }
  }

  removed(sequence: number, subject: Slice): void {
    for (let position = this.#concernedBy(subject) - 1; position >= 0; position--) {
      const consumer = this.#found[position];
      if (!consumer.refiltered || consumer.filter.matches(subject)) consumer.selector.removed(sequence);
      consumer.sender?.removed(sequence);
      consumer.forget(sequence);
    }
  }

  removedAll(lastSequence: number): void {
    for (const consumer of this.byName.values()) {
      const { deliveredCount } = consumer;
      const cursor = Math.max(consumer.selector.cursor, lastSequence);
      this.#change(consumer, () =>
        consumer.reposition({ id: consumer.id, selector: { cursor, pending: 0, searchFrom: 0 }, afresh: true }),
      );
      consumer.deliveredCount = consumer.ackFloor.consumerSequence = deliveredCount;
    }
  }

  isNeeded(sequence: number, subject: Slice): boolean {
    for (let position = this.#concernedBy(subject) - 1; position >= 0; position--) {
      if (this.#found[position].needs(sequence, subject)) return true;
    }
    return false;
  }

  /** Those whose filters match the subject, or did when it was delivered. */
  readersOf(subject: Slice): Consumer[] {
    const count = this.#concernedBy(subject);
    return this.#found.slice(0, count);
  }

  /** Whether any has a dead-letter subject of its own. */
  get sendsDeadLetters(): boolean {
    return this.#withDeadLetters.size > 0;
  }

  apply(type: number, region: Region, at: number): void {
    switch (type) {
      case RecordType.delivered:
        return this.#get(stepConsumer(region, at)).delivered(
          stepSequence(region, at),
          stepCount(region, at),
          stepMicros(region, at),
        );
      case RecordType.settled:
        return this.#get(stepConsumer(region, at)).settled(
          stepSequence(region, at),
          recordFlags(region, at) as Outcome,
          stepMicros(region, at),
        );
      case RecordType.postponed:
        return this.#get(stepConsumer(region, at)).postponed(
          stepSequence(region, at),
          recordFlags(region, at) === 1,
          stepMicros(region, at),
        );
      case RecordType.heldBack:
        return this.#get(stepConsumer(region, at)).selector.hold(stepSequence(region, at), stepCount(region, at));
      case RecordType.consumerConfig:
        return this.#define(readJsonRecord(region, at) as ConsumerDefinition);
      case RecordType.consumerPosition:
        return this.#reposition(readJsonRecord(region, at) as Repositioning);
      case RecordType.consumerState:
        return this.#add(Consumer.load(readConsumerState(region, at)));
      case RecordType.consumerDeleted:
        return this.delete(this.#get(readJsonRecord(region, at) as number));
      default:
        throw new Error(`a record of type ${type} is unknown to this release`);
    }
  }

  /** Other than by a record, only for a volatile consumer. */
  delete(consumer: Consumer): void {
    this.#unindex(consumer);
    this.#byId.delete(consumer.id);
    this.holders.delete(consumer);
    this.byName.delete(consumer.config.name);
    this.#recent = undefined;
  }

  save(writer: SectionWriter): void {
    const lasting = [...this.byName.values()].filter((consumer) => !consumer.volatile);
    writer.numbers([this.nextId, lasting.length]);
    for (const consumer of lasting) consumer.save(writer);
  }

  load(reader: SectionReader): void {
    const [nextId, count] = reader.numbers();
    for (let loaded = 0; loaded < count; loaded++) this.#add(Consumer.load(reader));
    this.nextId = nextId;
  }

  #get(id: number): Consumer {
    if (this.#recent?.id !== id) this.#recent = this.#byId.get(id);
    if (!this.#recent) throw new Error(`a record names consumer ${id}, which does not exist`);
    return this.#recent;
  }

  #define(definition: ConsumerDefinition): void {
    const consumer = this.#byId.get(definition.id);
    if (consumer) this.#change(consumer, () => consumer.configure(definition));
    else this.#add(new Consumer(definition));
  }

  #reposition(repositioning: Repositioning): void {
    const consumer = this.#get(repositioning.id);
    this.#change(consumer, () => consumer.reposition(repositioning));
  }

  #add(consumer: Consumer): void {
    this.#byId.set(consumer.id, consumer);
    this.byName.set(consumer.config.name, consumer);
    if (consumer.config.copier !== undefined) this.holders.add(consumer);
    if (!consumer.volatile) this.nextId = Math.max(this.nextId, consumer.id + 1);
    this.#index(consumer);
  }

  #change(consumer: Consumer, change: () => void): void {
    this.#unindex(consumer);
    change();
    this.#index(consumer);
    consumer.sender?.wake();
  }

  #index(consumer: Consumer): void {
    if (deadLetterSubjectOf(consumer.config)) this.#withDeadLetters.add(consumer);
    this.#broadList = undefined;
    if (consumer.filter.takesAll || consumer.refiltered) this.#broad.add(consumer);
    else for (const pattern of consumer.filter.patterns) this.#byFilter.insert(pattern, consumer);
  }

  #unindex(consumer: Consumer): void {
    this.#withDeadLetters.delete(consumer);
    this.#broadList = undefined;
    if (!this.#broad.delete(consumer))
      for (const pattern of consumer.filter.patterns) this.#byFilter.remove(pattern, consumer);
  }

  /** Fills `#found` and returns the count. */
  #concernedBy(subject: Slice): number {
    if (this.#byId.size === 0) return 0;
    const found = this.#found;
    const matches = this.#byFilter.match(subject, found);
    const visit = (this.#visit = (this.#visit + 1) | 0);
    let count = 0;
    for (let position = 0; position < matches; position++) {
      const consumer = found[position];
      if (matches > 1 && consumer.visit === visit) continue;
      consumer.visit = visit;
      found[count++] = consumer;
    }
    const broad = (this.#broadList ??= [...this.#broad]);
    for (let position = 0; position < broad.length; position++) found[count++] = broad[position];
    return count;
  }
}
