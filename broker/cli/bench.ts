import { Command, InvalidArgumentError, Option } from "commander";
import type { Job, Store } from "../bench/jobs.ts";
import { size } from "../config/readers.ts";
import type { Order } from "./bench-run.ts";
import { clientCommand, withClient, type ConnectionFlags } from "./client-options.ts";
import { CommandError } from "./command-error.ts";
import { formatBytes } from "../model/format.ts";
import { flagMs, positiveCount } from "./flag-values.ts";

const MIB = 1024 * 1024;
/** A body begins with its message's number. */
const BODY_BYTES = { least: 16, most: 64 * MIB };
/** The default window shrinks to hold no more than this. */
const USUAL_WINDOW_BYTES = 4 * MIB;
/** The generator keeps twice the window in memory. */
const MAX_WINDOW_BYTES = 256 * MIB;
const MAX_IN_FLIGHT = 1_000_000;
const MAX_CONNECTIONS = 10_000;
const MAX_MESSAGES = 100_000_000_000;
const MAX_KEYS = 100_000_000;
const STORED_WINDOW = 1024;
const CORE_WINDOW = 8192;

interface BenchFlags extends ConnectionFlags {
  size: string;
  inFlight?: number;
  duration: string;
  warmUp: string;
  messages?: number;
  json?: boolean;
}

interface StoreFlags {
  replicas: number;
  memory?: boolean;
  maxBytes: string;
}

export function benchCommand(): Command {
  const pub = storing(workload("pub", "publish to a stream, with acks", STORED_WINDOW))
    .option("--connections <number>", "publishers, which share the window", countUpTo(MAX_CONNECTIONS), 1)
    .option("--subjects <number>", "subjects to spread the messages over", countUpTo(MAX_KEYS), 1)
    .option("--ids", "give each message a Nats-Msg-Id")
    .action((flags: BenchFlags & StoreFlags & { connections: number; subjects: number; ids?: boolean }) => {
      const { connections, subjects, ids = false } = flags;
      const job: Job = { kind: "pub", store: storeOf(flags), connections, subjects, messageIds: ids };
      return bench(job, flags, STORED_WINDOW, connections);
    });
  const pull = storing(workload("pull", "store a backlog, then pull and ack it", STORED_WINDOW))
    .option("--live", "pull while publishing, with no backlog")
    .action((flags: BenchFlags & StoreFlags & { live?: boolean }) =>
      bench({ kind: "pull", store: storeOf(flags), live: flags.live ?? false }, flags, STORED_WINDOW),
    );
  const kv = storing(workload("kv", "fill a key-value bucket, then put and get", STORED_WINDOW))
    .option("--keys <number>", "keys in the bucket", countUpTo(MAX_KEYS), 100_000)
    .action((flags: BenchFlags & StoreFlags & { keys: number }) =>
      bench({ kind: "kv", store: storeOf(flags), keys: flags.keys }, flags, STORED_WINDOW),
    );
  const core = workload("core", "publish to subscribers, without a stream", CORE_WINDOW)
    .option("--subscribers <number>", "each gets every message", countUpTo(MAX_CONNECTIONS), 1)
    .action((flags: BenchFlags & { subscribers: number }) =>
      bench({ kind: "core", subscribers: flags.subscribers }, flags, CORE_WINDOW),
    );
  const request = workload("request", "send requests to a responder", 1).action((flags: BenchFlags) =>
    bench({ kind: "request" }, flags, 1),
  );
  const group = new Command("bench").description("measure any NATS server, on streams and subjects of its own");
  for (const command of [pub, pull, kv, core, request]) group.addCommand(command);
  return group;
}

function workload(name: string, description: string, inFlight: number): Command {
  const messages = new Option("--messages <number>", "run for this many messages, and time them all");
  return clientCommand(name)
    .description(description)
    .option("--size <bytes>", "of each body", "128")
    .option("--in-flight <number>", `messages under way at once (default: ${inFlight})`, countUpTo(MAX_IN_FLIGHT))
    .option("--duration <duration>", "how long to measure", "5s")
    .option("--warm-up <duration>", "how long to run before that", "1s")
    .addOption(messages.argParser(countUpTo(MAX_MESSAGES)).conflicts(["duration", "warmUp"]))
    .option("--json", "print the figures as JSON");
}

function storing(command: Command): Command {
  return command
    .option("--replicas <number>", "of the stream", positiveCount, 1)
    .option("--memory", "keep the stream in memory")
    .option("--max-bytes <size>", "the most that the stream holds", "1GiB");
}

function countUpTo(most: number): (text: string) => number {
  return (text) => {
    if (positiveCount(text) > most) throw new InvalidArgumentError(`It must be at most ${most}.`);
    return Number(text);
  };
}

function storeOf({ replicas, memory = false, maxBytes }: StoreFlags): Store {
  const range = { least: 1024, most: Number.MAX_SAFE_INTEGER };
  return {
    replicas,
    inMemory: memory,
    maxBytes: size({ kind: "scalar", source: "--max-bytes", text: maxBytes }, range),
  };
}

async function bench(job: Job, flags: BenchFlags, usualInFlight: number, connections = 1): Promise<void> {
  const bodyBytes = size({ kind: "scalar", source: "--size", text: flags.size }, BODY_BYTES);
  const fitting = Math.max(Math.min(usualInFlight, Math.floor(USUAL_WINDOW_BYTES / bodyBytes)), connections);
  const { inFlight = fitting, messages, json = false } = flags;
  if (inFlight < connections) throw new CommandError("--in-flight must be at least --connections, which share it.");
  if (inFlight * bodyBytes > MAX_WINDOW_BYTES) {
    throw new CommandError(`--in-flight times --size must be at most ${formatBytes(MAX_WINDOW_BYTES)}.`);
  }
  const order: Order = { job, traffic: { bodyBytes, inFlight, messages }, bounds: boundsOf(flags), json };
  // Loaded here, so that a broker never loads the client library.
  const { runOrder } = await import("./bench-run.ts");
  await withClient(flags, (client, options) => runOrder(order, client, options));
}

function boundsOf({ messages, duration, warmUp }: BenchFlags): Order["bounds"] {
  if (messages !== undefined) return { warmUpMs: 0, durationMs: Infinity };
  const bounds = {
    warmUpMs: flagMs("--warm-up", warmUp),
    durationMs: flagMs("--duration", duration),
  };
  if (bounds.durationMs < 1) throw new CommandError("--duration must be at least 1ms.");
  return bounds;
}
