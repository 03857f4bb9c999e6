import {
  AckPolicy,
  jetstream,
  jetstreamManager,
  type ConsumerConfig,
  type ConsumerInfo,
  type JetStreamClient,
  type JetStreamManager,
  type JsMsg,
  type StreamConfig,
  type StreamInfo,
  type StreamState,
} from "@nats-io/jetstream";
import { createInbox, headers, type Msg, type MsgHdrs, type NatsConnection } from "@nats-io/transport-node";
import { afterAll, afterEach, assert, beforeAll, expect } from "vitest";
import { eventually, startTestCluster, type BrokerOptions, type TestCluster } from "../support/brokers.ts";

export const MILLISECOND = 1e6;
export const SECOND = 1e9;

/** Three brokers for a file's tests. Its helpers work on stream S, which takes `s.>`, and on its consumer C. */
export class Fixture {
  cluster!: TestCluster;
  nc!: NatsConnection;
  js!: JetStreamClient;
  jsm!: JetStreamManager;
  #subscriptions: { unsubscribe(): void }[] = [];

  constructor(options: (position: number) => BrokerOptions = () => ({})) {
    beforeAll(async () => {
      this.cluster = await startTestCluster(3, (position) => ({ ...options(position), shared: true }));
      this.nc = await this.cluster.connect();
      this.js = jetstream(this.nc);
      this.jsm = await jetstreamManager(this.nc);
    });
    afterEach(async () => {
      for (const subscription of this.#subscriptions.splice(0)) subscription.unsubscribe();
      await eventually(async () => {
        for await (const name of this.jsm.streams.names()) await this.jsm.streams.delete(name);
      });
    });
    afterAll(() => this.cluster.close());
  }

  addStream(config: Partial<StreamConfig> = {}): Promise<StreamInfo> {
    return this.jsm.streams.add({ name: "S", subjects: ["s.>"], num_replicas: 3, ...config });
  }

  addConsumer(config: Partial<ConsumerConfig> = {}): Promise<ConsumerInfo> {
    return this.jsm.consumers.add("S", { durable_name: "C", ack_policy: AckPolicy.Explicit, ...config });
  }

  /** One message to each of `s.<token>`, in order. Its body is the token. */
  async publish(...tokens: string[]): Promise<void> {
    await Promise.all(tokens.map((token) => this.js.publish(`s.${token}`, token)));
  }

  /** A request in JSON, for what the official client will not send. */
  async request(subject: string, body: object | string = "", fields: Record<string, string> = {}): Promise<any> {
    const text = typeof body === "string" ? body : JSON.stringify(body);
    return (await this.nc.request(subject, text, { timeout: 10_000, headers: headersOf(fields) })).json();
  }

  async state(): Promise<StreamState> {
    return (await this.jsm.streams.info("S")).state;
  }

  consumer(name = "C"): Promise<ConsumerInfo> {
    return this.jsm.consumers.info("S", name);
  }

  async storedSequences(): Promise<number[]> {
    const { state } = await this.jsm.streams.info("S", { deleted_details: true });
    const deleted = new Set(state.deleted);
    const range = Array.from({ length: state.messages + deleted.size }, (_, position) => state.first_seq + position);
    return range.filter((sequence) => !deleted.has(sequence));
  }

  /** Waits for exactly that many messages. */
  async fetch(count: number, name = "C"): Promise<JsMsg[]> {
    const consumer = await this.js.consumers.get("S", name);
    const messages: JsMsg[] = [];
    for await (const message of await consumer.fetch({ max_messages: count, expires: 20_000 })) messages.push(message);
    assert.lengthOf(messages, count);
    return messages;
  }

  /** A list that grows with what arrives on the subject. */
  listen(subject: string, queue?: string): Msg[] {
    const received: Msg[] = [];
    this.#subscriptions.push(
      this.nc.subscribe(subject, { queue, callback: (_, message) => void received.push(message) }),
    );
    return received;
  }

  /** Sends a request whose answers are several, or statuses. */
  stream(subject: string, body: object | string): Msg[] {
    const reply = createInbox();
    const received = this.listen(reply);
    this.nc.publish(subject, typeof body === "string" ? body : JSON.stringify(body), { reply });
    return received;
  }

  pull(request: object | string, name = "C"): Msg[] {
    return this.stream(`$JS.API.CONSUMER.MSG.NEXT.S.${name}`, request);
  }

  async leader(stream = "S"): Promise<string> {
    return eventually(async () => {
      const { cluster } = await this.jsm.streams.info(stream);
      assert.deepEqual(
        cluster?.replicas?.filter((replica) => !replica.current),
        [],
      );
      return cluster!.leader!;
    });
  }

  /** To the named broker, or to any other. */
  async moveLeader(stream = "S", preferred?: string): Promise<void> {
    const before = await this.leader(stream);
    if (before === preferred) return;
    const answer = await this.request(`$JS.API.STREAM.LEADER.STEPDOWN.${stream}`, { placement: { preferred } });
    assert.isTrue(answer.success, JSON.stringify(answer));
    await eventually(async () => assert.notEqual(await this.leader(stream), before));
  }

  async restart(stream = "S"): Promise<void> {
    await this.cluster.restart();
    await eventually(() => this.nc.flush());
    await this.leader(stream);
  }

  /** The check must hold now, under another leader, and after all brokers were down at once. */
  async expectLasting(check: () => Promise<void>, stream = "S"): Promise<void> {
    await check();
    await this.moveLeader(stream);
    await check();
    await this.restart(stream);
    await check();
  }
}

export function headersOf(fields: Record<string, string>): MsgHdrs | undefined {
  if (Object.keys(fields).length === 0) return undefined;
  const block = headers();
  for (const [name, value] of Object.entries(fields)) block.set(name, value);
  return block;
}

/** Each message's body, or its status. */
export function summaries(messages: Msg[]): string[] {
  return messages.map((message) => {
    const { code, description } = message.headers ?? {};
    return code ? `${code} ${description}`.trim() : message.string();
  });
}

export function expectArrivals(messages: Msg[], expected: string[]): Promise<void> {
  return eventually(() => expect(summaries(messages)).toEqual(expected));
}

export function sequences(messages: { seq: number }[]): number[] {
  return messages.map((message) => message.seq);
}

export async function ackAll(messages: JsMsg[]): Promise<void> {
  await Promise.all(messages.map((message) => message.ackAck()));
}

export async function collect<Item>(items: AsyncIterable<Item> | Promise<AsyncIterable<Item>>): Promise<Item[]> {
  const collected: Item[] = [];
  for await (const item of await items) collected.push(item);
  return collected;
}
