import { fileURLToPath } from "node:url";
import type { Bounds } from "../../../broker/bench/meter.ts";
import { publishing, type OwnStream, type Publishing } from "../../../broker/bench/publishing.ts";
import type { Server } from "../../support/processes.ts";
import { SMALL } from "../rows.ts";
import { Site, type Launch, type Measurement } from "../site.ts";
import type { Probed } from "./probe.ts";

/** One figure of a study, at each of its sizes. */
export interface Finding {
  name: string;
  values: number[];
  target?: string;
  met?: boolean;
}

export interface Study {
  id: string;
  /** What the sizes count. */
  unit: string;
  sizes: readonly number[];
  quickSizes: readonly number[];
  /** The most that it keeps on the disk at one time, given the largest size. */
  diskBytes(size: number): number;
  run(lab: Lab, sizes: readonly number[]): Promise<Finding[]>;
}

export interface Conditions {
  launch: Launch;
  /** The compiled `probe.ts`. */
  probe: URL;
  bounds: Bounds;
  /** Of the figures that vary most. Their median counts. */
  repeats: number;
  idleMs: number;
  progress(line: string): void;
}

/** A message of 128 bytes, with its subject and its record, and some to spare. */
export const STORED_BYTES = 220;
/** What the timed runs of a study may add. */
export const RUNS_BYTES = 2 * 2 ** 30;

/** What studies have in common. */
export class Lab {
  readonly conditions: Conditions;

  constructor(conditions: Conditions) {
    this.conditions = conditions;
  }

  /** Runs `use` on new brokers, and removes them. */
  async on<Result>(brokers: number, use: (site: Site) => Promise<Result>): Promise<Result> {
    const { launch, probe } = this.conditions;
    const [node, ...rest] = launch.serve;
    const serve = [node, "--expose-gc", "--import", fileURLToPath(probe), ...rest];
    const site = await Site.start({ ...launch, serve }, brokers);
    try {
      return await use(site);
    } catch (cause) {
      throw new Error(`${(cause as Error).message}\n${site.logs()}`, { cause });
    } finally {
      await site.remove();
    }
  }

  /** Like `on`, with separate brokers for each size, which all run at once. */
  onEach<Result>(sizes: readonly number[], brokers: number, use: (sites: Site[]) => Promise<Result>): Promise<Result> {
    if (sizes.length === 0) return use([]);
    return this.on(brokers, (site) => this.onEach(sizes.slice(1), brokers, (rest) => use([site, ...rest])));
  }

  async each<Result>(
    sizes: readonly number[],
    measure: (size: number, at: number) => Promise<Result>,
  ): Promise<Result[]> {
    const results: Result[] = [];
    for (const size of sizes) {
      this.conditions.progress(`at ${size.toLocaleString("en-US")}`);
      results.push(await measure(size, results.length));
    }
    return results;
  }

  /** The middle one of some repeats, by `figureOf`. */
  async typical<Result>(measure: () => Promise<Result>, figureOf: (result: Result) => number): Promise<Result> {
    const results: Result[] = [];
    while (results.length < this.conditions.repeats) results.push(await measure());
    return middleOf(results, figureOf);
  }

  async publishOnce(site: Site, stream: OwnStream, options: Partial<Publishing> = {}): Promise<Measurement> {
    return site.measure(await publishing(site.session, stream, { ...SMALL, ...options }), this.conditions.bounds);
  }

  /** The first run is not counted, since cold code at the first size would flatter the second. */
  async warmed(measure: () => Promise<Measurement>): Promise<Measurement> {
    await measure();
    return this.typical(measure, rateOf);
  }

  /** Like `warmed` for each, but in turns, since a machine's speed drifts by more than a target of flatness allows. */
  async inTurns(measures: readonly (() => Promise<Measurement>)[]): Promise<Measurement[]> {
    const runs = measures.map((): Measurement[] => []);
    for (let turn = 0; turn <= this.conditions.repeats; turn++) {
      for (const [at, measure] of measures.entries()) runs[at].push(await measure());
    }
    return runs.map(([_cold, ...counted]) => middleOf(counted, rateOf));
  }

  publish(site: Site, stream: OwnStream, options: Partial<Publishing> = {}): Promise<Measurement> {
    return this.warmed(() => this.publishOnce(site, stream, options));
  }
}

function middleOf<Result>(results: readonly Result[], figureOf: (result: Result) => number): Result {
  return results.toSorted((left, right) => figureOf(left) - figureOf(right))[results.length >> 1];
}

export function rateOf({ messagesPerSecond }: Measurement): number {
  return messagesPerSecond;
}

export async function probe({ child }: Server): Promise<Probed> {
  child.stdout = "";
  child.signal("SIGURG");
  return JSON.parse((await child.printed(/^probed (.*)\n/m))[1]);
}

export async function secondsFor(task: () => Promise<unknown>): Promise<number> {
  const startMs = performance.now();
  await task();
  return (performance.now() - startMs) / 1000;
}

/** Runs `count` tasks, `width` at a time. */
export async function inParallel(count: number, width: number, task: (at: number) => Promise<unknown>): Promise<void> {
  let next = 0;
  const work = async () => {
    while (next < count) await task(next++);
  };
  await Promise.all(Array.from({ length: width }, work));
}
