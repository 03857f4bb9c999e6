import { Endpoint } from "../bench/endpoint.ts";
import { runJob, type Job, type JobResult } from "../bench/jobs.ts";
import type { Bounds, Meter } from "../bench/meter.ts";
import { Session } from "../bench/session.ts";
import type { Traffic } from "../bench/workload.ts";
import type { Client, ClientOptions } from "../client/client.ts";
import { explainFailure } from "../client/failures.ts";
import { CommandError } from "./command-error.ts";
import { formatBytes, formatCount } from "../model/format.ts";
import { formatAmount, formatTable } from "./format.ts";
import { interruptibly } from "./interruption.ts";
import { Progress } from "./progress.ts";
import { escapeLine } from "../model/safe-text.ts";
import { print, printJson } from "./terminal.ts";

/** Above this share of a core, the generator may be what limits the rate. */
const BUSY_GENERATOR = 0.8;

export interface Order {
  job: Job;
  traffic: Traffic;
  bounds: Bounds;
  json: boolean;
}

/** Prints only once the streams are gone, since a reader that has left ends the process. */
export async function runOrder(order: Order, client: Client, options: ClientOptions): Promise<void> {
  const { job, traffic, bounds } = order;
  if (traffic.bodyBytes > client.maxPayloadBytes) {
    throw new CommandError(`--size is larger than the broker's max_payload, ${client.maxPayloadBytes}.`);
  }
  const server = client.address;
  const endpoint = new Endpoint(options, server);
  const session = new Session(client, () => endpoint);
  const progress = new Progress();
  const results = await tidily(session, async () => {
    try {
      const onStep = (name: string, meter: Meter): void =>
        progress.follow((seconds) => describeStep(name, meter, seconds));
      return await runJob(job, { session, traffic, bounds, onStep });
    } finally {
      progress.end();
    }
  });
  const { bodyBytes, inFlight } = traffic;
  if (order.json) return printJson({ server, ...job, bodyBytes, inFlight, results });
  await print(await summary(server, order, results));
}

/** Clears the session afterwards, whether the task ends, fails or is interrupted. */
async function tidily<Result>(session: Session, task: () => Promise<Result>): Promise<Result> {
  const [outcome, clearing] = await interruptibly(async (interrupted) => {
    interrupted.addEventListener("abort", () => session.interrupt(interrupted.reason as Error));
    return [...(await Promise.allSettled([task()])), ...(await Promise.allSettled([session.clear()]))] as const;
  });
  if (clearing.status === "rejected") {
    const cause: unknown = (outcome.status === "rejected" ? outcome : clearing).reason;
    const sentence = explainFailure(cause) ?? (cause as Error).message;
    throw new CommandError(`${sentence} The stream ${session.streams.join(" and ")} may be left, and can be deleted.`);
  }
  if (outcome.status === "rejected") throw outcome.reason;
  return outcome.value;
}

function describeStep(name: string, meter: Meter, seconds: number): string {
  const figures = `${formatCount(meter.total)} messages, ${formatCount(Math.round(meter.total / seconds))} a second`;
  return `${name}${meter.isWarming ? ", warming up" : ""}: ${seconds.toFixed(1)} s, ${figures}`;
}

async function summary(server: string, { job, traffic }: Order, results: readonly JobResult[]): Promise<string> {
  const facts = [`bodies of ${formatBytes(traffic.bodyBytes)}`, `${formatCount(traffic.inFlight)} in flight`];
  if ("store" in job) {
    const { replicas, inMemory } = job.store;
    facts.push(`${formatAmount(replicas, "replica")} ${inMemory ? "in memory" : "on disk"}`);
  }
  const latency = (ms: number): string => (Number.isNaN(ms) ? "-" : `${ms.toFixed(ms < 1 ? 3 : 1)} ms`);
  const rows = results.map(({ workload, messages, seconds, messagesPerSecond, p50Ms, p99Ms }) => [
    workload,
    formatCount(messages),
    seconds.toFixed(2),
    formatCount(Math.round(messagesPerSecond)),
    formatBytes(messagesPerSecond * traffic.bodyBytes),
    latency(p50Ms),
    latency(p99Ms),
  ]);
  const table = await formatTable([["WORKLOAD", "MESSAGES", "SECONDS", "MSG/S", "BODIES/S", "P50", "P99"], ...rows]);
  const isBusy = results.some((each) => each.generatorMicrosPerMessage * each.messagesPerSecond > BUSY_GENERATOR * 1e6);
  const warning = isBusy ? "This command kept a core busy, so the broker may be faster than that.\n" : "";
  return `${escapeLine(server)}: ${facts.join(", ")}\n\n${table}${warning}`;
}
