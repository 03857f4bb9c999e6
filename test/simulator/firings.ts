/** Repeating schedules are `@every 1s`, or its equal in cron. */
const INTERVAL_MS = 1000;

export interface Firing {
  sequence: number;
  timeMs: number;
  /** Its `Nats-Schedule-Next`. */
  next: string;
}

export interface Plan {
  /** Undefined for one that repeats. */
  atMs?: number;
  /** The sequence of what cancelled or replaced it. */
  endedAt?: number;
}

/** Returns the promise that one schedule's firings break, if any. They come in the order in which they are stored. */
export function faultOfFirings({ atMs, endedAt = Infinity }: Plan, firings: readonly Firing[]): string | undefined {
  if (atMs !== undefined && firings.length > 1)
    return `fired twice, as ${firings[0].sequence} and ${firings[1].sequence}`;
  let dueMs = atMs;
  for (const { sequence, timeMs, next } of firings) {
    if (sequence > endedAt) return `fired as ${sequence}, after its end at ${endedAt}`;
    const nextMs = Date.parse(next);
    if (dueMs !== undefined) {
      if (nextMs <= dueMs) return `fired twice for one time, as ${sequence} and before`;
      if (timeMs < dueMs) return `fired ${dueMs - timeMs} ms early, as ${sequence}`;
      // Only times that have passed in an outage may be left out.
      if (timeMs < dueMs + INTERVAL_MS && nextMs > dueMs + INTERVAL_MS) return `left out a time after ${sequence}`;
    }
    dueMs = nextMs;
  }
  return undefined;
}
