import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { Kvm } from "@nats-io/kv";
import { Objm } from "@nats-io/obj";
import { connect } from "@nats-io/transport-node";
import { connect as connectAmqp } from "amqplib";
import { join } from "node:path";
import { afterEach, describe, expect, onTestFinished, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { applyDesired, targetOf } from "../../../broker/apply/apply-desired.ts";
import { capReplicas } from "../../../broker/apply/desired.ts";
import { DEFAULT_ACCOUNT } from "../../../broker/model/account.ts";
import { writeDocuments } from "../../../crds/documents.ts";
import { readManifests } from "../../../crds/manifests.ts";
import { startPeer } from "../../differential/peer.ts";
import { ADMIN_TOKEN, startTestBroker, startTestCluster, type BrokerOptions } from "../../support/brokers.ts";
import { builtProgram, REPOSITORY } from "../../support/program.ts";
import { scratchDirectory } from "../../support/scratch.ts";
import { load } from "../config/load.ts";
import { commandsFor } from "./in-process.ts";
import { launch } from "./running.ts";

afterEach(() => void (process.exitCode = undefined));

function manifests(...resources: [kind: string, name: string, spec: object][]): string {
  return writeDocuments(
    resources.map(([kind, name, spec]) => ({ apiVersion: "millrace.dev/v1", kind, metadata: { name }, spec })),
  );
}

const orders = (spec: object = {}): [string, string, object] => [
  "Stream",
  "orders",
  { subjects: ["o.>"], replicas: 1, ...spec },
];
const billing = (spec: object = {}): [string, string, object] => [
  "Consumer",
  "billing",
  { streamName: "orders", ...spec },
];

async function siteAt(url: string, flags = "") {
  const { millrace } = commandsFor(url);
  const connection = await connect({ servers: url });
  onTestFinished(() => connection.close());
  const run = async (line: string, input?: string) => {
    process.exitCode = undefined;
    return { ...(await millrace(`${line} ${flags}`.trim(), { input })), status: process.exitCode };
  };
  return {
    millrace,
    run,
    client: jetstream(connection),
    api: await jetstreamManager(connection),
    apply: (input: string, more = "") => run(`apply -f - ${more}`.trim(), input),
    diff: (input: string, more = "") => run(`diff -f - ${more}`.trim(), input),
  };
}

async function startMillrace(options?: BrokerOptions) {
  const broker = await startTestBroker(options);
  return { broker, ...(await siteAt(broker.url, `--admin ${broker.adminUrl} --admin-token ${ADMIN_TOKEN}`)) };
}

async function startNatsServer() {
  const peer = await startPeer();
  onTestFinished(() => peer.stop());
  return siteAt(peer.url);
}

const SAME = { stdout: "", failure: undefined, status: 0 };

describe.each([
  ["Millrace", () => startMillrace()],
  ["nats-server", startNatsServer],
])("on %s", (_, start) => {
  test("what clients have made is exported, applied to empty servers, and then shows no difference", async () => {
    const origin = await start();
    await origin.api.streams.add({ name: "ORDERS", subjects: ["o.>"], max_age: 86_400e9, max_msgs: 9, discard: "new" });
    await origin.api.streams.add({ name: "orders", retention: "workqueue", storage: "memory" });
    await origin.api.streams.add({
      name: "COPY",
      mirror: { name: "ORDERS", opt_start_time: "2020-01-01T00:00:00.000Z" },
    });
    await origin.api.streams.add({ name: "ALL", sources: [{ name: "ORDERS", filter_subject: "o.a" }] });
    await origin.api.streams.add({ name: "DONE", subjects: ["d"] });
    await origin.api.streams.update("DONE", { sealed: true } as object);
    const explicit = { ack_policy: "explicit" } as const;
    await origin.api.consumers.add("ORDERS", {
      ...explicit,
      durable_name: "pull",
      filter_subject: "o.*",
      max_deliver: 4,
      backoff: [1e9, 5e9],
    });
    await origin.api.consumers.add("ORDERS", {
      durable_name: "push",
      ack_policy: "none",
      deliver_subject: "to",
      idle_heartbeat: 5e9,
      flow_control: true,
    });
    await origin.api.consumers.add("ORDERS", { ...explicit, inactive_threshold: 600e9 });
    await new Kvm(origin.client).create("Settings", { history: 5, ttl: 60_000 });
    await new Objm(origin.client).create("uploads");

    const { stdout: yaml, stderr } = await origin.run("export");
    expect(stderr.trimEnd().split("\n")).toEqual([
      "stream KV_Settings: a KeyValue cannot keep its denyDelete, which applying it would change.",
      "stream ORDERS: skipped 1 ephemeral consumer.",
    ]);
    const kinds = parseAllDocuments(yaml).map((document) => document.get("kind"));
    expect(kinds.join(" ")).toBe("Stream Stream Stream KeyValue ObjectStore Stream Consumer Consumer Stream");
    expect((await origin.diff(yaml)).stdout).toMatch(/^~ stream KV_Settings \S+\n    \+ denyDelete: true\n$/);

    for (const empty of [await start(), await startMillrace()]) {
      expect(await empty.apply(yaml)).toMatchObject({ failure: undefined, stderr: "" });
      expect(await empty.diff(yaml)).toMatchObject(SAME);
      expect((await empty.run("export")).stdout).toBe(yaml);
    }
  });

  test("diff shows each field and changes nothing, and apply then does that", async () => {
    const { apply, diff, api } = await start();
    await apply(manifests(orders({ maxAge: "1y", maxMsgs: 10 })));
    const edited = manifests(orders({ maxAge: "2y", description: "All of them" }), billing({ maxDeliver: 3 }));
    const shown = await diff(edited);
    expect(shown).toMatchObject({ status: 1, failure: undefined });
    expect(shown.stdout).toMatch(
      /^~ stream orders \(<stdin>:1\)\n    \+ description: "All of them"\n    ~ maxAge: 1y -> 2y\n    - maxMsgs: 10\n\+ consumer billing of stream orders .*\n[^]*    \+ maxDeliver: 3\n/,
    );
    expect(await api.streams.info("orders")).toMatchObject({ config: { max_msgs: 10 }, state: { consumer_count: 0 } });
    const planned = JSON.parse((await diff(edited, "--json")).stdout);
    expect(planned).toMatchObject([
      {
        kind: "stream",
        name: "orders",
        change: "update",
        fields: expect.arrayContaining([{ field: "maxAge", from: "1y", to: "2y" }]),
      },
      { kind: "consumer", name: "billing", stream: "orders", change: "create" },
    ]);
    expect(JSON.parse((await apply(edited, "--json")).stdout)).toEqual(planned);
    expect(await diff(edited)).toMatchObject(SAME);
    expect((await apply(edited)).stdout).toMatch(/^The stream orders is up to date\n/);
  });

  test.each([{ maxMsgs: 2 }, { maxBytes: 60 }, { maxMsgsPerSubject: 1 }, { sealed: true }])(
    "%j waits for --force",
    async (limit) => {
      const { apply, diff, client, api } = await start();
      await apply(manifests(orders()));
      for (const subject of ["o.a", "o.a", "o.b"]) await client.publish(subject);
      const edited = manifests(["Stream", "first", { replicas: 1 }], orders(limit));
      expect(await apply(edited)).toMatchObject({
        stdout: "",
        stderr: expect.stringContaining("    ! "),
        failure: expect.stringContaining("--force"),
      });
      expect(await api.streams.list().next()).toMatchObject([{ config: { sealed: false }, state: { messages: 3 } }]);
      expect((await apply(edited, "--force")).failure).toBeUndefined();
      expect(await diff(edited)).toMatchObject(SAME);
    },
  );
});

test("an edit that cannot be made stops everything before the first change, even with --force", async () => {
  const { apply, diff, api } = await startMillrace();
  await apply(manifests(orders(), billing()));
  const edited = manifests(
    ["Stream", "first", { replicas: 1 }],
    orders({ storage: "memory" }),
    billing({ ackPolicy: "all" }),
    ["Consumer", "lost", { streamName: "nowhere" }],
  );
  expect((await apply(edited, "--force")).failure?.split("\n")).toEqual([
    "<stdin>:8: stream orders: stream configuration update can not change storage type.",
    "<stdin>:18: consumer billing of stream orders: ack policy can not be updated.",
    "<stdin>:26: consumer lost of stream nowhere: its stream is neither on the broker nor in the manifests.",
    "Nothing was changed.",
  ]);
  expect(await api.streams.names().next()).toEqual(["orders"]);
  expect(await diff(edited)).toMatchObject({ status: 2, stdout: expect.stringContaining("~ storage: file -> memory") });
});

test("what only the broker can refuse stops apply there, and it says how far it came", async () => {
  const { apply } = await startMillrace();
  expect(
    await apply(manifests(orders(), ["Stream", "rival", { subjects: ["o.a"], replicas: 1 }], billing())),
  ).toMatchObject({
    stdout: "Created stream orders\n",
    failure: expect.stringMatching(/^<stdin>:10: stream rival: .*overlap[^]*those after it are not/),
  });
});

test("on a terminal, apply asks", async () => {
  const { apply, millrace, client, api } = await startMillrace();
  await apply(manifests(orders()));
  for (const subject of ["o.a", "o.b"]) await client.publish(subject);
  const directory = await scratchDirectory({ "a.yaml": manifests(orders({ maxMsgs: 1 })) });
  for (const [input, left] of [
    ["n\n", 2],
    ["y\n", 1],
  ] as const) {
    await millrace(`apply -f ${directory}`, { input, terminal: true });
    expect((await api.streams.info("orders")).state.messages).toBe(left);
  }
});

test("a pause is set and lifted, and a bucket's fields go by their own names", async () => {
  const { apply, api } = await startMillrace();
  const withPause = (pauseUntil: string | undefined, history: number) =>
    manifests(orders(), ["KeyValue", "b", { history }], billing({ pauseUntil }));
  await apply(withPause(undefined, 1));
  expect((await apply(withPause("2100-01-01T01:00:00+01:00", 2))).stdout).toContain("Updated stream KV_b (history)");
  expect((await api.consumers.info("orders", "billing")).paused).toBe(true);
  await apply(withPause(undefined, 2));
  expect((await api.consumers.info("orders", "billing")).paused).toBeFalsy();
});

test("the examples come out as they do from serve -f, and survive an export", async () => {
  const paths = ["amqp", "dead-letter", "mirrors", "partitions"].map((name) =>
    join(REPOSITORY, `examples/${name}.yaml`),
  );
  for (const path of paths) {
    const [served, applied] = [await startMillrace(), await startMillrace()];
    const target = targetOf(served.broker.broker.streams!.account(DEFAULT_ACCOUNT).manager);
    for (const item of capReplicas((await readManifests([path])).desired, 1).desired) await applyDesired(target, item);
    expect(await served.run(`diff -f ${path}`), path).toMatchObject(SAME);
    const { stdout: yaml, stderr } = await served.run("export");
    expect(stderr, path).toBe("");
    expect((await applied.apply(yaml)).failure, path).toBeUndefined();
    expect(await applied.run(`diff -f ${path}`), path).toMatchObject(SAME);
  }
});

test("a cluster gives the replicas that are asked for, from several files and directories", async () => {
  const { run, api } = await siteAt((await startTestCluster()).brokers[1].url);
  const directory = await scratchDirectory({
    "c.yaml": manifests(billing()),
    "more/s.yml": manifests(orders({ replicas: 3 })),
  });
  expect(await run(`apply -f ${directory}/c.yaml -f ${directory}/more`)).toMatchObject({
    stderr: "",
    failure: undefined,
  });
  expect(await api.streams.info("orders")).toMatchObject({ config: { num_replicas: 3 }, state: { consumer_count: 1 } });
});

test("a remote's secret is written again, since it cannot be compared, and is never shown", async () => {
  const { apply, diff, run, broker } = await startMillrace({ streams: { remotes: ["127.0.0.1"] } });
  const copy = (token: string) =>
    manifests([
      "Stream",
      "copy",
      { replicas: 1, mirror: { name: "S", remote: { url: broker.url, secretName: "login" } } },
    ]) +
    `---\n{apiVersion: v1, kind: Secret, metadata: {name: login, labels: {millrace.dev/remote: "true"}}, stringData: {NATS_TOKEN: ${token}}}`;
  const stored = async () =>
    (await broker.broker.streams!.listStreams())[0].config.metadata["millrace.remote.origin.token"];
  const runs = [await diff(copy("first-secret")), await apply(copy("first-secret")), await diff(copy("second-secret"))];
  expect(runs[2]).toMatchObject({ ...SAME, stderr: expect.stringContaining("cannot be compared") });
  runs.push(await apply(copy("second-secret")), await run("export"));
  expect(await stored()).toBe("second-secret");
  expect(runs.map(({ stdout, stderr }) => stdout + stderr).join()).not.toContain("-secret");
});

test("nats-server is not given what only Millrace acts on", async () => {
  const { apply, api } = await startNatsServer();
  expect((await apply(manifests(orders({ deadLetter: { subject: "dead" } })))).failure).toContain(
    "nats-server does not have",
  );
  expect((await apply(manifests(orders(), ["Queue", "q", {}]))).failure).toContain("is no Millrace broker");
  expect(await api.streams.names().next()).toEqual([]);
});

describe("queues and exchanges", () => {
  const QUEUE = manifests(orders(), [
    "Queue",
    "jobs",
    { replicas: 1, bindings: [{ source: "amq.topic", routingKey: "a" }] },
  ]);

  test("need the admin API of the same cluster, before anything is applied", async () => {
    const [{ millrace, apply, api }, other] = [await startMillrace(), await startTestBroker()];
    expect((await millrace("apply -f -", { input: QUEUE })).failure).toContain("give --admin-token");
    const elsewhere = `apply -f - --admin ${other.adminUrl} --admin-token ${ADMIN_TOKEN}`;
    expect((await millrace(elsewhere, { input: QUEUE })).failure).toContain("another cluster");
    expect((await apply(QUEUE.replace("amq.topic", "absent"))).failure).toContain("no exchange absent");
    expect(await api.streams.names().next()).toEqual([]);
    await apply(QUEUE);
    expect(await millrace("export")).toMatchObject({
      stdout: expect.not.stringContaining("AMQP_"),
      stderr: expect.stringContaining("Skipped the queues (1)"),
    });
  });

  test("show their bindings in a diff, and keep what they were declared with", async () => {
    const { apply, diff } = await startMillrace();
    await apply(QUEUE);
    expect((await diff(QUEUE.replace("routingKey: a", "routingKey: b"))).stdout.split("\n").slice(1)).toEqual([
      '    - bindings: {"source":"amq.topic","routingKey":"a"}',
      '    + bindings: {"source":"amq.topic","routingKey":"b"}',
      "",
    ]);
    expect((await apply(`${QUEUE}  maxLength: 1\n`, "--force")).failure).toContain("cannot change: maxLength");
  });

  test("go to the account of the login", async () => {
    const { broker: config } = await load("accounts { shop { jetstream: on, users: [{ user: u, password: p }] } }");
    const broker = await startTestBroker({ accounts: config.accounts, clients: { users: config.clients.users } });
    const line = `apply -f - --user u --password p --admin ${broker.adminUrl} --admin-token ${ADMIN_TOKEN}`;
    expect((await commandsFor(broker.url).millrace(line, { input: QUEUE })).failure).toBeUndefined();
    expect(await broker.broker.streams!.account("shop").streamNames()).toEqual(["AMQP_jobs", "orders"]);
  });

  test("that a client declared are exported so that it can declare them again", async () => {
    const [origin, empty] = [await startMillrace({ amqp: {} }), await startMillrace({ amqp: {} })];
    async function declare({ broker }: typeof origin) {
      const connection = await connectAmqp(broker.amqpUrl);
      connection.on("error", () => {});
      onTestFinished(() => connection.close().catch(() => {}));
      const channel = await connection.createChannel();
      await channel.assertExchange("Événements", "headers", { durable: false, alternateExchange: "amq.fanout" });
      await channel.assertQueue("mail.out", { messageTtl: 0, maxLength: 0, deadLetterExchange: "" });
      await channel.bindQueue("mail.out", "Événements", "", { "x-match": "any", urgent: true, level: 3 });
      await channel.bindQueue("mail.out", "Événements", "", { nested: { a: 1 } });
      await channel.assertQueue("mine", { exclusive: true });
    }
    await declare(origin);
    const { stdout: yaml, stderr } = await origin.run("export");
    expect(stderr).toMatch(/^stream AMQP_mine: skipped.*\nqueue mail.out: skipped a binding from Événements.*\n$/);
    expect(parseAllDocuments(yaml)[1].toJS().spec.bindings).toEqual([
      { source: "Événements", arguments: { "x-match": "any", urgent: true, level: 3 } },
    ]);
    expect((await empty.apply(yaml)).failure).toBeUndefined();
    expect(await empty.diff(yaml)).toMatchObject(SAME);
    await declare(empty);
  });
});

test("export takes the streams that are named, and fails for one that is not there", async () => {
  const { apply, run } = await startMillrace();
  await apply(manifests(orders(), billing(), ["Stream", "other", {}], ["Exchange", "x", {}]));
  const documents = parseAllDocuments((await run("export orders --cluster main")).stdout).map((document) =>
    document.toJS(),
  );
  expect(documents).toMatchObject([{ kind: "Stream", spec: { cluster: "main" } }, { kind: "Consumer" }]);
  expect(await run("export orders absent")).toMatchObject({
    stdout: "",
    failure: expect.stringContaining("no stream absent"),
  });
});

describe("as a program", () => {
  const program = builtProgram();

  test("diff exits as kubectl diff does", async () => {
    const { apply, broker } = await startMillrace();
    await apply(manifests(orders()));
    const cwd = await scratchDirectory({
      same: manifests(orders()),
      other: manifests(orders({ maxMsgs: 1 })),
      empty: "",
    });
    const lines = ["-f same", "-f other", "-f empty", "--typo"];
    const runs = lines.map(
      (line) => launch([program.millrace, "diff", "-s", broker.url, ...line.split(" ")], { cwd }).ended,
    );
    expect((await Promise.all(runs)).map(({ code }) => code)).toEqual([0, 1, 2, 2]);
  });
});
