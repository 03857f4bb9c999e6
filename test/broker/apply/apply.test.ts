import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { Kvm } from "@nats-io/kv";
import { Objm } from "@nats-io/obj";
import { nanos } from "@nats-io/transport-node";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { applyDesired, targetOf } from "../../../broker/apply/apply-desired.ts";
import { applyConsumer, applyStream } from "../../../broker/apply/apply.ts";
import { capReplicas } from "../../../broker/apply/desired.ts";
import { DEFAULT_ACCOUNT } from "../../../broker/model/account.ts";
import { KEY_VALUE } from "../../../crds/key-value.ts";
import { readManifests } from "../../../crds/manifests.ts";
import { OBJECT_STORE } from "../../../crds/object-store.ts";
import type { StoredKind } from "../../../crds/stored.ts";
import { startTestBroker } from "../../support/brokers.ts";

const EXAMPLES = ["courses", "buckets"].map((name) => join(import.meta.dirname, `../../../examples/${name}.yaml`));

async function start() {
  const broker = await startTestBroker();
  const connection = await broker.connect();
  const { manager } = broker.broker.streams!.account(DEFAULT_ACCOUNT);
  return { manager, client: jetstream(connection), api: await jetstreamManager(connection) };
}

test("the examples are created once, with their replicas capped for a lone broker", async () => {
  const { manager, api } = await start();
  const { desired, notices } = capReplicas((await readManifests(EXAMPLES)).desired, 1);
  expect(notices).toContain("The stream COURSES asks for 3 replicas and gets 1, one per broker.");
  for (const expected of ["created", "none"]) {
    for (const item of desired) expect((await applyDesired(targetOf(manager), item)).change.kind).toBe(expected);
  }
  expect(await api.streams.names().next()).toEqual(["COURSES", "KV_settings", "OBJ_uploads"]);
});

test("what a client has changed or added is put back", async () => {
  const { manager, api } = await start();
  const draft = { name: "S", maxMessages: 10 };
  await applyStream(manager, draft);
  await api.streams.update("S", { max_msgs: 5, metadata: { by: "hand" }, republish: { src: "S", dest: "copy" } });
  const { change, info } = await applyStream(manager, draft);
  expect(change).toEqual({ kind: "updated", fields: ["maxMessages", "metadata", "republish"] });
  expect(info.config).toMatchObject({ maxMessages: 10 });
  expect(info.config.republish).toBeUndefined();
});

test("a draft pauses a consumer, and one without the pause resumes it", async () => {
  const { manager, api } = await start();
  const draft = { name: "C", durable: true };
  await expect(applyConsumer(manager, "S", draft)).rejects.toMatchObject({ failure: "streamNotFound" });
  await applyStream(manager, { name: "S" });
  await applyConsumer(manager, "S", draft);
  await applyConsumer(manager, "S", { ...draft, pauseUntil: "2100-01-01T01:00:00+01:00" });
  expect((await api.consumers.info("S", "C")).paused).toBe(true);
  await applyConsumer(manager, "S", draft);
  expect((await api.consumers.info("S", "C")).paused).toBeFalsy();
});

test("a sealed stream can be created and edited, and is not taken to have drifted", async () => {
  const { manager } = await start();
  const draft = { name: "S", sealed: true, maxAgeNs: 3600e9, allowRollup: true };
  expect((await applyStream(manager, draft)).info.config.sealed).toBe(true);
  expect((await applyStream(manager, draft)).change).toEqual({ kind: "none" });
  expect((await applyStream(manager, { ...draft, description: "closed" })).change).toMatchObject({
    fields: ["description"],
  });
});

describe("a bucket's stream is the one that the official client builds", () => {
  const draftOf = (kind: StoredKind, spec: object) => kind.draft(kind.spec.parse({ replicas: 1, ...spec }), "b");

  test("for a KeyValue, but for the deny_delete that ADR-8 asks for and this client leaves out", async () => {
    const [theirs, ours] = [await start(), await start()];
    const republish = { src: "$KV.b.>", dest: "changes.>" };
    const options = { history: 3, ttl: 60_000, markerTTL: 5000, maxValueSize: 1024, max_bytes: 1e6, compression: true };
    await new Kvm(theirs.client).create("b", { ...options, republish, description: "d" });
    const spec = {
      history: 3,
      ttl: "1m",
      limitMarkerTtl: "5s",
      maxValueSize: "1Ki",
      maxBytes: "1M",
      compression: true,
    };
    const draft = draftOf(KEY_VALUE, {
      ...spec,
      republish: { source: "$KV.b.>", destination: "changes.>" },
      description: "d",
    });
    await applyStream(ours.manager, draft);
    const { config } = await theirs.api.streams.info("KV_b");
    expect((await ours.api.streams.info("KV_b")).config).toEqual({ ...config, deny_delete: true });

    const bucket = await new Kvm(ours.client).open("b");
    for (const value of ["1", "2", "3", "4"]) await bucket.put("key", value);
    const history: string[] = [];
    for await (const entry of await bucket.history()) history.push(entry.string());
    expect(history).toEqual(["2", "3", "4"]);
    await bucket.purge("key");
    expect(await bucket.get("key")).toMatchObject({ operation: "PURGE" });
  });

  test("for an ObjectStore", async () => {
    const { manager, client } = await start();
    const store = await new Objm(client).create("b", { ttl: nanos(3_600_000), max_bytes: 1e6, compression: true });
    await store.putBlob({ name: "blob" }, new Uint8Array(10));
    const { change } = await applyStream(
      manager,
      draftOf(OBJECT_STORE, { ttl: "1h", maxBytes: "1M", compression: true }),
    );
    expect(change).toEqual({ kind: "none" });
  });
});
