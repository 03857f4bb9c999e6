import { addressOf, type LeaseAnswer, type LeaseCommand, type Subscriber } from "../../model/amqp/lease.ts";
import type { QueueSettings } from "../../model/amqp/queue.ts";
import type { Slice } from "../../model/bytes.ts";
import type { Delivery } from "../../model/outputs.ts";
import type { Audience } from "../audience.ts";
import type { Consumer } from "../consumer.ts";
import type { ConsumerContext } from "../context.ts";
import { writeDefinition } from "../records.ts";
import { Takers, type Taker } from "./takers.ts";

/** How long a new leader waits for channels to say which of the unacked messages they have. */
const RESTATE_MICROS = 500_000;
/** Subscribers that were lost with a leader or a connection get this long to come back, before a queue deletes itself. */
const RETURN_MICROS = 5e6;
/** In the metadata of the queue's consumer, from its first subscriber on. */
const SUBSCRIBED = "amqp.subscribed";

/** What leases need of their queue. */
export interface Stock {
  readonly ready: number;
  /** Unacked, and not returned. */
  readonly out: number;
  isOut(sequence: number): boolean;
  taken(delivery: Delivery): void;
  /** Of one that is out. */
  giveBack(sequence: number): void;
}

interface Lease {
  broker: string;
  takers: Map<number, Taker>;
  held: Set<number>;
}

/** The channels that use a queue, and which of them has each message. */
export class Leases implements Audience {
  readonly takers: Takers;
  readonly #context: ConsumerContext;
  readonly #consumer: Consumer;
  readonly #settings: QueueSettings;
  readonly #stock: Stock;
  /** From its first subscriber or get until its release. */
  readonly #leases = new Map<string, Lease>();
  /** The inverse of each lease's `held`: an ack finds its lease here, and a release its messages there, without a search. */
  readonly #holders = new Map<number, Lease>();
  #gets: { lease: string; address: Slice }[] = [];
  /** 0 once every message that is out has a holder. */
  #restateUntilMicros: number;
  /** Until then, subscribers may exist that are not known here. */
  #uncertainUntilMicros: number;
  #usedMicros: number;

  constructor(context: ConsumerContext, consumer: Consumer, settings: QueueSettings, stock: Stock) {
    this.#context = context;
    this.#consumer = consumer;
    this.#settings = settings;
    this.#stock = stock;
    this.takers = new Takers(settings.singleActiveConsumer ?? false);
    this.#usedMicros = context.nowMicros;
    this.#restateUntilMicros = context.nowMicros + RESTATE_MICROS;
    this.#uncertainUntilMicros = this.#wasSubscribed ? context.nowMicros + RETURN_MICROS : 0;
  }

  /** Messages that may be returned soon would be overtaken, so nothing leaves before that is settled. */
  get wantsMore(): boolean {
    return this.#restateUntilMicros === 0 && (this.#gets.length > 0 || this.takers.next !== undefined);
  }

  /** Whether the queue should now delete itself. */
  isAbandoned(nowMicros: number): boolean {
    const { autoDelete, expiresMs = Infinity } = this.#settings;
    if (this.takers.size > 0 || nowMicros < this.#uncertainUntilMicros) return false;
    return (autoDelete && this.#wasSubscribed) || nowMicros >= this.#usedMicros + expiresMs * 1000;
  }

  markUsed(): void {
    this.#usedMicros = this.#context.nowMicros;
  }

  take(command: LeaseCommand): void {
    const key = `${command.broker} ${command.box}`;
    const takers = this.#leases.get(key)?.takers;
    switch (command.step) {
      case "grant":
        for (const grant of command.grants) {
          const taker = takers?.get(grant.tag);
          if (taker) this.takers.grant(taker, grant);
        }
        return;
      case "get":
        this.#open(key, command);
        this.markUsed();
        return void this.#gets.push({ lease: key, address: addressOf(command, command.tag) });
      case "subscribe":
        if (!this.takers.admits(command.subscriber)) return this.#answer(command, "inExclusiveUse");
        this.#subscribe(key, command, command.subscriber, false);
        return this.#answer(command, "done");
      case "unsubscribe":
        this.#unsubscribe(takers?.get(command.subscriberTag));
        return this.#answerLeaving(command);
      case "restate":
        this.#restate(key, command);
        return this.#answer(command, "done");
      case "release":
        this.#release(key, new Set());
        return this.#answerLeaving(command);
      case "ping":
        return this.#answer(command, "done");
    }
  }

  /** The connection to that broker has ended. */
  drop(broker: string): void {
    for (const [key, lease] of this.#leases) {
      if (lease.broker !== broker) continue;
      this.#uncertainUntilMicros = this.#context.nowMicros + RETURN_MICROS;
      this.#release(key, new Set());
    }
  }

  /** The message was settled, removed or returned. */
  forget(sequence: number): void {
    this.#holders.get(sequence)?.held.delete(sequence);
    this.#holders.delete(sequence);
  }

  open(): void {
    if (this.#restateUntilMicros === 0) return;
    if (this.#stock.out > this.#holders.size && this.#context.nowMicros < this.#restateUntilMicros) return;
    this.#restateUntilMicros = 0;
    const { unacked } = this.#consumer;
    const unclaimed: number[] = [];
    for (let row = unacked.first; row >= 0; row = unacked.after(row)) {
      if (!this.#holders.has(unacked.sequence(row))) unclaimed.push(unacked.sequence(row));
    }
    for (const sequence of unclaimed) if (this.#stock.isOut(sequence)) this.#stock.giveBack(sequence);
  }

  choose(delivery: Delivery): boolean {
    const { address } = this.#chosen;
    delivery.target.pointAt(address);
    delivery.pending = this.#stock.ready - 1;
    return true;
  }

  sent(delivery: Delivery): void {
    this.#hold(delivery.message.sequence, this.#leases.get(this.#chosen.lease) as Lease);
    this.#stock.taken(delivery);
    if (this.takers.next) this.takers.sent(delivery.message.payload.length);
    else this.#gets.shift();
  }

  tend(drained: boolean): number {
    if (!drained) return this.#restateUntilMicros || Infinity;
    if (this.#gets.length > 0) this.#refuseGets(() => true);
    return Infinity;
  }

  lastActiveMicros(): number {
    return this.#context.nowMicros;
  }

  configChanged(): void {}

  /** Channels hear of a new leader, or of the queue's end, from their own brokers. */
  close(): void {}

  get #chosen(): { lease: string; address: Slice } {
    return this.takers.next ?? this.#gets[0];
  }

  get #wasSubscribed(): boolean {
    return SUBSCRIBED in this.#consumer.config.metadata;
  }

  #open(key: string, { broker }: LeaseCommand): Lease {
    const lease = this.#leases.get(key) ?? { broker, takers: new Map(), held: new Set() };
    this.#leases.set(key, lease);
    return lease;
  }

  #subscribe(key: string, command: LeaseCommand, subscriber: Subscriber, wasActive: boolean): void {
    const taker = {
      ...subscriber,
      lease: key,
      address: addressOf(command, subscriber.tag),
      sentMessages: 0,
      sentBytes: 0,
    };
    this.#open(key, command).takers.set(subscriber.tag, taker);
    this.takers.add(taker, wasActive);
    if (this.#wasSubscribed || !this.#settings.autoDelete) return;
    const { id, config, createdMicros } = this.#consumer;
    writeDefinition(this.#context.journal, {
      id,
      createdMicros,
      config: { ...config, metadata: { [SUBSCRIBED]: "true" } },
    });
  }

  #unsubscribe(taker: Taker | undefined): void {
    if (!taker) return;
    this.#leases.get(taker.lease)?.takers.delete(taker.tag);
    this.takers.remove(taker);
    this.markUsed();
  }

  #restate(key: string, command: Extract<LeaseCommand, { step: "restate" }>): void {
    const { subscribers, held } = command;
    this.#release(key, new Set(held));
    for (const sequence of held)
      if (this.#stock.isOut(sequence) && !this.#holders.has(sequence)) this.#hold(sequence, this.#open(key, command));
    for (const [position, subscriber] of subscribers.entries())
      this.#subscribe(key, command, subscriber, position === 0 && held.length > 0);
  }

  #release(key: string, kept: ReadonlySet<number>): void {
    const lease = this.#leases.get(key);
    if (!lease) return;
    for (const taker of lease.takers.values()) this.#unsubscribe(taker);
    this.#leases.delete(key);
    this.#refuseGets((get) => get.lease === key);
    for (const sequence of [...lease.held].sort((left, right) => left - right)) {
      if (kept.has(sequence)) this.forget(sequence);
      else this.#stock.giveBack(sequence);
    }
  }

  #hold(sequence: number, lease: Lease): void {
    this.#holders.set(sequence, lease);
    lease.held.add(sequence);
  }

  #refuseGets(concerns: (get: { lease: string }) => boolean): void {
    for (const { address } of this.#gets.filter(concerns))
      this.#context.outputs.notice(address, { kind: "lease", answer: "empty" });
    this.#gets = this.#gets.filter((get) => !concerns(get));
  }

  #answerLeaving(command: LeaseCommand): void {
    this.#answer(
      command,
      this.#settings.autoDelete && this.isAbandoned(this.#context.nowMicros) ? "abandoned" : "done",
    );
  }

  #answer(command: LeaseCommand, answer: LeaseAnswer): void {
    this.#context.outputs.notice(addressOf(command, command.tag), { kind: "lease", answer });
  }
}
