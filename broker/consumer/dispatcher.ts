import { Slice } from "../model/bytes.ts";
import { Delivery } from "../model/outputs.ts";
import type { MessageRecord } from "../model/records.ts";
import type { Acknowledgement, StreamCommand } from "../model/requests.ts";
import type { Changes } from "../stream/changes.ts";
import type { Work } from "../stream/context.ts";
import { DeadlineQueue } from "../stream/deadline-queue.ts";
import { Acks } from "./acks.ts";
import type { Ending } from "./audience.ts";
import type { Consumer } from "./consumer.ts";
import type { ConsumerContext } from "./context.ts";
import { Pulls } from "./pulls.ts";
import { Push } from "./push.ts";
import { Sender, type Scheduler } from "./sender.ts";

/** What the dispatcher needs of the group that drives it. */
export interface Driver {
  /** Calls `run` at the end of this turn. */
  wake(): void;
  /** Calls back, in a later turn, when the message can be read. */
  load(sequence: number, loaded: () => void): void;
}

type Command<Kind extends StreamCommand["kind"]> = Extract<StreamCommand, { kind: Kind }>;

/** Runs the senders of a stream's consumers when they have something to do, and gives them their clients' requests. */
export class Dispatcher implements Scheduler {
  readonly delivery: Delivery = new Delivery();
  readonly senders: Map<string, Sender> = new Map();
  readonly #context: ConsumerContext;
  readonly #driver: Driver;
  readonly #acks: Acks;
  readonly #byId = new Map<number, Sender>();
  readonly #deadlines = new DeadlineQueue();
  #queue: Sender[] = [];
  #lastAcked: Sender | undefined;

  /** `unplanned` says that the last leader may have logged deliveries which it never sent. */
  constructor(context: ConsumerContext, changes: Changes, driver: Driver, unplanned: boolean) {
    this.#context = context;
    this.#driver = driver;
    this.#acks = new Acks(context, changes);
    for (const consumer of context.consumers.byName.values()) {
      const sender = this.add(consumer);
      if (unplanned && !sender.queue) sender.redeliveries.resendAll();
    }
  }

  get busy(): boolean {
    return this.#queue.length > 0;
  }

  get dueMicros(): number {
    return this.#deadlines.firstTime;
  }

  add(consumer: Consumer): Sender {
    const sender = new Sender(this.#context, consumer, this);
    this.senders.set(consumer.config.name, sender);
    this.#byId.set(consumer.id, sender);
    this.#context.queue ??= sender.queue;
    return sender;
  }

  remove(sender: Sender, ending: Ending): void {
    const { consumer } = sender;
    sender.closed = true;
    sender.audience.close(ending);
    consumer.sender = undefined;
    this.senders.delete(consumer.config.name);
    this.#byId.delete(consumer.id);
    this.#lastAcked = undefined;
  }

  /** Leaves the consumers as a follower has them. */
  close(ending: Ending): void {
    for (const sender of this.senders.values()) {
      this.remove(sender, ending);
      if (sender.consumer.volatile) this.#context.consumers.delete(sender.consumer);
    }
  }

  /** After a mirror's promotion, clients get a whole threshold of inactivity to come over. */
  restartIdleTimes(): void {
    for (const sender of this.senders.values()) sender.lastAckMicros = this.#context.nowMicros;
  }

  /** Runs each sender that is due once. Stops at one that has been inactive for too long, and returns it. */
  run(): Sender | undefined {
    const deadlines = this.#deadlines;
    for (; deadlines.firstTime <= this.#context.nowMicros; deadlines.removeFirst()) {
      const sender = this.#byId.get(deadlines.firstValue);
      if (sender?.scheduledMicros !== deadlines.firstTime) continue;
      sender.scheduledMicros = Infinity;
      sender.wake();
    }
    const queue = this.#queue;
    this.#queue = [];
    for (const [position, sender] of queue.entries()) {
      if (sender.closed) continue;
      const abandoned = sender.isAbandoned();
      if (abandoned || !this.#context.mayDeliver) {
        this.#queue = queue.slice(position).concat(this.#queue);
        return abandoned ? sender : undefined;
      }
      sender.queued = false;
      const dueMicros = sender.run();
      if (dueMicros < sender.scheduledMicros) deadlines.add((sender.scheduledMicros = dueMicros), sender.consumer.id);
    }
    return undefined;
  }

  pull({ consumer, reply, request }: Command<"pull">): void {
    const sender = this.senders.get(consumer);
    const target = Slice.ofByteString(reply);
    if (!(sender?.audience instanceof Pulls)) {
      this.#context.outputs.notice(target, { kind: sender ? "pushBased" : "noResponders" });
      return;
    }
    sender.audience.add(target, request, sender.consumer.selector.pending + sender.redeliveries.size);
    sender.wake();
  }

  resumeFlow({ consumer, token, ...position }: Command<"resumeFlow">): Work | undefined {
    const sender = this.senders.get(consumer);
    if (!(sender?.audience instanceof Push)) return undefined;
    sender.audience.resume(token);
    sender.wake();
    if (sender.consumer.config.ackPolicy !== "flowControl") return undefined;
    return this.#acks.settleSlowly(sender.consumer, position);
  }

  acknowledge(ack: Acknowledgement): Work | undefined {
    if (!this.#lastAcked?.consumer.name.equals(ack.consumer)) this.#lastAcked = this.senders.get(ack.consumer.text());
    if (this.#lastAcked?.consumer.takesAcks) return this.#acks.answer(this.#lastAcked, ack);
    if (ack.reply.length > 0) this.#context.outputs.notice(ack.reply, { kind: "noResponders" });
    return undefined;
  }

  enqueue(sender: Sender): void {
    this.#queue.push(sender);
    this.#driver.wake();
  }

  awaitMessage(sender: Sender, sequence: number): void {
    this.#driver.load(sequence, () => sender.wake());
  }

  buryExhausted(sender: Sender): void {
    const missing = this.#acks.buryExhausted(sender.consumer);
    if (missing !== 0) this.awaitMessage(sender, missing);
  }

  consumed(message: MessageRecord): void {
    this.#acks.release(message);
  }
}
