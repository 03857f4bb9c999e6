import { Stopwatch, type Meter } from "./meter.ts";
import type { Pace } from "./requester.ts";

/** Keeps a publisher at most `window` messages ahead of its slowest receiver, and times their way. */
export class Lead implements Pace {
  readonly stopwatch: Stopwatch;
  limit: number;
  /** How many messages there are in all, once the publisher has ended. */
  total = Infinity;
  readonly #window: number;
  readonly #received: number[];
  readonly #wakePublisher: () => void;
  #sent = 0;

  constructor(meter: Meter, window: number, receivers: number, wakePublisher: () => void) {
    this.stopwatch = new Stopwatch(meter, window);
    this.limit = this.#window = window;
    this.#received = Array.from({ length: receivers }, () => 0);
    this.#wakePublisher = wakePublisher;
  }

  sent(first: number, last: number): void {
    this.#sent = last;
    this.stopwatch.start(first, last);
  }

  arrived(receiver: number, received: number): void {
    const wasHeld = this.#sent === this.limit;
    this.#received[receiver] = received;
    this.limit = Math.min(...this.#received) + this.#window;
    if (wasHeld && this.limit > this.#sent) this.#wakePublisher();
  }

  end(): void {
    this.total = this.#sent;
  }
}
