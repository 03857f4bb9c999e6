/** Latencies are counted in buckets that are half a percent wide, from a microsecond to several minutes. */
const BUCKET_LOG = Math.log(1.005);
const BUCKETS = 4000;

export interface Bounds {
  /** Untimed, at the start. */
  warmUpMs: number;
  durationMs: number;
  /** Called as the timed part begins and as it ends. The first call may be repeated, and then the later one counts. */
  onEdge?(edge: "begin" | "end"): void;
}

/** NaN stands for a figure that the run does not give. */
export interface Figures {
  messages: number;
  seconds: number;
  messagesPerSecond: number;
  p50Ms: number;
  p99Ms: number;
  generatorMicrosPerMessage: number;
}

/**
 * Counts what a run has got done, and tells it when to stop. The timed part begins and ends as replies arrive, not on a
 * timer, so it holds whole batches.
 */
export class Meter {
  /** With the warm-up. */
  total = 0;
  readonly #bounds: Bounds;
  readonly #latencies = new Uint32Array(BUCKETS);
  #phase: "waiting" | "warming" | "timing" | "over" = "waiting";
  #warmUpMessages = Infinity;
  #since = { ms: 0, total: 0, cpu: process.cpuUsage() };
  #figures: Figures | undefined;
  #leader: Meter | undefined;

  constructor(bounds: Bounds) {
    this.#bounds = bounds;
  }

  /** For a run that is bounded by its number of messages. */
  static untimed(): Meter {
    return new Meter({ warmUpMs: 0, durationMs: Infinity });
  }

  /** For traffic that goes on beside what is measured, and stops with it. */
  static endingWith(leader: Meter): Meter {
    const meter = Meter.untimed();
    meter.#leader = leader;
    return meter;
  }

  get isWarming(): boolean {
    return this.#phase === "warming";
  }

  /** Nothing new is to be sent. What is under way is still awaited and checked. */
  get isOver(): boolean {
    return this.#phase === "over" || this.#leader?.isOver === true;
  }

  /** `available` is how many messages there are, of which the warm-up may use a quarter. */
  start(available: number = Infinity): void {
    this.#warmUpMessages = available / 4;
    this.#begin(this.#bounds.warmUpMs > 0 ? "warming" : "timing");
  }

  /** Once for each read, not for each message. */
  add(messages: number): void {
    if (messages === 0) return;
    this.total += messages;
    const elapsedMs = performance.now() - this.#since.ms;
    if (this.#phase === "timing") {
      if (elapsedMs >= this.#bounds.durationMs) this.finish();
    } else if (this.#phase === "warming" && this.total < 2 * this.#warmUpMessages) {
      if (elapsedMs >= this.#bounds.warmUpMs || this.total >= this.#warmUpMessages) this.#begin("timing");
    }
  }

  sample(latencyMs: number): void {
    const bucket = Math.round(Math.log(Math.max(latencyMs * 1000, 1)) / BUCKET_LOG);
    this.#latencies[Math.min(bucket, BUCKETS - 1)]++;
  }

  /** A run that was too short to leave its warm-up is timed as a whole. */
  finish(): Figures {
    if (this.#figures) return this.#figures;
    const seconds = (performance.now() - this.#since.ms) / 1000;
    const { user, system } = process.cpuUsage(this.#since.cpu);
    const messages = this.total - this.#since.total;
    this.#phase = "over";
    this.#bounds.onEdge?.("end");
    return (this.#figures = {
      messages,
      seconds,
      messagesPerSecond: messages / seconds,
      p50Ms: this.#latencyMs(0.5),
      p99Ms: this.#latencyMs(0.99),
      generatorMicrosPerMessage: (user + system) / messages,
    });
  }

  #begin(phase: "warming" | "timing"): void {
    if (this.isOver) return;
    this.#phase = phase;
    this.#latencies.fill(0);
    this.#bounds.onEdge?.("begin");
    this.#since = { ms: performance.now(), total: this.total, cpu: process.cpuUsage() };
  }

  #latencyMs(share: number): number {
    let left = Math.ceil(share * this.#latencies.reduce((sum, count) => sum + count, 0));
    if (left === 0) return NaN;
    return Math.exp(this.#latencies.findIndex((count) => (left -= count) <= 0) * BUCKET_LOG) / 1000;
  }
}

/** A prime does not fall in step with a window. */
const STRIDE = 17;

/** Times a sample of numbered messages, of which at most `window` are under way. */
export class Stopwatch {
  readonly #meter: Meter;
  readonly #stride: number;
  readonly #numbers: Float64Array;
  readonly #startsMs: Float64Array;

  /** One message in `stride` is timed. */
  constructor(meter: Meter, window: number, stride: number = window === 1 ? 1 : STRIDE) {
    this.#meter = meter;
    this.#stride = stride;
    this.#numbers = new Float64Array(4 * Math.ceil(window / this.#stride));
    this.#startsMs = new Float64Array(this.#numbers.length);
  }

  /** For the messages from `first` to `last`, which leave together. */
  start(first: number, last: number): void {
    const stride = this.#stride;
    const now = performance.now();
    for (let turn = Math.ceil(first / stride); turn * stride <= last; turn++) {
      const slot = turn % this.#numbers.length;
      this.#numbers[slot] = turn * stride;
      this.#startsMs[slot] = now;
    }
  }

  stop(number: number): void {
    if (number % this.#stride !== 0) return;
    const slot = (number / this.#stride) % this.#numbers.length;
    if (this.#numbers[slot] === number) this.#meter.sample(performance.now() - this.#startsMs[slot]);
  }
}
