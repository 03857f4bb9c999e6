import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { eventually } from "../support/brokers.ts";
import { Child } from "../support/processes.ts";
import { collect, drain, numbered, publish, queueOn, send, sharedCluster, unique } from "./rig.ts";

const brokers = sharedCluster();

async function subscriber(exchange: string, keys: string[]) {
  const channel = await brokers.channel();
  const { queue } = await channel.assertQueue("", { exclusive: true });
  for (const key of keys) await channel.bindQueue(queue, exchange, key);
  return () => drain(channel, queue);
}

async function exchangeOf(type: string) {
  const channel = await brokers.channel();
  const { exchange } = await channel.assertExchange(unique("logs"), type, { durable: false });
  return { exchange, emit: (key: string) => publish(channel, exchange, key, [key]) };
}

test("simple: a message reaches a consumer with all its properties", async () => {
  const [sender, receiver] = [await brokers.channel(), await brokers.channel()];
  const queue = await queueOn(receiver);
  const headers = {
    text: "ü",
    number: -3,
    large: 2 ** 40,
    fraction: 1.5,
    yes: true,
    none: null,
    list: [1, "a"],
    table: { deep: { er: 1 } },
    bytes: Buffer.of(0, 255),
  };
  const properties = {
    contentType: "text/plain",
    contentEncoding: "utf-8",
    headers,
    deliveryMode: 2,
    priority: 3,
    correlationId: "c",
    replyTo: "r",
    expiration: "60000",
    messageId: "i",
    timestamp: 1_700_000_000,
    type: "t",
    appId: "a",
  };
  await send(sender, queue, ["Hello"], properties);
  const [message] = await (await collect(receiver, queue, { noAck: true })).has(1);
  expect(String(message.content)).toBe("Hello");
  expect(message.properties).toEqual(properties);
  expect(message.fields).toMatchObject({ deliveryTag: 1, redelivered: false, exchange: "", routingKey: queue });
});

test("work queue: a busy worker gets no more, and what a dead one had goes to another", async () => {
  const [sender, slow, fast] = [await brokers.channel(), await brokers.channel(), await brokers.channel()];
  const queue = await queueOn(sender);
  await Promise.all([slow.prefetch(1), fast.prefetch(1)]);
  const stuck = await collect(slow, queue);
  await send(sender, queue, numbered(10), { persistent: true });
  await stuck.has(1);
  const done: [string, boolean][] = [];
  await fast.consume(queue, (message) => {
    done.push([String(message!.content), message!.fields.redelivered]);
    fast.ack(message!);
  });
  await eventually(() => expect(done).toHaveLength(9));
  await slow.close();
  await eventually(() =>
    expect(done).toEqual([
      ...numbered(10)
        .slice(1)
        .map((body) => [body, false]),
      ["m0", true],
    ]),
  );
  expect(stuck.bodies()).toEqual(["m0"]);
});

test("fanout: each subscriber gets every message", async () => {
  const { exchange, emit } = await exchangeOf("fanout");
  const readers = [await subscriber(exchange, [""]), await subscriber(exchange, ["any", "other"])];
  await Promise.all(["a", "b"].map(emit));
  for (const read of readers) expect(await read()).toEqual(["a", "b"]);
});

test("routing: each subscriber gets the keys that it is bound with", async () => {
  const { exchange, emit } = await exchangeOf("direct");
  const [errors, all] = [await subscriber(exchange, ["error"]), await subscriber(exchange, ["error", "info"])];
  await Promise.all(["info", "error", "debug"].map(emit));
  expect([await errors(), await all()]).toEqual([["error"], ["info", "error"]]);
});

test("topics: a message that matches two patterns of a queue arrives once", async () => {
  const { exchange, emit } = await exchangeOf("topic");
  const [red, slow] = [await subscriber(exchange, ["*.red.*"]), await subscriber(exchange, ["*.*.snail", "slow.#"])];
  await Promise.all(["fast.red.snail", "slow.grey.snail", "slow", "fast.red.old.hare", "red"].map(emit));
  expect([await red(), await slow()]).toEqual([["fast.red.snail"], ["fast.red.snail", "slow.grey.snail", "slow"]]);
});

test.each(["a queue of its own", "amq.rabbitmq.reply-to"])("RPC: a client gets its answers through %s", async (way) => {
  const [server, client] = [await brokers.channel(), await brokers.channel()];
  const requests = await queueOn(server);
  await server.consume(requests, (request) => {
    const { replyTo, correlationId } = request!.properties;
    server.sendToQueue(replyTo, Buffer.from(String(Number(request!.content) ** 2)), { correlationId });
    server.ack(request!);
  });
  const replyTo = way.startsWith("amq.") ? way : (await client.assertQueue("", { exclusive: true })).queue;
  const answers = await collect(client, replyTo, { noAck: true });
  for (const number of ["3", "12"]) await send(client, requests, [number], { replyTo, correlationId: number });
  const pairs = (await answers.has(2)).map(({ properties, content }) => [properties.correlationId, String(content)]);
  expect(pairs).toEqual([
    ["3", "9"],
    ["12", "144"],
  ]);
});

test("php-amqplib runs the same six patterns", async () => {
  const script = fileURLToPath(new URL("tutorials.php", import.meta.url));
  const { code, stdout, stderr } = await new Child(["php", script, new URL(brokers.url()).port]).ended;
  expect(code, stdout + stderr).toBe(0);
  expect(JSON.parse(stdout)).toEqual({
    simple: ["hello"],
    work: ["b", "c", "a"],
    fanout: [
      ["one", "two"],
      ["one", "two"],
    ],
    routing: [["error"], ["info", "error"]],
    topics: [["kernel.disk"], ["kernel", "kernel.disk"]],
    rpc: ["first", "144"],
  });
});
