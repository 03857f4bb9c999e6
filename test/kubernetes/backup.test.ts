import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { describe, expect, test } from "vitest";
import { survey } from "../../broker/backup/archive.ts";
import { retrying } from "../../broker/backup/failures.ts";
import { S3Store } from "../../broker/backup/s3-store.ts";
import { installQuickOperator } from "./support/install.ts";
import { expectReason, resource, useNamespace, type Namespace } from "./support/namespace.ts";
import { NODE_ADDRESS } from "./support/node-address.ts";
import { BUCKET, ENDPOINT, KEYS, useObjectStorage } from "./support/object-storage.ts";
import { createRestrictedNamespace } from "./support/programs.ts";
import { readStream, startTraffic } from "./support/traffic.ts";

const CLUSTER = "brokercluster/default";
/** No test meets it, so the only backups are those that a test starts. */
const SELDOM = "0 0 29 2 *";

const statusOf = async (namespace: Namespace) => (await namespace.get(CLUSTER)).status;
const eventsOf = async (namespace: Namespace) =>
  (await namespace.get("events", "--field-selector=involvedObject.kind=BrokerCluster")).items.map(
    ({ reason }) => reason,
  );

let manualRuns = 0;

async function backUpNow(namespace: Namespace): Promise<any> {
  const latest = async () => (await statusOf(namespace)).backup?.lastSuccess;
  const before = await latest();
  await expect.poll(() => namespace.names("cronjobs")).toEqual(["default-backup"]);
  await namespace.kubectl("create", "job", `by-hand-${++manualRuns}`, "--from=cronjob/default-backup");
  await expect.poll(latest).not.toEqual(before);
  return latest();
}

describe.runIf(NODE_ADDRESS)("with an S3 server", () => {
  useObjectStorage();
  const namespace = useNamespace("s3");
  const s3 = { endpoint: ENDPOINT, bucket: BUCKET, secretName: "keys" };
  const secret = {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "keys" },
    stringData: { AWS_ACCESS_KEY_ID: KEYS.accessKey, AWS_SECRET_ACCESS_KEY: KEYS.secretKey },
  };
  const assets = [
    resource("Stream", "orders", { subjects: ["orders"] }),
    resource("Consumer", "billing", { streamName: "orders", ackWait: "2s" }),
  ];

  function storeWith(keys: typeof KEYS): S3Store {
    const place = { endpoint: new URL(ENDPOINT), region: "us-east-1", bucket: BUCKET, ...keys };
    return new S3Store({ ...place, folder: `${namespace.name}/default` }, retrying(0, console.error));
  }

  test("a deleted namespace comes back from its backup, and loses only what came after that began", async () => {
    await installQuickOperator();
    const backup = { schedule: SELDOM, keep: 1, s3 };
    await namespace.apply([secret, resource("BrokerCluster", "default", { backup }), ...assets]);
    await namespace.waitReady("consumer/billing", CLUSTER);
    // No resource names this one, and it needs more brokers than the new cluster's resources will ask for.
    const original = await jetstreamManager(await namespace.connect());
    await original.streams.add({ name: "UNMANAGED", subjects: ["unmanaged"], num_replicas: 3 });
    await original.jetstream().publish("unmanaged", "kept");

    const traffic = await startTraffic(namespace, "default", "orders", "orders", "billing");
    const floorOf = async (manager = original) =>
      (await manager.consumers.info("orders", "billing")).ack_floor.stream_seq;
    await expect.poll(floorOf).toBeGreaterThan(0);
    const [promised, floorBefore] = [new Map(traffic.acknowledged), await floorOf()];
    const made = await backUpNow(namespace);
    expect(made).toMatchObject({ streams: 2, bytes: expect.any(Number) });
    await traffic.progress();
    const { clusterId } = await statusOf(namespace);
    await namespace.kubectl("delete", "namespace", namespace.name);
    await traffic.stop();
    await namespace.disconnect();

    await createRestrictedNamespace(namespace.name);
    await namespace.apply([secret, resource("BrokerCluster", "default", { backup, restoreFrom: { s3 } })]);
    await expectReason(namespace, CLUSTER, "Restoring");
    expect(await namespace.names("cronjobs,services")).toEqual(["millrace-default-headless"]);
    await expect.poll(async () => (await statusOf(namespace)).restoreBrokers).toBe(3);
    await namespace.apply(assets);
    await namespace.waitReady("consumer/billing", CLUSTER);
    expect(await statusOf(namespace)).toMatchObject({
      brokers: 3,
      restoredFrom: { name: made.name, succeeds: clusterId },
    });

    const connection = await namespace.connect();
    const restored = await readStream(connection, "orders");
    expect(restored.size).toBeGreaterThanOrEqual(promised.size);
    expect(restored.size).toBeLessThan(traffic.acknowledged.size);
    expect([...restored]).toEqual([...traffic.acknowledged].slice(0, restored.size));
    expect([...(await readStream(connection, "UNMANAGED"))]).toEqual([[1, "kept"]]);
    const floor = await floorOf(await jetstreamManager(connection));
    expect(floor).toBeGreaterThanOrEqual(floorBefore);

    const resumed = await startTraffic(namespace, "default", "orders", "orders", "billing");
    const next = await backUpNow(namespace);
    await resumed.finish();
    const missed = [...restored.values()].filter((text) => !traffic.received.has(text) && !resumed.received.has(text));
    const repeated = [...restored].filter(([sequence, text]) => sequence <= floor && resumed.received.has(text));
    expect({ missed, repeated }).toEqual({ missed: [], repeated: [] });
    expect((await survey(storeWith(KEYS))).filter(({ finished }) => finished)).toMatchObject([{ name: next.name }]);
    expect(await storeWith(KEYS).files(made.name)).toEqual([]);
    expect(await eventsOf(namespace)).toEqual(expect.arrayContaining(["Restored", "BackedUp"]));
  });

  test("the server's refusal of a wrong key is passed on", async () => {
    await expect(storeWith({ ...KEYS, secretKey: "wrong" }).folders()).rejects.toThrow(/SignatureDoesNotMatch/);
  });
});

describe("with a volume claim", () => {
  const namespace = useNamespace("claim");
  const place = { claimName: "backups" };
  const claim = {
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    metadata: { name: "backups" },
    spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
  };
  const stream = resource("Stream", "notes", { subjects: ["notes"], replicas: 1 });
  const cluster = (name: string, spec: object) => resource("BrokerCluster", name, spec);
  const notesOn = async (name: string) => [...(await readStream(await namespace.connect(name), "notes")).values()];

  test("a place must be one of the two", async () => {
    await installQuickOperator();
    await expect(namespace.apply(cluster("default", { restoreFrom: {} }))).rejects.toThrow(/either claimName or s3/);
  });

  test("the schedule makes a backup, and a restoreFrom leaves a cluster with streams alone", async () => {
    await namespace.apply([claim, cluster("default", {}), stream]);
    await namespace.waitReady("stream/notes");
    const client = jetstream(await namespace.connect());
    await client.publish("notes", "saved");
    await namespace.apply(cluster("default", { backup: { schedule: "@every 5s", ...place } }));
    await expect.poll(async () => (await statusOf(namespace)).backup?.lastSuccess?.streams).toBe(1);

    await namespace.apply(cluster("default", { restoreFrom: place }));
    await expect.poll(() => namespace.names("cronjobs,jobs,pods")).toEqual(["millrace-default-0"]);
    await client.publish("notes", "later");
    await expectReason(namespace, CLUSTER, "Serving");
    expect((await statusOf(namespace)).restoredFrom).toEqual({ skipped: true });
    expect(await notesOn("default")).toEqual(["saved", "later"]);
  });

  test("a new, empty cluster may not write among another's backups, and restores them once it names one", async () => {
    const theirs = { ...place, path: `${namespace.name}/default` };
    const backup = { schedule: "@every 5s", keep: 1, ...theirs };
    const copy = async () => (await namespace.get("brokercluster/copy")).status;
    await namespace.apply(cluster("copy", { backup }));
    await expect.poll(async () => (await copy()).backup?.lastFailure?.message).toMatch(/backups of another cluster/);
    await expect.poll(() => eventsOf(namespace)).toContain("BackupFailed");

    await namespace.apply(cluster("copy", { restoreFrom: { ...theirs, name: "20200101-000000-000" } }));
    await expectReason(
      namespace,
      "brokercluster/copy",
      "RestoreFailed",
      /no finished backup named 2020.* Its latest is/,
    );
    await namespace.apply(cluster("copy", { restoreFrom: theirs }));
    await expectReason(namespace, "brokercluster/copy", "Serving");
    expect(await notesOn("copy")).toEqual(["saved"]);
    await expect.poll(() => namespace.names("jobs")).toEqual([]);
  });
});
