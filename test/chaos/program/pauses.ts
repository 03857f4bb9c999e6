/** The longest time without an ack. */
export class Pauses {
  #lastMs = performance.now();
  #longestMs = 0;

  acknowledged(): void {
    const nowMs = performance.now();
    this.#longestMs = Math.max(this.#longestMs, nowMs - this.#lastMs);
    this.#lastMs = nowMs;
  }

  /** The longest since the last call, counting one that still lasts. */
  takeLongestMs(): number {
    const longestMs = Math.max(this.#longestMs, performance.now() - this.#lastMs);
    this.#longestMs = 0;
    return Math.round(longestMs);
  }
}
