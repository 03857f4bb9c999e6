import type { Clock, Timer } from "../host/host.ts";
import { BrokerError } from "../model/errors.ts";
import { TICK_MS } from "./peers.ts";

/** A request that no leader has answered by then is refused, a little before a client's usual timeout. */
export const PATIENCE_TICKS = 40;

/** Counts timer firings, so that a stall of the process does not use up anybody's time. */
export class Ticker {
  ticks = 0;
  readonly #clock: Clock;
  #timer: Timer | undefined;
  #waiters: (() => void)[] = [];
  #stopped = false;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  start(tick: () => void): void {
    this.#timer = this.#clock.after(TICK_MS, () => {
      this.start(tick);
      this.ticks++;
      tick();
      this.nudge();
    });
  }

  stop(): void {
    this.#stopped = true;
    this.#timer?.cancel();
    this.nudge();
  }

  /** Makes those who wait look again before the next tick. */
  nudge(): void {
    for (const waiter of this.#waiters.splice(0)) waiter();
  }

  /** Resolves at the next tick or nudge. Rejects once that tick has passed, or the broker stops. */
  async pause(deadline: number): Promise<void> {
    if (!this.#stopped) await new Promise<void>((resolve) => this.#waiters.push(resolve));
    if (this.#stopped || this.ticks > deadline) throw new BrokerError("unavailable");
  }
}
