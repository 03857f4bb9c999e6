import { connect, type NatsConnection } from "@nats-io/transport-node";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll } from "vitest";
import { Child } from "../../support/processes.ts";
import { NODE_ADDRESS } from "./node-address.ts";
import { createRestrictedNamespace, run } from "./programs.ts";

/** Together these make nats.legacy.svc:4222, which examples/migration.yaml names. */
const SERVICE = { name: "nats", namespace: "legacy" };
const PORT = 4222;

export const LEGACY_LOGIN = { user: "mover", pass: "legacy-password" };

/** A Service without a selector, since no image of nats-server can be pulled. */
const ROUTE = [
  { apiVersion: "v1", kind: "Service", metadata: SERVICE, spec: { ports: [{ port: PORT }] } },
  {
    apiVersion: "discovery.k8s.io/v1",
    kind: "EndpointSlice",
    metadata: { ...SERVICE, labels: { "kubernetes.io/service-name": SERVICE.name } },
    addressType: "IPv4",
    ports: [{ port: PORT }],
    endpoints: [{ addresses: [NODE_ADDRESS] }],
  },
];

/** A real nats-server beside the cluster, for the tests of one suite. It keeps its data across restarts. */
export class LegacyServer {
  connection!: NatsConnection;
  #directory!: string;
  #child: Child | undefined;

  constructor() {
    beforeAll(async () => {
      this.#directory = await mkdtemp(join(tmpdir(), "millrace-legacy-"));
      await this.start();
      const patience = { maxReconnectAttempts: -1, reconnectTimeWait: 100 };
      this.connection = await connect({ servers: `${NODE_ADDRESS}:${PORT}`, ...LEGACY_LOGIN, ...patience });
      await createRestrictedNamespace(SERVICE.namespace);
      await run("kubectl", ["create", "-f", "-"], ROUTE.map((object) => JSON.stringify(object)).join("\n"));
    });
    afterAll(async () => {
      await this.connection?.close();
      await this.stop();
      await rm(this.#directory, { recursive: true, force: true });
      await run("kubectl", ["delete", "namespace", SERVICE.namespace, "--wait=false", "--ignore-not-found"]);
    });
  }

  async start(): Promise<void> {
    const login = ["--user", LEGACY_LOGIN.user, "--pass", LEGACY_LOGIN.pass];
    const flags = ["-a", NODE_ADDRESS!, "-p", String(PORT), "-js", "-sd", this.#directory, ...login];
    // Debian puts it in /usr/sbin.
    this.#child = new Child(["nats-server", ...flags], { env: { PATH: `${process.env.PATH}:/usr/sbin` } });
    await this.#child.printed(/Server is ready/);
  }

  async stop(): Promise<void> {
    await this.#child?.kill("SIGINT");
  }
}
