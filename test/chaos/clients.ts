import { setTimeout as delay } from "node:timers/promises";
import { jetstream, jetstreamManager, JetStreamApiError, type JetStreamManager, type JsMsg } from "@nats-io/jetstream";
import { connect, type NatsConnection } from "@nats-io/transport-node";
import { expect, onTestFailed, onTestFinished, vi } from "vitest";
import { Servers, type CommandLine, type Server, type ServerOptions } from "../support/processes.ts";

const REQUEST_TIMEOUT_MS = 2000;
const RETRY_MS = 50;

/** Processes that end with the test, and show their logs if it fails. */
export async function startServers(serve: CommandLine, count: number, options?: ServerOptions): Promise<Servers> {
  const servers = await Servers.start(serve, count, options);
  onTestFinished(() => servers.remove());
  onTestFailed(() => servers.all.forEach(({ name, child }) => console.error(`${name}:\n${child.stderr.slice(-4000)}`)));
  return servers;
}

/** The official client, set to outlast any outage. */
export async function connectTo(servers: Servers): Promise<NatsConnection> {
  const connection = await connect({
    servers: servers.urls,
    maxReconnectAttempts: -1,
    reconnectTimeWait: RETRY_MS,
    // Otherwise most of a test's time goes into stack traces, three for each request.
    noAsyncTraces: true,
  });
  onTestFinished(() => connection.close());
  return connection;
}

export function managerOf(connection: NatsConnection) {
  return jetstreamManager(connection, { checkAPI: false, timeout: REQUEST_TIMEOUT_MS });
}

export function untilItWorks<Value>(attempt: () => Value | Promise<Value>): Promise<Value> {
  return vi.waitFor(attempt, { timeout: 60_000, interval: RETRY_MS });
}

export function leaderOf(servers: Servers, manager: JetStreamManager, stream: string): Promise<Server> {
  return untilItWorks(async () => servers.named((await manager.streams.info(stream)).cluster?.leader));
}

/** Waits until both followers have caught up. */
export function untilCurrent(manager: JetStreamManager, stream: string): Promise<void> {
  return untilItWorks(async () => {
    const { cluster } = await manager.streams.info(stream);
    expect(cluster?.replicas).toMatchObject([{ current: true }, { current: true }]);
  });
}

export interface Publishing {
  subject: string;
  count: number;
  inFlight: number;
  body(number: number): string | Uint8Array;
  /** By default, the number. */
  id?: (number: number) => string;
  /** Done once that many are acknowledged, while the publishing goes on. */
  midway?: { after: number; act(): Promise<void> };
}

/**
 * Publishes messages 0 to `count` - 1 as a careful application does: each has an id, and is sent again
 * until it is acknowledged. Returns the sequence that each was promised.
 */
export async function publishSurely(connection: NatsConnection, publishing: Publishing): Promise<number[]> {
  const client = jetstream(connection, { timeout: REQUEST_TIMEOUT_MS });
  const sequences: number[] = Array.from({ length: publishing.count });
  const { id = String, midway } = publishing;
  let reachMidway!: () => void;
  const acting = midway && new Promise<void>((resolve) => (reachMidway = resolve)).then(() => midway.act());
  let next = 0;
  let acknowledged = 0;

  async function publish(number: number): Promise<number> {
    for (;;) {
      try {
        return (await client.publish(publishing.subject, publishing.body(number), { msgID: id(number) })).seq;
      } catch (error) {
        if (connection.isClosed() || (error instanceof JetStreamApiError && error.status !== 503)) throw error;
        await delay(RETRY_MS);
      }
    }
  }

  async function lane(): Promise<void> {
    for (let number = next++; number < publishing.count; number = next++) {
      sequences[number] = await publish(number);
      if (++acknowledged === midway?.after) reachMidway();
    }
  }

  await Promise.all([acting, ...Array.from({ length: publishing.inFlight }, lane)]);
  return sequences;
}

/** Acks each message once `receive` has seen it, and resolves when the broker has confirmed the last ack. */
export async function consume(
  connection: NatsConnection,
  { stream, consumer, count }: { stream: string; consumer: string; count: number },
  receive: (message: JsMsg) => void,
): Promise<void> {
  const reader = await untilItWorks(() => jetstream(connection).consumers.get(stream, consumer));
  let received = 0;
  for await (const message of await reader.consume({ max_messages: 500 })) {
    receive(message);
    if (++received < count) {
      message.ack();
    } else {
      await message.ackAck();
      return;
    }
  }
  throw new Error(`the consumer ended after ${received} of ${count} messages`);
}
