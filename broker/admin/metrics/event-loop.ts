import { Latencies } from "../../model/counters.ts";

const SAMPLE_MS = 20;
const WINDOW_SECONDS = 60;

/** Node's own monitor starts again at each reading, so of two scrapers only one would see a stall. */
export class EventLoopDelays {
  readonly latencies: Latencies = new Latencies();
  /** The longest delay in each recent second. */
  readonly #worstMs = new Map<number, number>();

  /** For as long as the process runs, which it does not prolong. */
  static watch(): EventLoopDelays {
    const delays = new EventLoopDelays();
    let lastMs = performance.now();
    const sample = (): void => {
      const nowMs = performance.now();
      delays.add(nowMs - lastMs - SAMPLE_MS, nowMs);
      lastMs = nowMs;
    };
    setInterval(sample, SAMPLE_MS).unref();
    return delays;
  }

  add(delayMs: number, nowMs: number): void {
    const second = Math.floor(nowMs / 1000);
    const worstMs = this.#worstMs.get(second);
    if (worstMs === undefined) this.#forgetBefore(second);
    this.#worstMs.set(second, Math.max(worstMs ?? 0, delayMs));
    this.latencies.add(delayMs);
  }

  recentMaxMs(): number {
    return Math.max(0, ...this.#worstMs.values());
  }

  #forgetBefore(now: number): void {
    for (const second of this.#worstMs.keys()) if (second < now - WINDOW_SECONDS) this.#worstMs.delete(second);
  }
}
