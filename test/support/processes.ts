import { spawn, type ChildProcessWithoutNullStreams, type SpawnOptions } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePorts, LOOPBACK } from "./ports.ts";

/** An executable and the arguments that always follow it. */
export type CommandLine = readonly string[];

export interface Outcome {
  /** Null when a signal ended it. */
  code: number | null;
  stdout: string;
  stderr: string;
}

const OUTPUT_WAIT_MS = 30_000;
/** The unit of the times in /proc, which is the same on every Linux. */
const CLOCK_TICK_MS = 10;

const running = new Set<Child>();
process.on("exit", () => running.forEach((child) => child.signal("SIGKILL")));

/** A process with all that it has printed. It sees none of the caller's `MILLRACE_*` and `NATS_*` variables. */
export class Child {
  stdout = "";
  stderr = "";
  readonly ended: Promise<Outcome>;
  readonly #process: ChildProcessWithoutNullStreams;
  readonly #changes = new EventEmitter();

  constructor([executable, ...args]: CommandLine, { cwd, env }: Pick<SpawnOptions, "cwd" | "env"> = {}) {
    const inherited = Object.entries(process.env).filter(([name]) => !/^(MILLRACE|NATS)_/.test(name));
    this.#process = spawn(executable, args, { cwd, env: { ...Object.fromEntries(inherited), ...env } });
    running.add(this);
    for (const stream of ["stdout", "stderr"] as const) {
      this.#process[stream].setEncoding("utf8").on("data", (text: string) => {
        this[stream] += text;
        this.#changes.emit("change");
      });
    }
    // A program may exit without reading all of its input.
    this.#process.stdin.on("error", () => {});
    this.#process.on("error", (error) => (this.stderr += error.message));
    this.ended = new Promise((resolve) => {
      this.#process.on("close", (code) => {
        running.delete(this);
        this.#changes.emit("change");
        resolve({ code, stdout: this.stdout, stderr: this.stderr });
      });
    });
  }

  get pid(): number {
    return this.#process.pid!;
  }

  get alive(): boolean {
    return running.has(this);
  }

  finish(input: string | Buffer = ""): Promise<Outcome> {
    this.#process.stdin.end(input);
    return this.ended;
  }

  signal(signal: NodeJS.Signals): void {
    this.#process.kill(signal);
  }

  kill(signal: NodeJS.Signals = "SIGKILL"): Promise<Outcome> {
    this.signal(signal);
    return this.ended;
  }

  /** Waits for the pattern on either stream. */
  async printed(pattern: RegExp): Promise<RegExpExecArray> {
    const deadline = AbortSignal.timeout(OUTPUT_WAIT_MS);
    for (;;) {
      const match = pattern.exec(this.stderr) ?? pattern.exec(this.stdout);
      if (match) return match;
      if (!this.alive || deadline.aborted) throw new Error(`${pattern} was not printed:\n${this.stderr}${this.stdout}`);
      await once(this.#changes, "change", { signal: deadline }).catch(() => {});
    }
  }

  /** CPU time so far and the highest resident memory. Linux only. */
  async usage(): Promise<{ cpuMs: number; peakBytes: number }> {
    const stat = await readFile(`/proc/${this.pid}/stat`, "utf8");
    const status = await readFile(`/proc/${this.pid}/status`, "utf8");
    const [userTicks, systemTicks] = stat.slice(stat.lastIndexOf(")")).split(" ").slice(12, 14).map(Number);
    return {
      cpuMs: (userTicks + systemTicks) * CLOCK_TICK_MS,
      peakBytes: Number(/VmHWM:\s*(\d+)/.exec(status)![1]) * 1024,
    };
  }
}

export interface ServerOptions {
  args?: readonly string[];
  env?: NodeJS.ProcessEnv;
  /** Where the data directories are made. */
  parentDirectory?: string;
  /** Opens each server's HTTP port. */
  monitored?: boolean;
  /** Opens each server's AMQP port. */
  amqp?: boolean;
  /** Puts something in front of a server's cluster port, and returns the port that the others are to dial. */
  inFrontOf?: (name: string, clusterPort: number) => Promise<number>;
}

interface Place {
  name: string;
  port: number;
  httpPort: number;
  amqpPort: number;
  directory: string;
}

/** Millrace or nats-server, which take the same flags. It keeps its ports and its data across restarts. */
export class Server {
  readonly name: string;
  readonly port: number;
  readonly directory: string;
  /** Needs the option `amqp`. */
  readonly amqpUrl: string;
  /** Needs the option `monitored`. */
  readonly httpAddress: string;
  child!: Child;
  readonly #commandLine: CommandLine;
  readonly #env: NodeJS.ProcessEnv | undefined;

  constructor({ name, port, httpPort, amqpPort, directory }: Place, commandLine: CommandLine, options: ServerOptions) {
    this.name = name;
    this.port = port;
    this.directory = directory;
    this.httpAddress = `${LOOPBACK}:${httpPort}`;
    const listeners = ["-a", LOOPBACK, "-p", String(port), ...(options.monitored ? ["-m", String(httpPort)] : [])];
    this.amqpUrl = `amqp://${LOOPBACK}:${amqpPort}`;
    if (options.amqp) listeners.push("--amqp_port", String(amqpPort));
    this.#commandLine = [...commandLine, "--server_name", name, "-js", "-sd", directory, ...listeners];
    this.#env = options.env;
  }

  get url(): string {
    return `nats://${LOOPBACK}:${this.port}`;
  }

  async start(): Promise<void> {
    this.child = new Child(this.#commandLine, { env: this.#env });
    await this.child.printed(/Server is ready/);
  }

  /** Needs the option `monitored`. */
  monitor(path: string): Promise<Response> {
    const request = { headers: { connection: "close" }, signal: AbortSignal.timeout(OUTPUT_WAIT_MS) };
    return fetch(`http://${this.httpAddress}${path}`, request);
  }
}

/** One server with JetStream, or a cluster of them. */
export class Servers {
  readonly all: readonly Server[];
  readonly directory: string;

  private constructor(all: readonly Server[], directory: string) {
    this.all = all;
    this.directory = directory;
  }

  /** Resolves when they listen, which is before a cluster has elected anyone. */
  static async start(serve: CommandLine, count: number, options: ServerOptions = {}): Promise<Servers> {
    const directory = await mkdtemp(join(options.parentDirectory ?? tmpdir(), "millrace-servers-"));
    const ports = await freePorts(4 * count);
    const names = Array.from({ length: count }, (_, position) => `s${position}`);
    const clusterPorts = ports.splice(0, count);
    const dialed = await Promise.all(
      clusterPorts.map(
        async (port, position) => `${LOOPBACK}:${(await options.inFrontOf?.(names[position], port)) ?? port}`,
      ),
    );
    const routes = dialed.map((address) => `nats://${address}`).join();
    const all = names.map((name, position) => {
      const listen = ["--cluster", `nats://${LOOPBACK}:${clusterPorts[position]}`];
      const advertise = options.inFrontOf ? ["--cluster_advertise", dialed[position]] : [];
      const cluster = count > 1 ? [...listen, ...advertise, "--cluster_name", "local", "--routes", routes] : [];
      const place = {
        name,
        port: ports[position],
        httpPort: ports[count + position],
        amqpPort: ports[2 * count + position],
        directory: join(directory, name),
      };
      return new Server(place, [...serve, ...cluster, ...(options.args ?? [])], options);
    });
    const servers = new Servers(all, directory);
    try {
      await servers.startAll();
    } catch (error) {
      await servers.remove();
      throw error;
    }
    return servers;
  }

  get urls(): string[] {
    return this.all.map((server) => server.url);
  }

  named(name: string | undefined): Server {
    const server = this.all.find((each) => each.name === name);
    if (!server) throw new Error(`no server is named ${name}`);
    return server;
  }

  async startAll(): Promise<void> {
    await Promise.all(this.all.map((server) => server.start()));
  }

  /** All get SIGKILL in the same turn, so none sees another go. */
  async killAll(): Promise<void> {
    await Promise.all(this.all.map((server) => server.child.kill()));
  }

  async remove(): Promise<void> {
    await this.killAll();
    await rm(this.directory, { recursive: true, force: true });
  }
}
