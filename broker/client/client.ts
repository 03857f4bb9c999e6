import { AckPolicy, jetstream, JetStreamApiError, jetstreamManager } from "@nats-io/jetstream";
import type {
  ApiError,
  ConsumerInfo,
  JetStreamClient,
  JetStreamManager,
  PubAck,
  StoredMsg,
  StreamInfo,
} from "@nats-io/jetstream";
import { connect, errors, headers } from "@nats-io/transport-node";
import type { Msg, MsgHdrs, NatsConnection, SubscriptionOptions } from "@nats-io/transport-node";
import type { WireOverview } from "../model/api/overview-json.ts";
import type { CallReply } from "../model/requests.ts";
import { parseJson, writeJson } from "../model/json.ts";
import { isValidFilter } from "../model/subjects.ts";
import { ClientFailure, explainConnectFailure, hasNoResponders, isForbidden } from "./failures.ts";
import { headerPairs, type Header } from "./headers.ts";
import { loginOptions, type LoginFlags } from "./login.ts";
import { parseServers } from "./servers.ts";
import { boundedSubscription } from "./subscriptions.ts";
import { tlsOptions, type TlsFlags } from "./tls.ts";

/** The client library refuses a pull that expires sooner. */
const MIN_PULL_MS = 1000;
/** For an answer that takes as long as a stream is large. */
export const LONG_WAIT_MS = 3_600_000;

export interface ClientOptions extends LoginFlags, TlsFlags {
  /** URLs, separated by commas. */
  server: string;
  timeoutMs: number;
}

export interface OutgoingMessage {
  subject: string;
  headers: readonly Header[];
  body: Uint8Array;
}

export interface ReceivedMessage extends OutgoingMessage {
  reply?: string;
}

export interface StreamList {
  streams: StreamInfo[];
  /** Those that exist and gave no answer. */
  missing: string[];
}

export type MessageQuery =
  { seq: number } | { last_by_subj: string } | { next_by_subj: string; seq?: number; start_time?: string };

export type Verdict = "+ACK" | "-NAK" | "+TERM";

export interface Delivery extends ReceivedMessage {
  sequence: number;
  deliveryCount: number;
  /** Resolves when the broker has recorded it. */
  settle(): Promise<void>;
}

/** What the commands ask of a broker, through the official client. `explainFailure` words what it throws. */
export class Client {
  readonly connection: NatsConnection;
  readonly timeoutMs: number;
  readonly jetStream: JetStreamClient;

  private constructor(connection: NatsConnection, timeoutMs: number) {
    this.connection = connection;
    this.timeoutMs = timeoutMs;
    this.jetStream = jetstream(connection, { timeout: timeoutMs });
  }

  static async connect({ server, timeoutMs, ...flags }: ClientOptions): Promise<Client> {
    const { servers, hosts, tls: demanded, login } = parseServers(server);
    const tls = tlsOptions(flags, demanded, hosts);
    const credentials = login ?? loginOptions(flags);
    try {
      const options = { servers, tls, name: "millrace", timeout: timeoutMs, ...credentials };
      return new Client(await connect(options), timeoutMs);
    } catch (error) {
      throw new ClientFailure(explainConnectFailure(servers, error as Error));
    }
  }

  /** Of the broker that it is connected to, as `host:port`. */
  get address(): string {
    return this.connection.getServer();
  }

  /** What that broker says of itself. */
  get server(): { name: string; isMillrace: boolean; clustered: boolean } {
    const { info } = this.connection;
    return {
      name: info?.server_name ?? "",
      isMillrace: "millrace_version" in (info ?? {}),
      clustered: !!info?.cluster,
    };
  }

  get maxPayloadBytes(): number {
    return this.connection.info?.max_payload ?? 0;
  }

  /** Resolves when the broker has read it. */
  async publish(message: OutgoingMessage, reply?: string): Promise<void> {
    checkPublishSubject(message.subject);
    this.connection.publish(message.subject, message.body, { headers: encodeHeaders(message.headers), reply });
    await this.connection.flush();
  }

  /** Resolves to the first reply. */
  async call({ subject, body, headers: given }: OutgoingMessage): Promise<ReceivedMessage> {
    checkPublishSubject(subject);
    try {
      return received(
        await this.connection.request(subject, body, { headers: encodeHeaders(given), timeout: this.timeoutMs }),
      );
    } catch (error) {
      if (hasNoResponders(error)) throw new ClientFailure(`Nobody listens on ${subject}; millrace reply would.`);
      if (!(error instanceof errors.TimeoutError)) throw error;
      throw new ClientFailure(`Someone listens on ${subject}, but no reply came in time; see --timeout.`);
    }
  }

  async store(message: OutgoingMessage): Promise<PubAck> {
    checkPublishSubject(message.subject);
    try {
      return await this.jetStream.publish(message.subject, message.body, { headers: encodeHeaders(message.headers) });
    } catch (error) {
      throw hasNoResponders(error) ? new ClientFailure(`No stream takes the subject ${message.subject}.`) : error;
    }
  }

  /** Resolves when the broker knows of the subscription. */
  async subscribe(subject: string, options: SubscriptionOptions): Promise<AsyncIterable<ReceivedMessage>> {
    // The broker's refusal of such a filter would not reach the subscription, which would wait forever.
    if (!isValidFilter(subject)) {
      throw new ClientFailure(`Cannot subscribe to "${subject}": it has an empty token, a space, or tokens after >.`);
    }
    const messages = boundedSubscription(this.connection, subject, options);
    await this.connection.flush();
    return (async function* () {
      for await (const message of messages) yield { ...received(message), reply: message.reply };
    })();
  }

  async streams(): Promise<StreamInfo[]> {
    return (await this.streamList()).streams;
  }

  /** With a subject, only the streams that take it. */
  async streamList(subject?: string): Promise<StreamList> {
    const list: StreamList = { streams: [], missing: [] };
    for (let offset = 0; ;) {
      const page = await this.api<Partial<StreamList> & { total: number }>("STREAM.LIST", [], { offset, subject });
      list.streams.push(...(page.streams ?? []));
      list.missing.push(...(page.missing ?? []));
      const seen = list.streams.length + list.missing.length;
      if (seen === offset || seen >= page.total) return list;
      offset = seen;
    }
  }

  async stream(name: string): Promise<StreamInfo> {
    checkName(name);
    return (await this.#manager()).streams.info(name);
  }

  async consumers(stream: string): Promise<ConsumerInfo[]> {
    checkName(stream);
    const consumers: ConsumerInfo[] = [];
    for await (const consumer of (await this.#manager()).consumers.list(stream)) consumers.push(consumer);
    return consumers;
  }

  async consumer(stream: string, name: string): Promise<ConsumerInfo> {
    [stream, name].forEach(checkName);
    return (await this.#manager()).consumers.info(stream, name);
  }

  /** A lone filter goes in the field that every server knows, and in the subject, where permissions look for it. */
  async putConsumer(stream: string, name: string, wanted: object, action: "create" | "update"): Promise<ConsumerInfo> {
    [stream, name].forEach(checkName);
    const { filter_subjects: filters = [], ...rest } = wanted as { filter_subjects?: string[] };
    const wrong = filters.find((filter) => !isValidFilter(filter));
    if (wrong) throw new ClientFailure(`Cannot filter by "${wrong}": it has an empty token, or tokens after >.`);
    // Such a server passes over what it does not know: it would drop the filters, or replace a consumer.
    if (/^2\.\d\./.test(this.connection.info?.version ?? "")) {
      if (filters.length > 1) throw new ClientFailure("Before 2.10, nats-server takes only one filter.");
      if (action === "create" && (await this.consumers(stream)).some((each) => each.name === name)) {
        throw new ClientFailure(`${name} exists. Change it with millrace consumer edit, or choose another name.`);
      }
    }
    const lone = filters.length === 1 ? filters : [];
    const config = { ...rest, ...(filters.length > 1 ? { filter_subjects: filters } : { filter_subject: lone[0] }) };
    return this.api(["CONSUMER.CREATE", stream, name, ...lone].join("."), [], { stream_name: stream, config, action });
  }

  async stored(stream: string, query: MessageQuery): Promise<StoredMsg | null> {
    checkName(stream);
    // The library's type lacks the forms with `next_by_subj`.
    return (await this.#manager()).streams.getMessage(stream, query as { seq: number });
  }

  /** The first message at or after the sequence. */
  nextStored(stream: string, sequence: number, filter = ">"): Promise<StoredMsg | null> {
    return this.stored(stream, { seq: sequence, next_by_subj: filter });
  }

  /** A request to the JetStream API. Unlike the library, it adds nothing to a config and rounds no duration. */
  async api<Reply>(endpoint: string, names: readonly string[], body?: object): Promise<Reply> {
    names.forEach(checkName);
    return unlessRefused<Reply>(await this.request<Reply & object>(["$JS.API", endpoint, ...names].join("."), body));
  }

  /** Needs no quorum. Undefined from nats-server, and for a user who may not ask. */
  async overview(stream?: string): Promise<WireOverview | undefined> {
    if (!this.server.isMillrace) return undefined;
    return this.api<WireOverview>("OVERVIEW", [], { stream }).catch((error: unknown) => {
      if (isForbidden(error) || hasNoResponders(error)) return undefined;
      throw error;
    });
  }

  /** Rewrites the stream, so the wait has to allow for its size. */
  recoverStream(name: string): Promise<StreamInfo> {
    return this.#ask("recover", name, "", Math.max(this.timeoutMs, LONG_WAIT_MS));
  }

  /** Sends dead letters from the stream that holds them back to the one where they died. */
  redrive(holder: string, stream: string, seqs: number[]): Promise<CallReply<"redrive">> {
    return this.#ask("redrive", holder, JSON.stringify({ stream, seqs }), this.timeoutMs);
  }

  /** JSON in and out, with integers past 2^53 kept exact. */
  async request<Answer>(subject: string, body?: object): Promise<Answer> {
    const answer = await this.connection.request(subject, body ? writeJson(body) : "", { timeout: this.timeoutMs });
    return parseJson(answer.string()) as Answer;
  }

  /** Pulls one at a time, so that none waits out its ack time unseen. Ends early when a pull expires. */
  async *pull(stream: string, name: string, count: number, verdict: Verdict | undefined): AsyncGenerator<Delivery> {
    if (this.timeoutMs < MIN_PULL_MS) throw new ClientFailure("A pull needs a timeout of at least 1s.");
    const info = await this.consumer(stream, name);
    const { deliver_subject: pushesTo, ack_policy: ackPolicy } = info.config;
    if (pushesTo) throw new ClientFailure(`${name} is a push consumer; subscribe to ${pushesTo} to read it.`);
    const takesAcks = ackPolicy !== AckPolicy.None;
    if (!takesAcks && verdict !== "+ACK") {
      throw new ClientFailure(`${name} takes no acks, so it takes no --no-ack, --nak or --term either.`);
    }
    const consumer = this.jetStream.consumers.getConsumerFromInfo(info);
    for (let taken = 0; taken < count; taken++) {
      const message = await consumer.next({ expires: this.timeoutMs });
      if (!message) return;
      // The library can wait for the confirmation of an ack, but not for that of a nak or a term.
      const { reply } = message as typeof message & { reply: string };
      const settle = async (): Promise<void> => {
        if (takesAcks && verdict) await this.connection.request(reply, verdict, { timeout: this.timeoutMs });
      };
      yield { ...received(message), sequence: message.seq, deliveryCount: message.info.deliveryCount, settle };
    }
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  /** A request of Millrace's own, which the library does not know. */
  async #ask<Reply>(verb: string, stream: string, body: string, timeout: number): Promise<Reply> {
    checkName(stream);
    const answer = await this.connection.request(`$JS.API.STREAM.${verb.toUpperCase()}.${stream}`, body, { timeout });
    const reply = answer.json<Reply & { error?: { description: string } }>();
    if (reply.error) throw new ClientFailure(`Cannot ${verb} ${stream}: ${reply.error.description}.`);
    return reply;
  }

  #manager(): Promise<JetStreamManager> {
    return jetstreamManager(this.connection, { timeout: this.timeoutMs, checkAPI: false });
  }
}

export function unlessRefused<Reply>(answer: Reply & { error?: ApiError }): Reply {
  if (answer.error) throw new JetStreamApiError(answer.error);
  return answer;
}

function checkName(name: string): void {
  if (/^[^\s.*>/\\]+$/.test(name)) return;
  throw new ClientFailure(`"${name}" is not a name: it is empty or has a space or one of . * > / \\`);
}

/** A broker takes these without complaint, and then no ordinary subscriber gets the message. */
function checkPublishSubject(subject: string): void {
  if (subject.split(".").some((token) => token === "" || token === "*" || token === ">")) {
    throw new ClientFailure(`Cannot publish to "${subject}": it has a wildcard or an empty token.`);
  }
}

export function encodeHeaders(given: readonly Header[]): MsgHdrs | undefined {
  if (given.length === 0) return undefined;
  const encoded = headers();
  for (const [name, value] of given) encoded.append(name, value);
  return encoded;
}

function received(message: Pick<Msg, "subject" | "headers" | "data">): ReceivedMessage {
  return { subject: message.subject, headers: headerPairs(message.headers), body: message.data };
}
