import { Kvm } from "@nats-io/kv";
import { expect, test } from "vitest";
import { connectTo, leaderOf, managerOf, startServers, untilCurrent, untilItWorks } from "../chaos/clients.ts";
import { builtProgram } from "../support/program.ts";

const KILLS = 10;
const KEYS = Array.from({ length: 8 }, (_, position) => `key${position}`);
const program = builtProgram();

test("the replicas of a bucket agree after its leader was killed ten times", { timeout: 240_000 }, async () => {
  const servers = await startServers([program.millrace, "serve"], 3);
  const connection = await connectTo(servers);
  const manager = await managerOf(connection);
  const buckets = new Kvm(manager.jetstream());
  const bucket = await untilItWorks(() => buckets.create("B", { replicas: 3 }));

  const acknowledged = new Map<string, { value: number; revision: number }>();
  const killed = new AbortController();
  let puts = 0;
  const writers = KEYS.map(async (key) => {
    for (let value = 0; !killed.signal.aborted; value++, puts++) {
      const revision = await untilItWorks(() => bucket.put(key, String(value), { timeout: 500 }));
      acknowledged.set(key, { value, revision });
    }
  });
  try {
    for (let kill = 0; kill < KILLS; kill++) {
      const goal = puts + 5 * KEYS.length;
      await untilItWorks(() => expect(puts).toBeGreaterThan(goal));
      const leader = await leaderOf(servers, manager, "KV_B");
      await leader.child.kill();
      await leader.start();
    }
  } finally {
    killed.abort();
    await Promise.all(writers);
  }

  const readings: { value: number; revision: number }[][] = [];
  for (const server of servers.all) {
    await untilCurrent(manager, "KV_B");
    await untilItWorks(async () => {
      const stepDown = JSON.stringify({ placement: { preferred: server.name } });
      await connection.request("$JS.API.STREAM.LEADER.STEPDOWN.KV_B", stepDown);
      expect((await leaderOf(servers, manager, "KV_B")).name).toBe(server.name);
    });
    const entries = await untilItWorks(() => Promise.all(KEYS.map((key) => bucket.get(key))));
    readings.push(entries.map((entry) => ({ value: Number(entry?.string()), revision: entry!.revision })));
  }
  expect(readings).toEqual([readings[0], readings[0], readings[0]]);
  for (const [position, key] of KEYS.entries()) {
    expect(readings[0][position].value).toBe(acknowledged.get(key)!.value);
    expect(readings[0][position].revision).toBeGreaterThanOrEqual(acknowledged.get(key)!.revision);
  }
});
