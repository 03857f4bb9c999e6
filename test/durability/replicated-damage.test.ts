import { readFile, rm, truncate, writeFile } from "node:fs/promises";
import { expect, test } from "vitest";
import { eventually, startTestCluster, type TestBroker } from "../support/brokers.ts";
import { metricsOf } from "../support/metrics.ts";
import { filesOf, logged, Numbered, SMALL_SEGMENTS, spoil, startAll, stopAll } from "./support.ts";

async function filledCluster(count = 400) {
  const cluster = await startTestCluster(3, SMALL_SEGMENTS);
  const nc = await cluster.connect();
  const stream = await Numbered.create(nc, { num_replicas: 3 }, count);
  await stream.holders(3);
  return { cluster, nc, stream };
}

const eachFile = (pattern: RegExp, harm: (path: string) => Promise<void>) => async (broker: TestBroker) => {
  const paths = await filesOf(broker, pattern);
  expect(paths).not.toEqual([]);
  for (const path of paths) await harm(path);
};
const remove = (path: string) => rm(path, { recursive: true });
const overwrite = async (path: string) => writeFile(path, (await readFile(path)).fill(7));

test.each<[string, (broker: TestBroker) => Promise<unknown>, RegExp]>([
  ["a flipped bit", (broker) => spoil(broker, 5), /Repaired the damage/],
  ["deleted segments", eachFile(/^streams.*segment$/, remove), /Repaired the damage/],
  ["segments cut short", eachFile(/^streams.*segment$/, (path) => truncate(path, 8)), /Repaired the damage/],
  ["both checkpoints bad", eachFile(/^streams.*checkpoint/, overwrite), /Moved a replica/],
  ["both copies of the marks bad", eachFile(/^marks/, overwrite), /Moved a replica/],
  ["both copies of its id bad", eachFile(/^broker/, overwrite), /Wrote it anew/],
  ["no directory of streams", eachFile(/^streams$/, remove), /files are gone/],
  ["an empty volume", (broker) => broker.wipe(), /Joining the cluster/],
])("a broker that returns with %s gets everything back from its peers", async (_, harm, report) => {
  const { cluster, stream } = await filledCluster();
  const victim = cluster.brokers[2];
  await victim.stop();
  await harm(victim);
  victim.log.length = 0;
  await victim.start();
  expect(await stream.missingOnAny(3)).toEqual([]);
  await logged(victim, report);
});

test("every replica may be damaged, as long as each message has a good copy somewhere", async () => {
  const { cluster, stream } = await filledCluster();
  await stopAll(cluster);
  for (const [position, broker] of cluster.brokers.entries()) await spoil(broker, 5 + 20 * position);
  await startAll(cluster);
  await stream.holders(3);
  expect(await stream.missingOnAny(3)).toEqual([]);
});

test("the scrubber repairs rot that nobody reads", async () => {
  const { cluster, stream } = await filledCluster();
  const follower = cluster.named((await stream.holders(3))[1]);
  await follower.stop();
  const path = await spoil(follower, 5);
  await follower.start();
  await logged(follower, /Repaired the damage/);
  expect(await metricsOf(follower)).toMatchObject({ damage_found_total: 1, repairs_total: 1 });
  await eventually(async () => expect(await filesOf(follower, /segment$/)).not.toContain(path));
});

test("a log that is short of its mark helps no replica that lacks an acknowledged message to lead", async () => {
  const cluster = await startTestCluster(3);
  const stream = await Numbered.create(await cluster.connect(), { num_replicas: 3 }, 10);
  const [complete, cut, behind] = (await stream.holders(3)).map((name) => cluster.named(name));
  await behind.stop();
  await eventually(() => stream.info());
  await stream.publish(10);
  await cut.stop();
  await complete.stop();
  await eachFile(/^streams.*segment$/, (path) => truncate(path, 8))(cut);
  await Promise.all([cut.start(), behind.start()]);
  await logged(cut, /good only to byte 8/);
  await eventually(async () => expect((await stream.api("INFO")).error?.err_code).toBe(10008));

  await complete.start();
  expect(await stream.missingOnAny(3)).toEqual([]);
});

test("with no good copy anywhere the rest is served, and the range is dropped only on command", async () => {
  const { cluster, stream } = await filledCluster();
  await stopAll(cluster);
  for (const broker of cluster.brokers) await spoil(broker, 15);
  await startAll(cluster);
  const missing = await stream.missing();
  expect(missing).toContain(15);
  expect(missing.length).toBeLessThanOrEqual(10);
  expect((await stream.api("MSG.GET", { seq: 15 })).error.description).toMatch(/no good copy of messages/);
  expect((await stream.info()).state).toMatchObject({ messages: 400, lost: { msgs: missing } });

  expect((await stream.api("RECOVER")).state).toMatchObject({ messages: 400 - missing.length, last_seq: 400 });
  await stream.holders(3);
  await stream.publish(1);
  expect(await stream.missing()).toEqual(missing);
  expect((await stream.api("RECOVER")).error.description).toMatch(/nothing to recover/);
});

test("a damaged catalog deletes nothing", async () => {
  const { cluster, nc, stream } = await filledCluster(50);
  const single = await Numbered.create(nc, { name: "ONE" }, 50);
  const victim = cluster.named((await single.holders(1))[0]);
  await stopAll(cluster);
  await eachFile(/^catalog.*checkpoint/, (path) => truncate(path, 20))(victim);
  await victim.start();
  await logged(victim, /checkpoint is damaged.*Moved the catalog/);
  await startAll(cluster);
  await cluster.ready();
  expect(await single.missing()).toEqual([]);
  expect(await stream.missingOnAny(3)).toEqual([]);
});
