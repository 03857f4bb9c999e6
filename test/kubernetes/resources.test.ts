import { jetstream, jetstreamManager, type JetStreamClient, type JetStreamManager } from "@nats-io/jetstream";
import { Kvm } from "@nats-io/kv";
import { Objm } from "@nats-io/obj";
import { nanos } from "@nats-io/transport-node";
import { beforeAll, describe, expect, test } from "vitest";
import { testAmqp } from "./features/amqp.ts";
import { testDeadLetters } from "./features/dead-letters.ts";
import { testMigration } from "./features/migration.ts";
import { testPartitions } from "./features/partitions.ts";
import { installQuickOperator } from "./support/install.ts";
import { expectReason, resource, useNamespace, withOperatorStopped } from "./support/namespace.ts";
import { NODE_ADDRESS } from "./support/node-address.ts";
import { operatorMetric } from "./support/operator.ts";
import { run } from "./support/programs.ts";
import { startTraffic, type Traffic } from "./support/traffic.ts";

beforeAll(installQuickOperator);

const namespace = useNamespace("resources");
let client: JetStreamClient;
let manager: JetStreamManager;

const applyReady = (...objects: object[]) => namespace.applyReady(...objects);
const trafficOn = (stream: string, consumer: string) => startTraffic(namespace, "default", stream, stream, consumer);
const expectEvent = (kind: string, name: string, event: RegExp) =>
  expect.poll(() => namespace.events(kind, name)).toContainEqual(expect.stringMatching(event));

const streamConfig = async (name: string) => (await manager.streams.info(name)).config;
const streamNames = () => manager.streams.names().next();
const unmanaged = async () => (await namespace.get("brokercluster/default")).status.unmanaged ?? [];

test("a Consumer that comes before its Stream, and before any broker, waits for both", async () => {
  await namespace.apply(resource("Consumer", "early", { streamName: "late" }));
  await expectReason(namespace, "consumer/early", "WaitingForCluster");
  await applyReady(resource("Stream", "first"));
  await expectReason(namespace, "consumer/early", "WaitingForStream", "no stream late");
  await applyReady(resource("Stream", "late"));
  await namespace.waitReady("consumer/early");

  const connection = await namespace.connect();
  client = jetstream(connection);
  manager = await jetstreamManager(connection);
  expect((await manager.consumers.info("late", "early")).config).toMatchObject({
    durable_name: "early",
    ack_policy: "explicit",
    ack_wait: nanos(30_000),
  });
});

test("edits are followed, and a removed field returns to its default", async () => {
  await applyReady(
    resource("Stream", "edited", { subjects: ["edited.a"], maxMsgs: 10 }),
    resource("Consumer", "edited", { streamName: "edited", maxDeliver: 3 }),
  );
  await client.publish("edited.a", "kept");
  await applyReady(
    resource("Stream", "edited", { subjects: ["edited.*"], maxAge: "7d", maxBytes: "1Mi" }),
    resource("Consumer", "edited", { streamName: "edited", ackWait: "1m", pauseUntil: "2100-01-01T00:00:00Z" }),
  );
  expect(await manager.streams.info("edited")).toMatchObject({
    config: { subjects: ["edited.*"], max_msgs: -1, max_age: nanos(7 * 86_400_000), max_bytes: 1 << 20 },
    state: { messages: 1 },
  });
  expect(await manager.consumers.info("edited", "edited")).toMatchObject({
    config: { max_deliver: -1, ack_wait: nanos(60_000) },
    paused: true,
  });
  await expect
    .poll(async () => (await namespace.events("Stream", "edited")).sort())
    .toEqual(["Normal Created: Created stream edited.", expect.stringMatching(/^Normal Updated: .*maxAge/)]);
  expect(await namespace.kubectl("get", "mstream", "edited")).toMatch(
    /True +Serving +edited +millrace-\S+ +3\/3 +1 +\d+/,
  );
  expect(await namespace.kubectl("get", "mconsumer", "edited")).toMatch(/PENDING[^]*True +Serving +edited +1 +0/);
});

test("a stream with more replicas is Ready only once they are in sync", async () => {
  await applyReady(resource("Stream", "widened", { replicas: 1 }));
  await client.publish("widened", "kept");
  await applyReady(resource("Stream", "widened", { replicas: 3 }));
  expect((await namespace.get("stream/widened")).status).toMatchObject({ inSync: "3/3", messages: 1 });
});

test("server-side apply meets no conflict, and leaves no difference", async () => {
  const objects = (deletionPolicy: string) => [
    resource("Stream", "applied", { deletionPolicy }),
    resource("BrokerCluster", "default", { deletionPolicy }),
  ];
  for (const policy of ["Delete", "Retain"]) {
    await namespace.apply(objects(policy), "--server-side");
    await namespace.waitReady("stream/applied", "brokercluster/default");
    const input = objects(policy).map((object) => JSON.stringify(object));
    expect(await run("kubectl", ["diff", "-n", namespace.name, "--server-side", "-f", "-"], input.join("\n"))).toBe("");
  }
});

test("a consumer whose filter matches none of its stream's subjects says so, until one does", async () => {
  await applyReady(
    resource("Stream", "filtered", { subjects: ["orders.*"] }),
    resource("Consumer", "filtered", { streamName: "filtered", filterSubject: "order.new" }),
  );
  await expectReason(namespace, "consumer/filtered", "FilterMatchesNothing", "orders.*order.new");
  await expectEvent("Consumer", "filtered", /^Warning FilterMatchesNothing/);
  await applyReady(resource("Stream", "filtered", { subjects: ["order.*"] }));
  await expectReason(namespace, "consumer/filtered", "Serving");
});

test("a stream that a client made is adopted with its messages", async () => {
  await manager.streams.add({ name: "found", max_msgs: 5 });
  await client.publish("found", "kept");
  await applyReady(resource("Stream", "found", { replicas: 1 }));
  expect(await manager.streams.info("found")).toMatchObject({ config: { max_msgs: -1 }, state: { messages: 1 } });
  await expectEvent("Stream", "found", /^Normal Adopted: .*maxMessages/);
});

test("what only the brokers can refuse stalls with their reason, until it is corrected", async () => {
  await namespace.apply(resource("Stream", "overlap", { subjects: ["first"] }));
  await expectReason(namespace, "stream/overlap", "Refused", "subjects overlap");
  expect(await namespace.condition("stream/overlap", "Stalled")).toMatchObject({ status: "True" });
  await expectEvent("Stream", "overlap", /^Warning Refused/);
  await applyReady(resource("Stream", "overlap", { subjects: ["second"] }));
  expect(await namespace.condition("stream/overlap", "Stalled")).toBeUndefined();
});

describe("drift", () => {
  const OBJECTS = ["stream/drifting", "consumer/drifting"];
  let traffic: Traffic;

  async function drift(): Promise<void> {
    await manager.consumers.delete("drifting", "drifting");
    await manager.streams.update("drifting", { max_msgs: 500_000 });
  }

  async function expectRepaired(): Promise<void> {
    await expect.poll(() => streamConfig("drifting")).toMatchObject({ max_msgs: 1_000_000 });
    await expect
      .poll(() => manager.consumers.info("drifting", "drifting"))
      .toMatchObject({ config: { max_deliver: 4 } });
    const { items } = await namespace.get(...OBJECTS);
    expect(items.map(({ metadata }) => metadata.generation)).toEqual([1, 1]);
  }

  test("is repaired without a write to either spec", async () => {
    await applyReady(
      resource("Stream", "drifting", { maxMsgs: 1_000_000 }),
      resource("Consumer", "drifting", { streamName: "drifting", maxDeliver: 4 }),
      resource("Consumer", "reader", { streamName: "drifting" }),
    );
    traffic = await trafficOn("drifting", "reader");
    await drift();
    await expectRepaired();
    await expectEvent("Stream", "drifting", /^Warning DriftRepaired: .*maxMessages/);
    await expectEvent("Consumer", "drifting", /^Warning DriftRepaired: .*was gone/);
  });

  test("that happens while the operator is stopped is repaired when it starts", async () => {
    await withOperatorStopped(async () => {
      await drift();
      expect(await streamConfig("drifting")).toMatchObject({ max_msgs: 500_000 });
    });
    await expectRepaired();
    await traffic.finish();
  });

  test("that removes a stream brings it back, with its consumers", async () => {
    await manager.streams.delete("drifting");
    await expectRepaired();
    await expectEvent("Stream", "drifting", /^Warning DriftRepaired: .*was gone/);
  });

  test("stands while the resource is suspended", async () => {
    await namespace.kubectl("annotate", "stream/drifting", "millrace.dev/suspend=true");
    await expectReason(namespace, "stream/drifting", "Suspended");
    // Twice, so that a whole resync has passed.
    for (let round = 0; round < 2; round++) {
      await (round === 0 ? drift() : manager.consumers.delete("drifting", "drifting"));
      await expect.poll(() => manager.consumers.info("drifting", "drifting")).toBeDefined();
    }
    expect(await streamConfig("drifting")).toMatchObject({ max_msgs: 500_000 });
    await namespace.kubectl("annotate", "stream/drifting", "millrace.dev/suspend-");
    await expectRepaired();
  });
});

describe("deleting a resource", () => {
  test("keeps the messages and the consumer's position, lists them, and a new resource adopts them", async () => {
    const objects = [resource("Stream", "kept"), resource("Consumer", "kept", { streamName: "kept" })];
    await applyReady(...objects);
    const traffic = await trafficOn("kept", "kept");
    const { created } = await manager.consumers.info("kept", "kept");
    expect((await namespace.get("stream/kept")).metadata.finalizers).toBeUndefined();

    await namespace.kubectl("delete", "stream/kept", "consumer/kept");
    await expect.poll(unmanaged).toEqual(["kept", "kept/kept"]);
    await applyReady(...objects);
    await expect.poll(unmanaged).toEqual([]);
    await traffic.finish();
    expect(await manager.consumers.info("kept", "kept")).toMatchObject({ created });
  });

  test("with deletionPolicy: Delete deletes its data, and no other", async () => {
    await applyReady(
      resource("Stream", "doomed", { deletionPolicy: "Delete" }),
      resource("Consumer", "doomed", { streamName: "kept", deletionPolicy: "Delete" }),
    );
    const traffic = await trafficOn("kept", "kept");
    await namespace.kubectl("delete", "consumer/doomed", "stream/doomed");
    await expect(manager.consumers.info("kept", "doomed")).rejects.toThrow("consumer not found");
    await expect.poll(streamNames).not.toContain("doomed");
    await traffic.finish();
  });

  test("that has an heir keeps the data whatever the policy, so a rename is safe in either order", async () => {
    const named = (name: string) => [
      resource("Stream", name, { name: "RENAMED", description: name, deletionPolicy: "Delete" }),
      resource("Consumer", name, { streamName: "RENAMED", durableName: "reader", deletionPolicy: "Delete" }),
    ];
    await applyReady(...named("name-a"));
    const traffic = await trafficOn("RENAMED", "reader");
    const { created } = await manager.consumers.info("RENAMED", "reader");

    await namespace.apply(named("name-b"));
    await expectReason(namespace, "stream/name-b", "NameTaken", "Stream name-a");
    await namespace.kubectl("delete", "stream/name-a", "consumer/name-a");
    await namespace.waitReady("stream/name-b", "consumer/name-b");

    await namespace.kubectl("delete", "stream/name-b", "consumer/name-b", "--wait=false");
    await applyReady(...named("name-c"));
    await expectEvent("Stream", "name-b", /^Normal Kept: .*name-c/);
    await traffic.finish();
    expect(await streamConfig("RENAMED")).toMatchObject({ description: "name-c" });
    expect(await manager.consumers.info("RENAMED", "reader")).toMatchObject({ created });
  });

  test("that was never in effect leaves the stream of that name alone", async () => {
    await manager.streams.add({ name: "foreign", storage: "memory" });
    await namespace.apply(resource("Stream", "foreign", { deletionPolicy: "Delete" }));
    await expectReason(namespace, "stream/foreign", "Refused", "storage");
    await namespace.kubectl("delete", "stream/foreign");
    expect(await streamConfig("foreign")).toMatchObject({ storage: "memory" });
  });
});

test("the official client opens the buckets of a KeyValue and an ObjectStore", async () => {
  await namespace.kubectl("apply", "-f", "examples/buckets.yaml");
  await namespace.waitReady("keyvalue/settings", "objectstore/uploads");

  const settings = await new Kvm(client).open("settings");
  await settings.put("colour", "green");
  expect((await settings.get("colour"))?.string()).toBe("green");
  expect(await settings.status()).toMatchObject({ history: 5, replicas: 3, maxValueSize: 65_536 });

  const uploads = await new Objm(client).open("uploads");
  const blob = new Uint8Array(300_000).fill(7);
  await uploads.putBlob({ name: "blob" }, blob);
  expect(Buffer.compare((await uploads.getBlob("blob"))!, blob)).toBe(0);
});

test("a bucket follows its resource's edits and deletion policy", async () => {
  await applyReady(
    resource("KeyValue", "settings", { history: 1, deletionPolicy: "Delete" }),
    resource("ObjectStore", "uploads", { description: "edited" }),
  );
  const settings = await new Kvm(client).open("settings");
  expect(await settings.status()).toMatchObject({ history: 1, maxValueSize: -1 });
  expect((await settings.get("colour"))?.string()).toBe("green");

  await namespace.kubectl("delete", "keyvalue/settings", "objectstore/uploads");
  await expect.poll(streamNames).not.toContain("KV_settings");
  const uploads = await new Objm(client).open("uploads");
  expect(await uploads.status()).toMatchObject({ description: "edited" });
  expect(await uploads.info("blob")).toMatchObject({ size: 300_000 });
});

describe("dead letters", () => {
  testDeadLetters(namespace);
});

describe("partitions", () => {
  testPartitions(namespace);
});

describe.runIf(NODE_ADDRESS)("a migration from nats-server", () => {
  testMigration(namespace);
});

describe("AMQP", () => {
  testAmqp(namespace);
});

test("while nothing happens, the operator writes nothing", async () => {
  async function requests(pattern: RegExp): Promise<number> {
    const metrics = (await run("kubectl", ["get", "--raw", "/metrics"])).split("\n");
    const lines = metrics.filter((line) => line.startsWith("apiserver_request_total{") && pattern.test(line));
    return lines.reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
  }
  // Every type that it may write to, apart from its Lease.
  const types =
    "statefulsets|services|configmaps|poddisruptionbudgets|secrets|pods|persistentvolumeclaims|events|jobs|cronjobs";
  const writes = new RegExp(`(group="millrace.dev"|resource="(${types})").*verb="(PUT|PATCH|POST|APPLY|DELETE)"`);
  const clusterSteps = () => operatorMetric("steps_total", 'kind="BrokerCluster"');
  async function writesOverTwoResyncs(): Promise<number> {
    const [written, stepped] = [await requests(writes), await clusterSteps()];
    await expect.poll(clusterSteps, { interval: 1000 }).toBeGreaterThan(stepped + 2);
    return (await requests(writes)) - written;
  }
  // Other tests' namespaces may still be on their way out.
  await expect.poll(writesOverTwoResyncs).toBe(0);
});

test("deleting the namespace does not hang on a finalizer", async () => {
  expect((await namespace.get("stream/name-c")).metadata.finalizers).toHaveLength(1);
  await namespace.disconnect();
  expect(await namespace.kubectl("delete", "namespace", namespace.name, "--timeout=150s")).toContain("deleted");
});
