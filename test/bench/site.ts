import { setTimeout as delay } from "node:timers/promises";
import { Endpoint } from "../../broker/bench/endpoint.ts";
import { Meter, type Bounds, type Figures } from "../../broker/bench/meter.ts";
import { createStream } from "../../broker/bench/publishing.ts";
import { Session } from "../../broker/bench/session.ts";
import type { Run } from "../../broker/bench/workload.ts";
import { Client, type ClientOptions } from "../../broker/client/client.ts";
import { Child, Servers, type CommandLine, type Server } from "../support/processes.ts";
import { cpuMs, peakBytes, resetPeak, sum } from "./usage.ts";

const PATIENCE_MS = 60_000;
/** A cluster that is still electing may not answer at all. */
const PROBE_MS = 1000;
export const SETTLE_MS = 2000;
const QUIET_MS = 40;

export interface Launch {
  serve: CommandLine;
  /** Where the servers keep their data. */
  directory: string;
  args?: readonly string[];
  /** The file of the authority that signed the servers' certificate. */
  tlsca?: string;
}

export interface Measurement extends Figures {
  /** Of all the servers together. */
  serverMicrosPerMessage: number;
  /** Of the largest server. */
  peakBytes: number;
}

/** Servers that are ready for streams, and a session that loads each stream's leader. */
export class Site {
  readonly servers: Servers;
  session!: Session;
  /** The last timed part, in microseconds of the monotonic clock. */
  readonly timed = { begin: 0, end: 0 };
  /** The leader that was last asked for. */
  leader: string | undefined;
  readonly #tlsca: string | undefined;
  #client: Client | undefined;

  private constructor(servers: Servers, tlsca: string | undefined) {
    this.servers = servers;
    this.#tlsca = tlsca;
  }

  static async start({ serve, directory, args, tlsca }: Launch, brokers: number): Promise<Site> {
    const site = new Site(await Servers.start(serve, brokers, { parentDirectory: directory, args }), tlsca);
    try {
      await retrying(async () => {
        await site.connect(site.servers.all[0], PROBE_MS);
        await createStream(site.session, { replicas: Math.min(brokers, 3) });
        await site.session.clear();
      });
      await site.connect(site.servers.all[0]);
      return site;
    } catch (error) {
      await site.remove();
      throw error;
    }
  }

  optionsFor({ url }: Server, timeoutMs = PATIENCE_MS): ClientOptions {
    return { server: url, timeoutMs, tlsca: this.#tlsca };
  }

  endpointOf(server: Server): Endpoint {
    return new Endpoint(this.optionsFor(server));
  }

  /** Begins a new session, whose requests go through this server. */
  async connect(server: Server, timeoutMs = PATIENCE_MS): Promise<void> {
    await this.#client?.close();
    this.#client = await Client.connect(this.optionsFor(server, timeoutMs));
    this.session = new Session(this.#client, (leader) => {
      this.leader = leader ?? this.leader;
      return this.endpointOf(leader && this.servers.all.length > 1 ? this.servers.named(leader) : server);
    });
  }

  async measure(run: Run, bounds: Bounds): Promise<Measurement> {
    const { all } = this.servers;
    const cpu = { begin: 0, end: 0 };
    const meter = new Meter({
      ...bounds,
      onEdge: (edge) => {
        cpu[edge] = sum(all.map(cpuMs));
        this.timed[edge] = Number(process.hrtime.bigint() / 1000n);
      },
    });
    all.forEach(resetPeak);
    await run(meter);
    const figures = meter.finish();
    const serverMicrosPerMessage = ((cpu.end - cpu.begin) * 1000) / figures.messages;
    return { ...figures, serverMicrosPerMessage, peakBytes: Math.max(...all.map(peakBytes)) };
  }

  /** Waits, within reason, until the servers are idle and what they wrote is on the disk, so that no other run pays. */
  async settle(limitMs = SETTLE_MS): Promise<void> {
    if (limitMs === 0) return;
    const deadline = performance.now() + limitMs;
    const used = () => sum(this.servers.all.map(cpuMs));
    for (
      let before = -Infinity;
      used() - before > QUIET_MS / 4 && performance.now() < deadline;
      await delay(QUIET_MS)
    ) {
      before = used();
    }
    await new Child(["sync", "-f", this.servers.directory]).ended;
  }

  logs(): string {
    return this.servers.all.map(({ name, child }) => `${name}'s log ends:\n${child.stderr.slice(-1000)}`).join("\n");
  }

  async remove(): Promise<void> {
    this.session?.interrupt(new Error("the servers were removed"));
    await this.#client?.close();
    await this.servers.remove();
  }
}

export async function retrying<Result>(attempt: () => Promise<Result>): Promise<Result> {
  const deadline = performance.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (performance.now() > deadline) throw error;
      await delay(10);
    }
  }
}
