import { once } from "node:events";
import { get } from "node:https";
import { text } from "node:stream/consumers";
import { jetstream, jetstreamManager, type JetStreamClient } from "@nats-io/jetstream";
import { headers, type NatsConnection } from "@nats-io/transport-node";
import { expect, onTestFinished, test, vi } from "vitest";
import { deploy, inPod, podBackup, podDashboard, takeTour } from "../manual/tour.ts";
import { Child } from "../support/processes.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { helmChart } from "./support/install.ts";
import { useNamespace } from "./support/namespace.ts";
import { OPERATOR_NAMESPACE, RELEASE, run } from "./support/programs.ts";

const MESSAGES = 100_000;
const IN_FLIGHT = 256;
const BROKERS = ["millrace-default-0", "millrace-default-1", "millrace-default-2"];

const namespace = useNamespace("main");

/** Publishes the next numbers, each until it is acknowledged, and records them under their stream sequences. */
async function publishUpTo(end: number, client: JetStreamClient, acknowledged: Map<number, number>): Promise<void> {
  let next = acknowledged.size;
  async function publisher(): Promise<void> {
    for (let number = next++; number < end; number = next++) {
      const attempt = () => {
        const options = { msgID: `course-${number}`, headers: headers(), timeout: 3000 };
        options.headers.set("Course", String(number));
        return client.publish("COURSES.created", String(number), options);
      };
      const { seq } = await attempt().catch(() => vi.waitFor(attempt, { timeout: 90_000, interval: 200 }));
      acknowledged.set(seq, number);
    }
  }
  await Promise.all(Array.from({ length: IN_FLIGHT }, publisher));
}

/** Acks what the push consumer delivers, and keeps each sequence's header and the size of its body. */
function collectPushed(connection: NatsConnection): Map<number, { course: number; bodyBytes: number }> {
  const pushed = new Map<number, { course: number; bodyBytes: number }>();
  connection.subscribe("beijing.course.created", {
    callback(_, message) {
      if (!message.reply?.startsWith("$JS.ACK.")) return;
      const sequence = Number(message.reply.split(".").at(-4));
      pushed.set(sequence, { course: Number(message.headers?.get("Course")), bodyBytes: message.data.length });
      message.respond();
    },
  });
  return pushed;
}

test("after helm install, a Stream alone brings up three brokers that serve it", async () => {
  await helmChart("install");
  await namespace.kubectl("apply", "-f", "examples/courses.yaml");
  // kubectl gives up after 30 s, which a busy machine may need more than once.
  await expect.poll(() => namespace.kubectl("wait", "--for=condition=Ready", "stream/courses")).toContain("met");

  const pods = (await namespace.get("pods")).items;
  expect(pods.map((pod) => [pod.metadata.name, pod.status.containerStatuses[0].ready])).toEqual(
    BROKERS.map((name) => [name, true]),
  );
  await namespace.waitReady("consumer/billing", "consumer/beijing-region", "brokercluster/default");
  expect(await namespace.kubectl("get", "streams")).toMatch(
    /courses +True +Serving +COURSES +millrace-default-\d +3\/3/,
  );
});

test("the cluster has its claims, Services, disruption budget and Secrets", async () => {
  expect(await namespace.names("pvc")).toEqual(BROKERS.map((name) => `data-${name}`));
  expect(await namespace.names("services")).toEqual(["millrace-default", "millrace-default-headless"]);
  expect(await namespace.names("secrets")).toEqual(
    ["admin", "client", "config", "keys"].map((role) => `millrace-default-${role}`),
  );
  await expect.poll(() => namespace.get("pdb/millrace-default")).toMatchObject({ status: { disruptionsAllowed: 1 } });
});

test("the brokers may no longer found a cluster, and nobody has been restarted for that", async () => {
  expect((await namespace.get("configmap/millrace-default")).data.MILLRACE_MAY_FOUND).toBe("false");
  expect((await namespace.get("statefulset/millrace-default")).metadata.generation).toBe(1);
});

test("a client without the credentials is refused", async () => {
  await expect(namespace.connect("default", { pass: "wrong" })).rejects.toThrow(/authorization/i);
});

test("the command line in a broker's pod finds the credentials by itself", async () => {
  expect(await namespace.kubectl("exec", BROKERS[0], "--", "millrace", "stream", "ls")).toContain("COURSES");
});

test("the operator may not read or delete Secrets in bulk, or run commands in pods", async () => {
  const operator = `system:serviceaccount:${OPERATOR_NAMESPACE}:${RELEASE}-operator`;
  const may = (request: string) =>
    namespace.kubectl("auth", "can-i", ...request.split(" "), "--as", operator).then(Boolean, () => false);
  const requests = [
    "get secrets",
    "list secrets",
    "watch secrets",
    "create pods",
    "create pods --subresource=exec",
    "deletecollection secrets",
  ];
  expect(await Promise.all(requests.map(may))).toEqual([true, false, false, false, false, false]);
});

test("no acknowledged message is lost when the leader's pod is deleted by force", async () => {
  const connection = await namespace.connect();
  const client = jetstream(connection);
  const manager = await jetstreamManager(connection);
  const pushed = collectPushed(connection);
  const acknowledged = new Map<number, number>();

  async function deleteLeader(): Promise<void> {
    await expect.poll(() => acknowledged.size, { interval: 20 }).toBeGreaterThan(MESSAGES / 10);
    const leader = await vi.waitUntil(async () => (await manager.streams.info("COURSES")).cluster?.leader, 60_000);
    await namespace.kubectl("delete", "pod", leader, "--force", "--grace-period=0");
    // kubectl returns before the process ends. Its successor is ready only once it has the volume to itself.
    await expect.poll(() => namespace.condition(`pod/${leader}`), { interval: 1000 }).toMatchObject({ status: "True" });
  }
  // The last tenth is held back, so that however fast the machine is, the publishing outlasts the pod.
  await Promise.all([deleteLeader(), publishUpTo(MESSAGES * 0.9, client, acknowledged)]);
  await publishUpTo(MESSAGES, client, acknowledged);
  expect(acknowledged.size).toBe(MESSAGES);
  const inOrder = [...acknowledged].sort(([left], [right]) => left - right);

  const pulled: [number, number][] = [];
  const billing = await client.consumers.get("COURSES", "billing");
  for await (const message of await billing.consume({ max_messages: 1000 })) {
    message.ack();
    pulled.push([message.seq, Number(message.string())]);
    if (message.info.pending === 0) break;
  }
  expect(pulled).toEqual(inOrder);

  await expect.poll(() => pushed.size).toBe(MESSAGES);
  expect(inOrder.map(([sequence]) => pushed.get(sequence))).toEqual(
    inOrder.map(([, course]) => ({ course, bodyBytes: 0 })),
  );

  await expect
    .poll(async () => (await namespace.get("stream/courses")).status)
    .toMatchObject({ inSync: "3/3", messages: MESSAGES });
});

test("the README's tour works in a pod, and its login opens the dashboard", async () => {
  expect(deploy).toContain("kubectl apply -f examples/courses.yaml");
  const directory = await scratchDirectory();
  const prelude = `cd "$0"; kubectl() { command kubectl --namespace ${namespace.name} "$@"; }\n${inPod}`;
  const shell = (script: string) => run("bash", ["-euo", "pipefail", "-c", `${prelude}\n${script}`, directory]);
  await takeTour(shell, podBackup);

  const [printing, forwarding] = podDashboard.split(/\n(?=kubectl port-forward)/);
  const login = (await shell(printing)).trim().split(" ").map(encodeURIComponent).join(":");
  const forward = new Child([...forwarding.replace(" 8443", " :8443").split(" "), "--namespace", namespace.name]);
  onTestFinished(() => forward.signal("SIGKILL"));
  const [, port] = await forward.printed(/127\.0\.0\.1:(\d+)/);
  const ca = (await namespace.secret("millrace-default-client"))["ca.crt"];
  const ask = async (path: string, auth?: string) => {
    const [response] = await once(
      get({ host: "127.0.0.1", servername: "localhost", port, path, ca, auth }),
      "response",
    );
    return text(response);
  };
  expect(await ask("/")).toContain("<title>Millrace</title>");
  expect(await ask("/dashboard/api/overview")).toContain("Log in");
  expect(JSON.parse(await ask("/dashboard/api/overview", login))).toMatchObject({
    brokers: BROKERS.map((name) => ({ name, online: true })),
    streams: [{ name: "COURSES" }, { name: "DEAD" }, { name: "ORDERS" }],
  });
  expect(await shell("millrace cluster status")).toContain(BROKERS[2]);
});
