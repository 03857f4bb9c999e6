import { jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { Servers, type CommandLine } from "../support/processes.ts";
import { quantile } from "./statistics.ts";
import type { Workload } from "./workloads.ts";

/** The share of the messages that an untimed pass sends first, to warm compilers and caches. */
const WARM_UP_SHARE = 0.2;

/** NaN stands for a figure that the workload or the system does not give. */
export interface Measurement {
  messagesPerSecond: number;
  p50Ms: number;
  p99Ms: number;
  /** Of all the servers together. */
  serverMicrosPerMessage: number;
  generatorMicrosPerMessage: number;
  /** Of the largest server. */
  peakBytes: number;
}

/** Runs a workload once, on servers of its own that keep their data under `directory`. */
export async function measure(
  serve: CommandLine,
  workload: Workload,
  { messages, directory }: { messages: number; directory: string },
): Promise<Measurement> {
  const servers = await Servers.start(serve, workload.brokers, { parentDirectory: directory });
  const connecting = connect({ servers: servers.urls, reconnect: false });
  try {
    const manager = await jetstreamManager(await connecting, { checkAPI: false, timeout: 2000 });
    const warmUp = await workload.prepare({
      servers,
      manager,
      stream: "WARM",
      messages: Math.ceil(messages * WARM_UP_SHARE),
    });
    await warmUp();
    return await time(servers, messages, await workload.prepare({ servers, manager, stream: "BENCH", messages }));
  } catch (error) {
    const logs = servers.all.map(({ name, child }) => `${name}'s log ends:\n${child.stderr.slice(-1000)}`);
    throw new Error(`${workload.name} failed on ${serve.join(" ")}\n${logs.join("\n")}`, { cause: error });
  } finally {
    await Promise.allSettled([connecting.then((connection) => connection.close())]);
    await servers.remove();
  }
}

async function time(servers: Servers, messages: number, timedPart: () => Promise<number[]>): Promise<Measurement> {
  const before = await usage(servers);
  const generatorBefore = process.cpuUsage();
  const startMs = performance.now();
  const latenciesMs = await timedPart();
  const seconds = (performance.now() - startMs) / 1000;
  const generator = process.cpuUsage(generatorBefore);
  const after = await usage(servers);
  return {
    messagesPerSecond: messages / seconds,
    p50Ms: quantile(latenciesMs, 0.5),
    p99Ms: quantile(latenciesMs, 0.99),
    serverMicrosPerMessage: ((after.cpuMs - before.cpuMs) * 1000) / messages,
    generatorMicrosPerMessage: (generator.user + generator.system) / messages,
    peakBytes: after.peakBytes,
  };
}

async function usage(servers: Servers): Promise<{ cpuMs: number; peakBytes: number }> {
  if (process.platform !== "linux") return { cpuMs: NaN, peakBytes: NaN };
  const each = await Promise.all(servers.all.map((server) => server.child.usage()));
  return {
    cpuMs: each.reduce((sum, { cpuMs }) => sum + cpuMs, 0),
    peakBytes: Math.max(...each.map(({ peakBytes }) => peakBytes)),
  };
}
