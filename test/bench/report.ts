import { formatTable } from "../../broker/cli/format.ts";
import type { Result } from "./comparison.ts";
import type { Measurement } from "./site.ts";
import { median } from "./statistics.ts";
import { MIB } from "./usage.ts";
import type { Comparison, Round, Side } from "./verdicts.ts";

const SIDE_NAMES: Record<Side, string> = {
  millrace: "Millrace",
  default: "peer",
  syncing: "peer, syncing",
  plain: "Millrace, plain",
  disk: "disk, syncing",
};

/** Three significant digits, or the whole number. */
export function formatFigure(figure: number): string {
  if (!Number.isFinite(figure)) return "-";
  return Math.abs(figure) >= 99.5 || Number.isInteger(figure)
    ? Math.round(figure).toLocaleString("en-US")
    : figure.toPrecision(3);
}

export function formatRate(rate: number): string {
  return rate >= 1000 ? `${formatFigure(rate / 1000)}k` : formatFigure(rate);
}

/** One line of progress. */
export function describeRound(round: Round): string {
  const sides = Object.entries(round).map(([side, { messagesPerSecond, p50Ms, serverMicrosPerMessage }]) => {
    const cpu = Number.isNaN(serverMicrosPerMessage) ? "" : `, ${formatFigure(serverMicrosPerMessage)} µs`;
    return `${SIDE_NAMES[side as Side]} ${formatRate(messagesPerSecond)}/s (p50 ${formatFigure(p50Ms)} ms${cpu})`;
  });
  return sides.sort().join("; ");
}

/** Every figure is the median over the rounds. A ratio stands beside what Millrace is compared with. */
export function report(results: readonly Result[]): Promise<string> {
  const head = ["ID", "WORKLOAD", "SERVER", "MSG/S", "P50 MS", "P99 MS", "CPU µS", "GEN µS", "PEAK MIB"];
  const rows = results.flatMap(({ id, name, verdict, comparisons, rounds }) => [
    [id, name, SIDE_NAMES.millrace, ...figures(rounds, "millrace"), "", "", verdict.toUpperCase()],
    ...comparisons.map((each) => ["", "", SIDE_NAMES[each.against], ...figures(rounds, each.against), ...judged(each)]),
  ]);
  return formatTable([[...head, "RATIO (RANGE)", "TARGET", "VERDICT"], ...rows]);
}

function judged({ figure, bound, ratio, lowest, highest, verdict }: Comparison): string[] {
  const range = lowest < highest ? ` (${formatFigure(lowest)} to ${formatFigure(highest)})` : "";
  const target = bound === undefined ? "" : figure === "rate" ? `rate ≥ ${bound}` : `p50 ≤ ${bound}`;
  return [formatFigure(ratio) + range, target, verdict];
}

function figures(rounds: readonly Round[], side: Side): string[] {
  const middle = (field: keyof Measurement): number => median(rounds.flatMap((round) => round[side]?.[field] ?? []));
  const fields = ["p50Ms", "p99Ms", "serverMicrosPerMessage", "generatorMicrosPerMessage"] as const;
  return [
    formatRate(middle("messagesPerSecond")),
    ...fields.map((field) => formatFigure(middle(field))),
    formatFigure(Math.round(middle("peakBytes") / MIB)),
  ];
}
