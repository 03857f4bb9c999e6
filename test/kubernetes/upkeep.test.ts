import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { afterEach, beforeAll, beforeEach, describe, expect, test } from "vitest";
import type { ClusterHealth } from "../../broker/model/upkeep-contract.ts";
import { installQuickOperator } from "./support/install.ts";
import { expectReason, resource, useNamespace, withOperatorStopped } from "./support/namespace.ts";
import { OPERATOR_NAMESPACE, run } from "./support/programs.ts";
import { readStream, startTraffic, type Traffic } from "./support/traffic.ts";

const IMAGE = process.env.MILLRACE_IMAGE!;
const NEXT_IMAGE = `${IMAGE}-next`;
const CLUSTER = "brokercluster/events";
const pod = (ordinal: number) => `millrace-events-${ordinal}`;
const PODS = [0, 1, 2].map(pod);

const namespace = useNamespace("upkeep");
const stream = (name: string, replicas: number) => resource("Stream", name, { cluster: "events", replicas });
const status = async () => (await namespace.get(CLUSTER)).status;
const pods = async () => (await namespace.get("pods", "-l", "millrace.dev/cluster")).items;
const podIds = async () => (await pods()).map(({ metadata }) => metadata.uid);
const images = async () => (await pods()).map(({ spec }) => spec.containers[0].image);
const uidOf = (object: string) => namespace.get(object).then(({ metadata }) => metadata.uid);
const annotate = (annotation: string) =>
  namespace.kubectl("annotate", CLUSTER, "--overwrite", `millrace.dev/${annotation}`);

/** As a commit to Git: each edit stays until a later one replaces it. */
let spec: object = { minBrokers: 3, maxBrokers: 5, storage: { size: "1Gi" }, healAfter: "20s" };
function edit(changes: object): Promise<string> {
  spec = { ...spec, ...changes };
  return namespace.apply(resource("BrokerCluster", "events", spec));
}

async function settled(): Promise<void> {
  const { generation } = (await namespace.get(CLUSTER)).metadata;
  await expect
    .poll(() => namespace.condition(CLUSTER))
    .toMatchObject({ reason: "Serving", observedGeneration: generation });
}

async function health(): Promise<ClusterHealth> {
  const { name } = (await pods()).find((one) => one.status.containerStatuses?.[0].ready).metadata;
  const ask = `
    const { admin_token } = JSON.parse(fs.readFileSync("/etc/millrace/millrace.conf"));
    const headers = { authorization: "Bearer " + admin_token };
    https.get("https://127.0.0.1:8443/admin/v1/cluster/health", { headers }, (reply) => reply.pipe(process.stdout));`;
  return JSON.parse(await namespace.kubectl("exec", name, "--", "node", "-e", ask));
}

const brokerId = async (name: string) => (await health()).brokers.find((broker) => broker.name === name)?.id;

/** Waits until an empty broker has taken the place of the one that this pod had. */
async function refilled(name: string, cause: () => Promise<unknown>): Promise<void> {
  const before = await brokerId(name);
  await cause();
  await expect.poll(async () => (await brokerId(name)) ?? before, { interval: 1000 }).not.toBe(before);
  await expect.poll(health, { interval: 1000 }).toMatchObject({ degraded: [], moving: [] });
  await settled();
}

function evict(name: string): Promise<string> {
  const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name } };
  const path = `/api/v1/namespaces/${namespace.name}/pods/${name}/eviction`;
  return run("kubectl", ["create", "--raw", path, "-f", "-"], JSON.stringify(eviction));
}

beforeAll(async () => {
  await installQuickOperator();
  await edit({});
  const spares = ["a", "b", "c", "d"].map((name) => stream(name, 3));
  const workers = resource("Consumer", "workers", { cluster: "events", streamName: "orders", ackWait: "2s" });
  await namespace.apply([stream("orders", 3), stream("single", 1), ...spares, workers]);
  await namespace.waitReady("streams,consumers", "--all");
  await jetstream(await namespace.connect("events")).publish("single", "the only copy");
  await namespace.disconnect();
  await namespace.waitReady(CLUSTER);
});

let traffic: Traffic;
beforeEach(async () => {
  traffic = await startTraffic(namespace, "events", "orders", "orders", "workers");
});
afterEach(() => namespace.disconnect());

describe("with a publisher and a consumer at work, nothing acknowledged is lost", () => {
  test("when a pod is killed", async () => {
    const [id, uid] = [await brokerId(pod(0)), await uidOf(`pod/${pod(0)}`)];
    await namespace.kubectl("delete", "pod", pod(0), "--force", "--grace-period=0");
    await expect.poll(() => namespace.condition(`pod/${pod(0)}`)).toMatchObject({ status: "True" });
    await settled();
    expect(await uidOf(`pod/${pod(0)}`)).not.toBe(uid);
    expect(await brokerId(pod(0))).toBe(id);
    await traffic.finish();
  });

  test("when a claim with an only copy is deleted, which waits until replicas go from 1 to 3", async () => {
    const { leader } = (await namespace.get("stream/single")).status;
    await refilled(leader, async () => {
      await namespace.kubectl("delete", "pvc", `data-${leader}`, "--wait=false");
      await expectReason(namespace, CLUSTER, "VolumeDeleted", "single");
      expect(await namespace.get("pdb/millrace-events")).toMatchObject({ spec: { maxUnavailable: 0 } });
      await namespace.apply(stream("single", 3));
    });
    await expect.poll(() => namespace.get("stream/single")).toMatchObject({ status: { inSync: "3/3" } });
    expect([...(await readStream(await namespace.connect("events"), "single")).values()]).toEqual(["the only copy"]);
    await traffic.finish();
  });

  test("when a pod idles for maintenance, and its volume is checked and then wiped", async () => {
    await refilled(pod(1), async () => {
      await annotate(`maintenance=${pod(1)}`);
      await expectReason(namespace, CLUSTER, "Maintenance", pod(1));
      const inPod = (...command: string[]) => namespace.kubectl("exec", pod(1), "--", ...command);
      expect(await inPod("millrace", "store", "check", "/data/millrace")).toMatch(/Checked 7 replicas.*no damage/);
      await inPod("rm", "-r", "/data/millrace");
      await annotate("maintenance-");
    });
    await traffic.finish();
  });

  test("when a pod is stuck on a volume that is gone", async () => {
    await refilled(pod(2), async () => {
      const volume = `pv/${(await namespace.get(`pvc/data-${pod(2)}`)).spec.volumeName}`;
      await namespace.kubectl("delete", volume, "--wait=false");
      await namespace.kubectl("patch", volume, "--type=merge", "-p", '{"metadata":{"finalizers":null}}');
      await namespace.kubectl("delete", "pod", pod(2));
    });
    expect(await namespace.kubectl("events", "--for", CLUSTER)).toMatch(/Replaced millrace-events-2 .*volume is lost/);
    await traffic.finish();
  });

  test("when settings are reloaded and the claims grow, without a restart", async () => {
    const before = await podIds();
    await edit({ config: { maxPayload: "2Mi" }, storage: { size: "2Gi" }, service: { annotations: { lb: "inner" } } });
    await expect.poll(status).toMatchObject({ volumeBytes: 2 * 2 ** 30 });
    await settled();
    const claims = (await namespace.get("pvc")).items;
    expect(claims.map((claim) => claim.status.capacity.storage)).toEqual(["2Gi", "2Gi", "2Gi"]);
    expect((await namespace.get("service/millrace-events")).metadata.annotations).toEqual({ lb: "inner" });

    const connection = await namespace.connect("events");
    expect(connection.info?.max_payload).toBe(2 << 20);
    const { streams } = await jetstreamManager(connection);
    await streams.add({ name: "large", num_replicas: 3, max_bytes: 1.5 * 2 ** 30 });
    await streams.delete("large");
    expect(await podIds()).toEqual(before);

    const smaller = resource("BrokerCluster", "events", { ...spec, storage: { size: "1Gi" } });
    await expect(namespace.apply(smaller)).rejects.toThrow("cannot be less than the claims have");
    await traffic.finish();
  });

  test("when the CA and the secrets are rotated, without a restart or a dropped connection", async () => {
    const pods = await podIds();
    const [before, admin] = await Promise.all(
      ["client", "admin"].map((role) => namespace.secret(`millrace-events-${role}`)),
    );
    const witness = await namespace.connect("events", { reconnect: false });
    await annotate("rotate=first");
    await expect.poll(status).toMatchObject({ rotated: "first" });
    await settled();

    const after = await namespace.secret("millrace-events-client");
    expect(after["ca.crt"]).not.toContain(before["ca.crt"]);
    expect((await namespace.secret("millrace-events-admin")).token).not.toBe(admin.token);
    await witness.flush();
    for (const ca of [before["ca.crt"], after["ca.crt"]])
      await (await namespace.connect("events", { tls: { ca } })).flush();
    expect(await podIds()).toEqual(pods);
    await traffic.finish();
  });

  test("when it goes from 3 brokers to 5, does without one of them, and goes back to 3", async () => {
    await namespace.kubectl("scale", CLUSTER, "--replicas=5");
    const shares = async () => (await health()).brokers.map(({ replicas, leaders }) => replicas >= 3 && leaders >= 1);
    await expect.poll(shares, { interval: 1000 }).toEqual([true, true, true, true, true]);
    await settled();
    expect((await health()).brokers.map(({ location }) => location?.node)).not.toContain(undefined);

    await run("kubectl", ["cordon", ...(await namespace.names("nodes"))]);
    try {
      await namespace.kubectl("delete", "pod", pod(3));
      const away = async () => (await health()).brokers.find(({ name }) => name === pod(3));
      await expect.poll(away, { interval: 1000 }).toMatchObject({ online: false, replicas: 0 });
    } finally {
      await run("kubectl", ["uncordon", ...(await namespace.names("nodes"))]);
    }

    await edit({ minBrokers: 3 });
    await expect.poll(() => namespace.names("pvc")).toEqual(PODS.map((name) => `data-${name}`));
    await settled();
    expect(await namespace.names("pods", "-l", "millrace.dev/cluster")).toEqual(PODS);
    expect((await health()).brokers.map(({ name }) => name).sort()).toEqual(PODS);
    await traffic.finish();
  });

  test("when a scale-down that cannot be safe is refused", async () => {
    await edit({ minBrokers: 1, maxBrokers: 2 });
    await expectReason(namespace, CLUSTER, "ScaleDownRefused", "from 3 brokers to 2: .+");
    expect(await status()).toMatchObject({ brokers: 3, readyBrokers: 3 });
    await edit({ minBrokers: 3, maxBrokers: 5 });
    await settled();
    await traffic.finish();
  });

  test("when the image rolls, of which clients get notice", async () => {
    await edit({
      image: NEXT_IMAGE,
      pod: { labels: { team: "shop" }, tolerations: [{ key: "brokers", operator: "Exists" }] },
    });
    await expect.poll(status, { interval: 2000 }).toMatchObject({ image: NEXT_IMAGE });
    await settled();
    const report = await traffic.finish();
    console.info("During the roll:", report);
    expect(report.lameDuckNotices).toBeGreaterThan(0);
    expect(await images()).toEqual([NEXT_IMAGE, NEXT_IMAGE, NEXT_IMAGE]);
    expect(await namespace.names("pods", "-l", "team=shop")).toEqual(PODS);
  });

  test.each([
    ["image", { image: "localhost/millrace:missing" }, { image: NEXT_IMAGE }, "millrace:missing"],
    ["setting", { config: { cacheSize: 1 } }, { config: {} }, "MILLRACE_CACHE_SIZE must be"],
  ])("when a bad %s stops at the first pod, and is reverted", async (_, bad, good, cause) => {
    const untouched = (await podIds()).slice(0, 2);
    await edit(bad);
    await expect
      .poll(() => namespace.condition(CLUSTER, "Stalled"))
      .toMatchObject({ reason: "RollFailed", message: expect.stringMatching(`${pod(2)}.*${cause}`) });
    await traffic.progress();
    await expect(evict(pod(0))).rejects.toThrow("disruption budget");
    await edit(good);
    await settled();
    expect((await podIds()).slice(0, 2)).toEqual(untouched);
    await traffic.finish();
  });

  test("when the operator is killed in the middle of a roll", async () => {
    await edit({ image: IMAGE });
    await expect.poll(images).toContain(IMAGE);
    await run("kubectl", ["delete", "pods", "--all", "-n", OPERATOR_NAMESPACE, "--force", "--grace-period=0"]);
    expect(await images()).toContain(NEXT_IMAGE);
    await expect.poll(status).toMatchObject({ image: IMAGE });
    await settled();
    expect(await images()).toEqual([IMAGE, IMAGE, IMAGE]);
    await traffic.finish();
  });

  test("when pods are evicted with no operator there, one after the other has caught up", async () => {
    await expect.poll(() => namespace.get("pdb/millrace-events")).toMatchObject({ status: { disruptionsAllowed: 1 } });
    await withOperatorStopped(async () => {
      const before = await podIds();
      await evict(pod(0));
      await expect(evict(pod(1))).rejects.toThrow("disruption budget");
      await expect.poll(() => evict(pod(1))).toContain("Success");
      expect(await namespace.get(`pod/${pod(0)}`)).toMatchObject({ status: { containerStatuses: [{ ready: true }] } });
      expect((await podIds())[0]).not.toBe(before[0]);
    });
    await settled();
    await traffic.finish();
  });
});

test("after the loss of a majority it waits for a person, and then has all that the survivor had", async () => {
  const { clusterId } = await status();
  // Whatever the survivor is known to hold must be there afterwards; what came later may be lost.
  const vouchedFor = [...traffic.acknowledged];
  await traffic.progress();
  await expect.poll(health).toMatchObject({ degraded: [] });
  await withOperatorStopped(async () => {
    await namespace.kubectl("delete", "pvc", `data-${pod(0)}`, `data-${pod(1)}`, "--wait=false");
    await namespace.kubectl("delete", "pod", pod(0), pod(1), "--force", "--grace-period=0");
  });
  await expectReason(namespace, CLUSTER, "MajorityLost", "the catalog");
  const [instruction] = /accept-loss=\S+/.exec((await namespace.condition(CLUSTER))!.message)!;
  await annotate(instruction);
  await settled();
  await traffic.progress();
  await traffic.stop();

  expect(await status()).toMatchObject({ clusterId, readyBrokers: 3 });
  await namespace.waitReady("streams,consumers", "--all");
  const connection = await namespace.connect("events");
  const stored = await readStream(connection, "orders");
  expect(vouchedFor.filter(([sequence, text]) => stored.get(sequence) !== text)).toEqual([]);
  expect([...(await readStream(connection, "single")).values()]).toEqual(["the only copy"]);
  await (await startTraffic(namespace, "events", "orders", "orders", "workers")).finish();
});
