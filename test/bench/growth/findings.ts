import { formatTable } from "../../../broker/cli/format.ts";
import { formatFigure } from "../report.ts";
import type { Finding } from "./study.ts";

export interface Outcome {
  id: string;
  unit: string;
  sizes: readonly number[];
  findings: Finding[];
  failure?: string;
}

export function shown(name: string, values: number[]): Finding {
  return { name, values };
}

export function under(name: string, values: number[], bound: number): Finding {
  return { name, values, target: `under ${bound}`, met: values.every((value) => value < bound) };
}

export function atLeast(name: string, values: number[], bound: number): Finding {
  return { name, values, target: `at least ${bound}`, met: values.every((value) => value >= bound) };
}

export function none(name: string, values: number[]): Finding {
  return { name, values, target: "none", met: values.every((value) => value === 0) };
}

/** The last value is at least this share of the first. */
export function holds(name: string, values: number[], share: number): Finding {
  return { name, values, target: `last ≥ ${share} × first`, met: values.at(-1)! >= share * values[0] };
}

/** The last value is at most this many times the first. */
export function flat(name: string, values: number[], times: number): Finding {
  return { name, values, target: `last ≤ ${times} × first`, met: values.at(-1)! <= times * values[0] };
}

export function growthReport(outcomes: readonly Outcome[]): Promise<string> {
  const columns = Math.max(...outcomes.map(({ sizes }) => sizes.length));
  const padded = (values: readonly number[]) =>
    Array.from({ length: columns }, (_, at) => (at < values.length ? formatFigure(values[at]) : ""));
  const rows = outcomes.flatMap(({ id, unit, sizes, findings, failure }) => [
    [id, unit.toUpperCase(), ...padded(sizes), "TARGET", failure ? "FAILED" : ""],
    ...findings.map(({ name, values, target = "", met }) => {
      const verdict = met === undefined ? "" : values.some(Number.isNaN) ? "not measured" : met ? "met" : "MISSED";
      return ["", name, ...padded(values), target, verdict];
    }),
  ]);
  return formatTable(rows);
}
