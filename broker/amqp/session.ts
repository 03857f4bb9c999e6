import type { Logger } from "pino";
import type { Identity } from "../auth/authenticator.ts";
import type { Policy } from "../auth/policy.ts";
import type { ByteString, Slice } from "../model/bytes.ts";
import type { Membership } from "../routing/account-registry.ts";
import type { AccountSpace } from "../routing/account-space.ts";
import type { Gate } from "../routing/gate.ts";
import type { AccountQueues } from "../service/queues.ts";
import { Channel, knownMethod, type ChannelOwner } from "./channel.ts";
import type { AmqpContext } from "./context.ts";
import { AmqpError } from "./errors.ts";
import { FrameType, type Outgoing } from "./frames.ts";
import { vhostOf, type Introduction } from "./handshake.ts";
import type { Line } from "./line.ts";
import type { Method, MethodName } from "./methods.ts";
import type { QueueOwners } from "./queue-owners.ts";

export interface SessionTerms {
  identity: Identity;
  membership: Membership;
  introduction: Introduction;
  channelMax: number;
  logger: Logger;
  fail(error: unknown, during: MethodName | undefined): void;
}

/** A connection from the opening of its vhost on: its channels, and what they share. */
export class Session implements ChannelOwner {
  readonly id: string;
  readonly vhost: ByteString;
  readonly queues: AccountQueues;
  readonly space: AccountSpace;
  readonly owners: QueueOwners;
  readonly logger: Logger;
  readonly congestion: Gate;
  readonly takesCancels: boolean;
  identity: Identity;
  readonly #context: AmqpContext;
  readonly #line: Line;
  readonly #terms: SessionTerms;
  readonly #channels = new Map<number, Channel>();
  /** Those that may hold input. */
  readonly #busy = new Set<Channel>();
  readonly #tasks = new Set<() => void>();
  #unblocked: Promise<void> | undefined;
  #unblock: (() => void) | undefined;
  /** Once it is closing, the client is told nothing more of its channels. */
  #silent = false;

  constructor(context: AmqpContext, line: Line, terms: SessionTerms) {
    const { account } = terms.identity;
    this.#context = context;
    this.#line = line;
    this.#terms = terms;
    this.id = context.random.id();
    this.vhost = vhostOf(account);
    this.identity = terms.identity;
    this.queues = context.service.account(account);
    this.space = context.router.space(account);
    this.owners = context.owners;
    this.logger = terms.logger;
    this.congestion = line.congestion;
    this.takesCancels = terms.introduction.takesCancels;
    this.owners.opened(this.id);
  }

  get permissions(): Policy | undefined {
    return this.identity.policy;
  }

  get maxMessageBytes(): number {
    const { limits } = this.#terms.membership.definition;
    return Math.min(this.#context.maxMessageBytes, limits.maxPayloadBytes, this.identity.maxPayloadBytes ?? Infinity);
  }

  get maxSharedBytes(): number {
    return Math.min(this.#context.maxPayloadBytes, this.maxMessageBytes);
  }

  receive(type: number, number: number, payload: Buffer): void {
    const channel = this.#channels.get(number);
    if (channel) {
      this.#busy.add(channel);
      return channel.receive(type, payload);
    }
    const name = type === FrameType.method ? knownMethod(payload).name : undefined;
    // Both sides may have closed it at once.
    if (name === "channel.close-ok") return;
    if (name !== "channel.open") throw new AmqpError("CHANNEL_ERROR", "expected 'channel.open'");
    if (number > this.#terms.channelMax)
      throw new AmqpError(
        "NOT_ALLOWED",
        `channel ${number} is above the negotiated channel_max (${this.#terms.channelMax})`,
      );
    this.#channels.set(number, new Channel(this, number));
    this.send(number, { name: "channel.open-ok" });
  }

  /** Also follows each read. */
  inputTaken(): void {
    let [heldBytes, backlogBytes] = [0, 0];
    for (const channel of this.#busy) {
      heldBytes += channel.heldBytes;
      backlogBytes += channel.backlogBytes;
      if (channel.heldBytes === 0) this.#busy.delete(channel);
    }
    this.#runTasks();
    this.#line.hold(heldBytes, backlogBytes);
  }

  /** With `orderly`, what the channels have been sent is carried out first. */
  async close(orderly: boolean): Promise<void> {
    this.#silent = true;
    this.#unblock?.();
    await Promise.all([...this.#channels.values()].map((channel) => (orderly ? channel.finish() : channel.abort())));
    await this.owners.closed(this.id);
  }

  newId(): string {
    return this.#context.random.id();
  }

  send(channel: number, method: Method): void {
    if (!this.#silent) this.#line.send(channel, method);
  }

  sendContent(channel: number, method: Method, properties: Buffer, body: Slice): void {
    if (!this.#silent) this.#line.sendContent(channel, method, properties, body);
  }

  sendDelivery(channel: number, outgoing: Outgoing): void {
    if (!this.#silent) this.#line.sendDelivery(channel, outgoing);
  }

  countPublish(bytes: number): void {
    this.#line.traffic.countIn(bytes);
  }

  waitFor(gate: Gate): void {
    this.#line.waitFor(gate);
  }

  whenUnblocked(): Promise<void> | undefined {
    const { room } = this.#context;
    // What a client that has gone still holds must not wait for the disk.
    if (!room.closed || this.#silent) return undefined;
    const tell = (method: Method): void => (this.#terms.introduction.takesBlocks ? this.send(0, method) : undefined);
    return (this.#unblocked ??= new Promise((resolve) => {
      this.#unblock = resolve;
      tell({ name: "connection.blocked", reason: "low on disk" });
      room.whenOpen(() => {
        this.#unblocked = undefined;
        tell({ name: "connection.unblocked" });
        resolve();
      });
    }));
  }

  soon(task: () => void): void {
    if (this.#tasks.size === 0) this.#context.clock.atTurnEnd(this.#runTasks);
    this.#tasks.add(task);
  }

  fail(error: unknown, during: MethodName | undefined): void {
    this.#terms.fail(error, during);
  }

  channelClosed(channel: number): void {
    this.#channels.delete(channel);
  }

  readonly #runTasks = (): void => {
    for (const task of this.#tasks) {
      this.#tasks.delete(task);
      task();
    }
  };
}
