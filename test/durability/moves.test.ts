import { jetstreamManager, StorageType } from "@nats-io/jetstream";
import type { NatsConnection } from "@nats-io/transport-node";
import { expect, test } from "vitest";
import { eventually, startTestCluster, type TestCluster } from "../support/brokers.ts";
import { filesOf, Numbered, SMALL_SEGMENTS } from "./support.ts";

const ask = async (nc: NatsConnection, subject: string, body: object) =>
  (await nc.request(`$JS.API.${subject}`, JSON.stringify(body), { timeout: 10_000 })).json<any>();

function expectCopiesOn(cluster: TestCluster, names: string[]): Promise<void> {
  return eventually(() => {
    const holding = cluster.brokers.filter(
      ({ running, broker }) => running && broker.streams!.localReplicas().length > 0,
    );
    expect(holding.map(({ name }) => name)).toEqual(names.toSorted());
  });
}

test.each([StorageType.File, StorageType.Memory])("a %s stream's replica count changes in place", async (storage) => {
  const cluster = await startTestCluster(3, SMALL_SEGMENTS);
  const nc = await cluster.connect();
  const { streams } = await jetstreamManager(nc);
  const stream = await Numbered.create(nc, { storage }, 300);
  for (const count of [3, 2, 1, 3]) {
    await streams.update("S", { num_replicas: count });
    await stream.publish(20);
    await expectCopiesOn(cluster, await stream.holders(count));
    expect(await stream.missingOnAny(count)).toEqual([]);
  }
  await expect(streams.update("S", { num_replicas: 5 })).rejects.toThrow(/no suitable peers/);
});

test("a removed peer hands its replica on and deletes its files, even the only one", async () => {
  const cluster = await startTestCluster(3, SMALL_SEGMENTS);
  const stream = await Numbered.create(await cluster.connect(), {}, 300);
  const [peer] = await stream.holders(1);
  const stranger = cluster.brokers.find(({ name }) => name !== peer)!.name;
  expect((await stream.api("PEER.REMOVE", { peer: stranger })).error.err_code).toBe(10040);
  expect(await stream.api("PEER.REMOVE", { peer })).toMatchObject({ success: true });
  await eventually(async () => expect(await filesOf(cluster.named(peer), /^streams\/./)).toEqual([]));
  expect(await stream.holders(1)).not.toEqual([peer]);
  await cluster.restart();
  expect(await stream.missingOnAny(1)).toEqual([]);
});

test("a peer that no broker can replace stays", async () => {
  const cluster = await startTestCluster(3);
  const stream = await Numbered.create(await cluster.connect(), { num_replicas: 3 });
  expect((await stream.api("PEER.REMOVE", { peer: "b1" })).error.err_code).toBe(10075);
  expect(await stream.holders(3)).toContain("b1");
});

test("new tags move a stream", async () => {
  const cluster = await startTestCluster(3, (position) => ({ tags: [`rack:${position}`] }));
  const nc = await cluster.connect();
  const stream = await Numbered.create(nc, { placement: { cluster: "", tags: ["rack:0"] } }, 30);
  await (await jetstreamManager(nc)).streams.update("S", { placement: { cluster: "", tags: ["RACK:2"] } });
  await expectCopiesOn(cluster, ["b2"]);
  expect(await stream.missingOnAny(1)).toEqual([]);
});

test("a removed broker's replicas are rebuilt elsewhere", async () => {
  const cluster = await startTestCluster(4);
  const nc = await cluster.connect();
  const stream = await Numbered.create(nc, { num_replicas: 3 }, 30);
  const [, peer] = await stream.holders(3);
  expect((await ask(nc, "SERVER.REMOVE", { peer })).error.description).toMatch(/is online/);
  expect((await ask(nc, "SERVER.REMOVE", { peer: "nobody" })).error.err_code).toBe(10044);
  await cluster.named(peer).stop();
  await eventually(async () => expect(await ask(nc, "SERVER.REMOVE", { peer })).toMatchObject({ success: true }));
  expect(await stream.holders(3)).not.toContain(peer);
  expect(await stream.missingOnAny(3)).toEqual([]);
});

test("the catalog's leader steps down to the broker that is asked for", async () => {
  const cluster = await startTestCluster(3);
  const nc = await cluster.connect();
  for (const preferred of ["b2", "b0"]) {
    await eventually(async () => {
      expect(await ask(nc, "META.LEADER.STEPDOWN", { placement: { preferred } })).toMatchObject({ success: true });
      expect(cluster.brokers[1].broker.streams!.cluster().catalogLeader).toBe(preferred);
    });
  }
});

test("a stream is not recovered empty while a broker with its data may return", async () => {
  const cluster = await startTestCluster(3);
  const nc = await cluster.connect();
  const stream = await Numbered.create(nc, {}, 5);
  const [peer] = await stream.holders(1);
  await cluster.named(peer).stop();
  await eventually(async () => expect((await stream.api("RECOVER")).error.description).toContain(`start ${peer}`));
  expect(await ask(nc, "SERVER.REMOVE", { peer })).toMatchObject({ success: true });
  expect((await stream.api("RECOVER")).state).toMatchObject({ messages: 0 });
});
