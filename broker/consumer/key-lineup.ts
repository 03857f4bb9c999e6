import { Slice } from "../model/bytes.ts";
import { compileMessageKey, type MessageKey } from "../model/message-key.ts";
import type { MessageRecord } from "../model/records.ts";
import { DeadlineQueue } from "../stream/deadline-queue.ts";
import { SequenceSet } from "../stream/sequence-set.ts";
import type { Consumer } from "./consumer.ts";
import type { ConsumerContext } from "./context.ts";
import { MAX_KEY_BYTES } from "./key-bounds.ts";
import { Overflow } from "./key-overflow.ts";
import { KeyQueues } from "./key-queues.ts";
import { holdBack, MIN_CLUTTER, type Lineup } from "./lineup.ts";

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
  readonly #overflow: Overflow;
  /** Held messages whose turn it is: those that may go, the oldest first, and those that are not yet due. */
  readonly #ready = new DeadlineQueue();
  readonly #delayed = new DeadlineQueue();
  /** What was unacked at the start, until its keys are known. */
  readonly #unreadUnacked = new SequenceSet();
  /** Likewise for what was held from this sequence on. Infinity once that is all read. */
  #unreadHeldFrom = 0;
  /** When the message is due at which the bound on keys stopped the search. */
  #stalledUntilMicros = Infinity;

  constructor(context: ConsumerContext, consumer: Consumer, orderBy: string) {
    const { unacked } = consumer;
    this.#context = context;
    this.#consumer = consumer;
    this.#keyOf = compileMessageKey(orderBy);
    this.#queues = new KeyQueues(context.fraction() * 2 ** 31);
    this.#overflow = new Overflow(this.#queues);
    for (let row = unacked.first; row >= 0; row = unacked.after(row)) this.#unreadUnacked.add(unacked.sequence(row));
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
      this.#queues.add(this.#rowOf(into), sequence);
    }
    return this.#nextReady(into) || this.#nextOverflowed(into) || this.#nextUnseen(into);
  }

  ended(sequence: number): boolean {
    const { selector, unacked } = this.#consumer;
    const queues = this.#queues;
    this.#unreadUnacked.delete(sequence);
    this.#overflow.removed(sequence);
    const row = queues.advance(sequence);
    for (let head = row < 0 ? -1 : queues.head(row); head >= 0; head = queues.head(queues.advance(head))) {
      if (head === 0 && this.#overflow.has(row)) this.#overflow.ranDry(row);
      else if (head === 0) queues.drop(row);
      else if (selector.held.has(head)) this.#ready.add(0, head);
      // It is gone, unless it was sent before the consumer had this order.
      else if (unacked.find(head) < 0) continue;
      break;
    }
    return row >= 0 && selector.pending > 0;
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

  #nextOverflowed(into: MessageRecord): number {
    const overflow = this.#overflow;
    for (let sequence = overflow.wanted(); sequence !== 0; sequence = overflow.wanted()) {
      if (!this.#context.read(sequence, into)) return -sequence;
      if (!overflow.offer(this.#rowOf(into), sequence)) continue;
      this.#ready.add(0, sequence);
      const ready = this.#nextReady(into);
      if (ready !== 0) return ready;
    }
    return 0;
  }

  /** Goes on through the stream, and puts each message that has to wait behind those of its key. */
  #nextUnseen(into: MessageRecord): number {
    const context = this.#context;
    const consumer = this.#consumer;
    const queues = this.#queues;
    const overflow = this.#overflow;
    this.#stalledUntilMicros = Infinity;
    for (;;) {
      const sequence = this.#readUnseen(into);
      if (sequence <= 0) return sequence;
      const row = this.#rowOf(into);
      // It may have the turn already, from an offer that nobody took.
      if (queues.head(row) === 0) queues.add(row, sequence);
      if (queues.head(row) !== sequence) {
        if (queues.hasRoom(row) && !overflow.has(row)) queues.add(row, sequence);
        else overflow.add(row, sequence);
      } else if (!consumer.isEarly(into, context.nowMicros)) {
        return sequence;
      } else if (queues.keyBytes <= MAX_KEY_BYTES) {
        this.#delayed.add(into.dueMicros, sequence);
      } else {
        this.#stalledUntilMicros = into.dueMicros;
        return 0;
      }
      if (this.#unreadHeldFrom === Infinity) holdBack(context, consumer, sequence);
      else this.#unreadHeldFrom = sequence + 1;
    }
  }

  #readUnseen(into: MessageRecord): number {
    const { selector, filter } = this.#consumer;
    const held = this.#unreadHeldFrom === Infinity ? 0 : selector.held.next(this.#unreadHeldFrom);
    if (held !== 0) return this.#context.read(held, into) ? held : -held;
    this.#unreadHeldFrom = Infinity;
    return selector.next(this.#context, filter, into);
  }

  #rowOf(message: MessageRecord): number {
    return this.#queues.rowOf(this.#keyOf(message, this.#key));
  }
}
