// Three brokers that ask for a login, the operator and a Prometheus without any credentials, each a real process.
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { AckPolicy, jetstream, jetstreamManager } from "@nats-io/jetstream";
import { connect, type NatsConnection } from "@nats-io/transport-node";
import { afterAll, assert, beforeAll, expect, test, vi } from "vitest";
import { parseAllDocuments } from "yaml";
import { labelsOf } from "../../operator/objects/child.ts";
import { resolveSettings } from "../../operator/plan/settings.ts";
import { assetOf, clusterOf, metadataOf } from "../operator/fixtures.ts";
import { eventually } from "../support/brokers.ts";
import { freePorts, LOOPBACK } from "../support/ports.ts";
import { Child, Servers } from "../support/processes.ts";
import { builtProgram, REPOSITORY } from "../support/program.ts";
import { ApiServer } from "../support/api-server.ts";
import { ALL_ON, clusterDefaultsIn, DASHBOARD, render, RULES, WITH_CRDS } from "./chart.ts";
import { Prometheus, scrapeConfigOf, type Pod } from "./prometheus.ts";

const LOGIN = { user: "app", pass: "secret" };
const BACKLOG = 7;
const TARGETS: { expr: string; legendFormat?: string }[] = DASHBOARD.panels.flatMap(({ targets = [] }) => targets);

const program = builtProgram();
const endings: (() => unknown)[] = [];
let pods: Pod[];
let prometheus: Prometheus;

const soon = (check: () => Promise<void>) => vi.waitFor(check, { timeout: 30_000, interval: 250 });

beforeAll(async () => {
  const directory = await mkdtemp(join(tmpdir(), "millrace-monitoring-"));
  endings.push(() => rm(directory, { recursive: true }));
  const chart = await render(...ALL_ON, ...WITH_CRDS);
  const defaults = clusterDefaultsIn(chart);
  const operator = await startOperator(directory, defaults);
  const env = { MILLRACE_OPEN_MONITORING: resolveSettings({}, defaults).openMonitoring };
  const args = ["--user", LOGIN.user, "--pass", LOGIN.pass];
  const servers = await Servers.start([program.millrace, "serve"], 3, { monitored: true, args, env });
  endings.push(() => servers.remove());
  const labels = labelsOf(clusterOf({ metadata: metadataOf("default") }));
  const brokers = servers.all.map(({ name, httpAddress }) => ({
    name,
    namespace: "default",
    labels,
    address: httpAddress,
  }));
  pods = [...brokers, operator];

  const [ofBrokers, ofOperator] = chart.filter(({ kind }) => kind === "PodMonitor");
  prometheus = await Prometheus.start(directory, [
    scrapeConfigOf(ofBrokers, brokers),
    scrapeConfigOf(ofOperator, [operator]),
  ]);
  endings.push(() => prometheus.child.kill());
  const nc = await connect({ servers: servers.urls, ...LOGIN });
  endings.push(() => nc.close());
  await startTraffic(nc);
  await soon(async () => assert.lengthOf(await prometheus.query("up == 1"), pods.length));
});

afterAll(async () => {
  for (const end of endings.reverse()) await end();
});

async function startOperator(directory: string, defaults: object): Promise<Pod> {
  const api = new ApiServer();
  api.put("streams", "default", "courses", assetOf("courses"));
  endings.push(() => api.close());
  const env = { KUBECONFIG: join(directory, "kubeconfig") };
  await writeFile(env.KUBECONFIG, await api.listen());
  const [port] = await freePorts(1);
  const flags = ["--cluster-defaults", JSON.stringify(defaults), "--resync=1s", `--health-port=${port}`];
  const child = new Child([process.execPath, join(program.millrace, "../../../operator/main.js"), ...flags], { env });
  endings.push(() => child.kill());
  return { name: "operator", namespace: "system", labels: {}, address: `${LOOPBACK}:${port}` };
}

/** `billing` has a backlog that nobody takes, and `audit` acks each message at its second delivery. */
async function startTraffic(nc: NatsConnection): Promise<void> {
  const js = jetstream(nc);
  const manager = await eventually(() => jetstreamManager(nc));
  await eventually(() => manager.streams.add({ name: "COURSES", subjects: ["COURSES.*"], num_replicas: 3 }));
  await manager.streams.add({ name: "COPY", mirror: { name: "COURSES" } });
  for (const [name, subject] of Object.entries({ billing: "COURSES.created", audit: "COURSES.seen" })) {
    await manager.consumers.add("COURSES", {
      durable_name: name,
      filter_subject: subject,
      ack_policy: AckPolicy.Explicit,
    });
  }
  for (let count = 0; count < BACKLOG; count++) await js.publish("COURSES.created", "course");
  const audit = await js.consumers.get("COURSES", "audit");
  await audit.consume({ callback: (message) => (message.redelivered ? message.ack() : message.nak()) });
  const publishing = setInterval(() => nc.publish("COURSES.seen", "course"), 50);
  endings.push(() => clearInterval(publishing));
}

/** Those of the queries that have no answer. */
async function unanswered(queries: string[]): Promise<string[]> {
  expect(queries).not.toEqual([]);
  const answers = await Promise.all(queries.map((query) => prometheus.query(query)));
  return queries.filter((_, position) => answers[position].length === 0);
}

test("promtool finds nothing wrong with what either program serves", async () => {
  for (const { address } of pods) {
    const page = await (await fetch(`http://${address}/metrics`)).text();
    expect(page).toContain("# TYPE nodejs_active_handles_total untyped");
    expect(await new Child(["promtool", "check", "metrics"]).finish(page)).toEqual({ code: 0, stdout: "", stderr: "" });
  }
});

test.each([
  ["All", { namespace: ".*", cluster: ".*", account: ".*", stream: ".*" }],
  // Escaped as Grafana does it.
  ["choices", { namespace: "default", cluster: "default", account: "\\\\$G", stream: "(COURSES|COPY)" }],
])("every query of the dashboard has an answer, with its variables at %s", async (_, chosen) => {
  const values: Record<string, string> = { ...chosen, __rate_interval: "1m" };
  const filled = (query: string) =>
    query.replace(/\$(\w+)/g, (_, name) => values[name] ?? assert.fail(`$${name} is no variable`));
  await soon(async () => expect(await unanswered(TARGETS.map(({ expr }) => filled(expr)))).toEqual([]));

  for (const { expr, legendFormat = "" } of TARGETS) {
    const [{ metric }] = await prometheus.query(filled(expr));
    // The stand-in for Kubernetes keeps no status, so no resource has a reason.
    const shown = Array.from(legendFormat.matchAll(/\{\{(?!reason)(\w+)\}\}/g), ([, label]) => label);
    expect(Object.keys(metric), expr).toEqual(expect.arrayContaining(shown));
  }
  const offered: Record<string, string[]> = {};
  for (const { name, query } of DASHBOARD.templating.list.filter(({ type }) => type === "query")) {
    const [, selector, label] = /^label_values\((.*), (\w+)\)$/.exec(filled(query))!;
    offered[name] = await prometheus.get(`label/${label}/values`, { "match[]": selector });
  }
  expect(offered).toEqual({
    namespace: ["default"],
    cluster: ["default"],
    account: ["$G"],
    stream: ["COPY", "COURSES"],
  });
});

test("every metric that an alert names exists, and every rule evaluates", async () => {
  const names = RULES.flatMap(({ expr }) => expr.match(/\b(millrace_\w+|process_\w+|up\{.*?\})/g)!);
  await soon(async () => {
    expect(await unanswered(names)).toEqual([]);
    const { groups } = await prometheus.get("rules");
    expect(groups.flatMap(({ rules }) => rules.map(({ health }) => health))).toEqual(RULES.map(() => "ok"));
  });
});

test("the consumer that naks everything once is on its way to an alert", async () => {
  await soon(async () => {
    expect(await prometheus.query('ALERTS{alertname="MillraceManyRedeliveries"}')).toMatchObject([
      { metric: { namespace: "default", broker_cluster: "default", stream: "COURSES", consumer: "audit" } },
    ]);
  });
});

test("the KEDA example's query gives one number, the consumer's lag", async () => {
  const [scaledObject] = parseAllDocuments(await readFile(join(REPOSITORY, "examples/keda.yaml"), "utf8"));
  const [{ metadata }] = scaledObject.toJS().spec.triggers;
  await soon(async () => {
    expect((await prometheus.query(metadata.query)).map(({ value }) => value[1])).toEqual([String(BACKLOG)]);
  });
});
