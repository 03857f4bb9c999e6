import { jetstream } from "@nats-io/jetstream";
import { existsSync } from "node:fs";
import { Agent } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { z } from "zod";
import { applyDesired, targetOf } from "../../broker/apply/apply-desired.ts";
import { loadConfig } from "../../broker/config/load-config.ts";
import { STREAM } from "../../crds/stream.ts";
import { AdminClient } from "../../operator/brokers/admin-client.ts";
import { buildAccountConfig } from "../../operator/objects/account-config.ts";
import { buildRestoreJob, buildSchedule } from "../../operator/objects/backup-jobs.ts";
import { planTenants } from "../../operator/plan/tenants.ts";
import { accountOf, clusterOf, DEFAULTS } from "../operator/fixtures.ts";
import { ADMIN_TOKEN, startTestCluster } from "../support/brokers.ts";
import { REPOSITORY } from "../support/program.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { read } from "./markdown.ts";
import { admitted } from "./resources.ts";

// These examples need a large cluster, a bucket, Argo CD or Flux, so the Kubernetes tests cannot apply them as they are.

test("cluster.yaml: the tenant's user can publish to its stream, and nowhere else", async () => {
  const [{ spec: cluster }, tenant, stream] = await admitted(join(REPOSITORY, "examples/cluster.yaml"));
  const name = tenant.metadata.name;
  const [{ logins, shares }] = planTenants([accountOf(name, tenant.spec)], { namespaces: [], takenUser: "" });
  const credentials = logins.map((login) => ({ ...login, password: "secret" }));
  const accounts = { [name]: buildAccountConfig(tenant.spec, credentials, shares!) };
  const directory = await scratchDirectory({ "millrace.conf": JSON.stringify({ accounts }) });
  const { broker: config } = await loadConfig({
    defaults: { jetStream: true, storeDirectory: directory },
    file: join(directory, "millrace.conf"),
    envFiles: [],
    environment: {},
    flags: [],
  });
  const { brokers } = await startTestCluster(cluster.minBrokers, {
    accounts: config.accounts,
    clients: { users: config.clients.users },
    streams: { maxStorageBytes: 2 ** 40 },
  });

  const draft = STREAM.draft(stream.spec, stream.metadata.name);
  const admin = new AdminClient([brokers[0].broker.adminAddress!], { token: ADMIN_TOKEN, agent: new Agent() });
  await applyDesired(targetOf(admin.inAccount(stream.spec.account)), { kind: "stream", origin: "cluster.yaml", draft });

  const connection = await brokers[1].connect({ user: "shop.checkout", pass: "secret" });
  expect(await jetstream(connection).publish("orders.new")).toMatchObject({ stream: "orders", seq: 1 });
  await expect(connection.request("prices.quote")).rejects.toThrow(/Permissions Violation/);
});

test("backup.yaml: the restore in its comment reads the folder that its schedule writes", async () => {
  const [head, comment] = read("examples/backup.yaml").split(/(?=^ {2}# restoreFrom:)/m);
  const directory = await scratchDirectory({ "backup.yaml": head + comment.replaceAll("# ", "") });
  const [{ spec }] = await admitted(join(directory, "backup.yaml"));
  const cluster = clusterOf({ spec });

  const backup = buildSchedule(cluster, spec.backup, DEFAULTS).spec.jobTemplate.spec!.template.spec!.containers[0];
  const restore = buildRestoreJob(cluster, spec.restoreFrom, DEFAULTS).spec.template.spec!.containers[0];

  const place = ["--s3-endpoint=https://s3.example.com", "s3://backups/shop/events"];
  expect(backup.args).toEqual(expect.arrayContaining(["create", "--keep=14", ...place]));
  expect(restore.args).toEqual(expect.arrayContaining(["restore", ...place]));
  expect(restore.env).toEqual(backup.env);
});

test("the examples for Argo CD and Flux name files that exist, and give the chart values that it takes", () => {
  const specsOf = (name: string) =>
    parseAllDocuments(read(`examples/gitops/${name}.yaml`)).map((document) => document.toJS().spec);
  const [{ source: chart }, { source: streams }] = specsOf("argocd/applications");
  const [, release] = specsOf("flux/millrace");

  const paths = [
    `${chart.path}/Chart.yaml`,
    `${release.chart.spec.chart}/Chart.yaml`,
    `${streams.path}/${streams.directory.include}`,
  ];
  expect(paths.filter((path) => !existsSync(join(REPOSITORY, path)))).toEqual([]);

  const chartValues = z.fromJSONSchema(JSON.parse(read("helm/values.schema.json")));
  const defaults = parse(read("helm/values.yaml"));
  for (const values of [chart.helm.valuesObject, release.values]) {
    const merged = { ...defaults, ...values, image: { ...defaults.image, ...values.image } };
    expect(chartValues.safeParse(merged).error).toBeUndefined();
  }
});
