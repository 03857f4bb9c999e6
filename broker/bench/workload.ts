import type { Meter } from "./meter.ts";

/** What is left to do once a workload is prepared. It throws if anything that it receives or finds stored is wrong. */
export type Run = (meter: Meter) => Promise<void>;

export interface Traffic {
  bodyBytes: number;
  /** Over all connections. */
  inFlight: number;
  /** Ends the run early. */
  messages?: number;
}

/** Every subject that a workload publishes to is below this one, or is in a bucket of its own. */
export const SUBJECT_ROOT = "millrace.bench";

/** A part of `total`, such that all parts add up to it. */
export function shareOf(total: number, parts: number, position: number): number {
  return total === Infinity ? total : Math.floor((total + parts - 1 - position) / parts);
}
