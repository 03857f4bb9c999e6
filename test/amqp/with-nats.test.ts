import { jetstreamManager } from "@nats-io/jetstream";
import { headers } from "@nats-io/transport-node";
import { expect, test } from "vitest";
import { eventually, startTestBroker, startTestCluster } from "../support/brokers.ts";
import { channelAt, collect, drain, next, numbered, publish, queueOn, send } from "./rig.ts";

test("a routing key of amq.topic is a subject, in both directions and once", async () => {
  const { brokers } = await startTestCluster(3, { amqp: {} });
  const channel = await channelAt(brokers[0].amqpUrl);
  const queue = await queueOn(channel);
  await channel.bindQueue(queue, "amq.topic", "#");
  const nats = await brokers[1].connect();
  const manager = await jetstreamManager(nats);
  await manager.streams.add({ name: "ORDERS", subjects: ["orders.>"] });
  const heard: unknown[] = [];
  nats.subscribe("orders.*", {
    callback: (_, message) => void heard.push([message.subject, message.string(), message.headers?.get("Shop")]),
  });
  const given = headers();
  given.set("Shop", "north");
  given.set("Content-Type", "text/plain");
  await nats.request("orders.nats", "from NATS", { headers: given, timeout: 30_000 });
  const { fields, properties } = await next(channel, queue);
  expect([fields.exchange, fields.routingKey, properties.contentType, properties.headers]).toEqual([
    "amq.topic",
    "orders.nats",
    "text/plain",
    { Shop: "north" },
  ]);

  await publish(channel, "amq.topic", "orders.amqp", ["from AMQP"], {
    headers: { Shop: 7, Broken: "a\r\nNats-Rollup: all" },
  });
  await eventually(() =>
    expect(heard).toEqual([
      ["orders.nats", "from NATS", "north"],
      ["orders.amqp", "from AMQP", "7"],
    ]),
  );
  await eventually(async () => expect((await manager.streams.info("ORDERS")).state.messages).toBe(2));
  await publish(channel, "amq.topic", "$JS.API.STREAM.DELETE.ORDERS", ["no request"]);
  expect(await drain(channel, queue)).toEqual(["from AMQP", "no request"]);
  expect((await manager.streams.info("ORDERS")).state.messages).toBe(2);
});

test("a queue is a stream, which JetStream can look at, purge and delete, but not consume", async () => {
  const broker = await startTestBroker({ amqp: {} });
  const channel = await channelAt(broker.amqpUrl);
  await channel.assertQueue("orders.new");
  await send(channel, "orders.new", numbered(3));
  const manager = await jetstreamManager(await broker.connect());
  const name = "AMQP_orders~new";
  expect((await manager.streams.getMessage(name, { seq: 2 }))?.string()).toBe("m1");
  expect(await manager.consumers.info(name, "queue")).toMatchObject({ num_pending: 3 });
  await expect(manager.consumers.add(name, { durable_name: "mine", ack_policy: "explicit" })).rejects.toThrow(
    "AMQP queue",
  );
  await expect(manager.consumers.delete(name, "queue")).rejects.toThrow("AMQP queue");
  await expect(manager.streams.update(name, { max_msgs: 1 })).rejects.toThrow("AMQP queue");
  await manager.streams.update(name, { description: "kept a queue" });
  expect((await manager.streams.purge(name)).purged).toBe(3);
  await send(channel, "orders.new", ["after"]);
  const inbox = await collect(channel, "orders.new");
  await inbox.has(1);
  expect(JSON.stringify(await broker.monitor("/connz"))).toContain("AMQP amqplib");
  await manager.streams.delete(name);
  await eventually(() => expect([inbox.bodies(), inbox.cancelled]).toEqual([["after"], true]));
});

test("a delayed exchange holds each message for its x-delay, and none behind it", async () => {
  const channel = await channelAt((await startTestBroker({ amqp: {} })).amqpUrl);
  await channel.assertExchange("later", "x-delayed-message", { arguments: { "x-delayed-type": "direct" } });
  const queue = await queueOn(channel);
  await channel.bindQueue(queue, "later", "k");
  const startMs = Date.now();
  for (const delay of [3_600_000, 300, 0])
    await publish(channel, "later", "k", [String(delay)], { headers: { "x-delay": delay } });
  const inbox = await collect(channel, queue);
  await inbox.has(2);
  expect(Date.now() - startMs).toBeGreaterThanOrEqual(300);
  expect([inbox.bodies().sort(), (await channel.checkQueue(queue)).messageCount]).toEqual([["0", "300"], 0]);
});

test("a returned message that is acked late frees its bytes", async () => {
  const broker = await startTestBroker({ amqp: {} });
  const channel = await channelAt(broker.amqpUrl);
  await channel.assertQueue("q", { arguments: { "x-max-length-bytes": 10 } });
  await send(channel, "q", ["0123456789"]);
  channel.nack(await next(channel, "q", { noAck: false }));
  await channel.checkQueue("q");
  await (await broker.connect()).request("$JS.ACK.AMQP_q.queue.1.1.1.1.0", "+ACK");
  await send(channel, "q", ["abc"]);
  expect(await drain(channel, "q")).toEqual(["abc"]);
});

test("with the strategy at-least-once, dead letters wait for a full queue", async () => {
  const channel = await channelAt((await startTestBroker({ amqp: {} })).amqpUrl);
  const full = await queueOn(channel, { "x-max-length": 1, "x-overflow": "reject-publish" });
  const onward = {
    "x-dead-letter-exchange": "",
    "x-dead-letter-routing-key": full,
    "x-dead-letter-strategy": "at-least-once",
  };
  await send(channel, await queueOn(channel, { ...onward, "x-message-ttl": 0 }), numbered(3));
  for (const body of numbered(3)) expect(String((await next(channel, full)).content)).toBe(body);
});

test("a dead letter is not sent back into a queue that has taken its stream's name", async () => {
  const broker = await startTestBroker({ amqp: {} });
  const nats = await broker.connect();
  const { streams } = await jetstreamManager(nats);
  await streams.add({ name: "DEAD", subjects: ["dead"] });
  const metadata = { "millrace.dead_letter.subject": "dead" };
  await streams.add({ name: "AMQP_q", subjects: ["jobs"], max_msgs: 1, metadata });
  for (const body of numbered(2)) await nats.request("jobs", body, { timeout: 30_000 });
  await eventually(async () => expect((await streams.info("DEAD")).state.messages).toBe(1));
  // Now it is full, so the letter waits on its way back.
  await streams.update("AMQP_q", { discard: "new" });
  const request = JSON.stringify({ stream: "AMQP_q", seqs: [1] });
  const reply = await nats.request("$JS.API.STREAM.REDRIVE.DEAD", request, { timeout: 30_000 });
  expect(reply.json()).toMatchObject({ redriven: 1 });
  await streams.delete("AMQP_q");
  const channel = await channelAt(broker.amqpUrl);
  await channel.assertQueue("q");
  await eventually(async () => expect(JSON.stringify(await streams.info("DEAD"))).toContain("now an AMQP queue"));
  expect(await drain(channel, "q")).toEqual([]);
});
