import { Slice } from "../model/bytes.ts";
import { compileMessageKey, type MessageKey } from "../model/message-key.ts";
import type { MessageRecord } from "../model/records.ts";
import { DeadlineQueue } from "../stream/deadline-queue.ts";
import { SequenceSet } from "../stream/sequence-set.ts";
import type { Consumer } from "./consumer.ts";
import type { ConsumerContext } from "./context.ts";
import { KeyQueues } from "./key-queues.ts";
import { holdBack, MIN_CLUTTER, type Lineup } from "./lineup.ts";

/** At either bound, the consumer looks no further than the next message that has to wait. */
export const MAX_HELD_MESSAGES = 1_000_000;
export const MAX_KEY_BYTES: number = 32 * 1024 * 1024;

/**
 * Gives each key one message in flight, in stream order. A message keeps its key's turn until it is settled or removed,
 * also while it waits for its delay. Keys are not replicated: a new lineup reads the unacked and held messages again.
 */
export class KeyLineup implements Lineup {
  readonly #context: ConsumerContext;
  readonly #consumer: Consumer;
  readonly #keyOf: MessageKey;
  readonly #key = new Slice();
  readonly #queues: KeyQueues;
  /** Held messages whose turn it is: those that may go, the oldest first, and those that are not yet due. */
  readonly #ready = new DeadlineQueue();
  readonly #delayed = new DeadlineQueue();
  /** What was unacked and what was held at the start, until their keys are known. */
  readonly #unreadUnacked = new SequenceSet();
  readonly #unreadHeld: SequenceSet;
  /** When the message is due at which a bound stopped the search. */
  #stalledUntilMicros = Infinity;

  constructor(context: ConsumerContext, consumer: Consumer, orderBy: string) {
    const { unacked, selector } = consumer;
    this.#context = context;
    this.#consumer = consumer;
    this.#keyOf = compileMessageKey(orderBy);
    this.#queues = new KeyQueues(context.fraction() * 2 ** 31);
    for (let row = unacked.first; row >= 0; row = unacked.after(row)) this.#unreadUnacked.add(unacked.sequence(row));
    this.#unreadHeld = selector.held.clone();
  }

  get dueMicros(): number {
    return Math.min(this.#delayed.firstTime, this.#stalledUntilMicros);
  }

  get cluttered(): boolean {
    const { selector, unacked } = this.#consumer;
    const kept = this.#queues.waiting + this.#ready.size + this.#delayed.size;
    return kept > 2 * (selector.held.size + unacked.size) + MIN_CLUTTER;
  }

  next(into: MessageRecord): number {
    while (this.#unreadUnacked.size > 0) {
      const sequence = this.#unreadUnacked.next(0);
      if (!this.#context.read(sequence, into)) return -sequence;
      this.#unreadUnacked.delete(sequence);
      this.#enrol(into);
    }
    return this.#nextReady(into) || (this.#unreadHeld.size > 0 ? this.#nextUnread(into) : 0) || this.#nextNew(into);
  }

  ended(sequence: number): boolean {
    const { selector, unacked } = this.#consumer;
    this.#unreadUnacked.delete(sequence);
    this.#unreadHeld.delete(sequence);
    for (let head = this.#queues.advance(sequence); head !== 0; head = this.#queues.advance(head)) {
      if (selector.held.has(head)) {
        this.#ready.add(0, head);
        break;
      }
      // It was sent before the consumer had this order.
      if (unacked.find(head) >= 0) break;
    }
    // Even the removal of a message that only waited makes room to look further.
    return selector.pending > 0;
  }

  #nextReady(into: MessageRecord): number {
    const context = this.#context;
    const ready = this.#ready;
    const delayed = this.#delayed;
    for (; delayed.size > 0 && delayed.firstTime <= context.nowMicros; delayed.removeFirst())
      ready.add(0, delayed.firstValue);
    // One that is offered stays first until it is no longer held, since nobody may take it.
    for (; ready.size > 0; ready.removeFirst()) {
      const sequence = ready.firstValue;
      if (!this.#consumer.selector.held.has(sequence)) continue;
      if (!context.read(sequence, into)) return -sequence;
      if (!this.#consumer.isEarly(into, context.nowMicros)) return sequence;
      delayed.add(into.dueMicros, sequence);
    }
    return 0;
  }

  #nextUnread(into: MessageRecord): number {
    const context = this.#context;
    const unread = this.#unreadHeld;
    for (let sequence = unread.next(0); sequence !== 0; sequence = unread.next(sequence + 1)) {
      if (!context.read(sequence, into)) return -sequence;
      unread.delete(sequence);
      if (!this.#enrol(into)) continue;
      this.#ready.add(0, sequence);
      const ready = this.#nextReady(into);
      if (ready !== 0) return ready;
    }
    return 0;
  }

  #nextNew(into: MessageRecord): number {
    const context = this.#context;
    const consumer = this.#consumer;
    const queues = this.#queues;
    const { selector, filter } = consumer;
    this.#stalledUntilMicros = Infinity;
    for (;;) {
      const sequence = selector.next(context, filter, into);
      if (sequence <= 0) return sequence;
      // It may have the turn already, from an offer that nobody took.
      const row = queues.claim(this.#keyOf(into, this.#key), sequence);
      const hasTurn = queues.head(row) === sequence;
      if (hasTurn && !consumer.isEarly(into, context.nowMicros)) return sequence;
      if (selector.held.size >= MAX_HELD_MESSAGES || (hasTurn && queues.keyBytes > MAX_KEY_BYTES)) {
        if (hasTurn) this.#stalledUntilMicros = into.dueMicros;
        return 0;
      }
      holdBack(context, consumer, sequence);
      if (hasTurn) this.#delayed.add(into.dueMicros, sequence);
      else queues.append(row, sequence);
    }
  }

  /** Puts a message behind those of its key. Returns whether there are none. */
  #enrol(message: MessageRecord): boolean {
    const queues = this.#queues;
    const row = queues.claim(this.#keyOf(message, this.#key), message.sequence);
    if (queues.head(row) === message.sequence) return true;
    queues.append(row, message.sequence);
    return false;
  }
}
