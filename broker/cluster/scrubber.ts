import type { Replica } from "../group/replica.ts";

/** 10 MiB a second. */
const BYTES_PER_TICK = 1024 * 1024;
/** What a read costs at the least, so that many small files are no faster than a few large ones. */
const MIN_READ_BYTES = 64 * 1024;

export interface ScrubPace {
  firstTicks: number;
  /** Between the end of a pass and the start of the next. */
  pauseTicks: number;
}

/** Reads everything that a broker stores, slowly and over and over, so that rot is found while other copies are good. */
export class Scrubber {
  readonly #replicas: () => Replica[];
  readonly #pace: ScrubPace;
  #pass: AsyncGenerator<number> | undefined;
  #restTicks: number;
  #creditBytes = 0;
  #reading = false;

  constructor(replicas: () => Replica[], pace: ScrubPace) {
    this.#replicas = replicas;
    this.#pace = pace;
    this.#restTicks = pace.firstTicks;
  }

  tick(): void {
    if (this.#reading || --this.#restTicks > 0) return;
    this.#creditBytes = Math.min(this.#creditBytes, 0) + BYTES_PER_TICK;
    void this.#read((this.#pass ??= this.#scrubAll()));
  }

  async #read(pass: AsyncGenerator<number>): Promise<void> {
    this.#reading = true;
    while (this.#pass && this.#creditBytes > 0) {
      const step = await pass.next();
      if (step.done) this.#pass = undefined;
      else this.#creditBytes -= Math.max(step.value, MIN_READ_BYTES);
    }
    if (!this.#pass) this.#restTicks = this.#pace.pauseTicks;
    this.#reading = false;
  }

  async *#scrubAll(): AsyncGenerator<number> {
    for (const { mender, store } of this.#replicas()) if (store.settings.durability !== "memory") yield* mender.scrub();
  }
}
