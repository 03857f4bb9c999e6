import type { Clock, Timer } from "../host/host.ts";

/** Clients expect the first PING early, whatever the interval. */
const FIRST_PING_MS = 2000;

export interface KeepaliveOptions {
  clock: Clock;
  limits: { pingIntervalMs: number; maxPingsUnanswered: number };
  /** Whether the broker has stopped reading from the client, whose answer it then cannot see. */
  paused(): boolean;
  ping(): void;
  stale(): void;
}

/** Pings one client, and notices when it has gone silent. */
export class Keepalive {
  /** 0 until a PING is answered. */
  roundTripMs = 0;

  readonly #options: KeepaliveOptions;
  #timer: Timer;
  #unanswered = 0;
  #pingedAtMs: number | undefined;

  constructor(options: KeepaliveOptions) {
    this.#options = options;
    this.#timer = this.#pingAfter(Math.min(FIRST_PING_MS, options.limits.pingIntervalMs));
  }

  /** A busy client's PONG may be far behind in its stream, and any byte shows that it lives. */
  heard(): void {
    this.#unanswered = 0;
  }

  ponged(): void {
    if (this.#pingedAtMs !== undefined) this.roundTripMs = this.#options.clock.nowMs() - this.#pingedAtMs;
    this.#pingedAtMs = undefined;
  }

  stop(): void {
    this.#timer.cancel();
  }

  #pingAfter(delayMs: number): Timer {
    const options = this.#options;
    return options.clock.after(delayMs, () => {
      if (options.paused()) this.#unanswered = 0;
      if (this.#unanswered++ >= options.limits.maxPingsUnanswered) return options.stale();
      this.#timer = this.#pingAfter(options.limits.pingIntervalMs);
      this.#pingedAtMs ??= options.clock.nowMs();
      options.ping();
    });
  }
}
