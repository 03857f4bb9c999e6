import { Slice } from "../model/bytes.ts";
import type { ConsumerConfig } from "../model/consumer-config.ts";
import { ConsumerCounters } from "../model/counters.ts";
import { consumerFeatures, type ConsumerFeatures } from "../model/features.ts";
import type { ConsumerPosition } from "../model/info.ts";
import type { DeliveryRef } from "../model/outputs.ts";
import type { MessageRecord } from "../model/records.ts";
import type { SectionReader, SectionWriter } from "../model/sections.ts";
import { SequenceSet } from "../stream/sequence-set.ts";
import { SubjectFilter } from "../stream/subject-filter.ts";
import { Outcome, type ConsumerDefinition, type Repositioning, type SelectorState } from "./records.ts";
import { Selector } from "./selector.ts";
import { Unacked } from "./unacked.ts";

/** A consumer with an id from here on exists on the leader alone, and is in no entry and no checkpoint. */
export const FIRST_VOLATILE_ID = 2 ** 29;

interface Saved extends ConsumerDefinition {
  selector: SelectorState;
  deliveredCount: number;
  lastDeliveryMicros: number;
  ackFloor: ConsumerPosition;
  refiltered: boolean;
}

/** One consumer's replicated state. Only records change it. */
export class Consumer {
  readonly id: number;
  readonly createdMicros: number;
  readonly name: Slice;
  config: ConsumerConfig;
  features: ConsumerFeatures;
  copied: boolean | undefined;
  filter: SubjectFilter;
  /** Whether it may wait for acks of messages that its filter no longer matches. */
  refiltered = false;
  selector: Selector = new Selector({ cursor: 0, pending: 0, searchFrom: 0 });
  unacked: Unacked = new Unacked();
  /** Out of deliveries and never acked, so an interest stream or a work queue keeps them. */
  exhausted: SequenceSet = new SequenceSet();
  /** The consumer sequence of the last delivery. */
  deliveredCount = 0;
  lastDeliveryMicros = 0;
  ackFloor: ConsumerPosition = { consumerSequence: 0, streamSequence: 0, lastActiveMicros: 0 };
  /** On the leader, what to wake when the consumer may have something to send, and to tell of a message's end. */
  sender: { wake(): void; removed(sequence: number): void; ended(sequence: number): void } | undefined;
  /** On the leader: false while no pull waits, so that a new message is no reason to wake the sender. */
  awaited = true;
  /** Not replicated: each leader begins them anew. */
  counters: ConsumerCounters = new ConsumerCounters();
  /** For `ConsumerSet`, to visit it once however many of its filters match. */
  visit = 0;

  constructor({ id, config, createdMicros, copied }: ConsumerDefinition) {
    this.copied = copied;
    this.id = id;
    this.createdMicros = createdMicros;
    this.name = Slice.ofText(config.name);
    this.config = config;
    this.features = consumerFeatures(config.metadata);
    this.filter = new SubjectFilter(config.filters);
  }

  static load(reader: SectionReader): Consumer {
    const saved = reader.json() as Saved;
    const consumer = new Consumer(saved);
    consumer.selector = new Selector(saved.selector);
    consumer.deliveredCount = saved.deliveredCount;
    consumer.lastDeliveryMicros = saved.lastDeliveryMicros;
    consumer.ackFloor = saved.ackFloor;
    consumer.refiltered = saved.refiltered;
    consumer.exhausted = SequenceSet.fromBytes(reader.bytes());
    consumer.unacked.load(reader);
    return consumer;
  }

  get volatile(): boolean {
    return this.id >= FIRST_VOLATILE_ID;
  }

  /** On a mirror, whether it may be moved along with the origin's consumer. Its first delivery ends that. */
  get standsBy(): boolean {
    return this.config.durable && this.deliveredCount === 0 && this.config.copier === undefined;
  }

  /** Under the other policies, a delivery's reply subject leads nowhere. */
  get takesAcks(): boolean {
    return this.config.ackPolicy === "explicit" || this.config.ackPolicy === "all";
  }

  /** Of the messages that were never acked, those that went out more than once. */
  get redelivered(): number {
    return this.unacked.redelivered + (this.config.maxDeliver === 1 ? 0 : this.exhausted.size);
  }

  /** Up to where everything is settled. `ackFloor` alone is too high in consumer sequences after a late delivery. */
  get exactAckFloor(): ConsumerPosition {
    const { unacked } = this;
    const floor = { ...this.ackFloor };
    if (!this.selector.shuffled) return floor;
    floor.consumerSequence = this.deliveredCount;
    for (let row = unacked.first; row >= 0; row = unacked.after(row))
      floor.consumerSequence = Math.min(floor.consumerSequence, unacked.consumerSequence(row) - 1);
    return floor;
  }

  save(writer: SectionWriter): void {
    const { id, config, createdMicros, deliveredCount, lastDeliveryMicros, ackFloor, refiltered } = this;
    const selector = this.selector.save();
    writer.json({
      id,
      config,
      createdMicros,
      copied: this.copied,
      selector,
      deliveredCount,
      lastDeliveryMicros,
      ackFloor,
      refiltered,
    } satisfies Saved);
    writer.bytes(this.exhausted.toBytes());
    this.unacked.save(writer);
  }

  configure({ config, copied }: ConsumerDefinition): void {
    this.copied = copied;
    this.config = config;
    this.features = consumerFeatures(config.metadata);
    this.filter = new SubjectFilter(config.filters);
  }

  reposition({ selector, afresh }: Repositioning): void {
    this.selector = new Selector(selector);
    this.refiltered = !afresh && this.unacked.size + this.exhausted.size > 0;
    if (afresh) {
      this.unacked = new Unacked();
      this.exhausted.clear();
      this.deliveredCount = 0;
    }
    this.#raiseFloor();
  }

  /** Whether it was delivered and has not been acked. */
  awaits(sequence: number): boolean {
    return this.unacked.find(sequence) >= 0 || this.exhausted.has(sequence);
  }

  /** Whether it has yet to get this message, or to settle it. One of its filters matched it, now or earlier. */
  needs(sequence: number, subject: Slice): boolean {
    return (
      this.awaits(sequence) || (this.selector.owes(sequence) && (!this.refiltered || this.filter.matches(subject)))
    );
  }

  /** 0 unless it awaits the message's ack. */
  deliveriesOf(sequence: number): number {
    const row = this.unacked.find(sequence);
    return row >= 0
      ? this.unacked.deliveries(row)
      : this.exhausted.has(sequence)
        ? Math.max(this.config.maxDeliver, 1)
        : 0;
  }

  /** Whether its delay still hides the message from this consumer. */
  isEarly({ dueMicros }: MessageRecord, nowMicros: number): boolean {
    return dueMicros > nowMicros && !this.features.ignoreDelays;
  }

  /** Of a row of `unacked`. */
  deliveryAt(row: number): DeliveryRef {
    const { config, unacked } = this;
    return {
      consumer: config.name,
      streamSequence: unacked.sequence(row),
      consumerSequence: unacked.consumerSequence(row),
      deliveries: unacked.deliveries(row),
    };
  }

  delivered(sequence: number, deliveries: number, timeMicros: number): void {
    this.deliveredCount++;
    this.counters.deliveries++;
    if (deliveries > 1) this.counters.redeliveries++;
    this.lastDeliveryMicros = timeMicros;
    const row = this.unacked.find(sequence);
    if (row >= 0) return this.unacked.deliveredAgain(row, deliveries, timeMicros);
    this.selector.delivered(sequence);
    if (this.config.ackPolicy === "none") this.#raiseFloor();
    else this.unacked.add(sequence, this.deliveredCount, timeMicros);
  }

  settled(sequence: number, outcome: Outcome, timeMicros: number): void {
    const { unacked, exhausted, counters } = this;
    const awaited = unacked.size;
    if (outcome === Outcome.ackedUpTo) {
      while (unacked.size > 0 && unacked.sequence(unacked.first) < sequence) unacked.remove(unacked.first);
      while (exhausted.size > 0 && exhausted.next(0) < sequence) exhausted.delete(exhausted.next(0));
      this.#raiseFloor();
    }
    this.forget(sequence);
    if (outcome === Outcome.exhausted) {
      exhausted.add(sequence);
      counters.exhausted++;
    } else {
      this.ackFloor.lastActiveMicros = timeMicros;
      counters.acks += awaited - unacked.size;
    }
  }

  postponed(sequence: number, naked: boolean, micros: number): void {
    const row = this.unacked.find(sequence);
    if (naked) this.unacked.nak(row, micros);
    else this.unacked.touch(row, micros);
  }

  /** No ack of this message is awaited any more. */
  forget(sequence: number): void {
    this.exhausted.delete(sequence);
    const row = this.unacked.find(sequence);
    // One that was never sent may have been held, and so have kept the floor down.
    const mayRaise = row < 0 ? this.selector.shuffled : row === this.unacked.first;
    if (row >= 0) this.unacked.remove(row);
    if (mayRaise) this.#raiseFloor();
    this.sender?.ended(sequence);
    if (row >= 0) this.sender?.wake();
  }

  #raiseFloor(): void {
    const { unacked, ackFloor } = this;
    const first = unacked.first;
    ackFloor.consumerSequence = first < 0 ? this.deliveredCount : unacked.consumerSequence(first) - 1;
    ackFloor.streamSequence = Math.min(this.selector.floor, first < 0 ? Infinity : unacked.sequence(first) - 1);
  }
}
