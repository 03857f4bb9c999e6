import type { StreamOverview } from "../model/overview.ts";

const HISTORY_MS = 300_000;
/** Typing a search asks at every key, and a rate over so short a time is noise. */
const MIN_STEP_MS = 1000;

export interface Sample {
  atMs: number;
  bytes: number;
  /** For each second. Null where there is no earlier count to compare with. */
  stored: number | null;
  delivered: number | null;
}

interface Series {
  samples: Sample[];
  last: StreamOverview;
}

/** The last minutes of the streams that this page has seen. The brokers keep no history. */
export class History {
  readonly #series = new Map<string, Series>();

  of(account: string, stream: string): Sample[] {
    return this.#series.get(keyOf(account, stream))?.samples ?? [];
  }

  record(account: string, streams: StreamOverview[], atMs: number): void {
    for (const stream of streams) {
      const key = keyOf(account, stream.name);
      const before = this.#series.get(key);
      const sample = sampleOf(stream, before, atMs);
      if (sample) this.#series.set(key, { samples: [...(before?.samples ?? []), sample], last: stream });
    }
    for (const [key, series] of this.#series) {
      series.samples = series.samples.filter((sample) => sample.atMs > atMs - HISTORY_MS);
      if (series.samples.length === 0) this.#series.delete(key);
    }
  }
}

function keyOf(account: string, stream: string): string {
  return `${stream} ${account}`;
}

function sampleOf(stream: StreamOverview, before: Series | undefined, atMs: number): Sample | undefined {
  const { counts } = stream;
  const stepMs = atMs - (before?.samples.at(-1)?.atMs ?? 0);
  if (!counts || stepMs < MIN_STEP_MS) return undefined;
  const rate = (field: "lastSequence" | "deliveredTotal"): number | null => {
    const gain = counts[field] - (before?.last.counts?.[field] ?? Infinity);
    return gain >= 0 ? (1000 * gain) / stepMs : null;
  };
  // Each broker counts its own deliveries.
  const sameLeader = before && leaderOf(before.last) === leaderOf(stream);
  return {
    atMs,
    bytes: counts.bytes,
    stored: rate("lastSequence"),
    delivered: sameLeader ? rate("deliveredTotal") : null,
  };
}

function leaderOf({ replicas }: StreamOverview): string | undefined {
  return replicas.find(({ state }) => state === "leader")?.broker;
}
