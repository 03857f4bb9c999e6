import { AckKind } from "../model/requests.ts";
import { Confirms } from "./confirms.ts";
import { Consuming } from "./consuming.ts";
import type { Content } from "./content.ts";
import { Declarations } from "./declarations.ts";
import { AmqpError, preconditionFailed } from "./errors.ts";
import { Leases } from "./leases.ts";
import type { Method } from "./methods.ts";
import { Publishing, readPublish, type Publish } from "./publishing.ts";
import type { ChannelView, Tenant } from "./tenant.ts";
import { Transaction } from "./transaction.ts";

/** The answer, if there is one. The channel's next method waits for a promise. */
export type Outcome = Method | undefined | Promise<Method | undefined>;

/** Carries out what a client asks on one channel. */
export class Commands {
  readonly #tenant: Tenant;
  readonly #channel: ChannelView;
  readonly #leases: Leases;
  readonly #declarations: Declarations;
  readonly #publishing: Publishing;
  readonly #consuming: Consuming;
  #transaction: Transaction | undefined;
  /** This broker's catalog has all that the client can have known when it sent the frames up to this one. */
  #freshUpTo = 0;
  /** Of the publish or the commit that the channel waits for. */
  #waitingBytes = 0;
  #closed = false;

  constructor(tenant: Tenant, channel: ChannelView) {
    this.#tenant = tenant;
    this.#channel = channel;
    this.#leases = new Leases(tenant, (number, stored) => this.#publishing.confirms?.answered(number, stored));
    this.#declarations = new Declarations(tenant);
    this.#publishing = new Publishing(tenant, channel.number, this.#leases);
    this.#consuming = new Consuming(tenant, channel, this.#leases, this.#declarations);
  }

  get heldBytes(): number {
    return (this.#transaction?.bytes ?? 0) + this.#waitingBytes;
  }

  run(method: Method): Outcome {
    switch (method.name) {
      case "basic.ack":
        return this.#settle(method.tag, method.multiple, AckKind.ack);
      case "basic.nack":
        return this.#settle(method.tag, method.multiple, method.requeue ? AckKind.nak : AckKind.term);
      case "basic.reject":
        return this.#settle(method.tag, false, method.requeue ? AckKind.nak : AckKind.term);
      case "basic.recover":
      case "basic.recover-async":
        if (!method.requeue) throw new AmqpError("NOT_IMPLEMENTED", "requeue=false");
        this.#consuming.settle({ taken: this.#consuming.unsettled.take(0, true), kind: AckKind.nak });
        return method.name === "basic.recover" ? { name: "basic.recover-ok" } : undefined;
      case "basic.qos":
        return this.#consuming.setPrefetch(method);
      case "basic.consume":
        return this.#consuming.consume(method);
      case "basic.cancel":
        return this.#consuming.cancel(method);
      case "basic.cancel-ok":
        return undefined;
      case "basic.get":
        return this.#consuming.get(method);
      case "exchange.declare":
        return this.#declarations.declareExchange(method);
      case "exchange.delete":
        return this.#declarations.deleteExchange(method);
      case "exchange.bind":
      case "exchange.unbind":
        return this.#declarations.bindExchange(method);
      case "queue.declare":
        return this.#declarations.declareQueue(method);
      case "queue.bind":
      case "queue.unbind":
        return this.#declarations.bindQueue(method);
      case "queue.purge":
        return this.#declarations.purgeQueue(method);
      case "queue.delete":
        return this.#declarations.deleteQueue(method);
      case "confirm.select":
        if (this.#transaction) throw preconditionFailed("cannot switch from tx to confirm mode");
        this.#publishing.confirms ??= new Confirms(this.#tenant, this.#channel.number);
        return { name: "confirm.select-ok" };
      case "tx.select":
        return this.#selectTransactions();
      case "tx.commit":
        return this.#holding(this.heldBytes, this.#commit(this.#endTransaction()));
      case "tx.rollback":
        this.#consuming.unsettled.restore(this.#endTransaction().settlements.flatMap(({ taken }) => taken));
        return { name: "tx.rollback-ok" };
      case "channel.flow":
        if (!method.active) throw new AmqpError("NOT_IMPLEMENTED", "active=false");
        return { name: "channel.flow-ok", active: true };
      case "channel.open":
        throw new AmqpError("CHANNEL_ERROR", "second 'channel.open' seen");
      default:
        throw new AmqpError("COMMAND_INVALID", `a client cannot send '${method.name}' on a channel`);
    }
  }

  /** `frame` is the number of the one that completed it. */
  publish({ method, properties, body }: Content, frame: number): Outcome {
    const publish = readPublish(this.#tenant, method, properties, body, this.#consuming.replyAddress);
    this.#tenant.countPublish(body.length);
    if (!this.#transaction) return this.#holding(body.length, this.#send(publish, frame));
    this.#transaction.add(publish);
    return undefined;
  }

  stopDelivering(): void {
    this.#consuming.stop();
  }

  /** Resolves when the queues have taken back what was not settled. */
  close(): Promise<void> {
    this.#closed = true;
    this.#publishing.confirms?.close();
    this.stopDelivering();
    return this.#leases.release();
  }

  #holding(bytes: number, work: Promise<Method | undefined> | undefined): Outcome {
    this.#waitingBytes = work ? bytes : 0;
    return work?.finally(() => (this.#waitingBytes = 0));
  }

  #send(publish: Publish, frame: number): Promise<undefined> | undefined {
    if (this.#closed) return undefined;
    const again = (): Promise<undefined> | undefined => this.#send(publish, frame);
    const blocked = this.#tenant.whenUnblocked();
    if (blocked) return blocked.then(again);
    return this.#publishing.send(publish, frame <= this.#freshUpTo) ? undefined : this.#refresh().then(again);
  }

  /** One look at the catalog serves all that has been read, so messages that find no queue do not each cost one. */
  async #refresh(): Promise<void> {
    await Promise.resolve();
    const upTo = this.#channel.framesRead;
    await this.#tenant.queues.refresh();
    this.#freshUpTo = upTo;
  }

  #settle(tag: number, multiple: boolean, kind: AckKind): undefined {
    const settlement = { taken: this.#consuming.unsettled.take(tag, multiple), kind };
    if (settlement.taken.length === 0) return;
    if (this.#transaction) this.#transaction.settlements.push(settlement);
    else this.#consuming.settle(settlement);
  }

  #selectTransactions(): Method {
    if (!this.#transaction && this.#publishing.confirms)
      throw preconditionFailed("cannot switch from confirm to tx mode");
    this.#transaction ??= new Transaction();
    this.#publishing.confirms ??= new Confirms(this.#tenant, this.#channel.number);
    this.#publishing.confirms.silent = true;
    return { name: "tx.select-ok" };
  }

  #endTransaction(): Transaction {
    const ended = this.#transaction;
    if (!ended) throw preconditionFailed("channel is not transactional");
    this.#transaction = new Transaction();
    return ended;
  }

  /** The acks follow the publishes, so that a worker's input outlives any failure to store its output. */
  async #commit(transaction: Transaction): Promise<Method> {
    const { settlements } = transaction;
    const frame = this.#channel.framesRead;
    for (const publish of transaction.publishes()) await this.#send(publish, frame);
    if (!(await this.#publishing.confirms?.drain())) throw preconditionFailed("partial tx completion");
    for (const settlement of settlements) this.#consuming.settle(settlement);
    const leases = new Set(settlements.flatMap(({ taken }) => taken.map(([, { lease }]) => lease)));
    await Promise.all([...leases].filter((lease) => !lease.line.closed).map((lease) => lease.flush()));
    return { name: "tx.commit-ok" };
  }
}
