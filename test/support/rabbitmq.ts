import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { freePorts, LOOPBACK } from "./ports.ts";
import { Child } from "./processes.ts";

/** Debian's command on the path changes its user, and this one behind it does not. */
const DEBIAN_SCRIPTS = "/usr/lib/rabbitmq/bin";

/** One RabbitMQ or a cluster of them, which listen on loopback alone and share nothing with an installed one. */
export class Rabbits {
  readonly urls: string[] = [];
  readonly nodes: Child[] = [];
  readonly #directory: string;
  #portMapper: Child | undefined;
  #firstEnv: NodeJS.ProcessEnv | undefined;

  private constructor(directory: string) {
    this.#directory = directory;
  }

  /** `RABBITMQ_BIN` names the directory of another `rabbitmq-server` than Debian's, with its Erlang. */
  static async start(count: number, { parentDirectory = tmpdir(), plugins = [] as string[] } = {}): Promise<Rabbits> {
    const rabbits = new Rabbits(await mkdtemp(join(parentDirectory, "millrace-rabbits-")));
    try {
      await writeFile(join(rabbits.#directory, "plugins"), `[${plugins.join()}].\n`);
      await rabbits.#start(count);
    } catch (error) {
      await rabbits.remove();
      throw error;
    }
    return rabbits;
  }

  async control(...args: string[]): Promise<void> {
    const { code, stdout, stderr } = await new Child(["rabbitmqctl", ...args], { env: this.#firstEnv }).finish();
    if (code !== 0) throw new Error(`rabbitmqctl failed:\n${stdout}${stderr}`);
  }

  async remove(): Promise<void> {
    await Promise.all(this.nodes.map((child) => child.kill()));
    await this.#portMapper?.kill();
    await rm(this.#directory, { recursive: true, force: true, maxRetries: 5 });
  }

  async #start(count: number): Promise<void> {
    const home = this.#directory;
    const [mapperPort, ...ports] = await freePorts(1 + 2 * count);
    const names = Array.from({ length: count }, (_, position) => `r${position}@localhost`);
    const peers = names.map((name, position) => `cluster_formation.classic_config.nodes.${position + 1} = ${name}`);
    const config = [`distribution.listener.interface = ${LOOPBACK}`, "log.console = true"];
    const discovery = "cluster_formation.peer_discovery_backend = classic_config";
    const shared = {
      PATH: [process.env.RABBITMQ_BIN ?? DEBIAN_SCRIPTS, process.env.PATH].join(delimiter),
      HOME: home,
      ERL_EPMD_ADDRESS: LOOPBACK,
      ERL_EPMD_PORT: String(mapperPort),
      // With this the script becomes the server, so that a kill reaches it.
      RABBITMQ_ALLOW_INPUT: "true",
      RABBITMQ_CONFIG_FILE: join(home, "rabbitmq.conf"),
      RABBITMQ_ENABLED_PLUGINS_FILE: join(home, "plugins"),
      RABBITMQ_MNESIA_BASE: join(home, "data"),
      RABBITMQ_LOG_BASE: join(home, "logs"),
      RABBITMQ_NODE_IP_ADDRESS: LOOPBACK,
    };
    this.#portMapper = new Child(["epmd"], { env: shared });
    for (const [position, name] of names.entries()) {
      const [port, clusterPort] = ports.slice(2 * position).map(String);
      const env = { ...shared, RABBITMQ_NODENAME: name, RABBITMQ_NODE_PORT: port, RABBITMQ_DIST_PORT: clusterPort };
      // From 4.0 a node waits for all that it is told of, so each hears only of those that have started.
      const lines = position === 0 ? config : [...config, discovery, ...peers.slice(0, position + 1)];
      await writeFile(shared.RABBITMQ_CONFIG_FILE, `${lines.join("\n")}\n`);
      this.#firstEnv ??= env;
      this.nodes.push(new Child(["rabbitmq-server"], { env, cwd: home }));
      this.urls.push(`amqp://${LOOPBACK}:${port}`);
      await this.nodes[position].printed(/Server startup complete/);
    }
  }
}
