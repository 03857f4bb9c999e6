import { Agent } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { applyDesired, targetOf } from "../../../broker/apply/apply-desired.ts";
import { capReplicas } from "../../../broker/apply/desired.ts";
import { ADMIN_PATHS } from "../../../broker/model/admin-contract.ts";
import { API_VERSION } from "../../../crds/kind.ts";
import { readManifests } from "../../../crds/manifests.ts";
import { AdminClient } from "../../../operator/brokers/admin-client.ts";
import { channelAt, drain, next, publish, unique } from "../../amqp/rig.ts";
import { ADMIN_TOKEN, startTestCluster, type TestCluster } from "../../support/brokers.ts";
import { REPOSITORY } from "../../support/program.ts";
import { scratchDirectory } from "../../support/scratch.ts";

let cluster: TestCluster;
let admin: AdminClient;

beforeAll(async () => {
  cluster = await startTestCluster(3, { shared: true, amqp: {} });
  admin = new AdminClient([cluster.brokers[0].broker.adminAddress!], { token: ADMIN_TOKEN, agent: new Agent() });
});
afterAll(() => cluster.close());

const connect = () => channelAt(cluster.brokers[0].amqpUrl);
const queue = (name: string, spec: object = {}) => ({ kind: "Queue", spec: { name, ...spec } });
const exchange = (name: string, spec: object = {}) => ({ kind: "Exchange", spec: { name, ...spec } });

async function applyFile(path: string): Promise<string[]> {
  const changes: string[] = [];
  for (const item of capReplicas((await readManifests([path])).desired, 3).desired) {
    const { change, summary } = await applyDesired(targetOf(admin), item);
    if (change.kind !== "none") changes.push(summary);
  }
  return changes;
}

async function apply(...resources: object[]): Promise<string[]> {
  const documents = resources.map((one) =>
    JSON.stringify({ apiVersion: API_VERSION, metadata: { name: "r" }, ...one }),
  );
  return applyFile(join(await scratchDirectory({ "m.yaml": documents.join("\n---\n") }), "m.yaml"));
}

test("the example routes and dead-letters, and applying it again changes nothing", async () => {
  const example = join(REPOSITORY, "examples/amqp.yaml");
  expect(await applyFile(example)).toEqual([
    "Created exchange shop",
    "Created queue orders",
    "Created queue orders.failed",
    "Updated routing to queue orders (bindings)",
  ]);
  expect(await applyFile(example)).toEqual([]);
  const channel = await connect();
  await publish(channel, "shop", "order.placed", ["a"]);
  channel.reject(await next(channel, "orders", {}), false);
  expect(String((await next(channel, "orders.failed")).content)).toBe("a");
});

const EVERY_SETTING = {
  spec: {
    type: "quorum",
    messageTtl: "1.5m",
    expires: "1d",
    maxLength: 7,
    maxLengthBytes: "1Ki",
    overflow: "reject-publish",
    deliveryLimit: -1,
    maxPriority: 4,
    singleActiveConsumer: true,
    deadLetterExchange: "tötet",
    deadLetterStrategy: "at-least-once",
    deadLetterRoutingKey: "später",
  },
  arguments: {
    "x-queue-type": "quorum",
    "x-message-ttl": 90_000,
    "x-expires": 86_400_000,
    "x-max-length": 7,
    "x-max-length-bytes": 1024,
    "x-overflow": "reject-publish",
    "x-delivery-limit": -1,
    "x-max-priority": 4,
    "x-single-active-consumer": true,
    "x-dead-letter-exchange": "tötet",
    "x-dead-letter-strategy": "at-least-once",
    "x-dead-letter-routing-key": "später",
  },
};

test.each([
  ["no setting", { spec: {}, arguments: {} }],
  ["every setting", EVERY_SETTING],
])("with %s, a client and a manifest each take the queue that the other made", async (_, given) => {
  const [ours, theirs] = [unique("größe/1 %"), unique("theirs")];
  const channel = await connect();
  await channel.assertQueue(theirs, { arguments: given.arguments });
  expect(await apply(queue(ours, given.spec), queue(theirs, given.spec))).toEqual([`Created queue ${ours}`]);
  expect(await channel.assertQueue(ours, { arguments: given.arguments })).toMatchObject({ queue: ours });
  const edited = queue(theirs, { ...given.spec, description: "ours now", compression: true });
  expect(await apply(edited)).toEqual([`Updated queue ${theirs} (description, compression)`]);
});

test("a client redeclares a delayed exchange, whose alternate gets what matches nothing", async () => {
  const [late, rest, inbox] = ["spät/..", "rest", "inbox"].map(unique);
  await apply(
    queue(inbox, { bindings: [{ source: rest }] }),
    exchange(late, { type: "topic", delayed: true, alternateExchange: rest }),
    exchange(rest, { type: "fanout", internal: true }),
  );
  const channel = await connect();
  await channel.assertExchange(late, "x-delayed-message", {
    alternateExchange: rest,
    arguments: { "x-delayed-type": "topic" },
  });
  await channel.assertExchange(rest, "fanout", { internal: true });
  await publish(channel, late, "any", ["a"]);
  expect(await drain(channel, inbox)).toEqual(["a"]);
});

test("what was declared otherwise is refused with the difference, and left as it is", async () => {
  const [name, own] = ["taken", "own"].map(unique);
  const channel = await connect();
  await channel.assertQueue(name, { messageTtl: 5000 });
  await channel.assertQueue(own, { exclusive: true });
  await channel.assertExchange(name, "fanout");
  await expect(apply(queue(name))).rejects.toThrow("ttlMs is 5000, not unset");
  await expect(apply(queue(own))).rejects.toThrow("an exclusive queue");
  await expect(apply(exchange(name))).rejects.toThrow('type is "fanout", not "direct"');
  await channel.assertQueue(name, { messageTtl: 5000 });
});

test("a binding goes with its line in the spec, and those of clients stay", async () => {
  const [source, name] = ["source", "bound"].map(unique);
  const withKeys = (...keys: string[]) => queue(name, { bindings: keys.map((routingKey) => ({ source, routingKey })) });
  const channel = await connect();
  async function arriving(): Promise<string[]> {
    for (const key of ["listed", "shared", "own", "new"]) await publish(channel, source, key, [key]);
    return drain(channel, name);
  }
  await channel.assertExchange(source, "topic", { autoDelete: true });
  await channel.assertQueue(name);
  await channel.bindQueue(name, source, "shared");
  await apply(withKeys("shared", "listed"));
  for (const key of ["own", "listed"]) await channel.bindQueue(name, source, key);
  expect(await arriving()).toEqual(["listed", "shared", "own"]);

  await apply(withKeys("new"));
  expect(await arriving()).toEqual(["own", "new"]);
  await channel.unbindQueue(name, source, "new");
  await apply(withKeys("new"));
  expect(await arriving()).toEqual(["own", "new"]);
});

test("an old binding stays until the source of its successor exists", async () => {
  const name = unique("moving");
  await apply(queue(name, { bindings: [{ source: "amq.fanout" }] }));
  await expect(apply(queue(name, { bindings: [{ source: "absent" }] }))).rejects.toThrow("no exchange absent");
  expect(await admin.bindingsTo("queue", name)).toMatchObject([{ source: "amq.fanout" }]);
});

test("exchanges may be bound in a circle, and headers match by their types", async () => {
  const [first, second, name] = ["first", "second", "picky"].map(unique);
  const wanted = { "x-match": "all", tier: 2, share: 0.5, paid: true, ort: "Köln" };
  await apply(
    exchange(first, { type: "fanout", bindings: [{ source: second, arguments: { never: 1 } }] }),
    exchange(second, { type: "headers", bindings: [{ source: first }] }),
    queue(name, { bindings: [{ source: second, arguments: wanted }] }),
  );
  const channel = await connect();
  await publish(channel, first, "", ["text"], { headers: { ...wanted, tier: "2" } });
  await publish(channel, first, "", ["number"], { headers: wanted });
  expect(await drain(channel, name)).toEqual(["number"]);
});

test.each([
  [queue("q", { messageTtl: "1500us" }), "spec.messageTtl: must be whole milliseconds"],
  [queue("q", { expires: "0" }), "spec.expires: must be whole milliseconds, from 1ms"],
  [queue("ü".repeat(128)), "spec.name: must be at most 255 bytes"],
  [queue("q", { bindings: [{ source: "s", arguments: { "x-match": "some" } }] }), "x-match must be one of"],
  [queue("q", { bindings: [{ source: "s", arguments: { a: "x".repeat(9000) } }] }), "at most 8192 bytes"],
  [queue("q", { account: "shop" }), "needs the operator"],
  [{ kind: "Exchange", metadata: { name: "amq.topic" } }, "metadata.name: cannot begin with amq."],
])("mistake %# is refused before anything is applied", async (resource, message) => {
  await expect(apply(resource)).rejects.toThrow(message);
});

test("the admin API refuses what the brokers could not apply", async () => {
  const binding = { source: "amq.match", to: "exchange", destination: "amq.direct", key: "", arguments: "/////w==" };
  await expect(admin.call("POST", ADMIN_PATHS.bind, {}, binding)).rejects.toThrow("400: arguments: must be an AMQP");
  await expect(admin.deleteExchange("amq.topic")).rejects.toThrow("built in");
});
