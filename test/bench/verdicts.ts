import type { Measurement } from "./site.ts";
import { median } from "./statistics.ts";

/** The peer in its two modes, Millrace without the row's feature, and the bare disk. */
export type Reference = "default" | "syncing" | "plain" | "disk";
export type Side = "millrace" | Reference;

export interface Target {
  against: Reference;
  figure: "rate" | "p50";
  /** For Millrace's figure over the other's: the least for a rate, the most for a latency. */
  bound?: number;
}

/** A side that was not run, or that failed, is absent. */
export type Round = Partial<Record<Side, Measurement>>;

export type Verdict = "met" | "missed" | "not measured" | "no target";

export interface Comparison extends Target {
  /** The median over the rounds. NaN if no round has both sides. */
  ratio: number;
  lowest: number;
  highest: number;
  verdict: Verdict;
}

/** A ratio compares two runs of one round, which were neighbours. */
export function compare(target: Target, rounds: readonly Round[]): Comparison {
  const { against, figure, bound } = target;
  const field = figure === "rate" ? "messagesPerSecond" : "p50Ms";
  const ratios = rounds
    .map((round) => (round.millrace?.[field] ?? NaN) / (round[against]?.[field] ?? NaN))
    .filter(Number.isFinite);
  if (ratios.length === 0) return { ...target, ratio: NaN, lowest: NaN, highest: NaN, verdict: "not measured" };
  const ratio = median(ratios);
  const spread = { ratio, lowest: Math.min(...ratios), highest: Math.max(...ratios) };
  if (bound === undefined) return { ...target, ...spread, verdict: "no target" };
  return { ...target, ...spread, verdict: (figure === "rate" ? ratio >= bound : ratio <= bound) ? "met" : "missed" };
}

/** A row is met or missed only if what was not measured could not change that. */
export function verdictOf(comparisons: readonly Comparison[], either = false): Verdict {
  const precedence: Verdict[] = either ? ["met", "not measured", "missed"] : ["missed", "not measured", "met"];
  return precedence.find((verdict) => comparisons.some((each) => each.verdict === verdict)) ?? "no target";
}
