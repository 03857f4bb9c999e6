import { once } from "node:events";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { eventually, startTestBroker, type TestBroker } from "../../support/brokers.ts";
import { RawClient } from "../../support/raw-client.ts";

const KIB = 1024;
const MIB = 1024 * KIB;

async function reasonsOfClosed(server: TestBroker): Promise<Record<number, string>> {
  const { connections } = await server.monitor("/connz?state=closed");
  return Object.fromEntries(connections.map(({ cid, reason }) => [cid, reason]));
}

test("a filter with too many tokens is refused, and a subject with as many is still routed", async () => {
  const { broker } = await startTestBroker({ streams: false, clients: { maxSubscriptionTokens: 3 } });
  const client = await RawClient.connect(broker.clientAddress);
  expect(await client.exchange("SUB a.b.c.d 1\r\nSUB a.b.> 2\r\nPUB a.b.c.d 0\r\n\r\n")).toBe(
    `-ERR 'Permissions Violation for Subscription to "a.b.c.d", too many tokens'\r\nMSG a.b.c.d 2 0\r\n\r\n`,
  );
});

test("a client that subscribes without end gets half of the memory, and gives it back by leaving", async () => {
  // Each counts 1024 + 512 + 3 * 8 bytes, so that 100 fit.
  const server = await startTestBroker({ streams: false, clients: { maxSubscriptionBytes: 156_000 } });
  const subscribeGreedily = async () => {
    const client = await RawClient.connect(server.broker.clientAddress);
    const sids = Array.from({ length: 200 }, (_, number) => 1000 + number);
    const answers = await client.exchange(sids.map((sid) => `SUB ${sid} ${sid}\r\n`).join(""));
    return { client, accepted: sids.length - answers.split("-ERR 'maximum subscriptions exceeded'\r\n").length + 1 };
  };
  const [first, second] = [await subscribeGreedily(), await subscribeGreedily()];
  expect([first.accepted, second.accepted]).toEqual([50, 25]);

  for (const { client } of [first, second]) client.socket.end();
  await eventually(async () => expect((await server.monitor("/varz")).connections).toBe(0));
  expect((await subscribeGreedily()).accepted).toBe(50);
});

test("subscribers that each stay under max_pending are dropped when together they hold too much", async () => {
  const clients = { maxBufferedBytes: 8 * MIB, maxPendingBytes: 1024 * MIB, writeDeadlineMs: 600_000 };
  const server = await startTestBroker({ streams: false, clients });
  const stuck = await Promise.all([1, 2, 3].map(() => RawClient.connect(server.broker.clientAddress)));
  for (const client of stuck) {
    await client.exchange("SUB flood 1\r\n");
    client.socket.pause();
  }

  const reader = await RawClient.connect(server.broker.clientAddress);
  await reader.exchange("SUB flood 1\r\n");
  const body = "x".repeat(MIB);
  for (let round = 0; round < 32; round++) {
    expect((await reader.exchange(`PUB flood ${MIB}\r\n${body}\r\n`)).length).toBeGreaterThan(MIB);
  }
  expect(await reasonsOfClosed(server)).toEqual(
    Object.fromEntries(stuck.map(({ info }) => [info.client_id, "Slow Consumer (Broker's Buffers)"])),
  );
});

test("half-sent messages count too, and the smallest is not the one to go", async () => {
  const server = await startTestBroker({ streams: false, clients: { maxBufferedBytes: 4 * MIB } });
  const modest = await RawClient.connect(server.broker.clientAddress);
  modest.send("SUB small 1\r\nPUB small 2\r\nh");
  for (let count = 0; count < 12; count++) {
    (await RawClient.connect(server.broker.clientAddress)).send(`PUB large ${MIB}\r\n${"x".repeat(MIB - 1)}`);
  }
  await eventually(async () => expect(Object.keys(await reasonsOfClosed(server)).length).toBeGreaterThanOrEqual(8));
  expect(new Set(Object.values(await reasonsOfClosed(server)))).toEqual(new Set(["Broker's Buffers Full"]));
  expect(await modest.exchange("i\r\n")).toBe("MSG small 1 2\r\nhi\r\n");
});

test("so does half of a WebSocket frame", async () => {
  const server = await startTestBroker({ streams: false, websocket: {}, clients: { maxBufferedBytes: 2 * MIB } });
  const socket = connect(server.broker.websocketAddress!).on("error", () => {});
  onTestFinished(() => void socket.destroy());
  const upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13";
  socket.write(`GET / HTTP/1.1\r\nHost: a\r\n${upgrade}\r\nSec-WebSocket-Key: ${"A".repeat(22)}==\r\n\r\n`);
  await once(socket, "data");
  // A masked binary frame of 16 MiB.
  socket.write(Buffer.from("82ff000000000100000000000000", "hex"));
  socket.write(Buffer.alloc(3 * MIB));
  await new Promise((resolve) => socket.on("close", resolve));
  expect(server.log).toContainEqual(expect.objectContaining({ reason: "Broker's Buffers Full" }));
});
