import { formatTable } from "../../broker/cli/format.ts";
import type { Measurement } from "./measure.ts";
import { median } from "./statistics.ts";

export type Round = Record<"millrace" | "peer", Measurement>;

export interface Result {
  workload: string;
  target: number;
  /** `plain` is Millrace without the feature that the workload is about. */
  against: "peer" | "plain";
  rounds: Round[];
}

export function ratioOf({ millrace, peer }: Round): number {
  return millrace.messagesPerSecond / peer.messagesPerSecond;
}

export function formatRate(messagesPerSecond: number): string {
  return `${Math.round(messagesPerSecond / 1000)}k`;
}

/** Every figure is the median over the rounds. A ratio compares the two runs of one round, which were neighbours. */
export function report(results: readonly Result[]): Promise<string> {
  const head = [
    "WORKLOAD",
    "SERVER",
    "MSG/S",
    "P50 MS",
    "P99 MS",
    "CPU µS",
    "GENERATOR µS",
    "PEAK MIB",
    "RATIO",
    "TARGET",
  ];
  const rows = results.flatMap(({ workload, target, against, rounds }) => {
    const ratios = rounds.map(ratioOf);
    const ratio = `${median(ratios).toFixed(2)} (${Math.min(...ratios).toFixed(2)} to ${Math.max(...ratios).toFixed(2)})`;
    const verdict = `${target} ${median(ratios) >= target ? "met" : "MISSED"}`;
    return [
      [workload, "Millrace", ...figures(rounds.map((round) => round.millrace)), ratio, verdict],
      ["", against, ...figures(rounds.map((round) => round.peer)), "", ""],
    ];
  });
  return formatTable([head, ...rows]);
}

function figures(measurements: readonly Measurement[]): string[] {
  const middle = (field: keyof Measurement): number => median(measurements.map((each) => each[field]));
  const fixed = (figure: number, decimals: number): string => (Number.isNaN(figure) ? "-" : figure.toFixed(decimals));
  return [
    formatRate(middle("messagesPerSecond")),
    fixed(middle("p50Ms"), 2),
    fixed(middle("p99Ms"), 2),
    fixed(middle("serverMicrosPerMessage"), 2),
    fixed(middle("generatorMicrosPerMessage"), 2),
    fixed(middle("peakBytes") / 2 ** 20, 0),
  ];
}
