import { setTimeout as delay } from "node:timers/promises";
import {
  AckPolicy,
  jetstream,
  jetstreamManager,
  type JetStreamClient,
  type JetStreamManager,
  type StreamInfo,
} from "@nats-io/jetstream";
import { connect, type ConnectionOptions, type NatsConnection } from "@nats-io/transport-node";
import { assert, onTestFinished } from "vitest";
import { collect } from "../jetstream/fixture.ts";
import { eventually, startTestBroker, type BrokerOptions, type TestBroker } from "../support/brokers.ts";
import { LOOPBACK } from "../support/ports.ts";
import { Servers, type Server } from "../support/processes.ts";

export const MAY_DIAL = { streams: { remotes: [LOOPBACK] } };
const PUBLISH_EVERY_MS = 10;

/** An official client of one cluster. Its helpers work on stream S, which takes `s.>`, and on its consumer C. */
export class Site {
  readonly url: string;
  readonly nc: NatsConnection;
  readonly js: JetStreamClient;
  readonly jsm: JetStreamManager;

  private constructor(url: string, nc: NatsConnection, jsm: JetStreamManager) {
    this.url = url;
    this.nc = nc;
    this.js = jetstream(nc);
    this.jsm = jsm;
  }

  static async at(url: string, options: ConnectionOptions = {}): Promise<Site> {
    const nc = await connect({ servers: url.split(","), reconnectTimeWait: 20, maxReconnectAttempts: -1, ...options });
    onTestFinished(() => nc.close());
    return new Site(url, nc, await jetstreamManager(nc));
  }

  async addStream(config: object = {}): Promise<void> {
    await this.jsm.streams.add({ name: "S", subjects: ["s.>"], ...config });
  }

  /** `fields` are those of the remote. */
  async addMirror({ url }: { url: string }, fields: Record<string, string> = {}, config: object = {}): Promise<void> {
    const metadata = remoteKeys("far", { url, ...fields });
    await this.jsm.streams.add({ name: "S", mirror: { name: "S", domain: "far" }, metadata, ...config });
  }

  async promote(): Promise<void> {
    await this.jsm.streams.update("S", { mirror: undefined, subjects: ["s.>"] });
  }

  async addConsumer(name = "C", config: object = {}): Promise<void> {
    await this.jsm.consumers.add("S", { durable_name: name, ack_policy: AckPolicy.Explicit, ...config });
  }

  async publish(count: number, subject = "s.a"): Promise<void> {
    await Promise.all(Array.from({ length: count }, (_, at) => this.js.publish(subject, `${subject} ${at}`)));
  }

  /** Until the returned function is called, which gives the sequences that were acknowledged, with their bodies. */
  keepPublishing(): () => Promise<Map<number, string>> {
    const stored = new Map<number, string>();
    const stopped = new AbortController();
    const publishing = (async () => {
      for (let count = 0; !stopped.signal.aborted; count++, await delay(PUBLISH_EVERY_MS)) {
        const body = `live ${count}`;
        const ack = await this.js.publish("s.live", body, { msgID: body, timeout: 1000 }).catch(() => undefined);
        if (ack) stored.set(ack.seq, body);
      }
    })();
    const stop = () => (stopped.abort(), publishing.then(() => stored));
    onTestFinished(async () => {
      await stop();
    });
    return stop;
  }

  /** Takes and acknowledges that many messages, and returns their sequences. */
  async work(count: number, name = "C"): Promise<number[]> {
    const consumer = await this.js.consumers.get("S", name);
    const acked: Promise<number>[] = [];
    for await (const message of await consumer.fetch({ max_messages: count }))
      acked.push(message.ackAck().then(() => message.seq));
    return Promise.all(acked);
  }

  /** A request made before this would be dropped, and wait out its timeout. */
  async reconnected(): Promise<void> {
    await eventually(() => this.nc.rtt());
  }

  info(stream = "S"): Promise<StreamInfo> {
    return this.jsm.streams.info(stream);
  }

  /** All that a stream holds. Millrace keeps times in microseconds, rounded up. */
  async contents(stream = "S") {
    const { messages: count } = (await this.info(stream)).state;
    const reader = await this.js.consumers.get(stream);
    return (await collect(reader.fetch({ max_messages: count }))).map((message) => ({
      seq: message.seq,
      micros: (BigInt(message.timestampNanos) + 999n) / 1000n,
      subject: message.subject,
      headers: [...(message.headers ?? [])],
      body: message.string(),
    }));
  }

  expectLast(sequence: number, stream = "S"): Promise<void> {
    return eventually(async () => assert.equal((await this.info(stream)).state.last_seq, sequence));
  }

  expectFloor(sequence: number, name = "C"): Promise<void> {
    return eventually(async () =>
      assert.equal((await this.jsm.consumers.info("S", name)).ack_floor.stream_seq, sequence),
    );
  }

  expectError(text: string): Promise<void> {
    return eventually(async () => assert.include((await this.info()).mirror?.error?.description ?? "", text));
  }
}

export function remoteKeys(name: string, fields: Record<string, string>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(fields).map(([field, value]) => [`millrace.remote.${name}.${field}`, value]),
  );
}

export function range(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, at) => first + at);
}

export async function startMillrace(
  options: BrokerOptions = {},
  login?: ConnectionOptions,
): Promise<[Site, TestBroker]> {
  const broker = await startTestBroker({ ...MAY_DIAL, ...options });
  return [await Site.at(broker.url, login), broker];
}

/** The one that `NATS_SERVER` names, or else the one on the PATH. */
export async function startNatsServer(login?: { user: string; pass: string }): Promise<[Site, Server]> {
  const args = login ? ["--user", login.user, "--pass", login.pass] : [];
  const servers = await Servers.start([process.env.NATS_SERVER ?? "nats-server"], 1, { args });
  onTestFinished(() => servers.remove());
  return [await Site.at(servers.urls[0], login), servers.all[0]];
}
