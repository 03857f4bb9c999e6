/** `retry` comes back soon and then ever more slowly, `settled` at the next resync, and `gone` not at all. */
export type Progress = "retry" | "settled" | "gone";

export interface WorkQueueOptions {
  /** Must not reject. */
  work(key: string): Promise<Progress>;
  concurrency: number;
  resyncMs: number;
}

const FIRST_RETRY_MS = 100;
const SLOWEST_RETRY_MS = 5000;

/** Works on each key once however often it is added, and never twice at a time. It holds one entry per key. */
export class WorkQueue {
  readonly #options: WorkQueueOptions;
  readonly #due = new Set<string>();
  readonly #running = new Set<string>();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #retryMs = new Map<string, number>();
  #started = false;

  constructor(options: WorkQueueOptions) {
    this.#options = options;
  }

  start(): void {
    this.#started = true;
    this.#dispatch();
  }

  /** News about a key, which also ends its backoff. */
  add(key: string): void {
    this.#retryMs.delete(key);
    this.#makeDue(key);
  }

  /** Works on the key after the delay, in place of whatever was planned for it. */
  postpone(key: string, delayMs: number): void {
    this.#due.delete(key);
    this.#cancelTimer(key);
    this.#addAfter(key, delayMs);
  }

  /** Does not put off work that is already planned. */
  #addAfter(key: string, delayMs: number): void {
    if (this.#timers.has(key)) return;
    this.#timers.set(
      key,
      setTimeout(() => this.#makeDue(key), delayMs),
    );
  }

  #makeDue(key: string): void {
    this.#cancelTimer(key);
    this.#due.add(key);
    this.#dispatch();
  }

  #cancelTimer(key: string): void {
    clearTimeout(this.#timers.get(key));
    this.#timers.delete(key);
  }

  #dispatch(): void {
    if (!this.#started) return;
    for (const key of this.#due) {
      if (this.#running.size >= this.#options.concurrency) return;
      if (!this.#running.has(key)) void this.#run(key);
    }
  }

  async #run(key: string): Promise<void> {
    this.#due.delete(key);
    this.#running.add(key);
    const progress = await this.#options.work(key);
    this.#running.delete(key);
    if (!this.#due.has(key)) this.#planNext(key, progress);
    this.#dispatch();
  }

  #planNext(key: string, progress: Progress): void {
    if (progress === "retry") {
      const delayMs = this.#retryMs.get(key) ?? FIRST_RETRY_MS;
      this.#retryMs.set(key, Math.min(delayMs * 2, SLOWEST_RETRY_MS));
      this.#addAfter(key, delayMs);
      return;
    }
    this.#retryMs.delete(key);
    if (progress === "settled") this.#addAfter(key, this.#options.resyncMs);
  }
}
