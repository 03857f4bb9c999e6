import { describe, expect, test } from "vitest";
import { load, refusalOf } from "./load.ts";

const MIB = 1024 * 1024;

test("with nothing given, a broker serves clients and streams and opens no other port", async () => {
  const { broker, warnings } = await load({});
  expect(broker).toMatchObject({
    clients: { listen: { host: "0.0.0.0", port: 4222 }, credentials: undefined, maxPayloadBytes: MIB },
    streams: { directory: "data" },
    admin: undefined,
    cluster: undefined,
    websocket: undefined,
  });
  expect(warnings).toEqual([]);
});

test("AMQP's options may stand in a block, as the operator writes them", async () => {
  const { broker } = await load("amqp { port: 5672, max_message_size: 2MB }");
  expect(broker.amqp).toEqual({ listen: { host: "0.0.0.0", port: 5672 }, maxMessageBytes: 2 * MIB });
});

test("every option reaches its place", async () => {
  const loaded = await load(`
    server_name: east-1, server_tags: [ssd], log_level: warn, log_format: nats
    log_file: a.log, pid_file: a.pid, ports_file_dir: run
    listen: "[::1]:-1", client_advertise: nats.example:443
    authorization { token: t, timeout: 0.5 }
    max_payload: 1K, max_control_line: 1KB, max_connections: 3, max_subscriptions: 4, max_pending: 5Mi
    max_sub_tokens: 8, max_subscription_memory: 9Mi, max_buffered: 10Mi
    ping_interval: 1m30s, ping_max: 6, write_deadline: "250ms", lame_duck_grace_period: 7, lame_duck_duration: 1d
    mappings { "a.*": "b.$1", c: [{ destination: d, weight: 30%, cluster: east }] }
    http: 127.0.0.1:8222, admin_token: admin
    websocket {
      listen: 8080, advertise: ws.example, no_tls: true, compression: on, same_origin: yes
      allowed_origins: [https://example.com], handshake_timeout: 3s
    }
    cluster {
      name: east, host: 10.0.0.1, port: 6333, advertise: east-1:6334, no_advertise: true
      secret: s, may_found: false, rebuild_after: 5m, balance: true, routes: [nats-route://east-2, "[::2]:6335"]
    }
    jetstream {
      store_dir: /js, domain: hub, max_memory_store: 0, max_file_store: 1.5GiB, segment_size: 1MB, cache_size: 2MB
    }`);
  expect(loaded).toEqual({
    warnings: [],
    process: { logFormat: "nats", logFile: "a.log", pidFile: "a.pid", portsFileDirectory: "run" },
    broker: {
      serverName: "east-1",
      tags: ["ssd"],
      logLevel: "warn",
      clients: {
        listen: { host: "::1", port: 0 },
        advertise: { host: "nats.example", port: 443 },
        credentials: { token: "t" },
        authTimeoutMs: 500,
        maxPayloadBytes: 1000,
        maxControlLineBytes: 1024,
        maxConnections: 3,
        maxSubscriptions: 4,
        maxSubscriptionTokens: 8,
        maxSubscriptionBytes: 9 * MIB,
        maxPendingBytes: 5 * MIB,
        maxBufferedBytes: 10 * MIB,
        pingIntervalMs: 90_000,
        maxPingsUnanswered: 6,
        writeDeadlineMs: 250,
        lameDuckGraceMs: 7000,
        lameDuckDurationMs: 86_400_000,
      },
      mappings: [
        { source: "a.*", origin: expect.any(String), destinations: [{ subject: "b.$1", weight: 100 }] },
        { source: "c", origin: expect.any(String), destinations: [{ subject: "d", weight: 30, cluster: "east" }] },
      ],
      admin: { listen: { host: "127.0.0.1", port: 8222 }, token: "admin" },
      websocket: {
        listen: { host: "0.0.0.0", port: 8080 },
        advertise: { host: "ws.example", port: 0 },
        compression: true,
        sameOrigin: true,
        allowedOrigins: ["https://example.com"],
        handshakeTimeoutMs: 3000,
      },
      cluster: {
        name: "east",
        listen: { host: "10.0.0.1", port: 6333 },
        advertise: { host: "east-1", port: 6334 },
        advertiseToClients: false,
        secret: "s",
        mayFound: false,
        rebuildAfterMs: 300_000,
        balance: true,
        routes: [
          { host: "east-2", port: 6222 },
          { host: "::2", port: 6335 },
        ],
      },
      streams: {
        directory: "/js",
        domain: "hub",
        maxMemoryBytes: 0,
        maxStorageBytes: 1536 * MIB,
        segmentBytes: MIB,
        cacheBytes: 2 * MIB,
      },
    },
  });
});

test("flags beat variables, which beat env files, the later over the earlier, which beat the config file", async () => {
  const { broker } = await load({
    files: {
      "js.conf": "max_connections: 1, max_subscriptions: 1, ping_max: 1, max_payload: 1, port: 1",
      "first.env": "MILLRACE_MAX_SUBSCRIPTIONS=2\nMILLRACE_PING_MAX=2\nMILLRACE_MAX_PAYLOAD=2\nMILLRACE_PORT=2",
      "second.env": "MILLRACE_PING_MAX=3\nMILLRACE_MAX_PAYLOAD=3\nMILLRACE_PORT=3",
    },
    environment: { MILLRACE_MAX_PAYLOAD: "4", MILLRACE_PORT: "4" },
    flags: { port: "5" },
  });
  expect(broker.clients).toMatchObject({
    maxConnections: 1,
    maxSubscriptions: 2,
    maxPingsUnanswered: 3,
    maxPayloadBytes: 4,
    listen: { port: 5 },
  });
});

test("an env file feeds the config's variables, and leaves this process's alone", async () => {
  const files = { "js.conf": "authorization { token: $SOME_TOKEN }", "a.env": "SOME_TOKEN='pa$word'" };
  expect((await load({ files })).broker.clients.credentials).toEqual({ token: "pa$word" });
  expect(process.env.SOME_TOKEN).toBeUndefined();
});

test.each(["jetstream: disabled", "jetstream: false", "jetstream { enabled: false }"])(
  "%s turns streams off, and a flag turns them on again",
  async (text) => {
    expect((await load(text)).broker.streams).toBeUndefined();
    expect((await load({ files: { "js.conf": text }, flags: { jetstream: "true" } })).broker.streams).toBeDefined();
  },
);

test("what a template leaves empty or off is unset", async () => {
  const text = `server_name: "", log_file: "", jetstream { domain: "" }, tls: false`;
  expect(await load({ files: { "js.conf": text }, environment: { MILLRACE_PORT: "" } })).toEqual(await load({}));
});

test("the variables that Kubernetes sets for a Service named millrace are no options", async () => {
  const links = {
    MILLRACE_SERVICE_HOST: "10.96.0.5",
    MILLRACE_SERVICE_PORT_NATS: "4333",
    MILLRACE_PORT: "tcp://10.96.0.5:4333",
    MILLRACE_PORT_4333_TCP_PORT: "4333",
  };
  expect(await load({ environment: links })).toEqual(await load({}));
  expect((await load({ environment: { ...links, MILLRACE_PORT: "5000" } })).broker.clients.listen.port).toBe(5000);
  expect(await refusalOf({ environment: { MILLRACE_PORT: links.MILLRACE_PORT } })).toContain("MILLRACE_PORT");
});

test("nats-server's login for routes is the cluster's secret", async () => {
  const inFile = await load("cluster { port: 1, authorization { user: u, password: 'p@' }, routes: ['u:p%40@b:1'] }");
  const byFlag = await load({ flags: { cluster: "nats://u:p%40@:1" } });
  expect([inFile.broker.cluster?.secret, byFlag.broker.cluster?.secret]).toEqual(["u:p@", "u:p@"]);
});

describe("an option that Millrace lacks", () => {
  test.each([
    ["ocsp { mode: always }", "ocsp"],
    ["authorization { auth_callout { issuer: a } }", "auth_callout"],
    ["resolver_pinned_accounts: [A]", "resolver_pinned_accounts"],
    ["leafnodes { remotes: [{ url: nats://hub }] }", "remotes"],
    ["gateway { name: a }", "gateway"],
    ["jetstream { key: secret }", "key"],
  ])("is refused by name where security or routing depend on it: %s", async (text, name) => {
    expect(await refusalOf(`\n${text}`)).toContain(`js.conf:2: ${name} is not supported: `);
  });

  test.each([
    ["leafnodes { listen: 127.0.0.1:-1 }", "leafnodes"],
    ["jetstream { sync_interval: 2m }", "sync_interval"],
    ["cluster { port: 1, pool_size: 3 }", "pool_size"],
  ])("is otherwise warned about: %s", async (text, name) => {
    expect((await load(text)).warnings).toEqual([expect.stringContaining(`js.conf:1: ${name} is ignored: `)]);
  });
});

test.each([
  ["port: 1\nport: 2", "js.conf:1: port is replaced by js.conf:2: port."],
  ["jetstream: off\nstore_dir: /js", "js.conf:2: store_dir has no effect: JetStream is off."],
  ["cluster { name: a }", "js.conf:1: name has no effect: there is no cluster listener."],
  [
    "authorization { token: t }\ncluster { port: 1 }",
    "js.conf:2: port admits any broker, although clients need a login; set cluster.secret.",
  ],
  [{ environment: { MILLRACE_PROT: "1" } }, "MILLRACE_PROT is ignored: it is not a known variable."],
])("%j is warned about", async (given, warning) => {
  expect((await load(given)).warnings).toEqual([warning]);
});

test.each([
  ["\nprot: 1", "js.conf:2: prot is not a known option."],
  ["port: 65536", 'js.conf:1: port must be a port from 1 to 65535, or -1 for any free one, not "65536".'],
  ["cluster: yes", 'js.conf:1: cluster must be a block of keys, not "yes".'],
  ["debug: maybe", 'js.conf:1: debug must be true or false, not "maybe".'],
  ["max_payload: 1.5", "js.conf:1: max_payload must be a size"],
  ["max_pending: 1KB", "js.conf:1: max_pending must be at least max_payload"],
  ["ping_interval: '1h junk'", "js.conf:1: ping_interval must be a duration"],
  ["ping_interval: 1y", "js.conf:1: ping_interval must be at most 24 days"],
  ["lame_duck_duration: 5s", "js.conf:1: lame_duck_duration must leave lame_duck_grace_period shorter"],
  ["websocket { port: 8080 }", "js.conf:1: port needs a tls block or no_tls: true"],
  ["mappings { a: [{ dest: b }] }", "js.conf:1: a needs a weight."],
  ["authorization { token: '' }", "js.conf:1: token is empty."],
  ["authorization { user: a, password: $2a$11$abc }", "js.conf:1: password starts like a bcrypt hash"],
  [{ environment: { MILLRACE_TOKEN: "" } }, "MILLRACE_TOKEN is empty."],
  [{ environment: { MILLRACE_MAX_FILE_STORE: "lots" } }, "MILLRACE_MAX_FILE_STORE must be a size"],
  [{ flags: { user: "a" } }, "--user needs a password too."],
  [{ flags: { user: "a", pass: "b", auth: "c" } }, "--auth cannot be combined with a user and a password."],
  [{ flags: { routes: "nats://a:1" } }, "--routes needs a cluster listener"],
])("%j is refused where it was given", async (given, sentence) => {
  expect(await refusalOf(given)).toContain(sentence);
});

test.each(["tls://u:hunter2@b:1", "nats://u:hunter2@b:1", "nats://u:hunter2%@b:1", "nats://u:hunter2@b:x"])(
  "the refusal of the route %s does not show its password",
  async (routes) => {
    const sentence = await refusalOf({ flags: { cluster: "nats://:1", routes } });
    expect(sentence).toMatch(/^--routes /);
    expect(sentence).not.toContain("hunter2");
  },
);
