import { readdirSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import { WRONG_RESOURCES } from "../crds/wrong-resources.ts";
import { helmChart, installQuickOperator } from "./support/install.ts";
import { expectReason, resource, useNamespace } from "./support/namespace.ts";

beforeAll(installQuickOperator);

const namespace = useNamespace("validation");
const DRY_RUN = "--dry-run=server";

// On a cluster that does not exist, so that no broker starts.
const STREAM = { cluster: "absent", denyPurge: true };
const CONSUMER = { cluster: "absent", streamName: "S" };
const QUEUE = { cluster: "absent", maxLengthBytes: "1Mi" };

test("the examples are accepted", async () => {
  // The cluster has no KEDA.
  const names = readdirSync("examples").filter((name) => name.endsWith(".yaml") && name !== "keda.yaml");
  const files = names.map((name) => `--filename=examples/${name}`);
  expect(await namespace.kubectl("apply", ...files, DRY_RUN)).toContain("stream.millrace.dev/courses created");
});

test.each([
  ["image.name=millrace", "name"],
  ["operator.logLevel=loud", "logLevel"],
  ["clusterDefaults.storage.size=big", "size"],
  ["clusterDefaults.replicas=3", "replicas"],
])("the chart refuses the value %s", async (value, field) => {
  await expect(helmChart("upgrade", "--set", value, "--dry-run=client")).rejects.toThrow(
    new RegExp(`schema.*${field}`, "s"),
  );
});

test("kubectl explain describes a field", async () => {
  await expect.poll(() => namespace.kubectl("explain", "streams.spec.maxAge")).toContain("How long a message is kept");
});

test.each(WRONG_RESOURCES)("a %s with %j is refused, naming %s", async (kind, spec, field) => {
  await expect(namespace.apply(resource(kind, "wrong", spec), DRY_RUN)).rejects.toThrow(field);
});

test("a name that the brokers cannot take is refused, unless the spec gives another", async () => {
  await expect(namespace.apply(resource("Stream", "a.b"), DRY_RUN)).rejects.toThrow("set spec.name");
  await expect(namespace.apply(resource("BrokerCluster", "x".repeat(44)), DRY_RUN)).rejects.toThrow("at most 43");
  await expect(namespace.apply(resource("Queue", "amq.a"), DRY_RUN)).rejects.toThrow("cannot begin with amq.");
  expect(await namespace.apply(resource("Stream", "a.b", { name: "AB" }), DRY_RUN)).toContain("created");
});

test("a resource whose cluster does not exist says so", async () => {
  await namespace.apply([
    resource("Stream", "edited", STREAM),
    resource("Consumer", "edited", CONSUMER),
    resource("KeyValue", "edited", { cluster: "absent" }),
    resource("Exchange", "edited", { cluster: "absent" }),
    resource("Queue", "edited", QUEUE),
  ]);
  await expectReason(namespace, "stream/edited", "WaitingForCluster", "no BrokerCluster absent");
  expect(await namespace.condition("stream/edited", "Reconciling")).toMatchObject({ status: "True" });
  expect(await namespace.names("brokerclusters")).toEqual([]);
});

test.each([
  ["Stream", { ...STREAM, name: "OTHER" }, "spec.name", "cannot be changed"],
  ["Stream", { ...STREAM, storage: "memory" }, "spec.storage", "cannot be changed"],
  ["Stream", { ...STREAM, cluster: "other" }, "spec.cluster", "cannot be changed"],
  ["Stream", { ...STREAM, account: "other" }, "spec.account", "cannot be changed"],
  ["Stream", { ...STREAM, retention: "workqueue" }, "spec.retention", "to or from workqueue"],
  ["Stream", { ...STREAM, allowMsgCounter: true }, "spec.allowMsgCounter", "cannot be changed"],
  ["Stream", { cluster: "absent" }, "spec.denyPurge", "cannot be turned off"],
  ["Consumer", { ...CONSUMER, streamName: "T" }, "spec.streamName", "cannot be changed"],
  ["Consumer", { ...CONSUMER, durableName: "other" }, "spec.durableName", "cannot be changed"],
  ["Consumer", { ...CONSUMER, ackPolicy: "all" }, "spec.ackPolicy", "cannot be changed"],
  ["Consumer", { ...CONSUMER, deliverSubject: "out" }, "spec.deliverSubject", "stays push or pull"],
  ["KeyValue", { cluster: "absent", bucket: "other" }, "spec.bucket", "cannot be changed"],
  ["Exchange", { cluster: "absent", type: "topic" }, "spec.type", "cannot be changed"],
  ["Exchange", { cluster: "absent", delayed: true }, "spec.delayed", "cannot be changed"],
  ["Queue", { ...QUEUE, messageTtl: "1m" }, "spec.messageTtl", "cannot be changed"],
  ["Queue", { ...QUEUE, maxLengthBytes: 5 }, "spec.maxLengthBytes", "cannot be changed"],
])("the edit of a %s to %j is refused", async (kind, spec, field, reason) => {
  const refusal = new RegExp(`${field}: .*${reason}`);
  await expect(namespace.apply(resource(kind, "edited", spec), DRY_RUN)).rejects.toThrow(refusal);
});

test.each([
  ["Stream", { ...STREAM, name: "edited", storage: "file", persistMode: "default", allowMsgCounter: false }],
  ["Stream", { ...STREAM, retention: "interest", denyDelete: true, replicas: 1 }],
  ["Consumer", { ...CONSUMER, durableName: "edited", maxWaiting: 512, ackWait: "1m" }],
  ["Queue", { ...QUEUE, replicas: 1, bindings: [{ source: "amq.match", arguments: { "x-match": "any", tier: 2 } }] }],
])("the edit of a %s to %j is accepted", async (kind, spec) => {
  expect(await namespace.apply(resource(kind, "edited", spec), DRY_RUN)).toContain("configured");
});

describe("an edit of what a stream copies or how it is partitioned", () => {
  const remote = { url: "nats://a" };
  const BEFORE = {
    plain: ["Stream", {}],
    parted: ["Stream", { partitions: 4 }],
    timed: ["Stream", { allowMsgSchedules: true, partitions: 2, partitionBy: "token:2" }],
    copy: ["Stream", { mirror: { name: "A", remote } }],
    alike: ["KeyValue", { mirror: { name: "alike", remote } }],
    unlike: ["KeyValue", { mirror: { name: "other" } }],
  } satisfies Record<string, [string, object]>;
  type Name = keyof typeof BEFORE;
  const resourceOf = (name: string, spec: object) => resource(BEFORE[name][0], name, { cluster: "absent", ...spec });

  beforeAll(() => namespace.apply(Object.entries(BEFORE).map(([name, [, spec]]) => resourceOf(name, spec))));

  test.each<[Name, object, RegExp]>([
    ["plain", { partitions: 2 }, /spec.partitions: .*cannot be changed/],
    ["plain", { mirror: { name: "A" } }, /spec.mirror: .*cannot be added later/],
    ["parted", { partitions: 5 }, /spec.partitions: .*cannot be changed/],
    ["parted", {}, /spec.partitions: .*cannot be changed/],
    ["parted", { partitions: 4, partitionBy: "token:1" }, /spec.partitionBy: .*cannot be changed/],
    ["timed", { partitions: 2, partitionBy: "token:2" }, /spec.allowMsgSchedules: .*cannot be turned off/],
    ["copy", { mirror: { name: "B", remote } }, /spec.mirror.name: .*cannot be changed/],
    ["copy", { mirror: { name: "A", remote, filterSubject: "a" } }, /spec.mirror.filterSubject: .*cannot be changed/],
    ["copy", { mirror: { name: "A" } }, /spec.mirror.remote: .*cannot be added, removed or renamed/],
    ["unlike", {}, /spec.mirror: .*another bucket's name/],
  ])("of %s to %j is refused", async (name, spec, refusal) => {
    await expect(namespace.apply(resourceOf(name, spec), DRY_RUN)).rejects.toThrow(refusal);
  });

  test.each<[Name, object]>([
    [
      "plain",
      {
        sources: [
          { name: "A", remote },
          { name: "B", remote },
        ],
        deadLetter: { subject: "dead" },
      },
    ],
    ["parted", { partitions: 4, partitionBy: "subject" }],
    ["copy", { mirror: { name: "A", remote: { url: "tls://b:4222,tls://c:4222", secretName: "login" } } }],
    ["copy", {}],
    ["alike", {}],
  ])("of %s to %j is accepted", async (name, spec) => {
    expect(await namespace.apply(resourceOf(name, spec), DRY_RUN)).toContain("configured");
  });
});
