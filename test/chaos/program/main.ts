import { randomInt } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { Command, InvalidArgumentError, Option } from "commander";
import { positiveCount } from "../../../broker/cli/flag-values.ts";
import { durationMs } from "../../../broker/config/readers.ts";
import { BROKEN_FEATURE_RULES } from "../../simulator/features/broken-rules.ts";
import { runCampaign } from "./campaign.ts";
import { measureFailover } from "./failover.ts";
import { FAULT_NAMES, type FaultName } from "./faults.ts";
import { countElections } from "./full-load.ts";
import type { Setting } from "./test-bed.ts";

// Leaving through `exit` takes the brokers along.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

const program = new Command("npm run chaos --")
  .description("Puts real brokers under faults. Exits with 1 if a promise was broken.")
  .option("--directory <path>", "where the brokers keep their data; a RAM disk would make syncs free", "build")
  .addOption(
    new Option("--without <rule>", "break a feature's rule in every broker").choices(Object.keys(BROKEN_FEATURE_RULES)),
  );

program
  .command("faults", { isDefault: true })
  .description("publish and consume under random faults, then read every replica")
  .option("--seed <number>", "decides the faults, though not their timing", positiveCount, randomInt(1, 2 ** 31))
  .option("--duration <duration>", "shared among the cluster sizes", duration, 120_000)
  .option("--brokers <sizes>", "cluster sizes, one after another", sizes, [3, 5])
  .option("--faults <names>", "those to choose from", faultNames, FAULT_NAMES)
  .option("--rate <number>", "publishes a second, at most", positiveCount, 1000)
  .action(async (options: { seed: number; duration: number; brokers: number[]; faults: FaultName[]; rate: number }) => {
    const { seed, brokers, faults, rate } = options;
    const verdicts: boolean[] = [];
    for (const size of brokers) {
      const plan = { seed, size, faults, rate, durationMs: options.duration / brokers.length };
      verdicts.push((await runCampaign(await setting(), plan)).passed);
    }
    finish(!verdicts.includes(false));
  });

program
  .command("failover")
  .description("measure the pause in acks after kill -9 and after SIGTERM of a leader")
  .option("--rounds <number>", "of each case", positiveCount, 10)
  .action(async ({ rounds }: { rounds: number }) => finish(await measureFailover(await setting(), rounds)));

program
  .command("elections")
  .description("count elections while three brokers take all the load that they can")
  .option("--duration <duration>", "of the load", duration, 600_000)
  .action(async (options: { duration: number }) => finish(await countElections(await setting(), options.duration)));

await program.parseAsync();

async function setting(): Promise<Setting> {
  const { directory, without } = program.opts<{ directory: string; without?: string }>();
  await mkdir(directory, { recursive: true });
  // Compiled along with this program, so that a build of `dist/` meanwhile changes no broker that restarts.
  const millrace = fileURLToPath(new URL("../../../broker/cli/millrace.cjs", import.meta.url));
  const preload = without ? ["--import", new URL(`break-rule.js?${without}`, import.meta.url).href] : [];
  return { serve: [process.execPath, ...preload, millrace, "serve"], directory, print: console.log };
}

function finish(passed: boolean): never {
  process.exit(passed ? 0 : 1);
}

function duration(text: string): number {
  try {
    return durationMs({ kind: "scalar", source: "It", text });
  } catch (error) {
    throw new InvalidArgumentError((error as Error).message);
  }
}

function sizes(text: string): number[] {
  if (!/^[35](,[35])*$/.test(text)) throw new InvalidArgumentError("It must be 3, 5 or 3,5.");
  return text.split(",").map(Number);
}

function faultNames(text: string): FaultName[] {
  const names = text.split(",") as FaultName[];
  if (names.every((name) => FAULT_NAMES.includes(name))) return names;
  throw new InvalidArgumentError(`It must list some of ${FAULT_NAMES.join()}.`);
}
