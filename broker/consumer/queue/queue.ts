import { bodyBytesOf, expirationOf } from "../../model/amqp/envelope.ts";
import { QUEUE_CONSUMER, type QueueSettings, type QueueStatus } from "../../model/amqp/queue.ts";
import type { ConsumerConfig } from "../../model/consumer-config.ts";
import { settleConsumer } from "../../model/consumer-rules.ts";
import { BrokerError } from "../../model/errors.ts";
import type { StoredMessage } from "../../model/message.ts";
import type { Delivery } from "../../model/outputs.ts";
import { MessageRecord, RecordType, RemovalReason } from "../../model/records.ts";
import type { StreamConfig } from "../../model/stream-config.ts";
import { Changes } from "../../stream/changes.ts";
import { load, repeat, type QueueLimits, type Work } from "../../stream/context.ts";
import type { Consumer } from "../consumer.ts";
import type { ConsumerContext } from "../context.ts";
import { writeStep } from "../records.ts";
import type { Redeliveries } from "../redeliveries.ts";
import { Leases, type Stock } from "./leases.ts";
import { QueueLineup } from "./queue-lineup.ts";

const QUEUE_FULL = new BrokerError("storeRefused", "the queue is at its maximum length");
/** Messages that expire one after another share an entry. It is also how long one with a TTL of 0 has to leave. */
const PAUSE_MICROS = 20_000;
const QUORUM_DELIVERY_LIMIT = 20;

/** Nothing is sent again before a channel has returned it. */
export function queueConsumerOf(stream: StreamConfig, { type, deliveryLimit }: QueueSettings): ConsumerConfig {
  const returns = deliveryLimit ?? (type === "quorum" ? QUORUM_DELIVERY_LIMIT : -1);
  const config = settleConsumer({ name: QUEUE_CONSUMER, durable: true, ackPolicy: "explicit" }, stream, false);
  return { ...config, ackWaitNs: 0, maxAckPending: -1, maxWaitingPulls: 0, maxDeliver: returns < 0 ? -1 : returns + 1 };
}

/**
 * What AMQP asks of a queue beyond a work queue with one consumer. Its limits concern only the messages that are ready, and
 * as in RabbitMQ they act on the one at the head.
 */
export class Queue implements Stock, QueueLimits {
  readonly leases: Leases;
  lineup: QueueLineup;
  /** When `trim` has to run again. */
  dueMicros = Infinity;
  readonly #context: ConsumerContext;
  readonly #consumer: Consumer;
  readonly #settings: QueueSettings;
  readonly #returned: Redeliveries;
  readonly #changes: Changes;
  readonly #message = new MessageRecord();
  /** These are right only under a limit on bytes. */
  #readyBytes = 0;
  /** Of each message that has been delivered, and is out or was returned. */
  readonly #sizes = new Map<number, { bytes: number; isOut: boolean }>();

  constructor(context: ConsumerContext, consumer: Consumer, settings: QueueSettings, returned: Redeliveries) {
    this.#context = context;
    this.#consumer = consumer;
    this.#settings = settings;
    this.#returned = returned;
    this.#changes = new Changes(context);
    this.lineup = this.#newLineup();
    this.leases = new Leases(context, consumer, settings, this);
    returned.search();
  }

  get ready(): number {
    return this.#consumer.selector.pending - this.lineup.delayedCount + this.#returned.size;
  }

  get out(): number {
    return this.#consumer.unacked.size - this.#returned.size;
  }

  /** Must come before anything else, since no record has the sizes of bodies. */
  *weigh(): Work {
    const { live } = this.#context.contents;
    if (this.#settings.maxBytes === undefined) return;
    for (let sequence = live.next(0); sequence !== 0; sequence = live.next(sequence + 1)) {
      const message = yield* load(this.#context, sequence, this.#message);
      const bytes = bodyBytesOf(message);
      if (this.#consumer.unacked.find(sequence) >= 0) this.#sizes.set(sequence, { bytes, isOut: this.isOut(sequence) });
      if (this.#isWaiting(sequence)) this.#readyBytes += bytes;
    }
  }

  *status(): Work<QueueStatus> {
    yield* repeat(() => this.trim());
    return { ready: this.ready, subscribers: this.leases.takers.size };
  }

  /** Leaves what is out. Returns how many went. */
  *purge(): Work<number> {
    const { contents, consumers } = this.#context;
    const { live } = contents;
    const before = live.size;
    if (this.#consumer.unacked.size === 0 && consumers.byName.size === 1) this.#changes.removeAll(RemovalReason.purged);
    for (let sequence = live.next(0); sequence !== 0; sequence = live.next(sequence + 1)) {
      if (this.#isWaiting(sequence))
        this.#remove(yield* load(this.#context, sequence, this.#message), RemovalReason.purged);
    }
    this.#readyBytes = 0;
    this.lineup = this.#newLineup();
    return before - live.size;
  }

  refusalOf(message: StoredMessage): BrokerError | undefined {
    const { overflow = "drop-head" } = this.#settings;
    return overflow !== "drop-head" && this.#exceeds(1, bodyBytesOf(message)) ? QUEUE_FULL : undefined;
  }

  isFull(refusal: BrokerError): boolean {
    return refusal === QUEUE_FULL;
  }

  buries(refusal: BrokerError): boolean {
    return refusal === QUEUE_FULL && this.#settings.overflow === "reject-publish-dlx";
  }

  stored(message: StoredMessage): void {
    this.#readyBytes += bodyBytesOf(message);
  }

  bury(message: MessageRecord): void {
    this.#remove(message, RemovalReason.streamLimit);
  }

  isOut(sequence: number): boolean {
    const { unacked } = this.#consumer;
    const row = unacked.find(sequence);
    return row >= 0 && unacked.nakDueMicros(row) === 0;
  }

  taken({ message }: Delivery): void {
    if (this.#settings.maxBytes === undefined) return;
    this.#readyBytes -= bodyBytesOf(message);
    this.#sizes.set(message.sequence, { bytes: bodyBytesOf(message), isOut: true });
  }

  giveBack(sequence: number): void {
    const { journal, nowMicros } = this.#context;
    writeStep(journal, RecordType.postponed, 1, this.#consumer.id, 0, sequence, nowMicros);
    const size = this.#sizes.get(sequence);
    if (size) size.isOut = false;
    this.#readyBytes += size?.bytes ?? 0;
    this.leases.forget(sequence);
    this.#returned.postponed(this.#consumer.unacked.find(sequence));
  }

  /** The message was settled or removed, or is out of deliveries. */
  ended(sequence: number): void {
    const size = this.#sizes.get(sequence);
    if (size && !size.isOut) this.#readyBytes -= size.bytes;
    this.#sizes.delete(sequence);
    this.#returned.cancel(sequence);
    this.leases.forget(sequence);
  }

  hasExpired(message: MessageRecord): boolean {
    return this.#deadlineOf(message) <= this.#context.nowMicros;
  }

  /** Removes from the head what has expired or is too much. Returns the sequence that it waits for, or 0. */
  trim(): number {
    const context = this.#context;
    const message = this.#message;
    const { exhausted } = this.#consumer;
    while (exhausted.size > 0 && !context.deaths.concerns(this.#consumer)) {
      if (!context.read(exhausted.next(0), message)) return exhausted.next(0);
      this.#changes.remove(message, RemovalReason.consumed);
    }
    for (const dropsHead = (this.#settings.overflow ?? "drop-head") === "drop-head"; ;) {
      const again = this.#returned.next();
      const sequence = again === 0 ? this.lineup.next(message) : context.read(again, message) ? again : -again;
      const deadline = sequence > 0 ? this.#deadlineOf(message) : Infinity;
      const expired = deadline <= context.nowMicros;
      // A head that a subscriber has room for leaves that way first.
      const goes = sequence > 0 && (expired || (dropsHead && !this.leases.takers.next && this.#exceeds(0, 0)));
      this.dueMicros = Math.min(Math.max(goes ? 0 : deadline, context.nowMicros + PAUSE_MICROS), this.lineup.dueMicros);
      if (!goes || context.holdsExpiry) return Math.max(-sequence, 0);
      this.#remove(message, expired ? RemovalReason.expired : RemovalReason.streamLimit);
    }
  }

  #deadlineOf(message: MessageRecord): number {
    // It leaves by the way of dead letters.
    if (this.#settings.forwardTo !== undefined) return 0;
    const ttlMs = Math.min(this.#settings.ttlMs ?? Infinity, expirationOf(message));
    const arrivedMicros = Math.max(message.timeMicros, message.dueMicros);
    if (ttlMs > 0) return arrivedMicros + ttlMs * 1000;
    return this.leases.takers.next ? arrivedMicros + PAUSE_MICROS : 0;
  }

  /** What subscribers have room for is about to leave, and so does not count. */
  #exceeds(moreMessages: number, moreBytes: number): boolean {
    const { maxLength = Infinity, maxBytes = Infinity } = this.#settings;
    const count = this.ready + moreMessages;
    const tooLarge = this.#readyBytes + moreBytes > maxBytes;
    if (count <= maxLength && !tooLarge) return false;
    const staying = count - this.leases.takers.credit(count);
    return staying > (tooLarge ? 0 : maxLength);
  }

  #isWaiting(sequence: number): boolean {
    const consumer = this.#consumer;
    return consumer.selector.owes(sequence) || (consumer.unacked.find(sequence) >= 0 && !this.isOut(sequence));
  }

  #remove(message: MessageRecord, reason: RemovalReason): void {
    if (!this.#sizes.has(message.sequence)) this.#readyBytes -= bodyBytesOf(message);
    this.#changes.remove(message, reason);
  }

  #newLineup(): QueueLineup {
    return new QueueLineup(this.#context, this.#consumer, this.#settings.maxPriority ?? 0);
  }
}
