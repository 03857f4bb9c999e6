import { once } from "node:events";
import { connect as dial } from "node:net";
import { credentials } from "amqplib";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { FrameReader, PROTOCOL_HEADER } from "../../broker/amqp/frames.ts";
import { systemDisk } from "../../broker/host/system-disk.ts";
import { plainAccount, UNLIMITED_STREAMS } from "../../broker/model/account.ts";
import type { Permissions, User } from "../../broker/model/permissions.ts";
import { eventually, startTestBroker } from "../support/brokers.ts";
import { TestAuthority } from "../support/certificates.ts";
import { publishFrames, RawClient, rawFrame } from "./raw-client.ts";
import { channelAt, channelOn, collect, drain, open, publish, queueOn, refusal, send } from "./rig.ts";

function user(name: string, account = "$G", permissions?: Permissions): User {
  return { name, account, proof: { kind: "password", password: "secret" }, permissions };
}

function urlFor(url: string, name: string, vhost = "", password = "secret"): string {
  return `${url.replace("//", `//${name}:${password}@`)}/${vhost}`;
}

test("frames are the same wherever a read ends", () => {
  const bytes = Buffer.concat([PROTOCOL_HEADER, publishFrames("q", "x".repeat(40)), rawFrame(8, 0, [])]);
  const read = (parts: Buffer[]) => {
    const seen: string[] = [];
    const reader = new FrameReader({
      greeted: (it) => seen.push(it.toString("hex")),
      frame: (...[type, channel, it]) => seen.push(`${type} ${channel} ${it.toString("hex")}`),
    });
    parts.forEach((part) => reader.feed(part));
    return seen;
  };
  const whole = read([bytes]);
  expect(whole).toHaveLength(5);
  for (let at = 0; at <= bytes.length; at++) expect(read([bytes.subarray(0, at), bytes.subarray(at)])).toEqual(whole);
  expect(read([...bytes].map((byte) => Buffer.of(byte)))).toEqual(whole);
});

test("another protocol's greeting is answered with AMQP's", async () => {
  const { broker } = await startTestBroker({ amqp: {} });
  const socket = dial(broker.amqpAddress!);
  socket.write("GET / HTTP/1.1\r\n\r\n");
  expect((await once(socket, "data"))[0]).toEqual(PROTOCOL_HEADER);
  await once(socket, "close");
});

test("a bad frame closes its own connection with a code, and no other", async () => {
  const { amqpUrl } = await startTestBroker({ amqp: {} });
  const bystander = await channelAt(amqpUrl);
  const start = publishFrames("q", "").subarray(0, 18);
  const header = (size: number, flags = [0, 0]) => rawFrame(2, 1, [0, 60, 0, 0, 0, 0, 0, 0, 0, 0, 0, size, ...flags]);
  const cases: [number, ...Buffer[]][] = [
    [501, rawFrame(1, 1, [0, 90, 0, 10], 0)],
    [501, rawFrame(9, 1, [])],
    [501, Buffer.of(1, 0, 1, 0x7f, 0, 0, 0)],
    [501, rawFrame(1, 1, [0, 50, 0, 10, 0, 0, 200])],
    [501, start, header(1), rawFrame(3, 1, [1, 2])],
    [501, start, header(0, [0x20, 0, 0, 0, 0, 3, 1, 0x61, 0x3f])],
    [503, rawFrame(1, 1, [0, 20, 0, 11, 0, 0, 0, 0])],
    [504, rawFrame(1, 2, [0, 90, 0, 10])],
    [505, rawFrame(3, 1, [1])],
    [505, start, start],
    [530, rawFrame(1, 11, [0, 20, 0, 10, 0])],
    [540, rawFrame(1, 1, [0, 99, 0, 1])],
  ];
  for (const [code, ...frames] of cases) {
    const client = await RawClient.open(amqpUrl);
    client.socket.write(Buffer.concat(frames));
    expect((await client.expect("connection.close")).code, Buffer.concat(frames).toString("hex")).toBe(code);
  }
  expect(await send(bystander, await queueOn(bystander), ["still here"])).toEqual([true]);
});

test("damaged frames hit no bug", async () => {
  const broker = await startTestBroker({ amqp: {} });
  const channel = await channelAt(broker.amqpUrl);
  await channel.assertQueue("q");
  const good = publishFrames("q", "body");
  for (const edits of fc.sample(
    fc.array(fc.tuple(fc.nat(good.length - 1), fc.nat(255)), { minLength: 1, maxLength: 3 }),
    { seed: 1, numRuns: 60 },
  )) {
    const client = await RawClient.open(broker.amqpUrl);
    const bytes = Buffer.from(good);
    for (const [at, value] of edits) bytes[at] = value;
    client.socket.end(bytes);
    await client.closed;
  }
  await drain(channel, "q");
  expect(broker.log.filter(({ level }) => level >= 50)).toEqual([]);
});

test("what a client published just before it hung up is stored", async () => {
  const { amqpUrl } = await startTestBroker({ amqp: {} });
  const client = await RawClient.open(amqpUrl);
  const flags = { passive: false, durable: true, exclusive: false, autoDelete: false, noWait: true };
  client.send({ name: "queue.declare", queue: "q", ...flags, arguments: new Map() });
  client.socket.end(publishFrames("q", "last words"));
  const channel = await channelAt(amqpUrl);
  await channel.assertQueue("q");
  await eventually(async () => expect(await drain(channel, "q")).toEqual(["last words"]));
});

test("a silent client gets heartbeats and is dropped, and its messages return", async () => {
  const { amqpUrl } = await startTestBroker({ amqp: {} });
  const channel = await channelAt(amqpUrl);
  const queue = await queueOn(channel);
  await send(channel, queue, ["a"]);
  const client = await RawClient.open(amqpUrl, 1);
  client.send({ name: "basic.get", queue, noAck: false });
  await client.expect("basic.get-ok");
  await client.closed;
  expect(client.heartbeats).toBeGreaterThan(1);
  await eventually(async () => expect(await drain(channel, queue)).toEqual(["a"]));
});

test("a consumer that reads nothing is sent no more than its socket takes", async () => {
  const { amqpUrl } = await startTestBroker({ amqp: {} });
  const channel = await channelAt(amqpUrl);
  const queue = await queueOn(channel);
  const client = await RawClient.open(amqpUrl);
  client.send({
    name: "basic.consume",
    queue,
    consumerTag: "c",
    noLocal: false,
    noAck: true,
    exclusive: false,
    noWait: false,
    arguments: new Map(),
  });
  await client.expect("basic.consume-ok");
  client.socket.pause();
  for (let count = 0; count < 60; count++) await send(channel, queue, ["x".repeat(1_000_000)]);
  expect((await channel.checkQueue(queue)).messageCount).toBeGreaterThan(30);
  client.socket.resume();
  await eventually(async () => expect((await channel.checkQueue(queue)).messageCount).toBe(0));
});

test("what is too large or unsupported is refused by name", async () => {
  const { amqpUrl } = await startTestBroker({ amqp: { maxMessageBytes: 1000 } });
  const connection = await open(amqpUrl);
  const cases: [string, Parameters<typeof refusal>[1]][] = [
    ["larger than configured max size 1000", (it) => it.sendToQueue("q", Buffer.alloc(1001))],
    ["at most 32768 bytes", (it) => it.sendToQueue("q", Buffer.alloc(0), { headers: { a: "x".repeat(40_000) } })],
    ["'x-max-age'", (it) => it.assertQueue("q", { arguments: { "x-max-age": "1D" } })],
    ["'x-queue-type'", (it) => it.assertQueue("q", { arguments: { "x-queue-type": "stream" } })],
    ["'x-hash-header'", (it) => it.assertExchange("x", "direct", { arguments: { "x-hash-header": "h" } })],
    [
      "'x-stream-offset'",
      async (it) => it.consume(await queueOn(it), () => {}, { arguments: { "x-stream-offset": 0 } }),
    ],
  ];
  for (const [words, act] of cases)
    expect(await refusal(connection, act)).toMatchObject({ code: 406, message: expect.stringContaining(words) });
});

test("a login has the vhost of its account, whose queues no other sees", async () => {
  const accounts = [{ ...plainAccount("SHOP"), jetStream: UNLIMITED_STREAMS }];
  const { amqpUrl } = await startTestBroker({
    amqp: {},
    accounts,
    clients: { users: [user("ann"), user("bob", "SHOP")] },
  });
  await expect(open(urlFor(amqpUrl, "ann", "", "wrong"))).rejects.toThrow("403");
  await expect(open(urlFor(amqpUrl, "ann", "SHOP"))).rejects.toThrow("ConnectionClose");
  await expect(open(urlFor(amqpUrl, "bob"))).rejects.toThrow("ConnectionClose");
  const ann = await open(amqpUrl, { credentials: credentials.amqplain("ann", "secret") });
  const queue = await queueOn(await channelOn(ann));
  expect((await refusal(await open(urlFor(amqpUrl, "bob", "SHOP")), (it) => it.checkQueue(queue))).code).toBe(404);
  expect(await send(await channelOn(ann), queue, ["a"], { userId: "ann" })).toEqual([true]);
  expect((await refusal(ann, (it) => it.sendToQueue(queue, Buffer.alloc(0), { userId: "bob" }))).code).toBe(406);
});

test("permissions say what a user may configure, write and read, and a reload reaches its connection", async () => {
  const permissions = {
    publish: { allow: ["$AMQP.CONFIGURE.own.>", "$AMQP.WRITE.own.>", "$AMQP.WRITE.amq.topic", "public.>"] },
    subscribe: { allow: ["$AMQP.READ.own.>", "$AMQP.READ.amq.topic", "public.>"] },
  };
  const broker = await startTestBroker({
    amqp: {},
    clients: { users: [user("root"), user("app", "$G", permissions)] },
  });
  await (await channelAt(urlFor(broker.amqpUrl, "root"))).assertQueue("theirs");
  const connection = await open(urlFor(broker.amqpUrl, "app"));
  const channel = await channelOn(connection);
  await channel.assertQueue("own.q");
  await channel.bindQueue("own.q", "amq.topic", "public.*");
  await publish(channel, "amq.topic", "public.news", ["a"]);
  await (await collect(channel, "own.q")).has(1);
  const body = Buffer.alloc(0);
  const denied: Parameters<typeof refusal>[1][] = [
    (it) => it.assertQueue("other"),
    (it) => it.deleteQueue("theirs"),
    (it) => it.get("theirs"),
    (it) => it.purgeQueue("theirs"),
    (it) => it.sendToQueue("theirs", body),
    (it) => it.publish("amq.topic", "secret.plans", body),
    (it) => it.bindQueue("own.q", "amq.topic", "#"),
    (it) => it.bindQueue("own.q", "amq.fanout", ""),
    (it) => it.assertQueue("own.leak", { deadLetterExchange: "" }),
  ];
  for (const act of denied) expect((await refusal(connection, act)).code, String(act)).toBe(403);
  const closed = once(connection, "close");
  broker.broker.reload({ ...broker.config, clients: { ...broker.config.clients, users: [user("root")] } });
  expect((await closed)[0]).toMatchObject({ code: 320 });
});

test("a password that a client has announced takes over when a reload ends the old one", async () => {
  const broker = await startTestBroker({ amqp: {}, clients: { credentials: { user: "ann", password: "secret" } } });
  const [told, untold] = [await open(urlFor(broker.amqpUrl, "ann")), await open(urlFor(broker.amqpUrl, "ann"))];
  await told.updateSecret(Buffer.from("next"), "rotation");
  const closed = once(untold, "close");
  broker.broker.reload({
    ...broker.config,
    clients: { ...broker.config.clients, credentials: { user: "ann", password: "next" } },
  });
  await closed;
  expect(await queueOn(await channelOn(told))).toMatch(/^queue/);
});

test("the port has the clients' TLS, and a certificate can be the login", async () => {
  const authority = await TestAuthority.create();
  const tls = await authority.tlsConfig({ verify: true, mapsUser: true }, { hosts: ["127.0.0.1"] });
  const users = [{ name: "ann@example.com", account: "$G", proof: { kind: "none" } } as const];
  const { amqpUrl } = await startTestBroker({
    amqp: {},
    clients: { tls: { ...tls, required: true, firstWaitMs: 0 }, users },
  });
  const options = {
    ca: authority.ca,
    credentials: credentials.external(),
    ...(await authority.issue({ emails: [users[0].name] })),
  };
  const channel = await channelOn(await open(amqpUrl.replace("amqp:", "amqps:"), options));
  expect(await send(channel, await queueOn(channel), ["a"], { userId: users[0].name })).toEqual([true]);
  // A client without TLS reads the alert as a frame.
  await expect(open(amqpUrl)).rejects.toThrow(/Frame size/);
});

test("a full disk blocks a publisher until there is room, and consumers go on", async () => {
  const broker = await startTestBroker({ amqp: {} });
  const connection = await open(broker.amqpUrl);
  const [sender, reader] = [await channelOn(connection), await channelAt(broker.amqpUrl)];
  const queue = await queueOn(sender);
  await send(sender, queue, ["before"]);
  const space = vi.spyOn(systemDisk, "space").mockResolvedValue({ freeBytes: 2 ** 20, totalBytes: 2 ** 40 });
  onTestFinished(() => space.mockRestore());
  const blocked = once(connection, "blocked").then(() => undefined);
  let last: Promise<boolean[]>;
  while (await Promise.race([(last = send(sender, queue, ["meanwhile"])), blocked]));
  expect((await drain(reader, queue))[0]).toBe("before");
  const unblocked = once(connection, "unblocked");
  space.mockRestore();
  await unblocked;
  expect([await last, await drain(reader, queue)]).toEqual([[true], ["meanwhile"]]);
});
