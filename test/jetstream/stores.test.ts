import { randomBytes } from "node:crypto";
import { Kvm } from "@nats-io/kv";
import { Objm } from "@nats-io/obj";
import { expect, test } from "vitest";
import { eventually } from "../support/brokers.ts";
import { collect, Fixture } from "./fixture.ts";

const f = new Fixture();

test("a bucket keeps values, revisions, history and deletes", async () => {
  const bucket = await new Kvm(f.js).create("B", { replicas: 3, history: 2 });
  for (const value of ["1", "2", "3"]) await bucket.put("kept", value);
  for (const key of ["deleted", "purged"]) await bucket.put(key, "x");
  await bucket.delete("deleted");
  await bucket.purge("purged");
  const history = async (key: string) =>
    (await collect(bucket.history({ key }))).map((entry) => `${entry.operation} ${entry.string()}`);
  await f.expectLasting(async () => {
    await eventually(async () => expect((await bucket.get("kept"))?.revision).toBe(3));
    expect(await history("kept")).toEqual(["PUT 2", "PUT 3"]);
    expect(await history("deleted")).toEqual(["PUT x", "DEL "]);
    expect(await history("purged")).toEqual(["PURGE "]);
    expect(await collect(bucket.keys())).toEqual(["kept"]);
  }, "KV_B");
});

test("create and update compare revisions", async () => {
  const bucket = await new Kvm(f.js).create("B", { replicas: 3 });
  const revision = await bucket.create("key", "1");
  await expect(bucket.create("key", "2")).rejects.toMatchObject({ code: 10071 });
  await bucket.update("key", "2", revision);
  await expect(bucket.update("key", "3", revision)).rejects.toMatchObject({ code: 10071 });
  await bucket.delete("key");
  expect(await eventually(() => bucket.create("key", "4"))).toBe(4);
});

test("a watch gives the latest values and then each change, across a leader change and a restart", async () => {
  const bucket = await new Kvm(f.js).create("B", { replicas: 3, history: 5 });
  for (const [key, value] of [
    ["a.1", "old"],
    ["b", "other"],
    ["a.1", "latest"],
  ])
    await bucket.put(key, value);
  const watch = await bucket.watch({ key: "a.*" });
  const seen: string[] = [];
  const watching = (async () => {
    for await (const entry of watch) seen.push(entry.string());
  })();
  const expected = ["latest"];
  await f.expectLasting(async () => {
    expected.push(`change ${expected.length}`);
    await bucket.put("a.2", expected.at(-1)!);
    await eventually(() => expect(seen).toEqual(expected));
  }, "KV_B");
  watch.stop();
  await watching;
});

test("a key with a TTL is purged", async () => {
  const bucket = await new Kvm(f.js).create("B", { replicas: 3, markerTTL: 60_000 });
  await bucket.create("key", "x", "1s");
  await eventually(async () => expect((await bucket.get("key"))?.operation).toBe("PURGE"));
});

test("an object store keeps, replaces, links and deletes objects", async () => {
  const store = await new Objm(f.js).create("O", { replicas: 3 });
  const content = randomBytes(3_000_000);
  await store.putBlob({ name: "big" }, randomBytes(500_000));
  const info = await store.putBlob({ name: "big" }, content);
  await store.link("alias", info);
  await store.putBlob({ name: "gone" }, randomBytes(10));
  await store.delete("gone");
  await f.expectLasting(async () => {
    expect(content.equals((await eventually(() => store.getBlob("alias")))!)).toBe(true);
    expect((await store.list()).map((each) => each.name)).toEqual(["big", "alias"]);
    expect((await store.status()).size).toBeLessThan(3_100_000);
  }, "OBJ_O");
});
