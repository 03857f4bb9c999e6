import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { headers, type NatsConnection } from "@nats-io/transport-node";
import { expect, test } from "vitest";
import { startTestBroker } from "../../support/brokers.ts";
import { scratchDirectory } from "../../support/scratch.ts";

/** Past the official client's own checks. */
async function api(connection: NatsConnection, subject: string, body: object = {}): Promise<any> {
  return (await connection.request(`$JS.API.${subject}`, JSON.stringify(body), { timeout: 30_000 })).json();
}

function headersOf(fields: Record<string, string | number>) {
  const all = headers();
  for (const [name, value] of Object.entries(fields)) all.set(name, String(value));
  return { headers: all, timeout: 30_000 };
}

test("no name of a stream or a consumer becomes part of a path", async () => {
  const outside = await scratchDirectory();
  const server = await startTestBroker({ streams: { directory: join(outside, "data") } });
  const connection = await server.connect();
  const names = ["CON", "con", "-rf", "%2e%2e%2f", "C:", "nul\0byte", "~", "$HOME", "日本語", "n".repeat(255)];
  for (const [position, name] of names.entries()) {
    expect(
      (await api(connection, `STREAM.CREATE.${name}`, { name, subjects: [`s${position}`] })).error,
    ).toBeUndefined();
    const consumer = { stream_name: name, config: { durable_name: name } };
    expect((await api(connection, `CONSUMER.CREATE.${name}.${name}`, consumer)).error).toBeUndefined();
    await jetstream(connection).publish(`s${position}`);
  }

  await server.restart();
  const again = await server.connect();
  for (const name of names) {
    expect(await api(again, `CONSUMER.INFO.${name}.${name}`)).toMatchObject({ name, num_pending: 1 });
  }
  const paths = await readdir(outside, { recursive: true });
  expect(paths.filter((path) => !/^data(\/[\w-][\w.-]{0,63})*$/.test(path))).toEqual([]);
  expect(paths.filter((path) => /\b(con|rf)\b/i.test(path))).toEqual([]);
  await server.stop();
});

test.each([
  ["a/b", 10128, 10127],
  ["a\\b", 10128, 10127],
  ["n".repeat(256), 10052, 10102],
])("the name %s is refused", async (name, forStream, forConsumer) => {
  const connection = await (await startTestBroker()).connect();
  await api(connection, "STREAM.CREATE.S", { name: "S" });
  const stream = await api(connection, `STREAM.CREATE.${name}`, { name });
  const consumer = await api(connection, `CONSUMER.CREATE.S.${name}`, { stream_name: "S", config: { name } });
  expect([stream.error?.err_code, consumer.error?.err_code]).toEqual([forStream, forConsumer]);
});

test("a stream takes 65,535 bytes of headers and no more", async () => {
  const connection = await (await startTestBroker()).connect();
  await (await jetstreamManager(connection)).streams.add({ name: "S" });
  const publish = async (bytes: number) => {
    const filler = "x".repeat(bytes - "NATS/1.0\r\nA: \r\n\r\n".length);
    return (await connection.request("S", "", headersOf({ A: filler }))).json();
  };
  expect(await publish(65_535)).toEqual({ stream: "S", seq: 1 });
  expect(await publish(65_536)).toMatchObject({ error: { err_code: 10097 } });
});

test("atomic batches are bounded in messages, in bytes and in number, and a refused one stores nothing", async () => {
  const connection = await (await startTestBroker()).connect();
  await api(connection, "STREAM.CREATE.S", { name: "S", allow_atomic: true });
  const send = async (id: string, sequence: number, body = "") => {
    const reply = await connection.request(
      "S",
      body,
      headersOf({ "Nats-Batch-Id": id, "Nats-Batch-Sequence": sequence }),
    );
    return reply.data.length === 0 ? undefined : reply.json<any>().error.err_code;
  };
  const firstRefusal = async (count: number, sendOne: (number: number) => Promise<number | undefined>) => {
    const codes = await Promise.all(Array.from({ length: count }, (_, position) => sendOne(position + 1)));
    return { at: codes.findIndex(Boolean) + 1, code: codes.find(Boolean) };
  };
  const large = "x".repeat(1_000_000);
  expect(await firstRefusal(1001, (number) => send("long", number))).toEqual({ at: 1001, code: 10199 });
  expect(await firstRefusal(34, (number) => send("large", number, large))).toEqual({ at: 34, code: 10199 });
  expect(await firstRefusal(51, (number) => send(`open-${number}`, 1))).toEqual({ at: 51, code: 10210 });
  expect((await api(connection, "STREAM.INFO.S")).state.messages).toBe(0);
});

test("a pull for an enormous batch gets what there is", async () => {
  const connection = await (await startTestBroker()).connect();
  await api(connection, "STREAM.CREATE.S", { name: "S" });
  await api(connection, "CONSUMER.CREATE.S.C", { stream_name: "S", config: { name: "C" } });
  await jetstream(connection).publish("S", "only");
  const pulled = await connection.request(
    "$JS.API.CONSUMER.MSG.NEXT.S.C",
    `{"batch":${2n ** 63n - 1n},"no_wait":true}`,
    { noMux: true, timeout: 30_000 },
  );
  expect(pulled.string()).toBe("only");
});
