import { AckPolicy, jetstream, jetstreamManager, type Consumer } from "@nats-io/jetstream";
import type { NatsConnection } from "@nats-io/transport-node";
import { setTimeout as pause } from "node:timers/promises";
import { afterAll, expect, test } from "vitest";
import { LEGACY_LOGIN, LegacyServer } from "../support/legacy-server.ts";
import { expectReason, type Namespace } from "../support/namespace.ts";
import { OPERATOR, OPERATOR_NAMESPACE, run } from "../support/programs.ts";

/** As in examples/migration.yaml. */
const STREAM = "INVOICES";
const CONSUMER = "accounting";
const SECRET = "old-nats";

const HISTORY = 500;
const WORK_STEP = 100;
/** Leaves the processors to the cluster. */
const PUBLISH_GAP_MS = 20;

/** Publishes 1, 2, 3 and so on, each until it is acknowledged, so that a message's text is its sequence. */
class Publisher {
  published = 0;
  #running: Promise<void> | undefined;
  #stopping = false;

  async publishOne(connection: NatsConnection): Promise<number> {
    const text = String(this.published + 1);
    const ack = await jetstream(connection).publish("invoices.new", text, { msgID: text, timeout: 1000 });
    this.published++;
    return ack.seq;
  }

  start(connection: NatsConnection): void {
    this.#running = this.#run(connection);
  }

  async stop(): Promise<void> {
    this.#stopping = true;
    await this.#running;
  }

  async #run(connection: NatsConnection): Promise<void> {
    // One whose outcome is unknown is sent again before it stops.
    for (let known = true; !(known && this.#stopping) && !connection.isClosed(); await pause(PUBLISH_GAP_MS)) {
      known = await this.publishOne(connection).then(Boolean, () => false);
    }
  }
}

async function contentsOf(connection: NatsConnection): Promise<unknown[]> {
  const contents: unknown[] = [];
  for await (const message of await (await jetstream(connection).consumers.get(STREAM)).consume()) {
    // Millrace keeps whole microseconds, and rounds up.
    contents.push([message.seq, message.subject, message.string(), (message.timestampNanos + 999n) / 1000n]);
    if (message.info.pending === 0) break;
  }
  return contents;
}

export function testMigration(namespace: Namespace): void {
  const legacy = new LegacyServer();
  const publisher = new Publisher();
  /** What the workers of both sides have handled, in order. */
  const handled: number[] = [];
  afterAll(async () => {
    await legacy.connection?.close();
    await publisher.stop();
  });

  const statusOf = async (object: string) => (await namespace.get(object)).status;
  const consumerOn = (connection: NatsConnection) => jetstream(connection).consumers.get(STREAM, CONSUMER);

  async function work(consumer: Consumer, count: number): Promise<void> {
    for (let left = count; left > 0; left--) {
      const message = (await consumer.next())!;
      handled.push(Number(message.string()));
      await message.ackAck();
    }
  }

  function applySecret(password: string, labels: object = { "millrace.dev/remote": "true" }): Promise<string> {
    const stringData = { NATS_USER: LEGACY_LOGIN.user, NATS_PASSWORD: password };
    return namespace.apply({ apiVersion: "v1", kind: "Secret", metadata: { name: SECRET, labels }, stringData });
  }

  async function expectCopying(): Promise<void> {
    const { published } = publisher;
    await expect.poll(async () => (await statusOf("stream/invoices")).messages).toBeGreaterThan(published);
  }

  test("the status says what is wrong with the login, until the Secret is right", async () => {
    const manager = await jetstreamManager(legacy.connection);
    await manager.streams.add({ name: STREAM, subjects: ["invoices.>"] });
    await manager.consumers.add(STREAM, { durable_name: CONSUMER, ack_policy: AckPolicy.Explicit });
    while (publisher.published < HISTORY) await publisher.publishOne(legacy.connection);
    await work(await consumerOn(legacy.connection), WORK_STEP);
    publisher.start(legacy.connection);

    await namespace.kubectl("apply", "-f", "examples/migration.yaml");
    await expectReason(namespace, "stream/invoices", "WaitingForSecret", SECRET);
    await applySecret(LEGACY_LOGIN.pass, {});
    await expectReason(namespace, "stream/invoices", "UnfitSecret", "millrace.dev/remote");
    await applySecret("mistaken");
    await expectReason(namespace, "stream/invoices", "OriginFailing", "the login was refused");
    expect((await statusOf("stream/invoices")).lag).toBeUndefined();
    await applySecret(LEGACY_LOGIN.pass);
    await expectCopying();
    await expectReason(namespace, "stream/invoices", "Serving");
    await namespace.waitReady(`consumer/${CONSUMER}`);
  });

  test("the copying goes on after the loss of its leader, and after an outage of the origin", async () => {
    const { leader } = await statusOf("stream/invoices");
    await namespace.kubectl("delete", "pod", leader, "--grace-period=1", "--wait=false");
    await work(await consumerOn(legacy.connection), WORK_STEP);
    await expectCopying();

    await legacy.stop();
    await expectReason(namespace, "stream/invoices", "OriginFailing", `origin/${STREAM}`);
    await legacy.start();
    await expectCopying();
    await expectReason(namespace, "stream/invoices", "Serving");
  });

  test("no status, Event, log or stream info shows the password", async () => {
    const manager = await jetstreamManager(await namespace.connect());
    const shown = await Promise.all([
      namespace.kubectl("get", "millrace,events,configmaps", "-o", "json"),
      namespace.kubectl("logs", "-l", "millrace.dev/cluster", "--tail=-1"),
      run("kubectl", ["logs", "-n", OPERATOR_NAMESPACE, OPERATOR]),
      manager.streams.info(STREAM).then((info) => JSON.stringify(info)),
    ]);
    for (const text of shown) expect(text).toContain(STREAM);
    expect(shown.join()).not.toContain(LEGACY_LOGIN.pass);
  });

  test("removing spec.mirror promotes it with every sequence and time, and the consumer goes on where it was", async () => {
    await work(await consumerOn(legacy.connection), WORK_STEP);
    await publisher.stop();
    const pending = publisher.published - handled.length;
    await expect.poll(() => statusOf("stream/invoices")).toMatchObject({ lag: 0, messages: publisher.published });
    await expect.poll(() => statusOf(`consumer/${CONSUMER}`)).toMatchObject({ pending });
    const original = await contentsOf(legacy.connection);

    await namespace.kubectl("patch", "stream/invoices", "--type=merge", "-p", '{"spec":{"mirror":null}}');
    await namespace.waitReady("stream/invoices");
    const connection = await namespace.connect();
    expect(await contentsOf(connection)).toEqual(original);
    const { config } = await (await jetstreamManager(connection)).streams.info(STREAM);
    expect(JSON.stringify(config)).not.toContain("millrace.remote");
    expect(await statusOf("stream/invoices")).not.toHaveProperty("origins");

    expect(await publisher.publishOne(connection)).toBe(original.length + 1);
    const messages = await (await consumerOn(connection)).consume();
    for await (const message of messages) {
      handled.push(Number(message.string()));
      message.ack();
      if (message.info.pending === 0) break;
    }
    expect(handled).toEqual(Array.from({ length: publisher.published }, (_, index) => index + 1));
    await expect.poll(() => statusOf(`consumer/${CONSUMER}`)).toMatchObject({ pending: 0, unacked: 0 });
  });
}
