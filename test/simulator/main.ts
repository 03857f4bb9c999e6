import { Command, Option } from "commander";
import { BROKEN_RULES } from "./broken-rules.ts";
import { FAULTS, type Fault } from "./faults.ts";
import { FEATURE_NAMES, type Feature } from "./features/features.ts";
import { simulate } from "./simulation.ts";

const options = new Command("npm run simulate --")
  .description("Runs simulated clusters under faults. A seed that fails does so again, the same way.")
  .option("--from <seed>", "the first seed", Number, 1)
  .option("--seeds <count>", "how many", Number, 1000)
  .addOption(new Option("--faults <names...>", "only these").choices(FAULTS))
  .addOption(
    new Option("--features [names...]", "run applications of all features, or of these, by turns").choices(
      FEATURE_NAMES,
    ),
  )
  .addOption(
    new Option("--without <rule>", "break a safety rule, and stop at the first broken promise").choices(
      Object.keys(BROKEN_RULES),
    ),
  )
  .option("--trace", "print the brokers' logs and the faults")
  .parse()
  .opts<{
    from: number;
    seeds: number;
    faults?: Fault[];
    features?: Feature[] | true;
    without?: string;
    trace?: boolean;
  }>();

if (options.without) BROKEN_RULES[options.without]();

const features = options.features === true ? FEATURE_NAMES : options.features;
const trace = options.trace ? console.log : undefined;
const checked: Record<string, number> = {};
const totals = { passed: 0, failed: 0, acknowledged: 0, faults: 0 };
for (let seed = options.from; seed < options.from + options.seeds; seed++) {
  const feature = features?.[seed % features.length];
  try {
    const summary = await simulate(seed, { faults: options.faults, feature, trace });
    totals.passed++;
    totals.acknowledged += summary.acknowledged;
    totals.faults += summary.faults;
    for (const [what, count] of Object.entries(summary.checked)) checked[what] = (checked[what] ?? 0) + count;
  } catch (error) {
    totals.failed++;
    process.exitCode = 1;
    const { message, stack } = error as Error;
    console.log(
      `Seed ${seed}${feature ? ` of ${feature}` : ""} fails: ${options.seeds === 1 ? stack : message.split("\n")[0].slice(0, 200)}`,
    );
    // Unsynced writes and broken features may leave a cluster stuck as a rule. Otherwise that shows less than a broken promise would.
    if (options.without && (options.without === "sync" || feature || !message.startsWith("no recovery"))) break;
  }
}
console.log(JSON.stringify(features ? { ...totals, checked } : totals));
