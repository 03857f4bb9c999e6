import { expect, test } from "vitest";
import { channelOn, drain, publish, queueOn, refusal, send, sharedCluster, unique } from "./rig.ts";

const brokers = sharedCluster();

test("a headers exchange matches all or any, and leaves out names with x-", async () => {
  const channel = await brokers.channel();
  const { exchange } = await channel.assertExchange(unique("headers"), "headers");
  const rules = [
    { a: 1, b: "x", "x-note": 1 },
    { "x-match": "any", a: 1, b: "x" },
    { "x-match": "all-with-x", "x-note": 1 },
    { b: null },
  ];
  const queues = await Promise.all(rules.map(() => queueOn(channel)));
  for (const [at, rule] of rules.entries()) await channel.bindQueue(queues[at], exchange, "", rule);
  const messages = { both: { a: { "!": "long", value: 1 }, b: "x" }, one: { a: 1 }, noted: { "x-note": 1, b: "y" } };
  for (const [body, headers] of Object.entries(messages)) await publish(channel, exchange, "", [body], { headers });
  expect(await Promise.all(queues.map((queue) => drain(channel, queue)))).toEqual([
    ["both"],
    ["both", "one"],
    ["noted"],
    ["both", "noted"],
  ]);
});

test("exchanges that are bound in a circle route a message once, and an alternate gets what matches nothing", async () => {
  const channel = await brokers.channel();
  const [first, second, spare] = ["first", "second", "spare"].map(unique);
  await channel.assertExchange(spare, "fanout", { internal: true });
  await channel.assertExchange(first, "direct", { alternateExchange: spare });
  await channel.assertExchange(second, "fanout");
  await channel.bindExchange(second, first, "k");
  await channel.bindExchange(first, second, "");
  const [queue, rest] = [await queueOn(channel), await queueOn(channel)];
  await channel.bindQueue(queue, second, "");
  await channel.bindQueue(rest, spare, "");
  for (const key of ["k", "other"]) await publish(channel, first, key, [key]);
  await channel.unbindExchange(second, first, "k");
  await publish(channel, first, "k", ["unbound"]);
  expect([await drain(channel, queue), await drain(channel, rest)]).toEqual([["k"], ["other", "unbound"]]);
});

test("a mandatory message that finds no queue comes back before its confirm", async () => {
  const channel = await brokers.channel();
  const returned: unknown[] = [];
  channel.on("return", ({ fields, content }: any) =>
    returned.push([fields.replyCode, fields.routingKey, String(content)]),
  );
  expect(await send(channel, "nowhere", ["lost"], { mandatory: true })).toEqual([true]);
  expect(returned).toEqual([[312, "nowhere", "lost"]]);
});

test("a queue that is deleted and declared again has neither its messages nor its bindings", async () => {
  const channel = await brokers.channel();
  const queue = await queueOn(channel);
  await channel.bindQueue(queue, "amq.direct", queue);
  await publish(channel, "amq.direct", queue, ["old"]);
  expect(await channel.deleteQueue(queue)).toEqual({ messageCount: 1 });
  await channel.assertQueue(queue);
  await publish(channel, "amq.direct", queue, ["unbound"]);
  await send(channel, queue, ["new"]);
  expect(await drain(channel, queue)).toEqual(["new"]);
});

test("names that differ only in signs, and the longest, are queues of their own", async () => {
  const channel = await brokers.channel();
  const stem = unique("q");
  const long = stem.padEnd(140, "ü");
  const names = [...[".", "~", "%7E", " ", "/", "*", ">", "é"].map((sign) => stem + sign), `${long}a`, `${long}b`];
  for (const name of names) await channel.assertQueue(name).then(() => send(channel, name, [name]));
  for (const name of names) expect(await drain(channel, name)).toEqual([name]);
});

test("mistakes close the channel or the connection with RabbitMQ's codes", async () => {
  const channel = await brokers.channel();
  const queue = await queueOn(channel, { "x-max-length": 5 });
  const { exchange } = await channel.assertExchange(unique("exchange"), "direct", { internal: true });
  await channel.bindQueue(queue, exchange, "");
  await send(channel, queue, ["a"]);
  const body = Buffer.from("");
  const mistakes: [number, Parameters<typeof refusal>[1]][] = [
    [404, (it) => it.checkQueue("missing")],
    [404, (it) => it.checkExchange("missing")],
    [404, (it) => it.get("missing")],
    [404, (it) => it.purgeQueue("missing")],
    [404, (it) => it.bindQueue(queue, "missing", "")],
    [404, (it) => it.bindQueue("missing", exchange, "")],
    [404, (it) => it.publish("missing", "", body)],
    [403, (it) => it.publish(exchange, "", body)],
    [403, (it) => it.assertQueue("amq.mine")],
    [403, (it) => it.assertExchange("amq.mine", "direct")],
    [403, (it) => it.deleteExchange("amq.direct")],
    [403, (it) => it.bindQueue(queue, "", "key")],
    [405, (it) => it.assertQueue(queue, { exclusive: true, maxLength: 5 })],
    [406, (it) => it.assertQueue(queue)],
    [406, (it) => it.assertQueue(queue, { maxLength: 5, autoDelete: true })],
    [406, (it) => it.assertQueue(unique("queue"), { messageTtl: -1 })],
    [406, (it) => it.assertQueue(unique("queue"), { deadLetterRoutingKey: "alone" })],
    [406, (it) => it.assertExchange(exchange, "topic", { internal: true })],
    [406, (it) => it.assertExchange(unique("exchange"), "unknown")],
    [406, (it) => it.deleteQueue(queue, { ifEmpty: true })],
    [406, (it) => it.deleteExchange(exchange, { ifUnused: true })],
    [406, (it) => it.sendToQueue(queue, body, { expiration: "soon" })],
    [406, (it) => it.sendToQueue(queue, body, { replyTo: "amq.rabbitmq.reply-to" })],
    [406, (it) => it.ack({ fields: { deliveryTag: 7 } } as never)],
    [530, (it) => Promise.all([1, 2].map(() => it.consume(queue, () => {}, { consumerTag: "twice" })))],
  ];
  for (const [code, act] of mistakes) {
    const connection = await brokers.connection();
    expect(await refusal(connection, act), String(act)).toMatchObject({
      code,
      closes: code < 500 ? "channel" : "connection",
    });
    if (code < 500) await (await channelOn(connection)).checkQueue(queue);
  }
});
