import { QUEUE_CONSUMER, workQueueOf } from "../model/amqp/queue.ts";
import { ConsumerCounters } from "../model/counters.ts";
import { nanosToMicros } from "../model/nanos.ts";
import type { Delivery } from "../model/outputs.ts";
import { RecordType, type MessageRecord } from "../model/records.ts";
import { parseTimeMicros } from "../model/time-text.ts";
import type { Audience } from "./audience.ts";
import type { Consumer } from "./consumer.ts";
import { journalOf, type ConsumerContext } from "./context.ts";
import { DueLineup } from "./due-lineup.ts";
import { KeyLineup } from "./key-lineup.ts";
import type { Lineup } from "./lineup.ts";
import { Pulls } from "./pulls.ts";
import { Push } from "./push.ts";
import { Queue } from "./queue/queue.ts";
import { writeStep } from "./records.ts";
import { Redeliveries } from "./redeliveries.ts";
import type { Selector } from "./selector.ts";

/** What senders need of the dispatcher that runs them. */
export interface Scheduler {
  /** Shared, since one sender runs at a time. */
  readonly delivery: Delivery;
  /** Runs the sender in this turn or the next. */
  enqueue(sender: Sender): void;
  /** Wakes the sender once the message can be read. */
  awaitMessage(sender: Sender, sequence: number): void;
  buryExhausted(sender: Sender): void;
  /** A message has left a consumer that takes no acks. */
  consumed(message: MessageRecord): void;
}

/** So that one busy consumer does not use up what all may hold. */
const DELIVERIES_PER_RUN = 2048;

/** One consumer at work on the leader. */
export class Sender {
  readonly consumer: Consumer;
  readonly audience: Audience;
  /** Of the consumer of a stream that is a queue. */
  readonly queue: Queue | undefined;
  readonly redeliveries: Redeliveries;
  queued = false;
  closed = false;
  /** Its earliest entry among the dispatcher's deadlines. */
  scheduledMicros = Infinity;
  lastAckMicros = 0;
  pausedUntilMicros = 0;
  /** Of acks, how many to report. */
  sampleShare = 0;
  readonly #context: ConsumerContext;
  readonly #scheduler: Scheduler;
  /** It cannot have been inactive for long enough before this. */
  #idleCheckMicros = 0;
  /** For replay at the original pace: the last message to pace, and how far the replay lags behind the stream. */
  readonly #replayUpTo: number;
  #replayLagMicros: number | undefined;
  /** When the replay or a delay lets the next message go. */
  #nextDueMicros = Infinity;
  /** Made when first needed, and anew for another selector or config. */
  #lineup: Lineup | undefined;
  #linedUp: Selector | undefined;

  constructor(context: ConsumerContext, consumer: Consumer, scheduler: Scheduler) {
    this.#context = context;
    this.#scheduler = scheduler;
    this.consumer = consumer;
    const wake = (): void => this.wake();
    const queue = workQueueOf(context.contents.config);
    this.redeliveries = new Redeliveries(context, consumer);
    this.queue =
      queue && consumer.config.name === QUEUE_CONSUMER
        ? new Queue(context, consumer, queue, this.redeliveries)
        : undefined;
    this.audience =
      this.queue?.leases ?? new (consumer.config.deliverSubject === "" ? Pulls : Push)(context, consumer, wake);
    this.#replayUpTo = consumer.config.replayPolicy === "original" ? context.contents.lastSequence : 0;
    consumer.sender = this;
    consumer.counters = new ConsumerCounters();
    this.configChanged();
  }

  wake(): void {
    if (this.queued || this.closed) return;
    this.queued = true;
    this.#scheduler.enqueue(this);
  }

  /** A message that leaves the stream before its ack is announced as terminated. */
  removed(sequence: number): void {
    const row = this.consumer.unacked.find(sequence);
    if (row < 0) return;
    const reason = "Unacknowledged message was deleted";
    this.#context.outputs.event({ kind: "terminated", reason, ...this.consumer.deliveryAt(row) });
  }

  ended(sequence: number): void {
    this.queue?.ended(sequence);
    if (this.#linedUp === this.consumer.selector && this.#lineup?.ended(sequence)) this.wake();
  }

  configChanged(): void {
    const { pauseUntil, sampleFrequency } = this.consumer.config;
    this.pausedUntilMicros = parseTimeMicros(pauseUntil) ?? 0;
    this.sampleShare = (Number.parseInt(sampleFrequency) || 0) / 100;
    this.#idleCheckMicros = 0;
    this.#lineup = undefined;
    this.redeliveries.searchMicros = 0;
    this.audience.configChanged();
    this.wake();
  }

  /** Sends what it can. Returns when to run again at the latest. */
  run(): number {
    const paused = this.pausedUntilMicros > this.#context.nowMicros;
    this.#nextDueMicros = Infinity;
    this.redeliveries.search();
    this.audience.open();
    this.#scheduler.buryExhausted(this);
    this.#trim();
    const audienceDue = this.audience.tend(paused || this.#deliver());
    this.#trim();
    this.consumer.awaited = !(this.audience instanceof Pulls) || this.audience.wantsMore;
    const ownDue = Math.min(paused ? this.pausedUntilMicros : Infinity, this.#nextDueMicros, this.#idleCheckMicros);
    return Math.min(audienceDue, ownDue, this.redeliveries.searchMicros, this.queue?.dueMicros ?? Infinity);
  }

  /** Whether nobody has used it for its inactivity threshold. Unanswered deliveries and a pause count as use. */
  isAbandoned(): boolean {
    const { nowMicros } = this.#context;
    if (nowMicros < this.#idleCheckMicros) return false;
    // A copy waits for the promotion, however long the origin is away.
    if (this.consumer.copied && this.#context.contents.config.mirror) this.lastAckMicros = nowMicros;
    const thresholdMicros = nanosToMicros(this.consumer.config.inactiveThresholdNs) || Infinity;
    const awaited = this.audience instanceof Pulls ? this.redeliveries.lastDueMicros() : 0;
    this.#idleCheckMicros =
      Math.max(this.audience.lastActiveMicros(), this.lastAckMicros, this.pausedUntilMicros, awaited) + thresholdMicros;
    // Acks may end the wait for them early, so a long wait is looked at again.
    const abandoned = this.#idleCheckMicros <= nowMicros;
    this.#idleCheckMicros = Math.min(this.#idleCheckMicros, nowMicros + thresholdMicros);
    return abandoned;
  }

  /** Returns whether it is done. */
  #trim(): boolean {
    const missing = this.queue?.trim() ?? 0;
    if (missing !== 0) this.#scheduler.awaitMessage(this, missing);
    return missing === 0;
  }

  /** Returns whether it ran out of messages, as opposed to being held up. */
  #deliver(): boolean {
    const context = this.#context;
    const { consumer, audience, redeliveries } = this;
    const { config, selector, unacked } = consumer;
    const { delivery } = this.#scheduler;
    const { message } = delivery;
    const journal = journalOf(context, consumer);
    const lineup = this.#currentLineup();
    const acked = config.ackPolicy !== "none";
    delivery.consumer.pointAt(consumer.name);
    delivery.headersOnly = config.headersOnly;
    for (let count = 0; audience.wantsMore; count++) {
      if (count === DELIVERIES_PER_RUN || !context.mayDeliver) {
        this.wake();
        return false;
      }
      const again = redeliveries.next();
      if (again === 0 && acked && config.maxAckPending > 0 && unacked.size >= config.maxAckPending) return false;
      const sequence = again === 0 ? lineup.next(message) : context.read(again, message) ? again : -again;
      if (sequence === 0) {
        this.#nextDueMicros = lineup.dueMicros;
        return true;
      }
      if (sequence < 0) {
        this.#scheduler.awaitMessage(this, -sequence);
        return false;
      }
      if (this.queue?.hasExpired(message)) {
        if (!this.#trim() || context.holdsExpiry) return false;
        continue;
      }
      const paced = sequence <= this.#replayUpTo && again === 0 && !selector.held.has(sequence);
      if (paced && !this.#isReplayDue(message.timeMicros)) return false;
      delivery.deliveries = again === 0 ? 1 : redeliveries.deliveriesOf(again);
      delivery.consumerSequence = consumer.deliveredCount + 1;
      delivery.pending = again === 0 ? selector.pending - 1 : selector.pending;
      if (!audience.choose(delivery)) return true;
      writeStep(journal, RecordType.delivered, 0, consumer.id, delivery.deliveries, sequence, context.nowMicros);
      context.outputs.delivered(delivery);
      audience.sent(delivery);
      if (acked) redeliveries.sent(sequence, delivery.deliveries);
      else this.#scheduler.consumed(message);
    }
    return false;
  }

  #currentLineup(): Lineup {
    const { consumer } = this;
    if (this.queue) return this.queue.lineup;
    if (this.#lineup && this.#linedUp === consumer.selector && !this.#lineup.cluttered) return this.#lineup;
    const { orderBy } = consumer.features;
    this.#linedUp = consumer.selector;
    this.#lineup = orderBy ? new KeyLineup(this.#context, consumer, orderBy) : new DueLineup(this.#context, consumer);
    return this.#lineup;
  }

  #isReplayDue(storedMicros: number): boolean {
    const { nowMicros } = this.#context;
    const dueMicros = storedMicros + (this.#replayLagMicros ?? -Infinity);
    if (dueMicros > nowMicros) this.#nextDueMicros = dueMicros;
    // Timers are a little late each time, which must not add up; a client that was away moves the replay.
    else if (nowMicros - dueMicros > REPLAY_SLACK_MICROS) this.#replayLagMicros = nowMicros - storedMicros;
    return dueMicros <= nowMicros;
  }
}

const REPLAY_SLACK_MICROS = 20_000;
