import {
  addressOf,
  retag,
  type Grant,
  type LeaseAnswer,
  type LeaseHome,
  type LeaseStep,
  type Subscriber,
} from "../model/amqp/lease.ts";
import { QUEUE_CONSUMER, type QueueSettings } from "../model/amqp/queue.ts";
import { Slice } from "../model/bytes.ts";
import { BrokerError } from "../model/errors.ts";
import type { Message } from "../model/message.ts";
import type { Delivery } from "../model/outputs.ts";
import { AckKind, Acknowledgement } from "../model/requests.ts";
import { settingsOf, type Disturbance, type Mailbox, type QueueLine } from "../service/queues.ts";
import { notFound } from "./errors.ts";
import type { Tenant } from "./tenant.ts";

const ACK = new Acknowledgement();
const CONSUMER_NAME = Slice.ofText(QUEUE_CONSUMER);
ACK.consumer.pointAt(CONSUMER_NAME);

/** One of a channel's consumers, as its lease sees it. */
export interface Reader {
  /** The leader counts from 0 after this, which is for a first or a new start. */
  begin(tag: number): Subscriber;
  /** Undefined if the leader has no news to hear. */
  takeGrant(): Grant | undefined;
  delivered(delivery: Delivery): void;
  queueDeleted(): void;
}

export interface LeaseOwner {
  /** Of the publish with that number. */
  published(number: number, stored: boolean): void;
  /** The queue is gone. */
  ended(lease: Lease): void;
}

interface Request {
  step: (tag: number) => LeaseStep;
  resolve: (answer: LeaseAnswer) => void;
  reject: (error: Error) => void;
  /** Of a get. */
  receive?: (delivery: Delivery) => void;
  /** Of a subscription. */
  reader?: Reader;
}

/**
 * What one channel has of one queue. After a disturbance it states all that again under new tags, so that whatever is
 * still on its way under the old ones finds nobody, and is returned by the leader.
 */
export class Lease implements Mailbox {
  readonly line: QueueLine;
  readonly settings: QueueSettings;
  readonly #tenant: Tenant;
  readonly #owner: LeaseOwner;
  readonly #home: LeaseHome;
  readonly #address: Slice;
  readonly #readers = new Map<number, Reader>();
  readonly #requests = new Map<number, Request>();
  /** How many deliveries of each message are unsettled, which after a lost connection between brokers may be two. */
  readonly #held = new Map<number, number>();
  /** The numbers of publishes, in order. */
  #unanswered: number[] = [];
  #answered = 0;
  readonly #consumed: number[] = [];
  /** Publishes up to the number that have no answer when the restatement has one never will. */
  #restated: { tag: number; lastNumber: number } | undefined;
  #lastTag = 0;
  /** `used` once the leader may know of it. */
  #phase: "new" | "used" | "releasing" | "ended" = "new";

  constructor(tenant: Tenant, line: QueueLine, owner: LeaseOwner) {
    this.line = line;
    this.settings = settingsOf(line);
    this.#tenant = tenant;
    this.#owner = owner;
    this.#home = tenant.queues.mail.open(this);
    this.#address = addressOf(this.#home, 0);
    line.watchers.add(this.#disturbed);
  }

  /** A number of 0 asks for no answer. */
  publish(message: Message, number: number): void {
    const address = this.#address;
    retag(address, number);
    message.reply.set(address.region, address.start, number === 0 ? address.start : address.end);
    if (number > 0) this.#unanswered.push(number);
    this.line.publish(message, this.#tenant);
  }

  subscribe(reader: Reader): Promise<LeaseAnswer> {
    return this.#ask((tag) => ({ step: "subscribe", subscriber: reader.begin(tag) }), { reader });
  }

  /** Deliveries go on until it resolves. */
  async unsubscribe(reader: Reader): Promise<void> {
    const tagOf = (): number => [...this.#readers].find(([, each]) => each === reader)?.[0] ?? 0;
    const answer = await this.#ask(() => ({ step: "unsubscribe", subscriberTag: tagOf() }));
    this.#readers.delete(tagOf());
    if (answer === "abandoned") await this.#tenant.queues.delete(this.line);
  }

  get(receive: (delivery: Delivery) => void): Promise<LeaseAnswer> {
    return this.#ask(() => ({ step: "get" }), { receive });
  }

  /** Resolves once all that was sent before is committed. */
  async flush(): Promise<void> {
    await this.#ask(() => ({ step: "ping" }));
  }

  /** A nak must say which delivery it answers. */
  settle(sequence: number, kind: AckKind, deliveries: number = 0): void {
    const count = this.#held.get(sequence) ?? 0;
    if (count > 1) this.#held.set(sequence, count - 1);
    else this.#held.delete(sequence);
    if (this.#phase !== "used") return;
    ACK.kind = kind;
    ACK.streamSequence = sequence;
    ACK.deliveries = deliveries;
    this.line.acknowledge(ACK, this.#tenant);
  }

  /** Acks a delivery from within its arrival, when the queue's leader must not be called. */
  settleSoon(sequence: number): void {
    if (this.#consumed.push(sequence) === 1) this.#tenant.soon(this.#ackConsumed);
  }

  /** Call when a reader may have a grant. */
  granted(): void {
    this.#tenant.soon(this.#sendGrants);
  }

  /** Returns what it holds to the queue. It rejects if that has to wait for a leader, and then goes on trying. */
  async release(): Promise<void> {
    if (this.#phase !== "used") return this.#end();
    this.#ackConsumed();
    this.#phase = "releasing";
    this.#readers.clear();
    this.#held.clear();
    if ((await this.#ask(() => ({ step: "release" }))) === "abandoned") await this.#tenant.queues.delete(this.line);
  }

  published(number: number, stored: boolean): void {
    this.#giveUpTo(number - 1, false);
    if (this.#unanswered[this.#answered] === number) this.#giveUpTo(number, stored);
  }

  answered(tag: number, answer: LeaseAnswer): void {
    if (tag === this.#restated?.tag) this.#giveUpTo(this.#restated.lastNumber, false);
    const request = this.#requests.get(tag);
    if (!request) return;
    this.#requests.delete(tag);
    if (request.reader && answer === "done" && this.#phase === "used") this.#readers.set(tag, request.reader);
    request.resolve(answer);
    if (this.#phase === "releasing" && this.#requests.size === 0) this.#end();
  }

  delivered(tag: number, delivery: Delivery): void {
    const reader = this.#readers.get(tag);
    const receive = reader ? undefined : this.#requests.get(tag)?.receive;
    if (this.#phase === "used" && (reader || receive)) {
      const { sequence } = delivery.message;
      this.#held.set(sequence, (this.#held.get(sequence) ?? 0) + 1);
      if (reader) reader.delivered(delivery);
      else receive?.(delivery);
    }
    if (receive) this.answered(tag, "done");
  }

  #ask(step: Request["step"], extras: Pick<Request, "receive" | "reader"> = {}): Promise<LeaseAnswer> {
    return new Promise((resolve, reject) => {
      if (this.#phase === "ended") return reject(this.#missing);
      if (this.#phase === "new") this.#phase = "used";
      this.#start({ step, resolve, reject, ...extras });
    });
  }

  #start(request: Request): void {
    const tag = ++this.#lastTag;
    this.#requests.set(tag, request);
    this.#send(tag, request.step(tag));
  }

  #send(tag: number, step: LeaseStep): void {
    this.line.command({ kind: "lease", ...this.#home, tag, ...step }, undefined);
  }

  readonly #ackConsumed = (): void => {
    for (const sequence of this.#consumed.splice(0)) this.settle(sequence, AckKind.ack);
  };

  readonly #sendGrants = (): void => {
    const grants = [...this.#readers.values()].flatMap((reader) => reader.takeGrant() ?? []);
    if (grants.length > 0) this.#send(0, { step: "grant", grants });
  };

  readonly #disturbed = (disturbance: Disturbance): void => {
    const isDeleted = disturbance === "streamNotFound";
    const isFinal = isDeleted || disturbance === "unavailable";
    const requests = [...this.#requests.values()];
    this.#requests.clear();
    if (disturbance !== "rerouted")
      for (const { reject } of requests) reject(isDeleted ? this.#missing : new BrokerError("unavailable"));
    if (!isFinal && this.#phase === "releasing") {
      const resolve = (answer: LeaseAnswer): void => requests.forEach((request) => request.resolve(answer));
      return this.#start({
        step: () => ({ step: "release" }),
        resolve,
        reject: (error) => requests.forEach(({ reject }) => reject(error)),
      });
    }
    if (!isFinal) return this.#restate(disturbance === "rerouted" ? requests : []);
    // As in RabbitMQ, a message whose queue is deleted has arrived.
    this.#giveUpTo(Infinity, isDeleted);
    for (const reader of this.#readers.values()) if (isDeleted) reader.queueDeleted();
    this.#end();
    this.#owner.ended(this);
  };

  #restate(requests: readonly Request[]): void {
    if (this.#phase === "new" && this.#answered === this.#unanswered.length) return;
    const readers = [...this.#readers.values()];
    this.#readers.clear();
    const subscribers = readers.map((reader) => {
      this.#readers.set(++this.#lastTag, reader);
      return reader.begin(this.#lastTag);
    });
    this.#restated = { tag: ++this.#lastTag, lastNumber: this.#unanswered.at(-1) ?? 0 };
    this.#send(this.#lastTag, { step: "restate", subscribers, held: [...this.#held.keys()] });
    for (const request of requests) this.#start(request);
  }

  #giveUpTo(lastNumber: number, stored: boolean): void {
    while (this.#answered < this.#unanswered.length && this.#unanswered[this.#answered] <= lastNumber) {
      this.#owner.published(this.#unanswered[this.#answered++], stored);
    }
    if (this.#answered * 2 < this.#unanswered.length || this.#answered === 0) return;
    this.#unanswered = this.#unanswered.slice(this.#answered);
    this.#answered = 0;
  }

  get #missing(): Error {
    return notFound("queue", this.settings.name, this.#tenant.vhost);
  }

  #end(): void {
    this.#phase = "ended";
    this.#readers.clear();
    this.line.watchers.delete(this.#disturbed);
    this.#tenant.queues.mail.close(this.#home);
  }
}
