import { rm } from "node:fs/promises";
import { join } from "node:path";
import { jetstreamManager } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { headersOf } from "../jetstream/fixture.ts";
import { eventually, startTestBroker, startTestCluster } from "../support/brokers.ts";
import { Child } from "../support/processes.ts";
import { builtProgram } from "../support/program.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { bodyOf, Numbered, SMALL_SEGMENTS, spoil, stopAll, storeOf } from "./support.ts";

const program = builtProgram();
const millrace = (...words: string[]) => new Child([program.millrace, ...words]).finish();

test("store check says what is damaged and where, and store dump shows the rest", async () => {
  const broker = await startTestBroker(SMALL_SEGMENTS);
  const stream = await Numbered.create(await broker.connect(), {});
  for (let count = 0; count < 200; count++) await stream.publish(1);
  const directory = storeOf(broker);
  expect(await millrace("store", "check", directory)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/held by/),
  });
  await broker.stop();
  expect(await millrace("store", "check", directory)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/no damage/),
  });

  const path = await spoil(broker, 7);
  const { code, stdout } = await millrace("store", "check", directory, "--json");
  expect(code).toBe(1);
  expect(JSON.parse(stdout).damage).toEqual([
    { stream: "S", path, problem: expect.stringMatching(/^bytes .* messages 7 to 7$/) },
  ]);

  const dump = await millrace("store", "dump", directory, "--stream", "S");
  const records = dump.stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(records.filter(({ type }) => type === "message")).toHaveLength(199);
  expect(records).toContainEqual(expect.objectContaining({ sequence: 8, subject: "S", body: bodyOf(8) }));
  expect(records).toContainEqual(expect.objectContaining({ type: "badBytes", path }));
  expect((await millrace("store", "dump", directory, "--stream", "T")).stderr).toMatch(/no stream called T/);
});

test("a directory that is no store is left alone", async () => {
  const { code, stderr } = await millrace("store", "check", await scratchDirectory());
  expect([code, stderr]).toEqual([1, expect.stringMatching(/holds no Millrace store/)]);
});

test("a lone broker's lost catalog is rebuilt from its streams", async () => {
  const broker = await startTestBroker();
  const stream = await Numbered.create(await broker.connect(), {}, 20);
  await broker.stop();
  await rm(join(storeOf(broker), "catalog"), { recursive: true });
  await expect(broker.start()).rejects.toThrow(/millrace store recover/);
  expect((await millrace("store", "recover", storeOf(broker), "--force")).stdout).toMatch(/listed again: S\./);
  await broker.start();
  expect(await stream.missing()).toEqual([]);
  await stream.publish(1);
});

test("one survivor of three brings the cluster back, and says from where on messages may be lost", async () => {
  const cluster = await startTestCluster(3);
  const stream = await Numbered.create(await cluster.connect(), { num_replicas: 3 }, 50);
  await stream.holders(3);
  await stopAll(cluster);
  const [survivor, ...lost] = cluster.brokers;
  for (const broker of lost) await broker.wipe();
  expect((await millrace("store", "recover", storeOf(survivor))).stderr).toMatch(/--force/);
  expect((await millrace("store", "recover", storeOf(survivor), "--force")).stdout).toMatch(/with these streams: S\./);

  for (const broker of cluster.brokers) await broker.start();
  await eventually(() =>
    expect(survivor.broker.streams!.cluster().brokers.filter(({ online }) => online)).toHaveLength(3),
  );
  expect((await millrace("stream", "recover", "S", "-s", survivor.url)).stderr).toMatch(/--force/);
  expect((await millrace("stream", "recover", "S", "-s", survivor.url, "--force")).stdout).toMatch(
    /after sequence 50 are lost/,
  );
  await stream.publish(5);
  expect(await stream.missingOnAny(3)).toEqual([]);
});

test("a second survivor joins the recovered cluster with its streams", async () => {
  const cluster = await startTestCluster(3, (position) => ({ tags: [`n${position}`] }));
  const stream = await Numbered.create(await cluster.connect(), { placement: { cluster: "", tags: ["n1"] } }, 20);
  await stopAll(cluster);
  const [first, second] = cluster.brokers;
  await millrace("store", "recover", storeOf(first), "--force");
  await millrace("store", "recover", storeOf(second), "--force", "--join");
  await Promise.all([first.start(), second.start()]);
  expect(await stream.missing()).toEqual([]);
});

test("store dump shows when a message is due, and that a consumer holds it back", async () => {
  const broker = await startTestBroker();
  const manager = await jetstreamManager(await broker.connect());
  await manager.streams.add({ name: "S", subjects: ["s"] });
  await manager.consumers.add("S", { durable_name: "C", ack_policy: "explicit" });
  await manager.jetstream().publish("s", "", { headers: headersOf({ "Millrace-Delay": "2100-01-01T00:00:00Z" }) });
  await manager.jetstream().publish("s");
  await (await manager.jetstream().consumers.get("S", "C")).next();
  await broker.stop();

  const { stdout } = await millrace("store", "dump", storeOf(broker));
  const records = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(records.filter(({ sequence }) => sequence === 1)).toMatchObject([
    { type: "message", dueMicros: Date.UTC(2100, 0) * 1000 },
    { type: "heldBack" },
  ]);
});
