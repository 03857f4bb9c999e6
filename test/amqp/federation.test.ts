import { jetstreamManager } from "@nats-io/jetstream";
import { headers } from "@nats-io/transport-node";
import type { ConfirmChannel } from "amqplib";
import { expect, test } from "vitest";
import { eventually, startTestBroker, type TestBroker } from "../support/brokers.ts";
import { LOOPBACK } from "../support/ports.ts";
import { channelAt, collect, drain, next, numbered, open, publish, queueOn, refusal, send } from "./rig.ts";

const FEED = { arguments: { "x-queue-type": "feed" } };

async function site(options = {}) {
  const broker = await startTestBroker({ amqp: {}, streams: { remotes: [LOOPBACK] }, ...options });
  return { broker, channel: await channelAt(broker.amqpUrl) };
}

function upstream(broker: TestBroker, more = {}) {
  return { "x-upstream": { url: broker.url, queue: "outbound", ...more } };
}

test("a queue gets each message of a feed once and in order, through restarts of both ends", async () => {
  const [east, west] = [await site(), await site()];
  await east.channel.assertQueue("outbound", FEED);
  const bodies = numbered(900);
  await send(east.channel, "outbound", bodies.slice(0, 300), { headers: { shop: 7 }, priority: 2 });
  const queue = await queueOn(west.channel, upstream(east.broker));
  const { properties, fields } = await next(west.channel, queue);
  expect([fields.routingKey, properties.priority]).toEqual(["outbound", 2]);
  expect(properties.headers).toEqual({ shop: 7, "x-received-from": [{ queue: "outbound", exchange: "" }] });
  await west.broker.stop();
  await send(east.channel, "outbound", bodies.slice(300, 600));
  await east.broker.restart();
  await west.broker.start();
  await send(await channelAt(east.broker.amqpUrl), "outbound", bodies.slice(600));
  const inbox = await collect(await channelAt(west.broker.amqpUrl), queue, { noAck: true });
  await inbox.has(899);
  expect(inbox.bodies().join()).toBe(bodies.slice(1).join());
});

test("exchanges that feed each other route every message once on both sides", async () => {
  const sites = [await site(), await site()];
  const readers: ConfirmChannel[] = [];
  for (const [at, { channel }] of sites.entries()) {
    await channel.assertExchange("events", "topic");
    await channel.assertQueue("outbound", FEED);
    await channel.assertQueue("inbound", {
      arguments: { ...upstream(sites[1 - at].broker), "x-forward-to": "events" },
    });
    await channel.assertQueue("orders");
    for (const queue of ["outbound", "orders"]) await channel.bindQueue(queue, "events", "order.*");
    readers.push(channel);
  }
  const inboxes = await Promise.all(readers.map((channel) => collect(channel, "orders", { noAck: true })));
  for (const round of [1, 2]) {
    for (const [at, channel] of readers.entries())
      await publish(channel, "events", "order.new", [`${round} from ${at}`], { expiration: "600000" });
    await Promise.all(inboxes.map((inbox) => inbox.has(2 * round)));
  }
  for (const inbox of inboxes) expect(inbox.bodies().sort()).toEqual(["1 from 0", "1 from 1", "2 from 0", "2 from 1"]);
  for (const channel of readers) expect((await channel.checkQueue("outbound")).messageCount).toBe(2);
  const { fields, properties } = inboxes[0].messages.find(({ content }) => String(content) === "1 from 1")!;
  expect([fields.exchange, fields.routingKey, properties.expiration, properties.headers!["x-death"]]).toEqual([
    "events",
    "order.new",
    "600000",
    undefined,
  ]);
});

test("a wrong password shows in the stream's info and is not shown itself, and declaring again corrects it", async () => {
  const east = await startTestBroker({ amqp: {}, clients: { credentials: { user: "guest", password: "guest" } } });
  const sender = await channelAt(east.amqpUrl);
  await sender.assertQueue("outbound", FEED);
  await send(sender, "outbound", ["a"]);
  const { broker, channel } = await site();
  const declare = (password: string) =>
    channel.assertQueue("fed", { arguments: upstream(east, { user: "guest", password }) });
  await declare("mistyped");
  const nats = await broker.connect();
  await eventually(async () => {
    const info = (await nats.request("$JS.API.STREAM.INFO.AMQP_fed")).string();
    expect([info.includes("the login was refused"), info.includes("mistyped")]).toEqual([true, false]);
  });
  await declare("guest");
  expect(String((await next(channel, "fed")).content)).toBe("a");
});

test("what is no queue's message arrives as NATS has it", async () => {
  const [east, west] = [await site(), await site()];
  const nats = await east.broker.connect();
  const manager = await jetstreamManager(nats);
  await manager.streams.add({ name: "AMQP_outbound", subjects: ["plain.*"] });
  for (const envelope of ["", "AAAAAAA=", "not base64"]) {
    const given = headers();
    given.set("Amqp-Expiration", "soon");
    if (envelope) given.set("Amqp-Envelope", envelope);
    await manager.jetstream().publish("plain.one", envelope, { headers: given });
  }
  const inbox = await collect(west.channel, await queueOn(west.channel, upstream(east.broker)));
  expect((await inbox.has(3)).map(({ fields }) => fields.routingKey)).toEqual(["plain.one", "plain.one", "plain.one"]);
});

test("what federation cannot do is refused by name", async () => {
  const { broker, channel } = await site();
  await channel.assertQueue("outbound", FEED);
  await channel.assertQueue("inbound", { arguments: { ...upstream(broker), "x-forward-to": "amq.fanout" } });
  const declare = (args: object) => (it: ConfirmChannel) => it.assertQueue("new", { arguments: args });
  const cases: [string, Parameters<typeof refusal>[1]][] = [
    ["another cluster", (it) => drain(it, "outbound")],
    ["forwards", (it) => collect(it, "inbound")],
    ["'x-max-priority'", declare({ ...FEED.arguments, "x-max-priority": 3 })],
    ["'x-forward-to'", declare({ "x-forward-to": "amq.fanout" })],
    ["'x-upstream'", declare({ "x-upstream": { url: broker.url } })],
    ["pasword", declare(upstream(broker, { pasword: "x" }))],
    ["may not dial", declare(upstream(broker, { url: "nats://elsewhere.invalid" }))],
  ];
  const connection = await open(broker.amqpUrl);
  for (const [words, act] of cases)
    expect(await refusal(connection, act)).toMatchObject({ code: 406, message: expect.stringContaining(words) });
});
