import type { Clock } from "./host.ts";

/** A far deadline is looked at again after this long: timers overflow, and the wall clock may jump. */
const MAX_DEADLINE_WAIT_MS = 60 * 60 * 1000;

export function sleep(clock: Clock, delayMs: number): Promise<void> {
  return new Promise((resolve) => clock.after(delayMs, resolve));
}

/** How long to wait before looking again whether a time of the wall clock has come. */
export function waitTowardsMs(clock: Clock, deadlineMs: number): number {
  return Math.min(MAX_DEADLINE_WAIT_MS, Math.max(1, deadlineMs - clock.nowMs()));
}

/** Sleeps that can all be cut short. */
export class Pauses {
  readonly #clock: Clock;
  readonly #resumes = new Set<() => void>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  pause(delayMs: number): Promise<void> {
    return new Promise((resolve) => {
      const resume = (): void => {
        timer.cancel();
        this.#resumes.delete(resume);
        resolve();
      };
      const timer = this.#clock.after(delayMs, resume);
      this.#resumes.add(resume);
    });
  }

  wake(): void {
    if (this.#resumes.size > 0) for (const resume of this.#resumes) resume();
  }
}
