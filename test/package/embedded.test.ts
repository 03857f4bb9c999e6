import { readdirSync } from "node:fs";
import { join } from "node:path";
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { connect, type NodeConnectionOptions } from "@nats-io/transport-node";
import amqp from "amqplib";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { startBroker } from "../../broker/embedded/index.ts";
import type { Broker, BrokerOptions } from "../../broker/embedded/millrace.d.ts";
import { TestAuthority } from "../support/certificates.ts";
import { freePorts } from "../support/ports.ts";
import { REPOSITORY } from "../support/program.ts";
import { scratchDirectory } from "../support/scratch.ts";

const COURSES = join(REPOSITORY, "examples/courses.yaml");

let temporary: string;
beforeEach(async () => {
  temporary = await scratchDirectory();
  vi.stubEnv("TMPDIR", temporary);
});
afterEach(() => vi.unstubAllEnvs());

async function started(options?: BrokerOptions): Promise<Broker> {
  const broker = await startBroker(options);
  onTestFinished(() => broker.stop());
  return broker;
}

async function clientOf({ url }: Broker, options: NodeConnectionOptions = {}) {
  const connection = await connect({ servers: url, reconnect: false, ...options });
  onTestFinished(() => connection.close());
  return connection;
}

test("brokers without options share nothing, open one port each, and leave nothing", async () => {
  vi.stubEnv("MILLRACE_MAX_PAYLOAD", "1KB");
  const [first, second] = await Promise.all([started(), started()]);
  expect(first).toMatchObject({ amqpUrl: undefined, adminUrl: undefined, websocketUrl: undefined });
  expect(first.url).toMatch(/^nats:\/\/127\.0\.0\.1:\d+$/);
  const [one, other] = await Promise.all([clientOf(first), clientOf(second)]);
  expect(one.info).toMatchObject({ host: "127.0.0.1", max_payload: 1024 * 1024 });
  await (await jetstreamManager(one)).streams.add({ name: "S" });
  expect(await (await jetstreamManager(other)).streams.names().next()).toEqual([]);
  expect(readdirSync(temporary)).toHaveLength(2);

  await Promise.all([first.stop(), first.stop()]);
  await one.closed();
  await other.flush();
  await second[Symbol.asyncDispose]();
  expect(readdirSync(temporary)).toEqual([]);
});

test.for([
  ["directory", (directory: string) => ({ directory })],
  ["store_dir", (directory: string) => ({ config: { jetstream: { store_dir: directory } } })],
] as const)("data in %s outlasts a stop, and is held against a second broker", async ([, optionsFor]) => {
  const options = { ...optionsFor(join(temporary, "data")), manifests: [COURSES] };
  const before = await started(options);
  await jetstream(await clientOf(before)).publish("COURSES.created", "kept");
  await expect(startBroker(options)).rejects.toThrow("is held by another broker");
  await before.stop();

  const billing = await jetstream(await clientOf(await started(options))).consumers.get("COURSES", "billing");
  expect((await billing.next())?.string()).toBe("kept");
  expect(readdirSync(temporary)).toEqual(["data"]);
});

test("each port that is asked for is on loopback and speaks its protocol", async () => {
  const broker = await started({ amqp: true, admin: true, config: { websocket: { port: -1, no_tls: true } } });
  const queues = await amqp.connect(broker.amqpUrl!);
  expect(await (await queues.createChannel()).assertQueue("jobs")).toMatchObject({ queue: "jobs" });
  await queues.close();
  const socket = new WebSocket(broker.websocketUrl!);
  expect(String(await new Promise((resolve) => socket.once("message", resolve)))).toMatch(/^INFO /);
  socket.close();
  expect(await (await fetch(`${broker.adminUrl}/varz`)).json()).toMatchObject({
    host: "127.0.0.1",
    http_host: "127.0.0.1",
    websocket: { host: "127.0.0.1" },
  });
});

test("config takes a file's settings, and the URLs follow its ports and its TLS", async () => {
  const authority = await TestAuthority.create();
  const files = await scratchDirectory({ ...(await authority.issue()) });
  const [port, amqpPort] = await freePorts(2);
  const config = {
    listen: port,
    amqp: { port: amqpPort },
    max_payload: "2KB",
    server_name: undefined,
    authorization: { users: [{ user: "app", password: 1234 }] },
    tls: { cert_file: join(files, "cert"), key_file: join(files, "key") },
  };
  const broker = await started({ amqp: true, config });
  expect(broker).toMatchObject({ url: `tls://127.0.0.1:${port}`, amqpUrl: `amqps://127.0.0.1:${amqpPort}` });
  const tls = { ca: authority.ca };
  await expect(clientOf(broker, { tls })).rejects.toThrow(/authorization/i);
  const { info } = await clientOf(broker, { tls, user: "app", pass: "1234" });
  expect(info).toMatchObject({ host: "127.0.0.1", max_payload: 2048 });
});

test("three that start together form a cluster, in which manifests keep their replicas", async () => {
  const ports = await freePorts(3);
  const routes = ports.map((port) => `nats://127.0.0.1:${port}`);
  const [broker] = await Promise.all(
    ports.map((port) => started({ manifests: [COURSES], config: { cluster: { port, routes } } })),
  );
  const client = await clientOf(broker);
  expect((await (await jetstreamManager(client)).streams.info("COURSES")).config.num_replicas).toBe(3);
  expect(await jetstream(client).publish("COURSES.created")).toMatchObject({ seq: 1 });
});

const circular: Record<string, unknown> = {};
circular.again = circular;

test.for<[unknown, string]>([
  [{ port: 4222 }, 'Unrecognized key: "port"'],
  [null, "expected object"],
  [{ manifests: "a.yaml" }, "at manifests"],
  [{ manifests: ["missing.yaml"] }, "missing.yaml"],
  [{ directory: "" }, "directory is empty."],
  [{ config: { jetstream: { max_fiel: 1 } } }, "config.jetstream.max_fiel is not a known option."],
  [{ config: { max_payload: "much" } }, 'config.max_payload must be a size such as 512KB or 10Gi, not "much".'],
  [{ config: { server_tags: ["a", null] } }, "config.server_tags[1] must be a string"],
  [{ config: { accounts: new Map() } }, "config.accounts must be a string"],
  [{ config: circular }, "nests deeper"],
  [{ config: { pid_file: "pid" } }, "config.pid_file is only for a broker in a process of its own."],
  [{ config: { admin_token: "secret" } }, "config.admin_token has no effect"],
  [{ directory: "a", config: { store_dir: "b" } }, "config.store_dir cannot be combined with directory."],
  [{ directory: "a", config: { jetstream: false } }, "directory has no effect: JetStream is off."],
  [{ admin: false, config: { http_port: -1 } }, "config.http_port cannot be combined with admin: false."],
])("wrong options are refused: $1", async ([options, message]) => {
  await expect(startBroker(options as BrokerOptions)).rejects.toThrow(message);
  expect(readdirSync(temporary)).toEqual([]);
});

test("a start that fails late gives back its port and its directory", async () => {
  const [port] = await freePorts(1);
  const orphan = {
    apiVersion: "millrace.dev/v1",
    kind: "Consumer",
    metadata: { name: "c" },
    spec: { streamName: "S" },
  };
  const manifests = [await scratchDirectory({ "orphan.yaml": JSON.stringify(orphan) })];
  const before = readdirSync(temporary);
  await expect(startBroker({ manifests, config: { port } })).rejects.toThrow(/orphan\.yaml.*stream/);
  expect(readdirSync(temporary)).toEqual(before);

  const holder = await started({ config: { port } });
  await expect(startBroker({ config: { port } })).rejects.toThrow(String(port));
  await holder.stop();
  expect(readdirSync(temporary)).toEqual(before);
});
