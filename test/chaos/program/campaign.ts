import { join } from "node:path";
import { appendFile } from "node:fs/promises";
import { setTimeout as delay } from "node:timers/promises";
import { Dice } from "../../differential/dice.ts";
import type { Child, Server } from "../../support/processes.ts";
import { FAULTS, type FaultName } from "./faults.ts";
import { Crew } from "./features/crew.ts";
import { scenariosOf } from "./features/features.ts";
import type { Ledger } from "./ledger.ts";
import { Network } from "./network.ts";
import { TestBed, type Setting } from "./test-bed.ts";
import { HISTORY, Workload } from "./workload.ts";

export interface Plan {
  seed: number;
  size: number;
  faults: readonly FaultName[];
  /** Publishes a second, at most. */
  rate: number;
  /** No fault begins after it, except that each kind comes once. */
  durationMs: number;
}

export interface Verdict {
  passed: boolean;
  acknowledged: number;
  /** How often each case of a feature was put to the test. */
  checked: Record<string, number>;
  /** Broken promises, and whatever kept the run from ending. */
  findings: string[];
}

/** Small segments and a small cache, so that a short run rolls, compacts and reads files as a long one does. */
const SMALL_FILES = { MILLRACE_SEGMENT_SIZE: "256Ki", MILLRACE_CACHE_SIZE: "1Mi" };

/** One cluster under one fault after another. A run that fails leaves its data and its logs. */
export async function runCampaign(setting: Setting, plan: Plan): Promise<Verdict> {
  const { print } = setting;
  print(`${plan.size} brokers, seed ${plan.seed}`);
  const network = new Network();
  const bed = await TestBed.start(setting, plan.size, { env: SMALL_FILES, inFrontOf: network.inFrontOf, amqp: true });
  const campaign = new Campaign(bed, network, plan, print);
  const findings: string[] = [];
  await campaign.run().catch((error: Error) => findings.push(error.message));
  campaign.workload.stop();
  campaign.crew.stop();
  await bed.stop();
  network.close();

  const { ledgers } = campaign.workload;
  const total = (count: (ledger: Ledger) => number): number =>
    [...ledgers.values()].reduce((sum, ledger) => sum + count(ledger), 0);
  const acknowledged = total((ledger) => ledger.acknowledged);
  for (const [stream, ledger] of ledgers) findings.push(...ledger.findings().map((line) => `${stream}: ${line}`));
  const { checked } = campaign.crew;
  findings.push(...campaign.crew.findings);
  print(
    `checked: ${Object.entries(checked)
      .map(([what, count]) => `${count} ${what}`)
      .join(", ")}`,
  );
  print(
    `${plan.size} brokers, ${campaign.faults} faults: ${acknowledged} acknowledged, ` +
      `${total(({ lost }) => lost.size)} lost, ${total(({ duplicated }) => duplicated.size)} duplicated, ` +
      `${total(({ changed }) => changed.size)} changed, ${total(({ acksUndone }) => acksUndone.size)} acks undone, ` +
      `longest pause ${campaign.longestPause.ms} ms (${campaign.longestPause.during})`,
  );
  if (findings.length === 0) await bed.remove();
  else {
    await campaign.saveLogs();
    print(`FAILED, with the data and the logs left in ${bed.servers.directory}\n${findings.join("\n")}`);
  }
  return { passed: findings.length === 0, acknowledged, checked, findings };
}

class Campaign {
  readonly workload: Workload;
  readonly crew: Crew;
  faults = 0;
  longestPause = { ms: 0, during: "no fault" };

  readonly #bed: TestBed;
  readonly #network: Network;
  readonly #plan: Plan;
  readonly #print: Setting["print"];
  readonly #startMs = performance.now();
  /** Every process so far, with its broker's name. */
  readonly #lives = new Map<Child, string>();

  constructor(bed: TestBed, network: Network, plan: Plan, print: Setting["print"]) {
    this.workload = new Workload(bed);
    this.crew = new Crew(bed);
    this.#bed = bed;
    this.#network = network;
    this.#plan = plan;
    this.#print = print;
  }

  async run(): Promise<void> {
    const { seed, faults, rate, durationMs } = this.#plan;
    const dice = new Dice(seed);
    const scenarios = scenariosOf(this.crew);
    await this.workload.start(rate);
    await this.crew.connect();
    for (const scenario of scenarios) await scenario.start();
    await this.#bed.untilWhole();
    const firstRound = shuffled(faults, dice);
    while (firstRound.length > 0 || performance.now() - this.#startMs < durationMs) {
      // Dice of its own, since how many throws a fault takes depends on the files that it finds.
      await this.#strike(firstRound.pop() ?? dice.pick(...faults), new Dice(dice.between(0, 2 ** 31)));
      if ([...this.workload.ledgers.values()].some((ledger) => ledger.findings().length > 0)) break;
      if (this.crew.findings.length > 0) break;
    }
    await Promise.all([this.workload.drain(), this.crew.endPublishing()]);
    for (const scenario of scenarios) await scenario.finish();
    for (const server of this.#bed.servers.all) await this.workload.audit(server);
  }

  async saveLogs(): Promise<void> {
    this.#noteLives();
    const { directory } = this.#bed.servers;
    for (const [{ stderr }, name] of this.#lives) await appendFile(join(directory, `${name}.log`), stderr);
  }

  /** Ends once the cluster is whole, and what was harmed has been read back, so that damage never adds up. */
  async #strike(fault: FaultName, dice: Dice): Promise<void> {
    const said: string[] = [];
    const say = (what: string): void => {
      said.push(what);
      this.#print(`${((performance.now() - this.#startMs) / 1000).toFixed(1).padStart(7)} s  ${what}`);
    };
    await delay(dice.between(500, 2000));
    const servers = await this.#lineUp(dice);
    this.#noteLives();
    this.faults++;
    const harmed = await FAULTS[fault]({ servers, network: this.#network, dice, say });
    await this.#bed.untilWhole();
    for (const server of harmed) await this.workload.audit(server);
    await this.#bed.untilWhole();
    const ms = this.workload.takeLongestPauseMs();
    this.#print(`${"".padStart(11)}whole again, after a pause of ${ms} ms`);
    if (ms > this.longestPause.ms) this.longestPause = { ms, during: said.join("; ") };
  }

  async #lineUp(dice: Dice): Promise<Server[]> {
    const servers = shuffled(this.#bed.servers.all, dice);
    if (dice.fraction() < 0.5) return servers;
    const leader = await this.#bed.leaderOf(HISTORY);
    return [leader, ...servers.filter((server) => server !== leader)];
  }

  #noteLives(): void {
    for (const { child, name } of this.#bed.servers.all) this.#lives.set(child, name);
  }
}

function shuffled<Item>(items: readonly Item[], dice: Dice): Item[] {
  const rest = [...items];
  return items.flatMap(() => rest.splice(dice.between(0, rest.length - 1), 1));
}
