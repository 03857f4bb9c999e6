import { expect, test } from "vitest";
import { eventually } from "../support/brokers.ts";
import { collect, drain, next, numbered, publish, queueOn, send, sharedCluster, unique } from "./rig.ts";

const brokers = sharedCluster();

async function withDeadLetters(args: object) {
  const channel = await brokers.channel();
  const dead = await queueOn(channel);
  const queue = await queueOn(channel, { "x-dead-letter-exchange": "", "x-dead-letter-routing-key": dead, ...args });
  async function deaths(count: number) {
    const messages = await (await collect(channel, dead, { noAck: true })).has(count);
    return messages.map(({ content, properties }) => `${String(content)} ${properties.headers!["x-death"]![0].reason}`);
  }
  return { channel, queue, dead, deaths };
}

test("a dead letter has RabbitMQ's history, and loses its expiration and BCC", async () => {
  const { channel, queue, dead } = await withDeadLetters({});
  await publish(channel, "", "nowhere", ["a"], { expiration: "1", BCC: [queue], headers: { own: 1 } });
  const { fields, properties } = await next(channel, dead);
  expect(fields).toMatchObject({ exchange: "", routingKey: dead, redelivered: false });
  expect(properties.expiration).toBeUndefined();
  const death = {
    count: 1,
    reason: "expired",
    queue,
    exchange: "",
    "routing-keys": ["nowhere"],
    "original-expiration": "1",
  };
  expect(properties.headers).toEqual({
    own: 1,
    "x-death": [{ ...death, time: { "!": "timestamp", value: expect.closeTo(Date.now() / 1000, -2) } }],
    ...Object.fromEntries(
      ["first", "last"].flatMap((which) =>
        Object.entries({ queue, reason: "expired", exchange: "" }).map(([name, value]) => [
          `x-${which}-death-${name}`,
          value,
        ]),
      ),
    ),
  });
});

test("a retry loop through a queue with a TTL goes on, and counts its rounds", async () => {
  const channel = await brokers.channel();
  const [work, wait] = [unique("work"), unique("wait")];
  await channel.assertQueue(work, { deadLetterExchange: "", deadLetterRoutingKey: wait });
  await channel.assertQueue(wait, { deadLetterExchange: "", deadLetterRoutingKey: work, messageTtl: 20 });
  await send(channel, work, ["job"]);
  for (let round = 0; round < 3; round++) channel.reject(await next(channel, work, { noAck: false }), false);
  const history = (await next(channel, work)).properties.headers!["x-death"]!;
  expect(history.map(({ queue, reason, count }) => [queue, reason, count])).toEqual([
    [wait, "expired", 3],
    [work, "rejected", 3],
  ]);
});

test("a cycle without a rejection ends, and the other queues still get their copies", async () => {
  const channel = await brokers.channel();
  const { exchange } = await channel.assertExchange(unique("dead"), "fanout");
  const [looping, witness] = [
    await queueOn(channel, { "x-dead-letter-exchange": exchange, "x-max-length": 1 }),
    await queueOn(channel),
  ];
  for (const queue of [looping, witness]) await channel.bindQueue(queue, exchange, "");
  await send(channel, looping, ["a", "b"]);
  expect(String((await next(channel, witness)).content)).toBe("a");
  await send(channel, looping, ["c"]);
  expect(String((await next(channel, witness)).content)).toBe("b");
  expect(await drain(channel, looping)).toEqual(["c"]);
});

test("a message that a consumer has does not expire until it is returned", async () => {
  const { channel, queue, dead } = await withDeadLetters({ "x-message-ttl": 100 });
  await channel.prefetch(1);
  const inbox = await collect(channel, queue);
  await send(channel, queue, ["held", "waiting"]);
  expect(String((await next(channel, dead)).content)).toBe("waiting");
  channel.nack(inbox.messages[0]);
  expect(String((await next(channel, dead)).content)).toBe("held");
  expect(inbox.bodies()).toEqual(["held"]);
});

test("with a TTL of 0, only a consumer that is waiting gets a message", async () => {
  const { channel, queue, deaths } = await withDeadLetters({ "x-message-ttl": 0 });
  await send(channel, queue, ["early"]);
  const inbox = await collect(channel, queue, { noAck: true });
  await send(channel, queue, ["in time"]);
  await inbox.has(1);
  expect([inbox.bodies(), await deaths(1)]).toEqual([["in time"], ["early expired"]]);
});

test("the length counts only what is ready, and the oldest goes", async () => {
  const { channel, queue, deaths } = await withDeadLetters({ "x-max-length": 2 });
  await channel.prefetch(3);
  const inbox = await collect(channel, queue);
  await send(channel, queue, numbered(7));
  expect(await deaths(2)).toEqual(["m3 maxlen", "m4 maxlen"]);
  expect([inbox.bodies(), await drain(channel, queue)]).toEqual([numbered(3), ["m5", "m6"]]);
});

test("the limit on bytes counts bodies alone", async () => {
  const { channel, queue, deaths } = await withDeadLetters({ "x-max-length-bytes": 10 });
  await send(channel, queue, ["aaaa", "bbbb", "cc"], { headers: { padding: "x".repeat(100) } });
  const held = await next(channel, queue, { noAck: false });
  await send(channel, queue, ["dddd"]);
  expect((await channel.checkQueue(queue)).messageCount).toBe(3);
  channel.nack(held);
  expect([await deaths(1), await drain(channel, queue)]).toEqual([["aaaa maxlen"], ["bbbb", "cc", "dddd"]]);
});

test("a full queue that rejects publishes nacks them, while another bound queue takes them", async () => {
  const { channel, queue, deaths } = await withDeadLetters({ "x-max-length": 1, "x-overflow": "reject-publish-dlx" });
  const other = await queueOn(channel);
  expect(await send(channel, queue, ["a", "b"], { CC: [other] })).toEqual([true, false]);
  expect([await deaths(1), await drain(channel, queue)]).toEqual([["b maxlen"], ["a"]]);
  await eventually(async () => expect((await channel.checkQueue(other)).messageCount).toBe(2));
});

test("a delivery limit of 2 allows three deliveries, which say how many came before", async () => {
  const { channel, queue, deaths } = await withDeadLetters({ "x-queue-type": "quorum", "x-delivery-limit": 2 });
  const counts: unknown[] = [];
  await channel.consume(queue, (message) => {
    counts.push(message!.properties.headers?.["x-delivery-count"]);
    channel.reject(message!, true);
  });
  await send(channel, queue, ["poison"]);
  expect([await deaths(1), counts]).toEqual([["poison delivery_limit"], [undefined, 1, 2]]);
});

test("without a dead-letter exchange, a message past its delivery limit is dropped", async () => {
  const channel = await brokers.channel();
  const queue = await queueOn(channel, { "x-queue-type": "quorum", "x-delivery-limit": 0 });
  await send(channel, queue, ["poison", "good"]);
  channel.reject(await next(channel, queue, { noAck: false }), true);
  expect(await drain(channel, queue)).toEqual(["good"]);
});

test("higher priorities go first, and one above the queue's counts as its highest", async () => {
  const channel = await brokers.channel();
  const queue = await queueOn(channel, { "x-max-priority": 5 });
  for (const [body, priority] of [["none"], ["five", 5], ["one", 1], ["nine", 9], ["zero", 0]] as const)
    await send(channel, queue, [body], { priority });
  expect(await drain(channel, queue)).toEqual(["five", "nine", "one", "none", "zero"]);
});

test("a full queue misses dead letters, and the others that are bound get them", async () => {
  const channel = await brokers.channel();
  const { exchange } = await channel.assertExchange(unique("dead"), "fanout");
  const [full, other] = [
    await queueOn(channel, { "x-max-length": 1, "x-overflow": "reject-publish" }),
    await queueOn(channel),
  ];
  for (const queue of [full, other]) await channel.bindQueue(queue, exchange, "");
  await send(channel, await queueOn(channel, { "x-dead-letter-exchange": exchange, "x-message-ttl": 0 }), numbered(3));
  await (await collect(channel, other)).has(3);
  await eventually(async () => expect((await channel.checkQueue(full)).messageCount).toBe(1));
});
