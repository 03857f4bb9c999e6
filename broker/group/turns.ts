import type { Clock } from "../host/host.ts";

/** Ends the turn for all busy replicas together, so that what they send to one broker shares a write. */
export class Turns {
  readonly #clock: Clock;
  readonly #flush: () => void;
  #due: (() => void)[] = [];
  #running = false;

  constructor(clock: Clock, flush: () => void) {
    this.#clock = clock;
    this.#flush = flush;
  }

  add(turn: () => void): void {
    if (this.#due.push(turn) === 1) this.#clock.atTurnEnd(this.#run);
  }

  /** Sends what waits for the other brokers: at once, or after the turns that are being ended. */
  flush(): void {
    if (!this.#running) this.#flush();
  }

  readonly #run = (): void => {
    const due = this.#due;
    this.#due = [];
    this.#running = true;
    for (const turn of due) turn();
    this.#running = false;
    this.#flush();
  };
}
