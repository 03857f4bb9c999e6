import type { Clock } from "./host.ts";

/** Node fires a longer timeout at once. Callers with far deadlines check the time when they wake. */
const MAX_DELAY_MS = 2 ** 31 - 1;

let wallOffsetMs = performance.timeOrigin;

export const systemClock: Clock = {
  nowMs() {
    // Date.now() has whole milliseconds only, and the monotonic clock misses steps of the wall clock.
    const elapsedMs = performance.now();
    const wallMs = Date.now();
    if (Math.abs(wallOffsetMs + elapsedMs - wallMs) > 2) wallOffsetMs = wallMs - elapsedMs;
    return wallOffsetMs + elapsedMs;
  },
  after(delayMs, callback) {
    const timeout = setTimeout(callback, Math.min(Math.ceil(delayMs), MAX_DELAY_MS));
    return { cancel: () => clearTimeout(timeout) };
  },
  atTurnEnd(callback) {
    setImmediate(callback);
  },
};
