import { Command } from "commander";
import { FAULTS, type Fault } from "./faults.ts";
import { simulate } from "./simulation.ts";

const options = new Command("npm run simulate --")
  .description("Runs simulated clusters under faults. A seed that fails does so again, the same way.")
  .option("--from <seed>", "the first seed", Number, 1)
  .option("--seeds <count>", "how many", Number, 1000)
  .option("--faults <names...>", `only these of: ${FAULTS.join(" ")}`)
  .option("--trace", "print the brokers' logs and the faults")
  .parse()
  .opts<{ from: number; seeds: number; faults?: Fault[]; trace?: boolean }>();

const unknown = options.faults?.find((fault) => !FAULTS.includes(fault));
if (unknown) throw new Error(`There is no fault called ${unknown}.`);

const totals = { passed: 0, failed: 0, acknowledged: 0, faults: 0 };
for (let seed = options.from; seed < options.from + options.seeds; seed++) {
  try {
    const summary = await simulate(seed, { faults: options.faults, trace: options.trace ? console.log : undefined });
    totals.passed++;
    totals.acknowledged += summary.acknowledged;
    totals.faults += summary.faults;
  } catch (error) {
    totals.failed++;
    process.exitCode = 1;
    const { message, stack } = error as Error;
    console.log(`Seed ${seed} fails: ${options.seeds === 1 ? stack : message.split("\n")[0].slice(0, 200)}`);
  }
}
console.log(totals);
