import { LATENCY_BOUNDS_MS, type Latencies } from "../../model/counters.ts";

export const PREFIX = "millrace_";

type Definition<Source, Value> = readonly [name: string, help: string, read: (source: Source) => Value];

/** The metrics that are read from one kind of thing, and share its labels. */
export interface Family<Source> {
  labels: readonly string[];
  measures: readonly Definition<Source, number | boolean>[];
  /** For families whose rows are never summed. */
  histograms?: readonly Definition<Source, Latencies>[];
}

export interface Row<Source> {
  source: Source;
  /** Tells it from the family's other rows from one scrape to the next. Without one, its labels do. */
  id?: string;
  /** In the family's order. Rows with the same labels are summed. */
  labels?: readonly (string | undefined)[];
}

export function typeOf(measure: string): "counter" | "gauge" {
  return measure.endsWith("_total") ? "counter" : "gauge";
}

/** The values of a family's measures. */
interface Readings {
  byRow: Map<string, number[]>;
  bySeries: Map<string, number[]>;
}

/**
 * Writes Prometheus's text format. Where rows lack a label, a counter's series gains what they have gained since the last
 * scrape, because a plain sum would fall when a row goes, and Prometheus would count all that is left as new.
 */
export class Exposition {
  readonly #last = new Map<object, Readings>();

  /** Reads the rows at once, and makes each metric's text only when that is asked for. */
  write<Source>(family: Family<Source>, rows: readonly Row<Source>[]): Iterable<string> {
    const series = this.#sum(family, rows);
    return series.size === 0 ? [] : metricsOf(family, rows, series);
  }

  #sum<Source>(family: Family<Source>, rows: readonly Row<Source>[]): Readings["bySeries"] {
    const last = this.#last.get(family);
    const now: Readings = { byRow: new Map(), bySeries: new Map() };
    const counts = family.measures.map(([name]) => typeOf(name) === "counter");
    const readers = family.measures.map(([, , read]) => read);
    for (const row of rows) {
      const labels = labelsOf(family, row);
      const values = readers.map((read) => Number(read(row.source)));
      const before = row.labels?.includes(undefined) ? last : undefined;
      const earlier = before?.byRow.get(row.id ?? labels);
      const sums =
        now.bySeries.get(labels) ?? counts.map((counter, at) => (counter && before?.bySeries.get(labels)?.[at]) || 0);
      for (let at = 0; at < values.length; at++) {
        // A counter that is lower than it was has started again.
        sums[at] += values[at] - (counts[at] && earlier && earlier[at] <= values[at] ? earlier[at] : 0);
      }
      now.byRow.set(row.id ?? labels, values);
      now.bySeries.set(labels, sums);
    }
    this.#last.set(family, now);
    return now.bySeries;
  }
}

function* metricsOf<Source>(
  family: Family<Source>,
  rows: readonly Row<Source>[],
  series: Readings["bySeries"],
): Generator<string> {
  for (const [at, [name, help]] of family.measures.entries()) {
    const lines = [heading(name, help, typeOf(name))];
    // No limit, and a size that is not known yet, have no series.
    for (const [labels, values] of series)
      if (Number.isFinite(values[at])) lines.push(sample(name, labels, values[at]));
    yield lines.join("");
  }
  for (const [name, help, read] of family.histograms ?? []) {
    const lines = rows.flatMap((row) => histogram(name, labelsOf(family, row), read(row.source)));
    yield heading(name, help, "histogram") + lines.join("");
  }
}

function labelsOf<Source>(family: Family<Source>, { labels = [] }: Row<Source>): string {
  const pairs = labels.map((value, at) => value && `${family.labels[at]}="${value.replace(/["\\\n]/g, escaped)}"`);
  return pairs.filter(Boolean).join();
}

function escaped(character: string): string {
  return character === "\n" ? "\\n" : `\\${character}`;
}

function heading(name: string, help: string, type: string): string {
  return `# HELP ${PREFIX}${name} ${help}\n# TYPE ${PREFIX}${name} ${type}\n`;
}

function sample(name: string, labels: string, value: number): string {
  return labels === "" ? `${PREFIX}${name} ${value}\n` : `${PREFIX}${name}{${labels}} ${value}\n`;
}

function histogram(name: string, labels: string, { counts, sumMs }: Latencies): string[] {
  let total = 0;
  const buckets = [...LATENCY_BOUNDS_MS.map((boundMs) => boundMs / 1000), "+Inf"].map((bound, at) =>
    sample(`${name}_bucket`, `${labels && `${labels},`}le="${bound}"`, (total += counts[at])),
  );
  return [...buckets, sample(`${name}_sum`, labels, sumMs / 1000), sample(`${name}_count`, labels, total)];
}
