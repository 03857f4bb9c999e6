import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { OPTION_FLAGS } from "../../../broker/config/flags.ts";
import { loadConfig } from "../../../broker/config/load-config.ts";
import type { ClusterSettings } from "../../../crds/broker-cluster.ts";
import { advanceKeyring, makeKeyring } from "../../../operator/keys/keyrings.ts";
import { accessInPod, POD_CONFIG_FILE } from "../../../broker/cli/admin-access.ts";
import { buildConfigFiles, CONFIG_FILES, CONFIG_PATH } from "../../../operator/objects/broker-config.ts";
import { PORTS } from "../../../operator/objects/names.ts";
import { buildConfigMap } from "../../../operator/objects/config-map.ts";
import { buildStatefulSet, storageOf } from "../../../operator/objects/stateful-set.ts";
import { resolveSettings } from "../../../operator/plan/settings.ts";
import { scratchDirectory } from "../../support/scratch.ts";
import { clusterOf, DEFAULTS, metadataOf } from "../fixtures.ts";

const MAKING = { nowMs: Date.now(), request: "", names: ["localhost"] };
const keyring = await advanceKeyring(await makeKeyring(MAKING), "prepare", MAKING);
const login = { user: "millrace", password: 'p"a$$ wörd\\' };

function build(spec: ClusterSettings, brokers = 3, directory?: string) {
  const settings = resolveSettings(spec, DEFAULTS);
  const statefulSet = buildStatefulSet(clusterOf(), {
    settings,
    brokers,
    claimTemplate: settings.storage,
    rolling: false,
  });
  const input = { settings, brokers, credentials: { keyring, login }, maxFileStoreBytes: 1e9, accounts: undefined };
  const config = buildConfigFiles(clusterOf(), { ...input, nowMs: MAKING.nowMs }, directory);
  return { statefulSet, template: statefulSet.spec.template, ...config };
}

const RELOADABLE = {
  maxPayload: "2Mi",
  logLevel: "debug",
  maxConnections: 5,
  maxSubscriptions: 6,
  openMonitoring: "metrics",
} as const;

test("scaling, logins, TLS and reloadable settings change the files and leave the pod template alone", () => {
  const [first, later] = [build({}, 1), build({ config: RELOADABLE, allowAnonymous: true, tls: { mode: "Off" } }, 5)];
  expect(later.revision).not.toBe(first.revision);
  expect(later.template).toEqual(first.template);
});

test("the command line in a pod finds the admin API from the broker's files", async () => {
  const directory = await scratchDirectory();
  const { files } = build({}, 3, directory);
  for (const name of [CONFIG_FILES.options, CONFIG_FILES.ca]) await writeFile(join(directory, name), files[name]!);
  const access = await accessInPod(join(directory, CONFIG_FILES.options));
  expect(access).toMatchObject({ token: keyring.current.adminToken, ca: files[CONFIG_FILES.ca] });
  expect([POD_CONFIG_FILE, access?.urls[0].port]).toEqual([
    join(CONFIG_PATH, CONFIG_FILES.options),
    String(PORTS.admin),
  ]);
});

test("brokers may found a cluster only until its id is on record, and never get the CA's key", () => {
  const mayFound = (clusterId?: string) =>
    buildConfigMap(clusterOf({ status: { clusterId } }), [], "").data.MILLRACE_MAY_FOUND;
  expect([mayFound(), mayFound("id")]).toEqual(["true", "false"]);
  expect(Object.values(build({}).files).join()).not.toContain(keyring.current.authority.key);
});

test.each<ClusterSettings>([{}, { allowAnonymous: true, tls: { mode: "Optional" } }, { tls: { mode: "Off" } }])(
  "a broker understands the files and the variables that it is given for %j",
  async (more) => {
    const directory = await scratchDirectory();
    const spec = { config: RELOADABLE, service: { advertise: "mq.example.com:4000" }, ...more };
    const { template, files, revision } = build(spec, 2, directory);
    for (const [name, text] of Object.entries(files)) if (text) await writeFile(join(directory, name), text);
    const file = join(directory, CONFIG_FILES.options);
    const given = template.spec!.containers[0].env!.map(({ name, value }) => [name, value]);
    const environment = { ...Object.fromEntries(given), MILLRACE_CLUSTER: "0.0.0.0:6222" };
    const flags = OPTION_FLAGS.filter(({ names }) => /^https?_port$/.test(names[0])).map((flag) => ({
      flag,
      text: "-1",
    }));
    const defaults = { jetStream: true, storeDirectory: "data" };
    const { broker, process, warnings } = await loadConfig({ defaults, file, envFiles: [], environment, flags });

    expect(warnings).toEqual([]);
    expect(environment.NODE_OPTIONS).toBe("--max-old-space-size=512");
    expect(process).toMatchObject({ lameDuckOnTerm: true });
    expect(JSON.stringify(broker)).toContain(JSON.stringify(login.password));
    expect(broker).toMatchObject({
      revision,
      logLevel: "debug",
      admin: { openMonitoring: "metrics" },
      clients: {
        maxPayloadBytes: 2 << 20,
        maxConnections: 5,
        maxSubscriptions: 6,
        advertise: { host: "mq.example.com", port: 4000 },
      },
      streams: { maxStorageBytes: 1e9, cacheBytes: 64 << 20 },
      cluster: {
        routes: [0, 1].map((n) => ({ host: `millrace-events-${n}.millrace-events-headless.shop.svc`, port: 6222 })),
      },
    });
  },
);

test("overrides reach the pod, and a node affinity leaves the spreading in place", () => {
  const plain = {
    tolerations: [{ operator: "Exists" }],
    priorityClassName: "high",
    imagePullSecrets: [{ name: "pull" }],
  };
  const { template } = build({ pod: { ...plain, labels: { team: "a" }, affinity: { nodeAffinity: {} } } });
  expect(template.metadata?.labels).toMatchObject({ team: "a", "millrace.dev/cluster": "events" });
  expect(template.spec).toMatchObject(plain);
  expect(Object.keys(template.spec!.affinity!)).toEqual(["podAntiAffinity", "nodeAffinity"]);
});

test("the claims' size and class can be read back", () => {
  const storage = { size: "50Gi", storageClassName: "fast" };
  expect(storageOf({ ...build({ storage }).statefulSet, metadata: metadataOf("millrace-events") })).toEqual(storage);
});

test("only opening the AMQP port restarts the brokers", () => {
  const [closed, open] = [build({}), build({ amqp: { enabled: true } })];
  const sized = build({ amqp: { enabled: true, maxMessageSize: "1Ki" } });
  expect(JSON.stringify([closed.template, closed.files[CONFIG_FILES.options]])).not.toMatch(/"(--)?amqp/);
  expect(build({ amqp: { enabled: false, maxMessageSize: "1Ki" } })).toEqual(closed);
  const [{ args, ports }] = open.template.spec!.containers;
  expect(args?.slice(-2)).toEqual(["--amqp_port", "5672"]);
  expect(ports).toContainEqual({ name: "amqp", containerPort: 5672 });
  expect(sized.template).toEqual(open.template);
  expect(JSON.parse(sized.files[CONFIG_FILES.options]!).amqp).toEqual({ max_message_size: 1024 });
});
