import { randomBytes } from "node:crypto";
import type { GetMessage } from "amqplib";
import { expect, test } from "vitest";
import { eventually } from "../support/brokers.ts";
import { channelOn, collect, drain, next, numbered, queueOn, refusal, send, sharedCluster, unique } from "./rig.ts";

const brokers = sharedCluster();

async function filled(count: number, args: object = {}) {
  const channel = await brokers.channel();
  const queue = await queueOn(channel, args);
  await send(channel, queue, numbered(count));
  const ready = async () => (await channel.checkQueue(queue)).messageCount;
  return { channel, queue, ready };
}

test("an ack of several covers the tags up to it, and the rest returns in order when the channel closes", async () => {
  const { channel, queue } = await filled(5);
  const worker = await brokers.channel();
  worker.ack((await (await collect(worker, queue)).has(5))[1], true);
  await worker.close();
  expect((await next(channel, queue)).fields).toMatchObject({ redelivered: true, messageCount: 2 });
  expect(await drain(channel, queue)).toEqual(["m3", "m4"]);
});

test("a nack requeues or drops, and recover requeues all", async () => {
  const { channel, queue } = await filled(3);
  const inbox = await collect(channel, queue);
  const [first, second] = await inbox.has(3);
  channel.nack(first, false, true);
  channel.reject(second, false);
  await inbox.has(4);
  await channel.recover();
  expect((await inbox.has(6)).map(({ fields }) => fields.redelivered)).toEqual([false, false, false, true, true, true]);
  expect(inbox.bodies().slice(3).sort()).toEqual(["m0", "m0", "m2"]);
});

test("a consumer has no more than its prefetch, and gets one more for each ack", async () => {
  const { channel, queue, ready } = await filled(10);
  await channel.prefetch(3);
  const inbox = await collect(channel, queue);
  channel.ack((await inbox.has(3))[1]);
  await inbox.has(4);
  expect([await ready(), inbox.messages.length]).toEqual([6, 4]);
});

test("a channel's prefetch holds across queues, and can be raised", async () => {
  const [one, other] = [await filled(5), await filled(5)];
  const { channel } = one;
  await channel.prefetch(2, true);
  const inboxes = [await collect(channel, one.queue), await collect(channel, other.queue)];
  const count = () => inboxes[0].messages.length + inboxes[1].messages.length;
  await eventually(() => expect(count()).toBe(2));
  await Promise.all([one.ready(), other.ready()]);
  expect(count()).toBe(2);
  await channel.prefetch(7, true);
  await eventually(() => expect(count()).toBe(7));
  channel.ackAll();
  await eventually(() => expect(count()).toBe(10));
});

test("consumers take turns, and one of lower priority gets only what the others have no room for", async () => {
  const { channel, queue } = await filled(0);
  await channel.prefetch(2);
  const low = await collect(channel, queue, { priority: -1 });
  const [first, second] = [await collect(channel, queue), await collect(channel, queue)];
  await send(channel, queue, numbered(5));
  await low.has(1);
  expect([first, second, low].map((inbox) => inbox.bodies())).toEqual([["m0", "m2"], ["m1", "m3"], ["m4"]]);
});

test("a single active consumer gets everything until it leaves", async () => {
  const { channel, queue } = await filled(0, { "x-single-active-consumer": true });
  const other = await brokers.channel();
  const [active, waiting] = [
    await collect(channel, queue, { noAck: true }),
    await collect(other, queue, { noAck: true }),
  ];
  await send(channel, queue, numbered(4));
  await active.has(4);
  await channel.cancel(active.consumerTag);
  await send(channel, queue, ["later"]);
  await waiting.has(1);
  expect([active.bodies(), waiting.bodies()]).toEqual([numbered(4), ["later"]]);
});

test("an exclusive consumer is alone", async () => {
  const { channel, queue } = await filled(0);
  const connection = await brokers.connection();
  const plain = await collect(channel, queue);
  expect(await refusal(connection, (other) => collect(other, queue, { exclusive: true }))).toMatchObject({ code: 403 });
  await channel.cancel(plain.consumerTag);
  await collect(channel, queue, { exclusive: true });
  expect(await refusal(connection, (other) => collect(other, queue))).toMatchObject({ code: 403 });
});

test("a cancelled consumer's messages can still be acked, and a deleted queue cancels its consumers", async () => {
  const { channel, queue, ready } = await filled(2);
  const worker = await brokers.channel();
  const first = await collect(worker, queue);
  await first.has(2);
  await worker.cancel(first.consumerTag);
  worker.ack(first.messages[0]);
  await worker.close();
  expect(await ready()).toBe(1);
  const second = await collect(await brokers.channel(), queue);
  await channel.deleteQueue(queue);
  await eventually(() => expect(second.cancelled).toBe(true));
});

test("a purge leaves what a consumer has", async () => {
  const { channel, queue } = await filled(4);
  const held = await next(channel, queue, { noAck: false });
  expect(await channel.purgeQueue(queue)).toEqual({ messageCount: 3 });
  channel.nack(held);
  await send(channel, queue, ["after"]);
  expect(await drain(channel, queue)).toEqual(["m0", "after"]);
});

test("an empty body and one of many frames come back whole", async () => {
  const { channel, queue } = await filled(0);
  const bodies = [Buffer.alloc(0), randomBytes(3_000_001), randomBytes(131_064)];
  for (const body of bodies) channel.sendToQueue(queue, body);
  const messages = await (await collect(await brokers.channel(), queue, { noAck: true })).has(3);
  expect(messages.map(({ content }, at) => content.equals(bodies[at]))).toEqual([true, true, true]);
});

test("a backlog of many windows arrives in order", async () => {
  const { channel, queue } = await filled(0);
  const bodies = numbered(5000, "x".repeat(500));
  expect(await send(channel, queue, bodies)).not.toContain(false);
  const inbox = await collect(await brokers.channel(), queue, { noAck: true });
  await inbox.has(bodies.length);
  expect(inbox.bodies().join()).toBe(bodies.join());
});

test("a queue that deletes itself goes with its last consumer, and takes such an exchange along", async () => {
  const connection = await brokers.connection();
  const channel = await channelOn(connection);
  const { queue } = await channel.assertQueue(unique("queue"), { autoDelete: true });
  const { exchange } = await channel.assertExchange(unique("exchange"), "fanout", { autoDelete: true });
  await channel.bindQueue(queue, exchange, "");
  const [first, second] = [await collect(channel, queue), await collect(channel, queue)];
  await channel.cancel(first.consumerTag);
  expect((await channel.checkQueue(queue)).consumerCount).toBe(1);
  await channel.cancel(second.consumerTag);
  expect((await refusal(connection, (other) => other.checkQueue(queue))).code).toBe(404);
  expect((await refusal(connection, (other) => other.checkExchange(exchange))).code).toBe(404);
});

test("an exclusive queue is locked to its connection, and ends with it", async () => {
  const [owner, stranger] = [await brokers.connection(), await brokers.connection()];
  const { queue } = await (await channelOn(owner)).assertQueue("", { exclusive: true });
  expect(queue).toMatch(/^amq\.gen-/);
  expect((await refusal(stranger, (channel) => channel.get(queue))).code).toBe(405);
  await owner.close();
  expect((await refusal(stranger, (channel) => channel.checkQueue(queue))).code).toBe(404);
});

test("a queue expires once it is unused", async () => {
  const { channel, queue } = await filled(1, { "x-expires": 300 });
  const returned: string[] = [];
  channel.on("return", ({ content }) => returned.push(String(content)));
  await eventually(async () => {
    await send(channel, queue, ["probe"], { mandatory: true });
    expect(returned).toContain("probe");
  });
});

test("returned messages go back to their places, in whatever order they are returned", async () => {
  const { channel, queue } = await filled(4);
  const held: GetMessage[] = [];
  while (held.length < 3) held.unshift(await next(channel, queue, { noAck: false }));
  for (const message of held) channel.nack(message);
  expect(await drain(channel, queue)).toEqual(numbered(4));
});
