import { setTimeout as delay } from "node:timers/promises";
import { jetstreamManager, type ConsumerConfig, type JetStreamManager, type StreamConfig } from "@nats-io/jetstream";
import { connect, type ConnectionOptions, type NatsConnection } from "@nats-io/transport-node";
import { Servers, type CommandLine, type Server, type ServerOptions } from "../../support/processes.ts";

export const REQUEST_TIMEOUT_MS = 1000;
export const RETRY_MS = 50;
/** A cluster that has not mended by then counts as broken. */
export const PATIENCE_MS = 120_000;

export interface Setting {
  serve: CommandLine;
  /** Where the data directories are made. */
  directory: string;
  print: (line: string) => void;
}

/** A cluster of processes, with the means to ask how it is. */
export class TestBed {
  readonly servers: Servers;
  manager!: JetStreamManager;
  #admin!: NatsConnection;
  readonly #connections: NatsConnection[] = [];
  readonly #streams: string[] = [];

  private constructor(servers: Servers) {
    this.servers = servers;
  }

  static async start({ serve, directory }: Setting, size: number, options: ServerOptions = {}): Promise<TestBed> {
    const bed = new TestBed(
      await Servers.start(serve, size, { ...options, parentDirectory: directory, monitored: true }),
    );
    bed.#admin = await bed.connect();
    bed.manager = await jetstreamManager(bed.#admin, { checkAPI: false, timeout: REQUEST_TIMEOUT_MS });
    await bed.untilWhole();
    return bed;
  }

  /** The official client, set to outlast any outage and to leave a frozen broker within seconds. */
  async connect(first: Server = this.servers.all[0], options: ConnectionOptions = {}): Promise<NatsConnection> {
    const connection = await connect({
      servers: [first.url, ...this.servers.urls.filter((url) => url !== first.url)],
      noRandomize: true,
      noAsyncTraces: true,
      maxReconnectAttempts: -1,
      reconnectTimeWait: RETRY_MS,
      reconnectJitter: 0,
      timeout: 2 * REQUEST_TIMEOUT_MS,
      pingInterval: REQUEST_TIMEOUT_MS,
      ...options,
    });
    this.#connections.push(connection);
    return connection;
  }

  /** With a replica on every broker. A partitioned stream has other `groups` than itself. */
  async addStream(config: Partial<StreamConfig> & { name: string }, groups: string[] = [config.name]): Promise<void> {
    const replicated = { ...config, num_replicas: this.servers.all.length };
    await this.until(`${config.name} exists`, () => this.manager.streams.add(replicated));
    this.watchStreams(groups);
  }

  /** From here on, the cluster is whole only when these are. */
  watchStreams(streams: readonly string[]): void {
    this.#streams.push(...streams);
  }

  async addConsumer(stream: string, config: Partial<ConsumerConfig>): Promise<void> {
    await this.until(`${stream} has its consumer`, () => this.manager.consumers.add(stream, config));
  }

  leaderOf(stream: string): Promise<Server> {
    return this.until(`${stream} has a leader`, async () =>
      this.servers.named((await this.manager.streams.info(stream)).cluster?.leader),
    );
  }

  async moveLeader(stream: string, to: Server): Promise<void> {
    const request = JSON.stringify({ placement: { preferred: to.name } });
    await this.until(`${to.name} leads ${stream}`, async () => {
      if ((await this.leaderOf(stream)) === to) return;
      const reply = await this.#admin.request(`$JS.API.STREAM.LEADER.STEPDOWN.${stream}`, request);
      throw new Error(`the last step-down was answered with ${reply.string()}`);
    });
  }

  /** Every broker is ready, and is a current member of the catalog and of every stream. */
  async untilWhole(): Promise<void> {
    const size = this.servers.all.length;
    const check = (group: string, followers: { current: boolean; offline?: boolean }[] = []): void => {
      if (followers.length === size - 1 && followers.every(({ current, offline }) => current && !offline)) return;
      throw new Error(`the followers of ${group} are ${JSON.stringify(followers)}`);
    };
    await this.until("the cluster is whole", async () => {
      for (const server of this.servers.all) {
        const readiness = await server.monitor("/readyz");
        const answer = await readiness.text();
        if (!readiness.ok) throw new Error(`${server.name} answers ${answer}`);
        check("the catalog", (await this.catalogAsSeenBy(server)).replicas);
      }
      for (const stream of this.#streams) check(stream, (await this.manager.streams.info(stream)).cluster?.replicas);
    });
  }

  async catalogAsSeenBy(server: Server): Promise<{ leader?: string; replicas?: { current: boolean }[] }> {
    const page: any = await (await server.monitor("/jsz")).json();
    return page.meta_cluster ?? {};
  }

  /** Retries until the attempt stops throwing. No broker may be down meanwhile. */
  async until<Value>(goal: string, attempt: () => Value | Promise<Value>): Promise<Value> {
    const deadline = performance.now() + PATIENCE_MS;
    for (;;) {
      this.checkAlive();
      try {
        return await attempt();
      } catch (error) {
        if (performance.now() > deadline) throw new Error(`Gave up waiting until ${goal}: ${(error as Error).message}`);
      }
      await delay(RETRY_MS);
    }
  }

  checkAlive(): void {
    const dead = this.servers.all.find(({ child }) => !child.alive);
    if (dead) throw new Error(`${dead.name} ended by itself:\n${dead.child.stderr.slice(-2000)}`);
  }

  /** Ends clients and brokers, and leaves the data. */
  async stop(): Promise<void> {
    await Promise.all(this.#connections.splice(0).map((connection) => connection.close()));
    await this.servers.killAll();
  }

  async remove(): Promise<void> {
    await this.stop();
    await this.servers.remove();
  }
}
