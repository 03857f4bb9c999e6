import { nanosToMicros } from "../model/nanos.ts";
import { RecordType } from "../model/records.ts";
import { SequenceSet } from "../stream/sequence-set.ts";
import type { Consumer } from "./consumer.ts";
import type { ConsumerContext } from "./context.ts";
import { Outcome, writeStep } from "./records.ts";
import { SequenceQueue } from "./sequence-queue.ts";

/** A search for overdue deliveries costs about a tenth of the pause that it earns. */
const PAUSE_MICROS_PER_ROW = 0.2;

/** Decides which unacked deliveries go out again, and which have had their last chance. */
export class Redeliveries {
  /** Nothing becomes overdue before this. */
  searchMicros = 0;
  readonly #context: ConsumerContext;
  readonly #consumer: Consumer;
  /** May hold sequences that were settled since. */
  readonly #due = new SequenceQueue();
  readonly #uncounted = new SequenceSet();

  constructor(context: ConsumerContext, consumer: Consumer) {
    this.#context = context;
    this.#consumer = consumer;
  }

  get size(): number {
    return this.next() === 0 ? 0 : Math.min(this.#due.size, this.#consumer.unacked.size);
  }

  /** The sequence that became due first, or 0. In an AMQP queue, messages go back to their places. */
  next(): number {
    while (this.#due.size > 0) {
      const sequence = this.#context.contents.config.queue ? this.#due.lowest : this.#due.first;
      if (this.#consumer.unacked.find(sequence) >= 0) return sequence;
      this.cancel(sequence);
    }
    return 0;
  }

  /** What the delivery of a due message will be counted as. */
  deliveriesOf(sequence: number): number {
    const { unacked } = this.#consumer;
    return unacked.deliveries(unacked.find(sequence)) + (this.#uncounted.has(sequence) ? 0 : 1);
  }

  /** The deliveries so far may never have reached anybody, so they go again and do not count. */
  resendAll(): void {
    const { unacked } = this.#consumer;
    for (let row = unacked.first; row >= 0; row = unacked.after(row)) {
      if (unacked.nakDueMicros(row) > 0) continue;
      this.#due.add(unacked.sequence(row));
      this.#uncounted.add(unacked.sequence(row));
    }
  }

  cancel(sequence: number): void {
    this.#due.delete(sequence);
    this.#uncounted.delete(sequence);
  }

  clear(): void {
    this.#due.clear();
    this.#uncounted.clear();
  }

  sent(sequence: number, deliveries: number): void {
    this.cancel(sequence);
    this.searchMicros = Math.min(this.searchMicros, this.#context.nowMicros + this.#waitMicros(deliveries));
  }

  /** After a nak or a sign of progress has been logged. */
  postponed(row: number): void {
    this.cancel(this.#consumer.unacked.sequence(row));
    const dueMicros = this.#dueMicros(row);
    if (dueMicros <= this.#context.nowMicros) this.#overdue(row);
    else this.searchMicros = Math.min(this.searchMicros, dueMicros);
  }

  search(): void {
    const { nowMicros } = this.#context;
    const { unacked } = this.#consumer;
    if (nowMicros < this.searchMicros) return;
    let earliest = Infinity;
    for (let row = unacked.first; row >= 0; row = unacked.after(row)) {
      const dueMicros = this.#dueMicros(row);
      if (dueMicros > nowMicros) earliest = Math.min(earliest, dueMicros);
      else if (!this.#due.has(unacked.sequence(row))) this.#overdue(row);
    }
    this.searchMicros = Math.max(earliest, nowMicros + unacked.size * PAUSE_MICROS_PER_ROW);
  }

  /** When the last of the waits for an ack ends; 0 if there is none. */
  lastDueMicros(): number {
    const { unacked } = this.#consumer;
    let latest = 0;
    for (let row = unacked.first; row >= 0; row = unacked.after(row)) latest = Math.max(latest, this.#dueMicros(row));
    return latest;
  }

  #overdue(row: number): void {
    const { id, config, unacked } = this.#consumer;
    const streamSequence = unacked.sequence(row);
    const deliveries = unacked.deliveries(row);
    if (config.maxDeliver <= 0 || deliveries < config.maxDeliver) return this.#due.add(streamSequence);
    const { journal, outputs, nowMicros } = this.#context;
    const ref = this.#consumer.deliveryAt(row);
    writeStep(journal, RecordType.settled, Outcome.exhausted, id, 0, streamSequence, nowMicros);
    outputs.event({ kind: "exhausted", ...ref });
  }

  #dueMicros(row: number): number {
    const { unacked } = this.#consumer;
    return unacked.nakDueMicros(row) || unacked.touchedMicros(row) + this.#waitMicros(unacked.deliveries(row));
  }

  #waitMicros(deliveries: number): number {
    const { backoffNs, ackWaitNs } = this.#consumer.config;
    const waitNs = backoffNs.length > 0 ? backoffNs[Math.min(deliveries, backoffNs.length) - 1] : ackWaitNs;
    return waitNs > 0 ? nanosToMicros(waitNs) : Infinity;
  }
}
