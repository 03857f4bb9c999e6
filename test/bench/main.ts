import { mkdir, writeFile } from "node:fs/promises";
import { availableParallelism, cpus } from "node:os";
import { delimiter } from "node:path";
import { Command } from "commander";
import { positiveCount } from "../../broker/cli/client-options.ts";
import { Child } from "../support/processes.ts";
import { measure } from "./measure.ts";
import { formatRate, ratioOf, report, type Result, type Round } from "./report.ts";
import { WORKLOADS, type Workload } from "./workloads.ts";

const command = new Command("npm run bench --")
  .description("Measures Millrace beside nats-server.")
  .option("--peer <path>", "the nats-server to compare with", "nats-server")
  .option("--rounds <number>", "runs of each server on each workload", positiveCount, 5)
  .option("--messages <number>", "messages in a run", positiveCount, 500_000)
  .option("--only <text>", "only the workloads with this in their name")
  .option("--directory <path>", "where the servers keep their data; a RAM disk would make syncs free", "build")
  .option("--json <file>", "also write every round's figures there")
  .parse();
const options = command.opts<{
  peer: string;
  rounds: number;
  messages: number;
  only?: string;
  directory: string;
  json?: string;
}>();

// Where Debian puts nats-server, which is on no ordinary user's path.
process.env.PATH += `${delimiter}/usr/sbin`;
// Leaving through `exit` takes the servers along.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

const MILLRACE = [process.execPath, "dist/broker/cli/main.js", "serve"];

async function compare(workload: Workload): Promise<Result> {
  const { baseline } = workload;
  const contenders = {
    millrace: () => measure(MILLRACE, workload, options),
    peer: () => (baseline ? measure(MILLRACE, baseline, options) : measure([options.peer], workload, options)),
  };
  const rounds: Round[] = [];
  while (rounds.length < options.rounds) {
    const round = {} as Round;
    const order = rounds.length % 2 === 0 ? (["peer", "millrace"] as const) : (["millrace", "peer"] as const);
    for (const name of order) round[name] = await contenders[name]();
    rounds.push(round);
    const rates = `${formatRate(round.millrace.messagesPerSecond)} against ${formatRate(round.peer.messagesPerSecond)}`;
    console.error(`${workload.name}, round ${rounds.length}: ${rates}, ratio ${ratioOf(round).toFixed(2)}`);
  }
  return { workload: workload.name, target: workload.target, against: baseline ? "plain" : "peer", rounds };
}

const workloads = WORKLOADS.filter(({ name }) => name.includes(options.only ?? ""));
if (workloads.length === 0) command.error(`--only matches none of: ${WORKLOADS.map(({ name }) => name).join("; ")}`);
const needsPeer = workloads.some(({ baseline }) => !baseline);
const version = needsPeer ? await new Child([options.peer, "--version"]).ended : undefined;
if (version && version.code !== 0)
  command.error(`Cannot run ${options.peer}. Install Debian's nats-server, or name one with --peer.`);
const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}`;
const peer = version?.stdout.trim();

await mkdir(options.directory, { recursive: true });
const results: Result[] = [];
for (const workload of workloads) results.push(await compare(workload));

if (peer) console.log(`\nMillrace syncs before each ack; the peer (${peer}) runs with its defaults and does not.`);
console.log(`${machine}\n`);
console.log(await report(results));
if (options.json)
  await writeFile(options.json, JSON.stringify({ machine, peer, messages: options.messages, results }, null, 2));
