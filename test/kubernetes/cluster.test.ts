import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { installQuickOperator } from "./support/install.ts";
import { expectReason, resource, useNamespace } from "./support/namespace.ts";
import { TEST_LABEL } from "./support/programs.ts";

beforeAll(installQuickOperator);

describe("a BrokerCluster", () => {
  const namespace = useNamespace("cluster");
  const CLUSTER = "brokercluster/events";
  const SPEC = { maxBrokers: 3, storage: { size: "1Gi" } };
  const stream = (name: string, replicas: number) => resource("Stream", name, { cluster: "events", replicas });
  const status = async () => (await namespace.get(CLUSTER)).status;
  const podIds = async () =>
    (await namespace.get("pods", "-l", "millrace.dev/cluster")).items.map((pod) => pod.metadata.uid);

  async function applyCluster(spec: object): Promise<void> {
    await namespace.apply(resource("BrokerCluster", "events", { ...SPEC, ...spec }));
    await namespace.waitReady(CLUSTER);
  }

  async function expectMessageKept(name: string): Promise<void> {
    const manager = await jetstreamManager(await namespace.connect("events"));
    await expect.poll(async () => (await manager.streams.getMessage(name, { seq: 1 }))?.string()).toBe(`in ${name}`);
    await namespace.disconnect();
  }

  async function publishTo(name: string): Promise<void> {
    await namespace.waitReady(`stream/${name}`);
    await jetstream(await namespace.connect("events")).publish(name, `in ${name}`);
    await namespace.disconnect();
  }

  test("may come after its stream, and runs one broker for one replica", async () => {
    await namespace.apply(stream("single", 1));
    await expectReason(namespace, "stream/single", "WaitingForCluster");
    await applyCluster({});
    await publishTo("single");
    expect(await status()).toMatchObject({ brokers: 1, readyBrokers: 1, clusterId: expect.any(String) });
  });

  test("grows for a replicated stream, without restarting the broker that it has", async () => {
    const [first] = await podIds();
    await namespace.apply(stream("triple", 3));
    await publishTo("triple");
    expect(await podIds()).toEqual([first, expect.any(String), expect.any(String)]);
    await expectMessageKept("single");
  });

  test("does not grow past maxBrokers, and the stream that needs it says so", async () => {
    await namespace.apply(stream("wide", 5));
    await expectReason(namespace, "stream/wide", "TooFewBrokers", "need 5 brokers.*allows 3");
    expect(await status()).toMatchObject({ brokers: 3 });
    await namespace.kubectl("delete", "stream/wide");
  });

  test("does not shrink, and says so", async () => {
    await namespace.kubectl("delete", "stream/triple");
    await expectReason(namespace, CLUSTER, "LargerThanNeeded", "does not shrink");
    expect(await status()).toMatchObject({ brokers: 3, readyBrokers: 3 });
  });

  test("restores objects that are deleted or edited", async () => {
    await namespace.kubectl("delete", "service/millrace-events");
    await namespace.kubectl("patch", "pdb/millrace-events", "--type=merge", "-p", '{"spec":{"maxUnavailable":3}}');
    await expect.poll(() => namespace.names("services")).toContain("millrace-events");
    await expect.poll(() => namespace.get("pdb/millrace-events")).toMatchObject({ spec: { maxUnavailable: 1 } });
  });

  test("refuses an edit of its storage", async () => {
    await expect(applyCluster({ storage: { size: "2Gi" } })).rejects.toThrow(/spec.storage: .*cannot be changed/);
  });

  test("takes new settings by restarting its brokers, and stores what is published meanwhile", async () => {
    const connection = await namespace.connect("events");
    const manager = await jetstreamManager(connection);
    let restarted = false;
    let sequence = 1;
    async function keepPublishing(): Promise<void> {
      for (;;) {
        const options = { msgID: `number-${++sequence}`, timeout: 2000 };
        const ack = await vi.waitFor(() => manager.jetstream().publish("triple", "", options), 90_000);
        expect(ack.seq).toBe(sequence);
        if (restarted) return;
      }
    }
    const restart = applyCluster({ allowAnonymous: true, config: { maxPayload: "2Mi" } });
    await Promise.all([keepPublishing(), restart.finally(() => (restarted = true))]);
    expect((await manager.streams.info("triple")).state.messages).toBe(sequence);

    const anonymous = await namespace.connect("events", { user: undefined, pass: undefined });
    expect(anonymous.info?.max_payload).toBe(2 << 20);
    await expectMessageKept("triple");
  });

  test("that is deleted leaves its volumes, and one of the same name takes them over", async () => {
    const { clusterId } = await status();
    await namespace.kubectl("delete", CLUSTER);
    await expectReason(namespace, "stream/single", "WaitingForCluster");
    await expect.poll(podIds).toEqual([]);

    await applyCluster({ deletionPolicy: "Delete" });
    expect(await status()).toMatchObject({ clusterId, brokers: 3 });
    await expectMessageKept("triple");
    await expectMessageKept("single");
  });

  test("with deletionPolicy: Delete takes its volumes along", async () => {
    expect(await namespace.names("pvc")).toHaveLength(3);
    await namespace.kubectl("delete", CLUSTER);
    await expect.poll(() => namespace.names("pvc,statefulsets,services,secrets")).toEqual([]);
  });
});

describe("a cluster that cannot start says why, and so does its stream", () => {
  const namespace = useNamespace("trouble");
  const CLUSTER = "brokercluster/default";

  function clientSecret(stringData: object): object {
    return { apiVersion: "v1", kind: "Secret", metadata: { name: "millrace-default-client" }, stringData };
  }

  test("when the user's own Secret is wrong", async () => {
    await namespace.apply([
      clientSecret({ NATS_USER: "ours", NATS_PASSWORD: "typed with echo\n" }),
      resource("Stream", "waiting", { replicas: 1 }),
      resource("BrokerCluster", "default", { resources: { requests: { cpu: 9999 } } }),
    ]);
    await expectReason(namespace, CLUSTER, "BadSecret", "NATS_PASSWORD .* line break");
    await expectReason(namespace, "stream/waiting", "WaitingForBrokers", "NATS_PASSWORD");
  });

  test("when another object has its name", async () => {
    await namespace.kubectl("create", "configmap", "millrace-default", "--from-literal=theirs=yes");
    await namespace.apply(clientSecret({ NATS_USER: "ours", NATS_PASSWORD: "pa$$ word" }));
    await expectReason(namespace, CLUSTER, "NameTaken", "ConfigMap millrace-default");
    expect((await namespace.get("configmap/millrace-default")).data).toEqual({ theirs: "yes" });
  });

  test("when no node has room", async () => {
    await namespace.kubectl("delete", "configmap/millrace-default");
    await expectReason(namespace, CLUSTER, "Unschedulable", "Insufficient cpu");
    await expectReason(namespace, "stream/waiting", "WaitingForBrokers", "Insufficient cpu");
  });

  test("and it starts once the manifest is corrected, with the user's credentials", async () => {
    await namespace.apply(resource("BrokerCluster", "default"));
    await namespace.waitReady("stream/waiting");
    const connection = await namespace.connect("default", { user: "ours", pass: "pa$$ word" });
    expect(await jetstream(connection).publish("waiting")).toMatchObject({ stream: "waiting", seq: 1 });
  });

  test("the default cluster comes back for a stream that remains, and not for one that goes with it", async () => {
    await namespace.disconnect();
    await namespace.kubectl("delete", CLUSTER);
    await expect.poll(() => namespace.names("brokerclusters")).toEqual(["default"]);
    await namespace.waitReady(CLUSTER, "stream/waiting");

    await namespace.kubectl("delete", "millrace", "--all");
    await expect.poll(() => namespace.names("millrace,statefulsets,pods", "-l", `!${TEST_LABEL}`)).toEqual([]);
  });
});
