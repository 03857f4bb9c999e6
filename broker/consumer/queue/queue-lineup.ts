import { priorityOf } from "../../model/amqp/envelope.ts";
import type { MessageRecord } from "../../model/records.ts";
import { DeadlineQueue } from "../../stream/deadline-queue.ts";
import { SequenceSet } from "../../stream/sequence-set.ts";
import type { Consumer } from "../consumer.ts";
import type { ConsumerContext } from "../context.ts";
import { holdBack, type Lineup } from "../lineup.ts";

/** The highest priority first, and stream order within one. A delayed message waits aside until it is due. */
export class QueueLineup implements Lineup {
  readonly cluttered = false;
  readonly #context: ConsumerContext;
  readonly #consumer: Consumer;
  /** The held messages that are due, by priority. One that has gone stays until it comes first. */
  readonly #lanes: SequenceSet[];
  readonly #delayed = new DeadlineQueue();
  /** What an earlier lineup held from here on has yet to be sorted. 0 once there is none. */
  #unsorted: number;

  constructor(context: ConsumerContext, consumer: Consumer, maxPriority: number) {
    this.#context = context;
    this.#consumer = consumer;
    this.#lanes = Array.from({ length: maxPriority + 1 }, () => new SequenceSet());
    this.#unsorted = consumer.selector.held.next(0);
  }

  get dueMicros(): number {
    return this.#delayed.firstTime;
  }

  /** Of those that it has come to. */
  get delayedCount(): number {
    return this.#delayed.size;
  }

  next(into: MessageRecord): number {
    const context = this.#context;
    const consumer = this.#consumer;
    const { selector, filter } = consumer;
    const missing = this.#sortHeld(into);
    if (missing !== 0) return -missing;
    const hasPriorities = this.#lanes.length > 1;
    while (hasPriorities || this.#firstOf(this.#lanes[0]) === 0) {
      const sequence = selector.next(context, filter, into);
      if (sequence === 0) break;
      if (sequence < 0 || (!hasPriorities && into.dueMicros <= context.nowMicros)) return sequence;
      holdBack(context, consumer, sequence);
      this.#sort(into);
    }
    for (let priority = this.#lanes.length - 1; priority >= 0; priority--) {
      const sequence = this.#firstOf(this.#lanes[priority]);
      if (sequence !== 0) return context.read(sequence, into) ? sequence : -sequence;
    }
    return 0;
  }

  ended(): boolean {
    return false;
  }

  /** Returns the sequence that it waits for, or 0. */
  #sortHeld(into: MessageRecord): number {
    const context = this.#context;
    const { held } = this.#consumer.selector;
    for (; this.#unsorted !== 0; this.#unsorted = held.next(this.#unsorted + 1)) {
      if (!held.has(this.#unsorted)) continue;
      if (!context.read(this.#unsorted, into)) return this.#unsorted;
      this.#sort(into);
    }
    while (this.#delayed.firstTime <= context.nowMicros) {
      const sequence = this.#delayed.firstValue;
      if (held.has(sequence) && !context.read(sequence, into)) return sequence;
      this.#delayed.removeFirst();
      if (held.has(sequence)) this.#sort(into);
    }
    return 0;
  }

  #sort(message: MessageRecord): void {
    if (message.dueMicros > this.#context.nowMicros) return this.#delayed.add(message.dueMicros, message.sequence);
    this.#lanes[Math.min(priorityOf(message), this.#lanes.length - 1)].add(message.sequence);
  }

  #firstOf(lane: SequenceSet): number {
    while (lane.size > 0) {
      const sequence = lane.next(0);
      if (this.#consumer.selector.held.has(sequence)) return sequence;
      lane.delete(sequence);
    }
    return 0;
  }
}
