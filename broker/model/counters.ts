/** The upper bounds of a histogram's buckets, from a sync on flash to a stall that costs a leader its place. */
export const LATENCY_BOUNDS_MS: readonly number[] = [
  0.25, 0.5, 1, 2.5, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000,
];

/** A histogram of how long something took. */
export class Latencies {
  /** One for each bound, and a last for what took longer. Each leaves out those before it. */
  readonly counts: Float64Array = new Float64Array(LATENCY_BOUNDS_MS.length + 1);
  sumMs = 0;

  /** A wall clock that was set back makes a time negative, which counts as none. */
  add(elapsedMs: number): void {
    let bucket = 0;
    while (bucket < LATENCY_BOUNDS_MS.length && elapsedMs > LATENCY_BOUNDS_MS[bucket]) bucket++;
    this.counts[bucket]++;
    this.sumMs += Math.max(0, elapsedMs);
  }
}

/** Fills a histogram by the host's clock. */
export interface Stopwatch {
  clock: { nowMs(): number };
  latencies: Latencies;
}

/** What all replicas on a broker add to. A histogram for each stream would be most of a scrape. */
export class StoreCounters {
  readonly syncs: Latencies = new Latencies();
  readonly commits: Record<"file" | "memory", Latencies> = { file: new Latencies(), memory: new Latencies() };
  damageFound = 0;
  repairs = 0;
}

/** Of one replica since it was opened, through changes of leader and of its log. */
export class StreamCounters {
  storedMessages = 0;
  storedBytes = 0;
  deliveredMessages = 0;
  deliveredBytes = 0;
  redeliveredMessages = 0;
  lettersSent = 0;
  lettersDropped = 0;
}

/** Of one consumer since its stream's leader took over. */
export class ConsumerCounters {
  deliveries = 0;
  redeliveries = 0;
  acks = 0;
  exhausted = 0;
}
