import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir, readFile, rm, truncate } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import { jetstream } from "@nats-io/jetstream";
import { expect, onTestFinished, test } from "vitest";
import { pack, saveToDirectory, unpack } from "../../../broker/cli/stream-archive.ts";
import { Client } from "../../../broker/client/client.ts";
import { takeSnapshot } from "../../../broker/client/snapshots.ts";
import { eventually } from "../../support/brokers.ts";
import { scratchDirectory } from "../../support/scratch.ts";
import { brokerWithCommands } from "./in-process.ts";

const SUMMARY: any = { config: { name: "S" }, state: {} };

/** With a consumer that has taken the first message. */
async function filledStream(messages = 3) {
  const commands = await brokerWithCommands();
  await commands.succeed("stream add S --subjects s --max-age 1y");
  await commands.succeed("consumer add S c");
  const client = jetstream(await commands.broker.connect());
  const body = randomBytes(500_000);
  for (let count = 0; count < messages; count++) await client.publish("s", body);
  await commands.succeed("consumer next S c");
  return { ...commands, body, directory: join(await scratchDirectory(), "backups/s") };
}

test("a stream larger than the broker's window comes back with its messages, settings and consumers", async () => {
  const { millrace, succeed, json, body, directory } = await filledStream(20);
  const { config, state } = await json("stream info S");
  expect(await succeed(`stream backup S ${directory}`)).toBe(
    `Saved S with 20 messages and 1 consumer in ${directory}.\n`,
  );
  expect(await readdir(directory)).toEqual(["backup.json", "stream.tar.s2"]);
  expect((await millrace(`stream restore ${directory}`)).failure).toContain("millrace stream rm");
  await succeed("stream rm S -f");
  expect(await succeed(`stream restore ${directory}`)).toBe("Restored S with 20 messages and 1 consumer.\n");
  expect(await json("stream info S")).toMatchObject({ config, state });
  expect(await json("consumer info S c")).toMatchObject({ num_pending: 19, ack_floor: { stream_seq: 1 } });
  expect((await json("stream get S 20")).data === body.toString("base64")).toBe(true);
});

test("a backup goes through a pipe, and comes back under another name", async () => {
  const { millrace, succeed, json } = await filledStream();
  const { bytes } = await millrace("stream backup S - --no-consumers");
  await succeed("stream restore - --name COPY --subjects copy", { input: bytes });
  expect(await json("stream info COPY")).toMatchObject({
    config: { subjects: ["copy"] },
    state: { messages: 3, consumer_count: 0 },
  });
  expect((await millrace("stream backup S -", { terminal: true })).failure).toContain("not for a terminal");
  expect((await millrace("stream restore -", { input: "hello\n" })).failure).toContain("is not what millrace");
  expect((await millrace("stream restore -")).failure).toContain("The input is empty");
});

test("a partitioned stream comes back from the backups of its partitions", async () => {
  const { millrace, succeed, json } = await brokerWithCommands();
  await succeed("stream add P --subjects p.* --partitions 2");
  await succeed("pub p.{{Count}} m --count 6 --ack");
  const backups = [await millrace("stream backup P-1 -"), await millrace("stream backup P-0 -")];
  await succeed("stream rm P -f");
  for (const { bytes } of backups) {
    expect((await millrace("stream restore -", { input: bytes })).stderr).toContain("all of its 2 partitions");
  }
  await succeed("pub p.7 m --ack");
  expect((await json("stream info P")).state.messages).toBe(7);
});

test("a backup is never overwritten, and one that is unfinished or cut short is never restored", async () => {
  const { millrace, succeed, json, directory } = await filledStream();
  await succeed(`stream backup S ${directory}`);
  const saved = await readFile(join(directory, "stream.tar.s2"));
  await succeed("stream purge S -f");
  expect((await millrace(`stream backup S ${directory}`)).failure).toContain("holds a backup already");
  expect(saved.equals(await readFile(join(directory, "stream.tar.s2")))).toBe(true);

  await truncate(join(directory, "stream.tar.s2"), saved.length - 1);
  expect((await millrace(`stream restore ${directory} --name T --subjects t`)).failure).toContain("cut short");
  await rm(join(directory, "backup.json"));
  expect((await millrace(`stream restore ${directory}`)).failure).toContain("never finished");
  expect((await millrace(`stream backup S ${directory}`)).failure).toContain("running or was cut off");
  expect((await millrace(`stream backup S ${directory}/stream.tar.s2/below`)).failure).toMatch(/ENOTDIR.*or - for/);
  expect(await json("stream ls")).toHaveLength(1);
});

test("a backup that is interrupted leaves no file", async () => {
  const directory = await scratchDirectory();
  const controller = new AbortController();
  async function* chunks() {
    yield Buffer.from("first");
    expect([existsSync(join(directory, "stream.tar.s2")), existsSync(join(directory, "backup.json"))]).toEqual([
      true,
      false,
    ]);
    controller.abort();
    yield Buffer.from("second");
  }
  const saving = saveToDirectory(directory, async () => ({ summary: SUMMARY, chunks: chunks() }), controller.signal);
  await expect(saving).rejects.toThrow("aborted");
  expect(await readdir(directory)).toEqual([]);
});

test("a snapshot fails when its connection was lost on the way", async () => {
  const { broker } = await filledStream();
  const client = await Client.connect({ server: broker.url, timeoutMs: 5000 });
  onTestFinished(() => client.close());
  const { chunks } = await takeSnapshot(client, "S", true);
  await eventually(() => expect(client.connection.stats().inBytes).toBeGreaterThan(100_000));
  const before = client.connection.info?.client_id;
  await client.connection.reconnect();
  await eventually(() => expect(client.connection.info?.client_id).not.toBe(before));
  await expect(Readable.from(chunks).toArray()).rejects.toThrow("the connection was lost");
});

test("piped bytes are read the same however they are split, and refused wherever they are cut", async () => {
  const read = async (...parts: Buffer[]) => {
    const { summary, chunks } = await unpack(Readable.from(parts));
    return [summary, Buffer.concat(await Readable.from(chunks).toArray()).toString()];
  };
  const chunks = Readable.from([Buffer.from("one\ntwo")]);
  const whole = Buffer.concat(await Readable.from(pack({ summary: SUMMARY, chunks })).toArray());
  for (let at = 1; at < whole.length; at++) {
    expect(await read(whole.subarray(0, at), whole.subarray(at))).toEqual([SUMMARY, "one\ntwo"]);
    await expect(read(whole.subarray(0, at))).rejects.toThrow(/cut short|is not what/);
  }
});
