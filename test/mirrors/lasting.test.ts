import { readFile, truncate, writeFile } from "node:fs/promises";
import { jetstreamManager, type JetStreamManager } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { connectTo, leaderOf, managerOf, publishSurely, startServers, untilItWorks } from "../chaos/clients.ts";
import { restore, takeSnapshot } from "../durability/snapshot-client.ts";
import { bodyOf, filesOf, Numbered, SMALL_SEGMENTS } from "../durability/support.ts";
import { collect } from "../jetstream/fixture.ts";
import { eventually, startTestBroker, type BrokerOptions } from "../support/brokers.ts";
import { builtProgram } from "../support/program.ts";

const program = builtProgram();
const range = (first: number, last: number) => Array.from({ length: last - first + 1 }, (_, step) => first + step);

/** All that the stream holds, once its last message has that body. */
function bodiesUpTo(manager: JetStreamManager, stream: string, last: string): Promise<string[]> {
  return untilItWorks(async () => {
    const { state } = await manager.streams.info(stream);
    expect((await manager.streams.getMessage(stream, { seq: state.last_seq }))?.string()).toBe(last);
    const consumer = await manager.jetstream().consumers.get(stream);
    return (await collect(consumer.fetch({ max_messages: state.messages }))).map((message) => message.string());
  });
}

test("every message is copied once and in order, when the leader of a stream that copies and is copied is killed", async () => {
  const servers = await startServers([program.millrace, "serve"], 3);
  const connection = await connectTo(servers);
  const manager = await managerOf(connection);
  await untilItWorks(() => manager.streams.add({ name: "S", num_replicas: 3 }));
  await manager.streams.add({ name: "QUEUE", sources: [{ name: "S" }], retention: "workqueue", num_replicas: 3 });
  await manager.streams.add({ name: "M", mirror: { name: "QUEUE" }, num_replicas: 3 });
  const act = async () => {
    await (await leaderOf(servers, manager, "QUEUE")).child.kill();
  };
  await publishSurely(connection, { subject: "S", count: 400, inFlight: 8, body: String, midway: { after: 100, act } });
  await publishSurely(connection, { subject: "S", count: 1, inFlight: 1, body: () => "end", id: () => "end" });

  const published = await bodiesUpTo(manager, "S", "end");
  expect(published).toHaveLength(401);
  expect(await bodiesUpTo(manager, "M", "end")).toEqual(published);
  await untilItWorks(async () => expect((await manager.streams.info("QUEUE")).state.messages).toBe(0));
});

async function copying(config: object, count: number, options: BrokerOptions = {}) {
  const broker = await startTestBroker(options);
  const nc = await broker.connect();
  const manager = await jetstreamManager(nc);
  const origin = await Numbered.create(nc, {});
  await manager.streams.add({ name: "M", ...config });
  await origin.publish(count);
  await bodiesUpTo(manager, "M", bodyOf(count));
  return { broker, nc, manager, origin };
}

test("a source goes on after a restart and from a snapshot, even with none of its copies left", async () => {
  const { broker, nc, manager, origin } = await copying({ sources: [{ name: "S" }] }, 300, SMALL_SEGMENTS);
  await manager.streams.purge("M");
  await broker.restart();
  await origin.info();
  const snapshots = [await takeSnapshot(nc, "M")];
  await origin.publish(2);
  expect(await bodiesUpTo(manager, "M", bodyOf(302))).toEqual(range(301, 302).map(bodyOf));

  snapshots.push(await takeSnapshot(nc, "S"));
  for (const name of ["M", "S"]) await manager.streams.delete(name);
  for (const snapshot of snapshots) expect((await restore(nc, snapshot)).error).toBeUndefined();
  await origin.publish(1);
  expect(await bodiesUpTo(manager, "M", bodyOf(303))).toEqual(range(301, 303).map(bodyOf));
});

test("a mirror may begin as a snapshot of its origin", async () => {
  const { nc, manager, origin } = await copying({ mirror: { name: "S" } }, 10);
  const snapshot = await takeSnapshot(nc, "S");
  await origin.publish(5);
  const config = { name: "SEEDED", mirror: { name: "S" } };
  expect((await restore(nc, { ...snapshot, config })).error).toBeUndefined();
  expect(await bodiesUpTo(manager, "SEEDED", bodyOf(15))).toEqual(range(1, 15).map(bodyOf));
});

/** The files of the stream that copies. */
async function filesOfCopy(...[broker, pattern]: Parameters<typeof filesOf>): Promise<string[]> {
  for (const path of await filesOf(broker, /^streams\/.*replica/)) {
    if (!(await readFile(path)).includes('"name":"M"')) continue;
    const directory = /^.*\/streams\/[^/]+/.exec(path)![0];
    return (await filesOf(broker, pattern)).filter((each) => each.startsWith(directory));
  }
  throw new Error("the stream has no files");
}

test.for([{ mirror: { name: "S" } }, { sources: [{ name: "S" }] }])(
  "%j repeats nothing after the end of its log is lost",
  async (config) => {
    const { broker, manager, origin } = await copying(config, 40);
    await broker.stop();
    await truncate((await filesOfCopy(broker, /segment$/))[0], 15_000);
    await broker.start();
    await origin.info();
    await origin.publish(1);
    const bodies = await bodiesUpTo(manager, "M", bodyOf(41));
    const lost = (await manager.streams.info("M")).state.lost!.msgs!;
    expect(lost).toContain(40);
    // A source copies the lost messages again, under new sequences.
    expect(bodies).toEqual(
      range(1, 41)
        .filter((each) => !config.mirror || !lost.includes(each))
        .map(bodyOf),
    );
  },
);

test("an idle source whose position went with both checkpoints finds it in its headers", async () => {
  const { broker, nc, manager, origin } = await copying(
    { subjects: ["M"], sources: [{ name: "S" }] },
    10,
    SMALL_SEGMENTS,
  );
  const [first] = await filesOfCopy(broker, /segment$/);
  for (const _ of range(1, 4)) await nc.request("M", "x".repeat(70_000));
  await nc.request("M", "own");
  await manager.streams.purge("M", { filter: "M" });
  await eventually(async () => expect(await filesOfCopy(broker, /segment$/)).not.toContain(first));
  await broker.stop();
  for (const path of await filesOfCopy(broker, /checkpoint/)) await writeFile(path, (await readFile(path)).fill(7, 30));
  await broker.start();
  await origin.info();
  await origin.publish(1);
  const bodies = await bodiesUpTo(manager, "M", bodyOf(11));
  expect(bodies.filter((body) => body.startsWith("<"))).toEqual(range(1, 11).map(bodyOf));
});
