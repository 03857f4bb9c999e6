import type { Bounds } from "../../broker/bench/meter.ts";
import type { Contenders } from "./contenders.ts";
import { measureDisk } from "./disk.ts";
import { profiled, saveProfiles } from "./profiles.ts";
import { LARGE, WARM_UP, type Row, type Scale } from "./rows.ts";
import { Site, type Launch, type Measurement } from "./site.ts";
import { compare, verdictOf, type Comparison, type Round, type Side, type Verdict } from "./verdicts.ts";

export interface Plan {
  rows: readonly Row[];
  rounds: number;
  bounds: Bounds;
  /** Of the warm-up after a server's start. */
  firstWarmUpMs: number;
  scale: Scale;
  contenders: Contenders;
  /** Where CPU profiles go. */
  profile?: string;
  onRound(row: Row, number: number, round: Round): void;
  onFailure(description: string): void;
}

export interface Result {
  id: string;
  name: string;
  verdict: Verdict | "failed";
  comparisons: Comparison[];
  rounds: Round[];
  failures: string[];
}

/** Runs every row in every round. The sides of a row follow each other, in an order that is reversed each round. */
export async function runComparison(plan: Plan): Promise<Result[]> {
  const records = new Map(plan.rows.map((row) => [row, { rounds: [] as Round[], failures: [] as string[] }]));
  for (let number = 1; number <= plan.rounds; number++) {
    for (const brokers of new Set(plan.rows.map((row) => row.brokers))) {
      const arena = new Arena(plan, brokers, number);
      const rows = plan.rows.filter((row) => row.brokers === brokers);
      try {
        for (const [at, row] of rows.entries()) {
          const { rounds, failures } = records.get(row)!;
          rounds.push(await arena.play(row, rows[at + 1], failures));
          plan.onRound(row, number, rounds.at(-1)!);
        }
      } finally {
        await arena.close();
      }
    }
  }
  return [...records].map(([{ id, name, targets, either }, { rounds, failures }]) => {
    const comparisons = targets.map((target) => compare(target, rounds));
    const verdict = failures.length > 0 ? "failed" : verdictOf(comparisons, either);
    return { id, name, verdict, comparisons, rounds, failures };
  });
}

/** The servers of one size in one round. Each side's are started when first needed, and idle while another runs. */
class Arena {
  readonly #plan: Plan;
  readonly #brokers: number;
  readonly #round: number;
  readonly #sites = new Map<Launch, Site>();

  constructor(plan: Plan, brokers: number, round: number) {
    this.#plan = plan;
    this.#brokers = brokers;
    this.#round = round;
  }

  async play(row: Row, next: Row | undefined, failures: string[]): Promise<Round> {
    const { contenders, bounds } = this.#plan;
    const sides: Side[] = ["millrace", ...row.targets.map(({ against }) => against)];
    const round: Round = {};
    for (const side of this.#round % 2 === 1 ? sides : sides.toReversed()) {
      if (side === "disk") {
        round.disk = measureDisk(contenders.millrace.directory, LARGE, this.#brokers, bounds);
        continue;
      }
      const own = row.tls && side === "millrace" ? contenders.millraceTls : contenders.millrace;
      const launch = side === "millrace" || side === "plain" ? own : contenders[side];
      if (!launch) continue;
      try {
        round[side] = await this.#measure(row, side, launch, Boolean(row.sharesBucket && next?.sharesBucket));
      } catch (error) {
        const failure = `${row.id}, round ${this.#round}, ${side}: ${(error as Error).message}`;
        failures.push(failure);
        this.#plan.onFailure(`${failure}\n${this.#sites.get(launch)?.logs() ?? ""}`);
        await this.#drop(launch);
      }
    }
    return round;
  }

  async close(): Promise<void> {
    for (const launch of this.#sites.keys()) await this.#drop(launch);
  }

  async #measure(row: Row, side: Side, launch: Launch, keepsStreams: boolean): Promise<Measurement> {
    const { scale, bounds, profile } = this.#plan;
    const isProfiled = profile !== undefined && (side === "millrace" || side === "plain");
    const site = this.#sites.get(launch) ?? (await this.#start(launch, isProfiled));
    const prepare = side === "plain" ? row.plain! : row.prepare;
    const measurement = await site.measure(await prepare(site, scale), bounds);
    if (isProfiled) {
      await saveProfiles(site, launch, profile, `${row.id}${side === "plain" ? "-plain" : ""}-${this.#round}`);
      await this.#drop(launch);
      return measurement;
    }
    if (!keepsStreams) await site.session.clear();
    await site.settle(scale.settleMs);
    return measurement;
  }

  async #start(launch: Launch, isProfiled: boolean): Promise<Site> {
    const { scale, firstWarmUpMs } = this.#plan;
    const site = await Site.start(isProfiled ? profiled(launch) : launch, this.#brokers);
    this.#sites.set(launch, site);
    if (firstWarmUpMs === 0) return site;
    await site.measure(await WARM_UP(site, scale), { warmUpMs: 0, durationMs: firstWarmUpMs });
    await site.session.clear();
    await site.settle(scale.settleMs);
    return site;
  }

  async #drop(launch: Launch): Promise<void> {
    await this.#sites.get(launch)?.remove();
    this.#sites.delete(launch);
  }
}
