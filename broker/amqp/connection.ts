import type { Logger } from "pino";
import { circumstancesOf, type Credentials, type Identity } from "../auth/authenticator.ts";
import type { Channel, Timer } from "../host/host.ts";
import { waitTowardsMs } from "../host/waiting.ts";
import { formatAddress } from "../model/address.ts";
import type { ByteString } from "../model/bytes.ts";
import type { ClientReport } from "../model/connections.ts";
import type { Expulsion, Member, Membership } from "../routing/account-registry.ts";
import type { Gate } from "../routing/gate.ts";
import { knownMethod } from "./channel.ts";
import type { AmqpContext } from "./context.ts";
import { AmqpError, asAmqpError } from "./errors.ts";
import { FrameType, PROTOCOL_HEADER } from "./frames.ts";
import {
  asText,
  credentialsOf,
  introductionOf,
  OFFERED_TUNING,
  settleTuning,
  startOf,
  vhostOf,
  type Introduction,
} from "./handshake.ts";
import { Line, type LineOwner } from "./line.ts";
import { idsOf, type Method, type MethodName } from "./methods.ts";
import { Session } from "./session.ts";

const HANDSHAKE_MS = 10_000;
/** For the client's answer to a close. */
const FAREWELL_MS = 1000;

const EXPULSIONS: Record<Expulsion, string> = {
  accountRemoved: "the vhost was removed",
  accountFull: "the vhost has too many connections",
  kicked: "closed by an administrator",
};

/** One AMQP client: its handshake, its login and its end. */
export class Connection implements LineOwner, Member {
  /** Resolves when the socket has closed, and the queues have what it held. */
  readonly ended: Promise<void>;
  readonly #context: AmqpContext;
  readonly #socket: Channel;
  readonly #id: number;
  readonly #line: Line;
  readonly #startMs: number;
  #logger: Logger;
  /** The handshake's next method. Undefined while a login is checked, and afterwards. */
  #expected: MethodName | undefined = "connection.start-ok";
  #introduction: Introduction | undefined;
  /** A user has one password at a time, so a new one waits here for the reload that makes it right. */
  #nextCredentials: Credentials | undefined;
  #identity: Identity | undefined;
  #channelMax = 0;
  #membership: Membership | undefined;
  #session: Session | undefined;
  #released: Promise<void> | undefined;
  #deadline: Timer;
  #expiry: Timer | undefined;
  #closed: ClientReport["closed"];

  constructor(context: AmqpContext, socket: Channel, id: number) {
    this.#context = context;
    this.#socket = socket;
    this.#id = id;
    this.#logger = context.logger.child({ clientId: id, remote: formatAddress(socket.remote) });
    this.#line = new Line(context, socket, this);
    this.#startMs = context.clock.nowMs();
    this.#deadline = context.clock.after(HANDSHAKE_MS, () => this.lost("Handshake Timeout"));
    this.ended = new Promise<void>((resolve) => this.#line.start(resolve)).then(() => {
      this.#deadline.cancel();
      this.#line.release();
      // What a client published just before it hung up is still stored.
      return this.#release("Client Closed", true);
    });
  }

  get account(): string | undefined {
    return this.#identity?.account;
  }

  greeted(header: Buffer): void {
    if (!header.equals(PROTOCOL_HEADER)) {
      void this.#release("Not AMQP 0-9-1", false);
      return this.#line.end(PROTOCOL_HEADER);
    }
    const { millraceVersion, clusterName } = this.#context;
    this.#line.send(0, startOf(millraceVersion, clusterName, this.#socket.tls?.mapsUser ?? false));
  }

  frame(type: number, channel: number, payload: Buffer): void {
    let method: Method | undefined;
    try {
      if (channel === 0 && type === FrameType.heartbeat) return;
      if (channel === 0 && type === FrameType.method) return this.#handle((method = knownMethod(payload)));
      if (this.#closed) return;
      if (channel === 0 || type === FrameType.heartbeat)
        throw new AmqpError("UNEXPECTED_FRAME", `a frame of type ${type} on channel ${channel}`);
      if (!this.#session) throw new AmqpError("CHANNEL_ERROR", "the connection is not open yet");
      this.#session.receive(type, channel, payload);
    } catch (error) {
      this.fail(error, method?.name);
    }
  }

  read(error: unknown): void {
    if (error) this.fail(error, undefined);
    else this.#session?.inputTaken();
  }

  lost(reason: string): void {
    if (!this.#closed) this.#logger.warn({ reason }, "Closing an AMQP connection");
    void this.#release(reason, false);
    this.#line.release();
    this.#socket.destroy();
  }

  /** Tells the client why, and closes. */
  fail(error: unknown, during?: MethodName): void {
    const refusal = asAmqpError(error) ?? new AmqpError("INTERNAL_ERROR", "the request hit a bug");
    if (!asAmqpError(error)) this.#logger.error({ err: error }, "Closing an AMQP client whose request hit a bug");
    if (this.#closed) return;
    this.#logger[refusal.isShutdown ? "debug" : "warn"]({ reason: refusal.text }, "Closing an AMQP connection");
    void this.#release(refusal.text, false);
    this.#line.send(0, { name: "connection.close", code: refusal.code, text: refusal.message, ...idsOf(during) });
    this.#deadline.cancel();
    this.#deadline = this.#context.clock.after(FAREWELL_MS, () => this.#line.end());
  }

  expel(reason: Expulsion): void {
    this.fail(new AmqpError("CONNECTION_FORCED", EXPULSIONS[reason]));
  }

  waitFor(gate: Gate): void {
    this.#line.waitFor(gate);
  }

  /** Holds the client to what the authenticator now knows. */
  recheck(): void {
    if (this.#identity) this.#logIn(() => {});
  }

  report(): ClientReport {
    const { name = "", product = "", version = "" } = this.#introduction ?? {};
    return {
      id: this.#id,
      transport: "tcp",
      remote: this.#socket.remote,
      name,
      language: `AMQP ${product}`.trim(),
      version,
      user: this.#identity?.user ?? "",
      account: this.#membership ? (this.account ?? "") : "",
      startMs: this.#startMs,
      lastActiveMs: this.#line.lastReadMs,
      roundTripMs: 0,
      pendingBytes: this.#line.pendingBytes,
      traffic: this.#line.traffic,
      subscriptionCount: 0,
      subscriptions: () => [],
      closed: this.#closed,
    };
  }

  #handle(method: Method): void {
    if (method.name === "connection.close")
      return void this.#release("Client Closed", true).then(() => this.#confirmClose());
    if (this.#closed) return method.name === "connection.close-ok" ? this.#line.end() : undefined;
    if (method.name === "connection.update-secret" && this.#session) return this.#updateSecret(method.secret);
    if (method.name !== this.#expected)
      throw new AmqpError("COMMAND_INVALID", `unexpected method '${method.name}' on channel 0`);
    this.#expected = undefined;
    if (method.name === "connection.start-ok") {
      this.#introduction = introductionOf(method);
      this.#logIn(() => {
        this.#expected = "connection.tune-ok";
        this.#line.send(0, OFFERED_TUNING);
      });
    } else if (method.name === "connection.tune-ok") {
      const { channelMax, frameMax } = settleTuning(method);
      this.#channelMax = channelMax;
      this.#line.tune(frameMax, method.heartbeat);
      this.#expected = "connection.open";
    } else if (method.name === "connection.open") this.#open(method.vhost, this.#identity as Identity);
  }

  #logIn(accepted: () => void): void {
    const { authenticator, clock } = this.#context;
    const admitted = this.#identity !== undefined;
    const circumstances = circumstancesOf(this.#socket, { transport: "tcp", nonce: "", admitted });
    const introduction = this.#introduction as Introduction;
    void Promise.resolve(authenticator.authenticate(introduction.credentials, circumstances)).then((verdict) => {
      if (this.#closed) return;
      if (authenticator !== this.#context.authenticator) return this.#logIn(accepted);
      if ("refused" in verdict && this.#nextCredentials) {
        [introduction.credentials, this.#nextCredentials] = [this.#nextCredentials, undefined];
        return this.#logIn(accepted);
      }
      if ("refused" in verdict || verdict.account !== (this.account ?? verdict.account)) {
        this.#logger = this.#logger.child({
          cause: "refused" in verdict ? verdict.cause : "the user's account has changed",
        });
        const [kind, text] = this.#identity
          ? (["CONNECTION_FORCED", "the login no longer holds"] as const)
          : (["ACCESS_REFUSED", "Login was refused"] as const);
        return this.fail(new AmqpError(kind, text));
      }
      this.#identity = verdict;
      if (this.#session) this.#session.identity = verdict;
      this.#expiry?.cancel();
      if (verdict.validUntilMs !== undefined)
        this.#expiry = clock.after(waitTowardsMs(clock, verdict.validUntilMs), () => this.recheck());
      accepted();
    });
  }

  #updateSecret(secret: ByteString): void {
    const introduction = this.#introduction as Introduction;
    const credentials = credentialsOf(introduction.credentials.user, asText(secret));
    const confirm = (): void => this.#line.send(0, { name: "connection.update-secret-ok" });
    if (credentials.user === "") {
      introduction.credentials = credentials;
      return this.#logIn(confirm);
    }
    this.#nextCredentials = credentials;
    confirm();
  }

  #open(vhost: ByteString, identity: Identity): void {
    const { accounts } = this.#context.router;
    const refuse = (why: ByteString): AmqpError =>
      new AmqpError("NOT_ALLOWED", `access to vhost '${vhost}' refused: ${why}`);
    if (vhost !== vhostOf(identity.account)) throw refuse(`this login is for the vhost '${vhostOf(identity.account)}'`);
    if (!accounts.find(identity.account)?.jetStream) throw refuse("its account has no JetStream, and so no queues");
    const membership = accounts.join(identity.account, this);
    if (typeof membership === "string") throw refuse("its connection limit is reached");
    this.#membership = membership;
    this.#deadline.cancel();
    this.#logger = this.#logger.child({ user: identity.user || undefined });
    this.#session = new Session(this.#context, this.#line, {
      identity,
      membership,
      introduction: this.#introduction as Introduction,
      channelMax: this.#channelMax,
      logger: this.#logger,
      fail: (error, during) => this.fail(error, during),
    });
    this.#line.send(0, { name: "connection.open-ok" });
  }

  #confirmClose(): void {
    this.#line.send(0, { name: "connection.close-ok" });
    this.#line.end();
  }

  #release(reason: string, orderly: boolean): Promise<void> {
    this.#closed ??= { atMs: this.#context.clock.nowMs(), reason };
    this.#expiry?.cancel();
    this.#membership?.leave();
    return (this.#released ??= this.#session?.close(orderly) ?? Promise.resolve());
  }
}
