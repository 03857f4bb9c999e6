import { expect, onTestFinished, test, vi } from "vitest";
import type { Method } from "../../broker/amqp/methods.ts";
import { systemDisk } from "../../broker/host/system-disk.ts";
import { eventually, startTestBroker } from "../support/brokers.ts";
import { framed, publishFrames, RawClient, rawFrame } from "./raw-client.ts";
import { channelAt, numbered, send } from "./rig.ts";

const CLOSE = { code: 200, text: "", classId: 0, methodId: 0 };
const GET: Method = { name: "basic.get", queue: "q", noAck: false };

function framesOf(...methods: Method[]): Buffer {
  return framed((writer) => methods.forEach((method) => writer.method(1, method)));
}

async function brokerWithQueue() {
  const broker = await startTestBroker({ amqp: {} });
  const channel = await channelAt(broker.amqpUrl);
  await channel.assertQueue("q");
  const client = await RawClient.open(broker.amqpUrl);
  const connections = async () => (await broker.monitor("/varz")).connections;
  return { broker, channel, client, connections };
}

test("a connection that fails while its get is under way leaves nothing behind", async () => {
  const { client, connections } = await brokerWithQueue();
  client.send(GET);
  await client.expect("basic.get-empty");
  // The second read begins a get, which the bad frame of the third finds waiting.
  for (const bytes of [framesOf(GET, GET, GET), rawFrame(9, 1, [])])
    await new Promise((resolve) => client.socket.write(bytes, () => setImmediate(resolve)));
  await client.closed;
  await eventually(async () => expect(await connections()).toBe(1));
});

test("frames behind a channel's close do not stop the connection's reading", async () => {
  const { client, connections } = await brokerWithQueue();
  client.send(GET);
  await client.expect("basic.get-empty");
  const publishes = Array.from({ length: 1400 }, () => publishFrames("q", "x"));
  client.socket.write(Buffer.concat([framesOf({ name: "channel.close", ...CLOSE }), ...publishes]));
  await client.expect("channel.close-ok");
  client.socket.end();
  await client.closed;
  await eventually(async () => expect(await connections()).toBe(1));
});

test("a consumer without acks gets nothing once its client has gone, though its publish is blocked", async () => {
  const { channel, client, connections } = await brokerWithQueue();
  await send(channel, "q", numbered(3000, "x".repeat(10_000)));
  const space = vi.spyOn(systemDisk, "space").mockResolvedValue({ freeBytes: 2 ** 20, totalBytes: 2 ** 40 });
  onTestFinished(() => space.mockRestore());
  const witness = await channelAt(`amqp://${client.socket.remoteAddress}:${client.socket.remotePort}`);
  const blocked = new Promise((resolve) => (witness.connection as any).once("blocked", () => resolve(undefined)));
  while (await Promise.race([send(witness, "nowhere", ["probe"]), blocked]));
  client.socket.pause();
  const flags = { noLocal: false, noAck: true, exclusive: false, noWait: true };
  client.send({ name: "basic.consume", queue: "q", consumerTag: "c", ...flags, arguments: new Map() });
  client.publish("q", "blocked");
  await eventually(async () => expect((await channel.checkQueue("q")).consumerCount).toBe(1));
  client.socket.destroy();
  await eventually(async () => expect(await connections()).toBe(2));
  expect((await channel.checkQueue("q")).messageCount).toBeGreaterThan(1000);
});
