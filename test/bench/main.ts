import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { availableParallelism, cpus } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { positiveCount } from "../../broker/cli/flag-values.ts";
import { chart } from "./chart.ts";
import { runComparison } from "./comparison.ts";
import { contendersOf } from "./contenders.ts";
import { growthReport, type Outcome } from "./growth/findings.ts";
import { checkDiskSpace, runStudy, STUDIES } from "./growth/studies.ts";
import { describeRound, report } from "./report.ts";
import { ROWS } from "./rows.ts";
import { SETTLE_MS } from "./site.ts";

const FULL = { rounds: 5, seconds: 1, warmUp: 1, firstWarmUpMs: 8000, bucketKeys: 1_000_000, subjects: 100_000 };
const QUICK = { rounds: 1, seconds: 0.25, warmUp: 0.1, firstWarmUpMs: 300, bucketKeys: 20_000, subjects: 10_000 };
const GROWTH_REPEATS = 5;

const command = new Command("npm run bench --")
  .description("Measures Millrace beside nats-server.")
  .addOption(
    new Option("--growth", "measure Millrace alone, as its data grows").conflicts(["peer", "profile", "chart"]),
  )
  .option("--peer <path>", "the nats-server to compare with", "nats-server")
  .option("--no-peer", "measure only Millrace")
  .option("--quick", "one short round with smaller sizes: a check, not a result")
  .option("--only <regex>", "only the rows or studies whose id matches", pattern)
  .option(
    "--rounds <number>",
    `runs of each server on each row (default: ${FULL.rounds}; with --growth ${GROWTH_REPEATS})`,
    positiveCount,
  )
  .option("--seconds <number>", `the timed part of a run (default: ${FULL.seconds})`, positiveNumber)
  .option("--warm-up <seconds>", `the untimed part before it (default: ${FULL.warmUp})`, positiveNumber)
  .option("--profile <directory>", "start brokers afresh for each run, and put CPU profiles of the timed part there")
  .option("--directory <path>", "where the servers keep their data; a RAM disk would make syncs free", "build")
  .option("--json <file>", "where every round's figures go (default: build/bench.json or build/growth.json)")
  .option("--chart <file>", "where the chart goes (default: build/bench.svg)")
  .addHelpText("after", `\nRows: ${idsOf(ROWS)}\n\nStudies of --growth: ${idsOf(STUDIES)}`)
  .parse();
const options = command.opts<{
  growth?: boolean;
  peer: string | false;
  quick?: boolean;
  only?: RegExp;
  rounds?: number;
  seconds?: number;
  warmUp?: number;
  profile?: string;
  directory: string;
  json?: string;
  chart?: string;
}>();

function pattern(text: string): RegExp {
  try {
    return new RegExp(text);
  } catch (error) {
    throw new InvalidArgumentError((error as Error).message);
  }
}

function positiveNumber(text: string): number {
  if (!(Number(text) > 0 && Number(text) < Infinity)) throw new InvalidArgumentError("It must be a number above 0.");
  return Number(text);
}

function idsOf(items: readonly { id: string }[]): string {
  return items.map(({ id }) => id).join(" ");
}

function chosen<Item extends { id: string }>(items: readonly Item[]): Item[] {
  const matching = items.filter(({ id }) => options.only?.test(id) ?? true);
  if (matching.length === 0) command.error(`--only matches none of: ${idsOf(items)}`);
  return matching;
}

async function save(path: string, content: string): Promise<void> {
  mkdirSync(dirname(path), { recursive: true });
  await writeFile(path, content);
  console.log(`Wrote ${path}`);
}

// Where Debian puts nats-server, which is on no ordinary user's path.
process.env.PATH += `${delimiter}/usr/sbin`;
mkdirSync(options.directory, { recursive: true });
const directory = resolve(mkdtempSync(join(options.directory, "bench-")));
// Leaving through `exit` takes the servers along, and then their data.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
process.on("exit", () => rmSync(directory, { recursive: true, force: true, maxRetries: 5 }));

const serve = [process.execPath, "dist/broker/cli/millrace.cjs", "serve"];
const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}`;
const preset = options.quick ? QUICK : FULL;
const { rounds = preset.rounds, seconds = preset.seconds, warmUp = preset.warmUp } = options;
const bounds = { warmUpMs: warmUp * 1000, durationMs: seconds * 1000 };

function onFailure(description: string): void {
  console.error(`FAILED: ${description}`);
  process.exitCode = 1;
}

async function compareWithPeer(): Promise<void> {
  const rows = chosen(ROWS);
  const needsPeer = rows.some(({ plain }) => !plain);
  const contenders = await contendersOf(serve, (needsPeer && options.peer) || undefined, directory).catch(
    (error: Error) => command.error(error.message),
  );
  const { peerVersion: peer } = contenders;
  const { firstWarmUpMs, bucketKeys, subjects } = preset;
  const scale = { fillMs: bounds.warmUpMs + bounds.durationMs, settleMs: SETTLE_MS, bucketKeys, subjects };
  const results = await runComparison({
    rows,
    rounds,
    bounds,
    firstWarmUpMs,
    scale,
    contenders,
    profile: options.profile,
    onRound: ({ id }, number, round) => console.error(`${number}/${rounds} ${id}: ${describeRound(round)}`),
    onFailure,
  });

  const method = `${rounds === 1 ? "one round" : `medians of ${rounds} rounds`} of ${seconds} s`;
  const notes = [
    `${machine}; ${method} after ${warmUp} s of warm-up.`,
    `A bucket has ${bucketKeys.toLocaleString("en-US")} keys, and "many" is ${subjects.toLocaleString("en-US")}.`,
    "Millrace syncs before each ack.",
    peer ? `The peer is ${peer}, which by default does not.` : "No peer was run.",
    ...(peer && !contenders.syncing ? ["It has no sync_interval: always, so the targets against that are open."] : []),
    ...(options.profile ? ["The profiler was on, and slowed Millrace."] : []),
    "CPU is all the servers' time for a message and GEN the generator's. PEAK is the largest server's resident memory.",
  ];
  console.log(`\n${await report(results)}\n${notes.join("\n")}`);
  const record = { machine, peer, peerCanSync: Boolean(contenders.syncing), rounds, ...bounds, ...scale, results };
  await save(options.json ?? "build/bench.json", JSON.stringify(record, null, 2));
  await save(options.chart ?? "build/bench.svg", chart(results, [peer, machine, method].filter(Boolean).join("; ")));
}

async function studyGrowth(): Promise<void> {
  const { quick = false, rounds: repeats = quick ? 1 : GROWTH_REPEATS } = options;
  const studies = chosen(STUDIES);
  await checkDiskSpace(options.directory, studies, quick).catch((error: Error) => command.error(error.message));
  const probe = new URL("growth/probe.js", import.meta.url);
  const conditions = { launch: { serve, directory }, probe, bounds, repeats, idleMs: quick ? 2000 : 10_000 };
  const outcomes: Outcome[] = [];
  for (const study of studies) {
    const progress = (line: string) => console.error(`${study.id} ${line}`);
    const outcome = await runStudy(study, quick ? study.quickSizes : study.sizes, { ...conditions, progress });
    if (outcome.failure) onFailure(`${study.id}: ${outcome.failure}`);
    else if (studies.length > 1) console.error(await growthReport([outcome]));
    outcomes.push(outcome);
  }
  const method = `each rate is the median of ${repeats} × ${seconds} s, after ${warmUp} s of warm-up`;
  console.log(`\n${await growthReport(outcomes)}\n${machine}; ${method}.`);
  if (quick) console.log("These are the small sizes of --quick.");
  const record = { machine, quick, repeats, ...bounds, outcomes };
  await save(options.json ?? "build/growth.json", JSON.stringify(record, null, 2));
}

await (options.growth ? studyGrowth() : compareWithPeer());
