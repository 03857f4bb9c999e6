import type { ClientIdentity } from "../auth/authenticator.ts";
import type { Channel, Timer } from "../host/host.ts";
import { formatAddress } from "../model/address.ts";
import type { ByteString } from "../model/bytes.ts";
import type { Message } from "../model/message.ts";
import { isValidFilter } from "../model/subjects.ts";
import type { AccountSpace } from "../routing/account-space.ts";
import type { Gate } from "../routing/gate.ts";
import type { Publisher } from "../routing/subject-space.ts";
import { DEFAULT_CONNECT_OPTIONS, parseConnect, type ConnectOptions } from "./connect-options.ts";
import { encodeMessage, noRespondersTo } from "./encoder.ts";
import { Outbox } from "./outbox.ts";
import { Parser, type Operations } from "./parser.ts";
import { isLiteralSubject, isReservedReply } from "./publish-rules.ts";
import { infoLine, type Greeting } from "./server-info.ts";
import type { SessionContext } from "./session-context.ts";
import { Subscription, type SubscriptionOwner } from "./subscription.ts";
import { VIOLATIONS, type Violation } from "./violations.ts";

/** Clients expect the first PING early, whatever the interval. */
const FIRST_PING_MS = 2000;

/** One client's connection. */
export class Session implements Operations, SubscriptionOwner {
  readonly congestion: Gate;

  readonly #context: SessionContext;
  readonly #channel: Channel;
  readonly #greeting: Greeting;
  readonly #parser: Parser;
  readonly #outbox: Outbox;
  readonly #subscriptions = new Map<ByteString, Subscription>();
  /** Reading is paused while there are any. */
  readonly #awaitedGates: Gate[] = [];
  #options: ConnectOptions = DEFAULT_CONNECT_OPTIONS;
  /** Set before the parser lets anything but CONNECT through. */
  #space!: AccountSpace;
  /** The deadline to authenticate, and then the next PING. */
  #timer: Timer | undefined;
  #pingsUnanswered = 0;
  #ponged = false;
  #closed = false;

  constructor(context: SessionContext, channel: Channel, greeting: Greeting) {
    this.#context = context;
    this.#channel = channel;
    this.#greeting = greeting;
    this.#parser = new Parser(this, context.limits);
    this.#outbox = new Outbox({
      channel,
      clock: context.clock,
      flusher: context.flusher,
      maxPendingBytes: context.limits.maxPendingBytes,
      overflowed: () => this.#dropSlowConsumer(),
    });
    this.congestion = this.#outbox.congestion;
  }

  /** `closed` is called when the channel is gone. */
  start(closed: () => void): void {
    const { authenticator, clock, limits } = this.#context;
    this.#outbox.line(infoLine(this.#greeting));
    if (authenticator.anonymous) this.#admit(authenticator.anonymous);
    else this.#timer = clock.after(limits.authTimeoutMs, () => this.violation("authenticationTimeout"));
    this.#channel.start({
      data: (bytes) => this.#read(bytes),
      drained: () => this.#outbox.drained(),
      closed: () => {
        this.#release();
        closed();
      },
    });
  }

  /** Closes after sending what is pending. */
  end(): void {
    if (this.#closed) return;
    this.#outbox.flush();
    this.#release();
    this.#channel.end();
  }

  connect(json: string): void {
    const options = parseConnect(json, this.#options);
    if (!options) return this.violation("malformedConnect");
    const identity = this.#context.authenticator.authenticate(options);
    if (!identity || (this.#parser.admitted && identity.account !== this.#space.account)) {
      return this.violation("unauthorized");
    }
    if (options.protocol !== 0 && options.protocol !== 1) return this.violation("unknownProtocol");
    if (options.noResponders && !options.headers) return this.violation("noRespondersWithoutHeaders");
    this.#options = options;
    this.#parser.headersAllowed = options.headers;
    if (!this.#parser.admitted) this.#admit(identity);
    this.#confirm();
  }

  publish(message: Message): void {
    const options = this.#options;
    const counters = this.#context.counters;
    counters.messagesIn++;
    counters.bytesIn += message.payload.length;
    if (options.pedantic && !isLiteralSubject(message.subject)) this.#complain("Invalid Publish Subject");
    if (isReservedReply(message.reply)) {
      return this.#complain(`Permissions Violation for Publish with Reply of ${JSON.stringify(message.reply.text())}`);
    }
    this.#confirm();
    if (this.#space.publishFrom(this, message, options.echo)) return;
    if (options.noResponders && message.reply.length > 0) {
      this.#space.subscriberOf(this, message.reply)?.receive(noRespondersTo(message), undefined);
    }
  }

  subscribe(filter: ByteString, queue: ByteString, sid: ByteString): void {
    if (this.#subscriptions.has(sid)) return this.#confirm();
    if (!isValidFilter(filter)) return this.#complain("Invalid Subject");
    if (this.#subscriptions.size >= this.#context.limits.maxSubscriptions) {
      return this.#complain("maximum subscriptions exceeded");
    }
    this.#confirm();
    if (this.#closed) return;
    const subscription = new Subscription(this, sid, filter, queue);
    this.#subscriptions.set(sid, subscription);
    this.#context.counters.subscriptions++;
    this.#space.subscribe(filter, queue, subscription);
  }

  unsubscribe(sid: ByteString, afterMessages: number): void {
    const subscription = this.#subscriptions.get(sid);
    if (subscription && afterMessages > subscription.received) subscription.limit = afterMessages;
    else if (subscription) this.cancel(subscription);
    this.#confirm();
  }

  ping(): void {
    this.#outbox.line("PONG");
    if (this.#ponged) return;
    this.#ponged = true;
    if (this.#options.protocol === 1) this.#outbox.line(infoLine(this.#greeting, this.#space.account));
  }

  pong(): void {
    this.#pingsUnanswered = 0;
  }

  violation(violation: Violation): void {
    if (this.#closed) return;
    this.#context.logger.warn({ ...this.#describe(), violation }, "Closing a client connection");
    if (VIOLATIONS[violation] !== "") this.#complain(VIOLATIONS[violation]);
    this.end();
  }

  send(sid: ByteString, message: Message, publisher: Publisher | undefined): void {
    if (this.#closed) return;
    const outbox = this.#outbox;
    const counters = this.#context.counters;
    counters.messagesOut++;
    counters.bytesOut += encodeMessage(outbox.writer, sid, message, this.#options.headers);
    outbox.written();
    if (outbox.stall.closed) publisher?.waitFor(outbox.stall);
  }

  cancel(subscription: Subscription): void {
    if (!subscription.active) return;
    subscription.active = false;
    this.#subscriptions.delete(subscription.sid);
    this.#context.counters.subscriptions--;
    this.#space.unsubscribe(subscription.filter, subscription.queue, subscription);
  }

  waitFor(gate: Gate): void {
    const gates = this.#awaitedGates;
    if (this.#closed || !gate.closed || gates.includes(gate)) return;
    if (gates.push(gate) === 1) this.#channel.pause();
    gate.whenOpen(() => {
      gates.splice(gates.indexOf(gate), 1);
      if (gates.length === 0) this.#channel.resume();
    });
  }

  #read(bytes: Buffer): void {
    // A busy client's PONG may be far behind in its stream, and any byte shows that it lives.
    this.#pingsUnanswered = 0;
    try {
      this.#parser.feed(bytes);
    } catch (error) {
      this.#context.logger.error({ ...this.#describe(), err: error }, "Closing a client whose request hit a bug");
      this.end();
    }
  }

  #admit(identity: ClientIdentity): void {
    this.#space = this.#context.router.space(identity.account);
    this.#parser.admitted = true;
    this.#timer?.cancel();
    this.#pingAfter(Math.min(FIRST_PING_MS, this.#context.limits.pingIntervalMs));
  }

  #pingAfter(delayMs: number): void {
    const { clock, limits } = this.#context;
    this.#timer = clock.after(delayMs, () => {
      // The answer of a client that is paused cannot be read.
      if (this.#awaitedGates.length > 0) this.#pingsUnanswered = 0;
      if (this.#pingsUnanswered++ >= limits.maxPingsUnanswered) return this.violation("stale");
      this.#pingAfter(limits.pingIntervalMs);
      this.#outbox.line("PING");
    });
  }

  #confirm(): void {
    if (this.#options.verbose) this.#outbox.line("+OK");
  }

  #complain(text: string): void {
    this.#outbox.line(`-ERR '${text}'`);
  }

  #dropSlowConsumer(): void {
    const { counters, logger, limits } = this.#context;
    counters.slowConsumers++;
    logger.warn({ ...this.#describe(), maxPendingBytes: limits.maxPendingBytes }, "Dropping a slow consumer");
    this.#release();
    this.#channel.destroy();
  }

  #release(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#parser.stop();
    this.#timer?.cancel();
    this.#outbox.close();
    for (const subscription of this.#subscriptions.values()) this.cancel(subscription);
  }

  #describe(): object {
    const { clientId } = this.#greeting;
    return { clientId, clientName: this.#options.name || undefined, remote: formatAddress(this.#channel.remote) };
  }
}
