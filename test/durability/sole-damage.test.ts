import { readFile, rm, truncate, writeFile } from "node:fs/promises";
import { AckPolicy, jetstream, jetstreamManager } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { eventually, startTestBroker, type BrokerOptions, type TestBroker } from "../support/brokers.ts";
import { metricsOf } from "../support/metrics.ts";
import { filesOf, logged, Numbered, SMALL_SEGMENTS, spoil } from "./support.ts";

async function stoppedWith(count: number, options: BrokerOptions = {}) {
  const broker = await startTestBroker(options);
  const nc = await broker.connect();
  const stream = await Numbered.create(nc, {});
  const jsm = await jetstreamManager(nc);
  await jsm.consumers.add("S", { durable_name: "C", ack_policy: AckPolicy.Explicit });
  await stream.publish(10);
  const consumer = await jetstream(nc).consumers.get("S", "C");
  for await (const message of await consumer.fetch({ max_messages: 4 })) await message.ackAck();
  await stream.publish(count - 10);
  await broker.stop();
  return { broker, stream, jsm, consumer };
}

async function overwrite(broker: TestBroker, pattern: RegExp): Promise<void> {
  for (const path of await filesOf(broker, pattern)) await writeFile(path, (await readFile(path)).fill(7, 30));
}

test("a bad entry costs a sole replica only that entry's messages, which it reports", async () => {
  const { broker, stream, jsm, consumer } = await stoppedWith(50);
  await spoil(broker, 25);
  await broker.start();
  const missing = await stream.missing();
  expect(missing).toContain(25);
  expect(missing.length).toBeLessThanOrEqual(10);
  expect((await stream.info()).state.lost.msgs).toEqual(missing);
  expect((await jsm.consumers.info("S", "C")).num_pending).toBe(46 - missing.length);
  expect((await consumer.next())?.seq).toBe(5);
  await logged(broker, /Rebuilt the stream/);
  expect(await metricsOf(broker)).toMatchObject({ damage_found_total: 1, repairs_total: 1, broken_replicas: 0 });
  await stream.publish(1);
});

test("a sole replica that is cut short never gives a lost sequence out again", async () => {
  const { broker, stream } = await stoppedWith(50);
  const [path] = await filesOf(broker, /^streams.*segment$/);
  await truncate(path, 15_000);
  await broker.start();
  const missing = await stream.missing();
  expect(missing.at(-1)).toBe(50);
  expect(missing[0]).toBeGreaterThan(10);
  expect((await stream.info()).state.lost.ranges).toEqual([[missing[0], 50]]);
  await stream.publish(1);
});

test.each([
  ["an index", /\.index$/],
  ["one checkpoint", /checkpoint$/],
  ["both checkpoints", /^streams.*checkpoint/],
  ["both replica files", /^streams.*replica/],
  ["the marks", /^marks/],
])("a sole replica loses nothing with %s", async (_, pattern) => {
  const { broker, stream, consumer } = await stoppedWith(1200, { streams: { segmentBytes: 256 * 1024 } });
  expect(await filesOf(broker, pattern)).not.toEqual([]);
  await overwrite(broker, pattern);
  await broker.start();
  expect(await stream.missing()).toEqual([]);
  expect((await stream.info()).state.lost).toBeUndefined();
  expect((await consumer.next())?.seq).toBe(5);
});

test("a torn write behind the mark is dropped in silence", async () => {
  const { broker, stream } = await stoppedWith(50);
  const [path] = await filesOf(broker, /^streams.*segment$/);
  await writeFile(path, (await readFile(path)).subarray(8, 700), { flag: "a" });
  await broker.start();
  expect(await stream.missing()).toEqual([]);
  expect(broker.log.filter(({ level }) => level >= 40)).toEqual([]);
});

test("cold damage holds a consumer up until the messages are given up", async () => {
  const { broker, stream, consumer } = await stoppedWith(400, SMALL_SEGMENTS);
  await spoil(broker, 5);
  await broker.start();
  const missing = await stream.missing();
  expect(missing).toContain(5);
  expect(await consumer.next({ expires: 1000 })).toBeNull();
  await eventually(async () => expect(await filesOf(broker, /\.damaged$/)).toHaveLength(1));
  expect(await metricsOf(broker)).toMatchObject({
    repairs_total: 0,
    'stream_damaged{account="$G",stream="S",storage="file"}': 1,
  });
  await stream.api("RECOVER");
  expect((await consumer.next())?.seq).toBe(missing.at(-1)! + 1);
});

test("a stream whose only files are gone stays offline until it is recovered, empty", async () => {
  const { broker, stream } = await stoppedWith(20);
  await rm((await filesOf(broker, /^streams\/[^/]+$/))[0], { recursive: true });
  await broker.start();
  await logged(broker, /only replica are gone/);
  expect((await metricsOf(broker)).broken_replicas).toBe(1);
  await eventually(async () => expect((await stream.api("RECOVER")).state).toMatchObject({ messages: 0 }));
});

test("a newer format is refused, and left as it is", async () => {
  const { broker } = await stoppedWith(20);
  const [path] = await filesOf(broker, /^streams.*segment$/);
  const bytes = await readFile(path);
  bytes.writeUInt16LE(2, 4);
  bytes.writeUInt16LE(2 ^ 0xffff, 6);
  await writeFile(path, bytes);
  await expect(broker.start()).rejects.toThrow(/has format 2.*run a newer Millrace/);
  expect(await readFile(path)).toEqual(bytes);
});
