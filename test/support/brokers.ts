import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect, type ConnectionOptions, type NatsConnection } from "@nats-io/transport-node";
import { pino, type Logger } from "pino";
import { onTestFinished, vi } from "vitest";
import type {
  AdminConfig,
  AmqpConfig,
  ClientsConfig,
  ClusterConfig,
  Config,
  StreamsConfig,
  WebSocketConfig,
} from "../../broker/config/config.ts";
import { formatAddress, type Address } from "../../broker/model/address.ts";
import { startBroker, type Broker } from "../../broker/server/start-broker.ts";
import { freePorts, LOOPBACK } from "./ports.ts";

const MIB = 1024 * 1024;
export const ANY_PORT: Address = { host: LOOPBACK, port: 0 };
export const ADMIN_TOKEN = "test-admin-token";

export interface BrokerOptions extends Partial<
  Pick<Config, "serverName" | "tags" | "logLevel" | "mappings" | "accounts" | "systemAccount">
> {
  clients?: Partial<ClientsConfig>;
  /** False turns JetStream off. */
  streams?: Partial<StreamsConfig> | false;
  cluster?: Partial<ClusterConfig>;
  websocket?: Partial<WebSocketConfig>;
  amqp?: Partial<AmqpConfig>;
  admin?: Partial<AdminConfig>;
  /** Set when starting from `beforeAll`. The caller then calls `close`, which otherwise follows the test. */
  shared?: boolean;
}

/** Retries until the check stops throwing, and returns its value. */
export function eventually<Value>(check: () => Value | Promise<Value>): Promise<Value> {
  return vi.waitFor(check, { timeout: 30_000, interval: 10 });
}

/** A broker in this process that keeps its ports and its directory across restarts. `TEST_LOG=debug` shows its log. */
export class TestBroker {
  config: Config;
  /** Every record that was logged, across restarts. */
  readonly log: { level: number; msg: string; [field: string]: any }[] = [];

  readonly #directory: string;
  readonly #connections: NatsConnection[] = [];
  #running: Broker | undefined;
  /** Stays after a stop, for its addresses. */
  #last: Broker | undefined;

  private constructor(options: BrokerOptions, directory: string) {
    this.#directory = directory;
    this.config = configOf(options, directory);
  }

  /** Not yet started. */
  static async prepare(options: BrokerOptions = {}): Promise<TestBroker> {
    const broker = new TestBroker(options, await mkdtemp(join(tmpdir(), "millrace-test-")));
    if (!options.shared) onTestFinished(() => broker.close());
    return broker;
  }

  get running(): boolean {
    return this.#running !== undefined;
  }

  get broker(): Broker {
    if (!this.#last) throw new Error("the broker was never started");
    return this.#last;
  }

  get name(): string {
    return this.broker.name;
  }

  get url(): string {
    return `nats://${formatAddress(this.broker.clientAddress)}`;
  }

  get amqpUrl(): string {
    return `amqp://${formatAddress(this.broker.amqpAddress!)}`;
  }

  get adminUrl(): string {
    return `http://${formatAddress(this.broker.adminAddress!)}`;
  }

  /** An official client that stays with this broker, and is closed with it. */
  async connect(options: ConnectionOptions = {}): Promise<NatsConnection> {
    const defaults = { servers: this.url, ignoreClusterUpdates: true, reconnectTimeWait: 50, maxReconnectAttempts: -1 };
    const connection = await connect({ ...defaults, ...options });
    this.#connections.push(connection);
    return connection;
  }

  /** The JSON at a path of the admin port. */
  async monitor(path: string): Promise<any> {
    const headers = { connection: "close", authorization: `Bearer ${this.config.admin?.token}` };
    return (await fetch(`${this.adminUrl}${path}`, { headers })).json();
  }

  async start(): Promise<void> {
    const last = this.#last;
    const { clients, admin, cluster, websocket, amqp } = this.config;
    if (last) {
      this.config = {
        ...this.config,
        clients: { ...clients, listen: last.clientAddress },
        admin: admin && { ...admin, listen: last.adminAddress! },
        cluster: cluster && { ...cluster, listen: last.clusterAddress! },
        websocket: websocket && { ...websocket, listen: last.websocketAddress! },
        amqp: amqp && { ...amqp, listen: last.amqpAddress! },
      };
    }
    this.#running = this.#last = await startBroker(this.config, this.#logger());
  }

  /** Resolves once its streams can be used, which in a cluster takes a quorum. */
  async ready(): Promise<void> {
    await eventually(() => {
      const reason = this.broker.streams?.notReadyReason();
      if (reason !== undefined) throw new Error(`${this.name} is not ready: ${reason}`);
    });
  }

  /** An orderly stop, which hands leadership over. */
  async stop(): Promise<void> {
    const running = this.#running;
    this.#running = undefined;
    await running?.stop();
  }

  async restart(): Promise<void> {
    await this.stop();
    await this.start();
    await this.ready();
  }

  /** Deletes the data of a stopped broker. */
  async wipe(): Promise<void> {
    await rm(this.#directory, { recursive: true, force: true });
  }

  async close(): Promise<void> {
    await Promise.all(this.#connections.splice(0).map((connection) => connection.close()));
    await this.stop();
    await this.wipe();
  }

  #logger(): Logger {
    const shown = process.env.TEST_LOG;
    const write = (line: string) => {
      this.log.push(JSON.parse(line));
      if (shown) process.stderr.write(line);
    };
    return pino({ level: shown ?? this.config.logLevel, base: { server: this.config.serverName } }, { write });
  }
}

export class TestCluster {
  readonly brokers: TestBroker[];

  constructor(brokers: TestBroker[]) {
    this.brokers = brokers;
  }

  /** By server name, such as the `cluster.leader` of a stream's info. */
  named(name: string | undefined): TestBroker {
    const broker = this.brokers.find((each) => each.name === name);
    if (!broker) throw new Error(`no broker is named ${name}`);
    return broker;
  }

  /** An official client that moves to another broker when its own stops. */
  connect(options: ConnectionOptions = {}): Promise<NatsConnection> {
    return this.brokers[0].connect({ servers: this.brokers.map((broker) => broker.url), ...options });
  }

  /** Resolves once the running brokers are all connected to each other and ready. */
  async ready(): Promise<void> {
    const running = this.brokers.filter((broker) => broker.running);
    await eventually(async () => {
      for (const broker of running) {
        const { num_routes: routes } = await broker.monitor("/routez");
        if (routes !== running.length - 1) throw new Error(`${broker.name} has ${routes} routes`);
      }
    });
    await Promise.all(running.map((broker) => broker.ready()));
  }

  /** Stops them all before it starts any. */
  async restart(): Promise<void> {
    await Promise.all(this.brokers.map((broker) => broker.stop()));
    await Promise.all(this.brokers.map((broker) => broker.start()));
    await this.ready();
  }

  async close(): Promise<void> {
    await Promise.all(this.brokers.map((broker) => broker.close()));
  }
}

/** One broker with JetStream, ready for use. */
export async function startTestBroker(options: BrokerOptions = {}): Promise<TestBroker> {
  const broker = await TestBroker.prepare(options);
  await broker.start();
  await broker.ready();
  return broker;
}

/** Brokers `b0`, `b1`, … with JetStream and routes to each other, ready for use. */
export async function startTestCluster(
  size = 3,
  options: BrokerOptions | ((position: number) => BrokerOptions) = {},
): Promise<TestCluster> {
  const routes = await freeAddresses(size);
  const secret = `secret-${Math.random()}`;
  const brokers = await Promise.all(
    routes.map((listen, position) => {
      const own = typeof options === "function" ? options(position) : options;
      const cluster = { listen, routes, secret, ...own.cluster };
      return TestBroker.prepare({ serverName: `b${position}`, ...own, cluster });
    }),
  );
  await Promise.all(brokers.map((broker) => broker.start()));
  const cluster = new TestCluster(brokers);
  await cluster.ready();
  return cluster;
}

export async function freeAddresses(count: number): Promise<Address[]> {
  return (await freePorts(count)).map((port) => ({ host: LOOPBACK, port }));
}

function configOf(options: BrokerOptions, directory: string): Config {
  const { serverName, tags = [], logLevel = "info", mappings = [], clients, streams, cluster, websocket } = options;
  return {
    serverName,
    tags,
    logLevel,
    mappings,
    accounts: options.accounts,
    systemAccount: options.systemAccount,
    clients: {
      listen: ANY_PORT,
      maxPayloadBytes: MIB,
      maxControlLineBytes: 4096,
      maxConnections: 65_536,
      maxSubscriptions: Infinity,
      maxSubscriptionTokens: 255,
      maxSubscriptionBytes: 1024 * MIB,
      maxPendingBytes: 64 * MIB,
      maxBufferedBytes: 1024 * MIB,
      pingIntervalMs: 120_000,
      maxPingsUnanswered: 2,
      authTimeoutMs: 10_000,
      writeDeadlineMs: 30_000,
      lameDuckGraceMs: 10_000,
      lameDuckDurationMs: 120_000,
      ...clients,
    },
    amqp: options.amqp && { listen: ANY_PORT, maxMessageBytes: 16 * MIB, ...options.amqp },
    admin: { listen: ANY_PORT, token: ADMIN_TOKEN, ...options.admin },
    streams: streams === false ? undefined : { directory, segmentBytes: 8 * MIB, cacheBytes: 32 * MIB, ...streams },
    cluster: cluster && {
      name: "test",
      listen: ANY_PORT,
      routes: [],
      advertiseToClients: true,
      secret: "",
      mayFound: true,
      ...cluster,
    },
    websocket: websocket && {
      listen: ANY_PORT,
      compression: false,
      sameOrigin: false,
      allowedOrigins: [],
      handshakeTimeoutMs: 10_000,
      ...websocket,
    },
  };
}
