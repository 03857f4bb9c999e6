import { jetstream, jetstreamManager, type JetStreamClient } from "@nats-io/jetstream";
import { headers, type NatsConnection } from "@nats-io/transport-node";
import { expect, test, vi } from "vitest";
import { useNamespace } from "./support/namespace.ts";
import { run } from "./support/programs.ts";

const MESSAGES = 100_000;
const IN_FLIGHT = 256;
const BROKERS = ["millrace-default-0", "millrace-default-1", "millrace-default-2"];

const namespace = useNamespace("main");

/** Publishes each number until it is acknowledged, and records it under its stream sequence. */
async function publishAll(client: JetStreamClient, acknowledged: Map<number, number>): Promise<void> {
  let next = 0;
  async function publisher(): Promise<void> {
    for (let number = next++; number < MESSAGES; number = next++) {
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

test("a Stream alone brings up three brokers that serve it", async () => {
  await namespace.kubectl("apply", "-f", "examples/courses.yaml");
  await namespace.waitReady("stream/courses");

  const pods = (await namespace.get("pods")).items;
  expect(pods.map((pod) => [pod.metadata.name, pod.status.containerStatuses[0].ready])).toEqual(
    BROKERS.map((name) => [name, true]),
  );
  await namespace.waitReady("consumer/billing", "consumer/beijing-region", "brokercluster/default");
  expect(await namespace.kubectl("get", "streams")).toMatch(
    /courses +True +Serving +COURSES +millrace-default-\d +3\/3/,
  );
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

test("while nothing happens, the operator writes nothing", async () => {
  async function requests(pattern: RegExp): Promise<number> {
    const metrics = (await run("kubectl", ["get", "--raw", "/metrics"])).split("\n");
    const lines = metrics.filter((line) => line.startsWith("apiserver_request_total{") && pattern.test(line));
    return lines.reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
  }
  const writes =
    /group="millrace.dev".*verb="(PUT|PATCH|POST)"|"(statefulsets|services|configmaps|poddisruptionbudgets)".*"APPLY"/;
  const clusterChecks = /resource="poddisruptionbudgets".*verb="GET"/;
  async function writesOverTwoResyncs(): Promise<number> {
    const [written, checked] = [await requests(writes), await requests(clusterChecks)];
    await expect.poll(() => requests(clusterChecks), { interval: 1000 }).toBeGreaterThan(checked + 2);
    return (await requests(writes)) - written;
  }
  // Other tests' namespaces may still be on their way out.
  await expect.poll(writesOverTwoResyncs).toBe(0);
});

test("no acknowledged message is lost when the leader's pod is deleted by force", async () => {
  const connection = await namespace.connect();
  const client = jetstream(connection);
  const pushed = collectPushed(connection);
  const acknowledged = new Map<number, number>();

  async function deleteLeader(): Promise<number> {
    await expect.poll(() => acknowledged.size, { interval: 20 }).toBeGreaterThan(MESSAGES / 5);
    const { cluster } = await (await jetstreamManager(connection)).streams.info("COURSES");
    await namespace.kubectl("delete", "pod", cluster!.leader!, "--force", "--grace-period=0");
    return acknowledged.size;
  }
  const [acknowledgedBefore] = await Promise.all([deleteLeader(), publishAll(client, acknowledged)]);
  expect(acknowledgedBefore).toBeLessThan(MESSAGES);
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
