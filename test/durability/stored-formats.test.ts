import { cp, readFile, rm, truncate, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { systemDisk } from "../../broker/host/system-disk.ts";
import { StartupError } from "../../broker/model/errors.ts";
import { RecordType } from "../../broker/model/records.ts";
import { checkStore } from "../../broker/service/offline/check.ts";
import { storedReplicas } from "../../broker/service/offline/data-directory.ts";
import { dumpReplica } from "../../broker/service/offline/dump.ts";
import { Dice } from "../differential/dice.ts";
import { startTestBroker, TestBroker } from "../support/brokers.ts";
import { expectLinkedStore, fillLinkedStore } from "./linked-store.ts";
import { expectSampleStore, fillSampleStore } from "./sample-store.ts";
import { filesOf, Numbered, storeOf } from "./support.ts";

/** A release's directory is never rewritten. `SAVE_STORES=path` saves what today's code writes. */
const STORES = join(import.meta.dirname, "stores");
const SAMPLES = [
  { name: "format-1", fill: fillSampleStore, check: expectSampleStore },
  { name: "format-1-links", fill: fillLinkedStore, check: expectLinkedStore },
];
const OPTIONS = { serverName: "sample" };

async function recordTypesIn(directory: string): Promise<Set<string>> {
  const types = new Set<string>();
  for await (const replica of storedReplicas(systemDisk, directory)) {
    for await (const records of dumpReplica(systemDisk, replica))
      for (const { type } of records as any[]) types.add(type);
  }
  return types;
}

async function brokerOn(store: string): Promise<TestBroker> {
  const broker = await TestBroker.prepare(OPTIONS);
  await cp(join(STORES, store), storeOf(broker), { recursive: true });
  return broker;
}

test("the sample stores have every kind of record", async () => {
  const types = new Set<string>();
  for (const { name, fill, check } of SAMPLES) {
    const broker = await startTestBroker(OPTIONS);
    await fill(broker);
    await broker.stop();
    for (const type of await recordTypesIn(storeOf(broker))) types.add(type);
    const { SAVE_STORES } = process.env;
    const filter = (path: string) => !/(lock|ballast)$/.test(path);
    if (SAVE_STORES) await cp(storeOf(broker), join(SAVE_STORES, name), { recursive: true, filter });
    await broker.start();
    await check(broker);
  }
  expect(types).toEqual(new Set([...Object.keys(RecordType), "members", "checkpoint"]));
});

test.for(SAMPLES)("the saved store $name opens whole", async ({ name, check }) => {
  const broker = await brokerOn(name);
  expect((await checkStore(systemDisk, storeOf(broker))).damage).toEqual([]);
  await broker.start();
  await check(broker);
  expect(broker.log.filter(({ level, msg }) => level >= 40 && !/dead letters/i.test(msg))).toEqual([]);
});

const seeds = Array.from({ length: 30 }, (_, seed) => seed + 1);

test.for(seeds)("randomly damaged files give a clear error or true messages, seed %i", async (seed) => {
  const dice = new Dice(seed);
  const broker = await brokerOn("format-1");
  const files = await filesOf(broker, /^(broker|marks)|replica|log-\d+\/./);
  for (const path of new Set([dice.pick(...files), dice.pick(...files), dice.pick(...files)])) {
    const bytes = await readFile(path);
    const at = dice.between(0, bytes.length - 1);
    const noise = Array.from({ length: dice.pick(1, 4, 600) }, () => dice.between(0, 255));
    const overwrite = () =>
      writeFile(path, Buffer.concat([bytes.subarray(0, at), Buffer.from(noise), bytes.subarray(at + noise.length)]));
    await dice.pick(
      overwrite,
      overwrite,
      () => truncate(path, at),
      () => rm(path),
    )();
  }
  expect((await checkStore(systemDisk, storeOf(broker))).replicas).toBe(4);
  expect((await recordTypesIn(storeOf(broker))).size).toBeGreaterThan(0);

  const failure = await broker.start().catch((error: unknown) => error);
  if (failure instanceof StartupError) return;
  expect(failure).toBeUndefined();
  const stream = Object.assign(new Numbered(await broker.connect(), "PACKED"), { last: 600 });
  const missing = await stream.missing();
  expect(missing).toEqual((await stream.info()).state.lost?.msgs ?? []);
});
