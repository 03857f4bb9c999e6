import type { Identity } from "../auth/authenticator.ts";
import type { Policy } from "../auth/policy.ts";
import { Brake } from "../connection/brake.ts";
import { Holding } from "../connection/buffer-budget.ts";
import { Outbox } from "../connection/outbox.ts";
import type { Channel } from "../host/host.ts";
import { formatAddress } from "../model/address.ts";
import type { ByteString, Slice } from "../model/bytes.ts";
import type { ClientReport, Transport } from "../model/connections.ts";
import type { Message } from "../model/message.ts";
import type { Expulsion, Member, Membership } from "../routing/account-registry.ts";
import type { AccountSpace } from "../routing/account-space.ts";
import { Gate } from "../routing/gate.ts";
import type { Publisher } from "../routing/subject-space.ts";
import { Traffic } from "../routing/traffic.ts";
import { DEFAULT_CONNECT_OPTIONS, parseConnect, type ConnectOptions } from "./connect-options.ts";
import { ConnectionLimits } from "./connection-limits.ts";
import { encodeMessage, noRespondersTo } from "./encoder.ts";
import { Keepalive } from "./keepalive.ts";
import { Login, type LoginOwner } from "./login.ts";
import { Parser, type Operations } from "./parser.ts";
import { isLiteralSubject, isReservedReply, replyViolation } from "./publish-rules.ts";
import { Restrictions } from "./restrictions.ts";
import { infoLine, type Arrival, type InfoNews } from "./server-info.ts";
import type { SessionContext } from "./session-context.ts";
import { withdrawalViolation } from "./subscription-rules.ts";
import { SubscriptionTable } from "./subscription-table.ts";
import { Subscription, type SubscriptionOwner } from "./subscription.ts";
import { Tracer } from "./tracer.ts";
import { VIOLATIONS, type Violation } from "./violations.ts";

/** One client's connection. */
export class Session implements Operations, SubscriptionOwner, LoginOwner, Member {
  readonly congestion: Gate;
  readonly traffic: Traffic = new Traffic();

  readonly #context: SessionContext;
  readonly #channel: Channel;
  readonly #arrival: Arrival;
  readonly #login: Login;
  readonly #limits: ConnectionLimits;
  readonly #parser: Parser;
  readonly #outbox: Outbox;
  readonly #input = new Holding(() => this.violation("buffersFull"));
  readonly #subscriptions: SubscriptionTable;
  readonly #brake: Brake;
  readonly #startMs: number;
  #lastReadMs: number;
  #options: ConnectOptions = DEFAULT_CONNECT_OPTIONS;
  /** Set before the parser lets anything but CONNECT through. */
  #space!: AccountSpace;
  #membership: Membership | undefined;
  #restrictions: Restrictions | undefined;
  #keepalive: Keepalive | undefined;
  #tracer: Tracer | undefined;
  #ponged = false;
  #denied = false;
  #closed: ClientReport["closed"];

  constructor(context: SessionContext, channel: Channel, arrival: Arrival) {
    this.#context = context;
    this.#channel = channel;
    this.#brake = new Brake(channel);
    this.#arrival = arrival;
    this.#startMs = this.#lastReadMs = context.clock.nowMs();
    const { clock, flusher, buffers, limits } = context;
    this.#limits = new ConnectionLimits(limits);
    this.#subscriptions = new SubscriptionTable(context.counters);
    this.#login = new Login(context, channel, arrival.transport, this);
    this.#parser = new Parser(this, this.#limits);
    this.#parser.skippedConnect = () => {
      if (context.authenticator.access !== "required") this.#login.check(this.#options, (who) => this.#become(who));
    };
    this.#outbox = new Outbox({
      channel,
      clock,
      flusher,
      buffers,
      limits,
      tooSlow: (limit) => this.#dropSlowConsumer(limit),
    });
    this.congestion = this.#outbox.congestion;
  }

  get transport(): Transport {
    return this.#arrival.transport;
  }

  /** Empty until it is admitted. */
  get account(): string {
    return this.#login.identity?.account ?? "";
  }

  get permissions(): Policy | undefined {
    return this.#restrictions?.policy;
  }

  /** `closed` is called when the channel is gone. */
  start(closed: () => void): void {
    this.#followLogLevel();
    this.#channel.start({
      data: (bytes) => this.#read(bytes),
      drained: () => this.#outbox.flush(),
      closed: () => {
        this.#release("Client Closed");
        closed();
      },
    });
    const greet = (): void => {
      this.#sendInfo({});
      this.#outbox.flush();
    };
    if (this.#channel.upgrade) return this.#channel.upgrade(greet, () => this.#awaitLogin());
    this.#sendInfo({});
    this.#awaitLogin();
  }

  /** Closes after sending what is pending. */
  end(reason: string): void {
    if (this.#closed) return;
    this.#outbox.flushAll();
    this.#release(reason);
    this.#channel.end();
  }

  /** Sends an INFO if the client takes one at any time. It would mistake one for the answer to its first PING. */
  inform(news: InfoNews): void {
    if (this.#ponged && this.#options.protocol === 1) this.#sendInfo(news);
  }

  /** Holds the client to the context's new credentials. */
  reloaded(): void {
    this.#followLogLevel();
    if (this.#parser.admitted) return this.recheck();
    this.#narrowLimits();
    // One that came while access was open has no deadline.
    if (this.#keepalive && this.#context.authenticator.access !== "open") this.violation("unauthorized");
  }

  recheck(): void {
    this.#login.check(this.#options, (identity) => this.#become(identity));
  }

  expel(reason: Expulsion): void {
    this.violation(reason);
  }

  refuseReply(reply: Slice): void {
    this.#deny(replyViolation(reply));
  }

  holdInput(): () => void {
    const gate = new Gate();
    gate.close();
    this.waitFor(gate);
    this.#parser.hold();
    return () => {
      for (const bytes of this.#parser.release()) this.#read(bytes);
      gate.open();
    };
  }

  report(): ClientReport {
    const { name, language, version } = this.#options;
    return {
      id: this.#arrival.clientId,
      transport: this.transport,
      remote: this.#channel.remote,
      name,
      language,
      version,
      user: this.#login.identity?.user ?? "",
      account: this.account,
      startMs: this.#startMs,
      lastActiveMs: Math.max(this.#lastReadMs, this.#outbox.lastFlushMs),
      roundTripMs: this.#keepalive?.roundTripMs ?? 0,
      pendingBytes: this.#outbox.pendingBytes,
      traffic: this.traffic,
      subscriptionCount: this.#subscriptions.size,
      subscriptions: () => Array.from(this.#subscriptions.all(), (subscription) => subscription.report()),
      closed: this.#closed,
    };
  }

  connect(json: string): void {
    const options = parseConnect(json, this.#options);
    if (!options) return this.violation("malformedConnect");
    this.#login.check(options, (identity) => {
      if (options.protocol !== 0 && options.protocol !== 1) return this.violation("unknownProtocol");
      if (options.noResponders && !options.headers) return this.violation("noRespondersWithoutHeaders");
      this.#options = options;
      this.#parser.headersAllowed = options.headers;
      this.#become(identity);
      this.#confirm();
    });
  }

  publish(message: Message): void {
    const options = this.#options;
    this.traffic.countIn(message.payload.length);
    if (options.pedantic && !isLiteralSubject(message.subject)) this.#complain("Invalid Publish Subject");
    if (isReservedReply(message.reply)) return this.#complain(replyViolation(message.reply));
    const refusal = this.#restrictions?.refusal(message);
    if (refusal !== undefined) return this.#deny(refusal);
    this.#confirm();
    if (this.#space.publishFrom(this, message, options.echo)) return;
    if (options.noResponders && message.reply.length > 0) {
      this.#space.subscriberOf(this, message.reply)?.receive(noRespondersTo(message), undefined);
    }
  }

  subscribe(filter: ByteString, queue: ByteString, sid: ByteString): void {
    if (this.#subscriptions.find(sid)) return this.#confirm();
    const subscription = new Subscription(this, sid, filter, queue);
    const refusal = this.#subscriptions.refusalOf(subscription, this.#limits, this.permissions);
    if (refusal) return this.#deny(refusal);
    subscription.screen(this.permissions, this.#space);
    this.#confirm();
    if (!this.#closed) this.#subscriptions.add(subscription, this.#space);
  }

  unsubscribe(sid: ByteString, afterMessages: number): void {
    const subscription = this.#subscriptions.find(sid);
    if (subscription && afterMessages > subscription.received) subscription.limit = afterMessages;
    else if (subscription) this.cancel(subscription);
    this.#confirm();
  }

  ping(): void {
    this.#sendLine("PONG");
    if (this.#ponged) return;
    this.#ponged = true;
    this.inform({ account: this.#space.account });
  }

  pong(): void {
    this.#keepalive?.ponged();
  }

  violation(violation: Violation, cause?: string): void {
    if (this.#closed) return;
    const [text, reason] = VIOLATIONS[violation];
    if (violation === "stale") this.#context.counters.staleConnections++;
    this.#context.logger.warn({ ...this.#describe(), reason, cause }, "Closing a client connection");
    if (text !== "") this.#complain(text);
    this.end(reason);
  }

  send(sid: ByteString, message: Message, publisher: Publisher | undefined): void {
    if (this.#closed) return;
    const outbox = this.#outbox;
    if (this.#restrictions && publisher !== this) this.#restrictions.received(message);
    this.#tracer?.sentMessage(sid, message);
    this.traffic.countOut(encodeMessage(outbox.writer, sid, message, this.#options.headers));
    outbox.written();
    if (outbox.stall.closed) publisher?.waitFor(outbox.stall);
  }

  cancel(subscription: Subscription): void {
    this.#subscriptions.remove(subscription, this.#space);
  }

  waitFor(gate: Gate): void {
    if (!this.#closed) this.#brake.waitFor(gate);
  }

  #awaitLogin(): void {
    if (this.#closed) return;
    if (this.#context.authenticator.access === "open") this.#keepAlive();
    else this.#login.startDeadline();
  }

  #read(bytes: Buffer): void {
    this.#lastReadMs = this.#context.clock.nowMs();
    this.#keepalive?.heard();
    try {
      this.#parser.feed(bytes);
    } catch (error) {
      this.#context.logger.error({ ...this.#describe(), err: error }, "Closing a client whose request hit a bug");
      this.end("Internal Error");
    }
    if (!this.#closed) this.#context.buffers.set(this.#input, this.#parser.heldBytes);
  }

  /** At every login and every later check of it. */
  #become(identity: Identity): void {
    const { router, clock } = this.#context;
    this.#login.identity = identity;
    this.#restrictions = identity.policy && new Restrictions(identity.policy, clock, this.#restrictions);
    if (!this.#membership) {
      const joined = router.accounts.join(identity.account, this);
      if (joined === "unknownAccount") return this.violation("unauthorized", "unknown account");
      if (joined === "accountFull") return this.violation("accountFull");
      this.#membership = joined;
      this.#space = router.space(identity.account);
      this.#parser.admitted = true;
      this.#keepAlive();
    }
    this.#narrowLimits();
    for (const subscription of this.#subscriptions.all()) {
      if (identity.policy?.admitsSubscription(subscription.filter, subscription.queue) === false) {
        this.cancel(subscription);
        this.#deny(withdrawalViolation(subscription));
      } else subscription.screen(this.permissions, this.#space);
    }
  }

  #narrowLimits(): void {
    const limits = this.#limits;
    const payloadBefore = limits.maxPayloadBytes;
    limits.set(this.#context.limits, this.#membership?.definition.limits, this.#login.identity);
    if (this.#subscriptions.size > limits.grantedSubscriptions) this.violation("tooManySubscriptions");
    else if (limits.maxPayloadBytes !== payloadBefore) this.inform({});
  }

  #keepAlive(): void {
    const { clock, limits } = this.#context;
    this.#keepalive ??= new Keepalive({
      clock,
      limits,
      paused: () => this.#brake.applied,
      ping: () => this.#sendLine("PING"),
      stale: () => this.violation("stale"),
    });
  }

  #followLogLevel(): void {
    const { logger } = this.#context;
    const client = `${formatAddress(this.#channel.remote)} - cid:${this.#arrival.clientId}`;
    this.#tracer = logger.isLevelEnabled("trace") ? new Tracer(logger, client, this) : undefined;
    this.#parser.operations = this.#tracer ?? this;
  }

  #confirm(): void {
    if (this.#options.verbose) this.#sendLine("+OK");
  }

  #complain(text: string): void {
    this.#sendLine(`-ERR '${text}'`);
  }

  /** Only a connection's first refusal is a warning, so that a client cannot flood the log. */
  #deny(text: string): void {
    const level = this.#denied ? "debug" : "warn";
    this.#denied = true;
    this.#context.logger[level]({ ...this.#describe(), reason: text }, "Refused a client's operation");
    this.#complain(text);
  }

  #sendInfo(news: InfoNews): void {
    const terms = { nonce: this.#login.nonce, maxPayloadBytes: this.#limits.maxPayloadBytes };
    this.#sendLine(infoLine(this.#context, this.#arrival, this.#channel, { ...news, ...terms }));
  }

  #sendLine(line: string): void {
    this.#tracer?.sentLine(line);
    this.#outbox.line(line);
  }

  #dropSlowConsumer(limit: string): void {
    const reason = `Slow Consumer (${limit})`;
    const { pendingBytes } = this.#outbox;
    this.#context.counters.slowConsumers++;
    this.#context.logger.warn({ ...this.#describe(), reason, pendingBytes }, "Closing a client connection");
    this.#release(reason);
    this.#channel.destroy();
  }

  #release(reason: string): void {
    if (this.#closed) return;
    this.#closed = { atMs: this.#context.clock.nowMs(), reason };
    this.#parser.stop();
    this.#context.buffers.set(this.#input, 0);
    this.#login.stop();
    this.#keepalive?.stop();
    this.#outbox.close();
    for (const subscription of this.#subscriptions.all()) this.cancel(subscription);
    this.#membership?.leave();
  }

  #describe(): object {
    const { clientId } = this.#arrival;
    const clientName = this.#options.name || undefined;
    const user = this.#login.identity?.user || undefined;
    return { clientId, clientName, user, remote: formatAddress(this.#channel.remote) };
  }
}
