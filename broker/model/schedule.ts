import { Cron } from "croner";
import { BrokerError } from "./errors.ts";
import { nanosToMicros } from "./nanos.ts";
import { parseGoDuration, parseTimeMicros } from "./time-text.ts";

export const ScheduleHeader = {
  pattern: "Nats-Schedule",
  target: "Nats-Schedule-Target",
  source: "Nats-Schedule-Source",
  ttl: "Nats-Schedule-TTL",
  timeZone: "Nats-Schedule-Time-Zone",
  rollup: "Nats-Schedule-Rollup",
  /** On a fired message, the schedule's subject. With `next` set to `PURGE`, a publisher cancels that schedule. */
  scheduler: "Nats-Scheduler",
  next: "Nats-Schedule-Next",
} as const;

export const PURGE = "purge";

/** When a schedule fires. Times are in microseconds, and above 0. */
export interface Timing {
  /** Of a schedule that is stored at that time. */
  first(storedMicros: number): number;
  /** What follows the firing that was due then and happens now, if anything. Times that have passed are left out. */
  next(dueMicros: number, nowMicros: number): number | undefined;
}

const SECOND_MICROS = 1e6;
const MAX_CRON_CHARACTERS = 1024;

const NAMED_PATTERNS = new Map([
  ["@yearly", "0 0 0 1 1 *"],
  ["@annually", "0 0 0 1 1 *"],
  ["@monthly", "0 0 0 1 * *"],
  ["@weekly", "0 0 0 * * 0"],
  ["@daily", "0 0 0 * * *"],
  ["@midnight", "0 0 0 * * *"],
  ["@hourly", "0 0 * * * *"],
]);

/** JetStream's syntax. The library has more, which a stored schedule should not come to depend on. */
const CRON_SYNTAX = /^([-\d\s*?,/]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat)+$/i;

/** The library searches up to the year 9999. From here, a day that never comes is found out in a few steps. */
const NEAR_THE_LAST_YEAR = new Date("9988-01-01T00:00:00Z");

/** Throws the refusal. `timeZone` is empty for UTC. */
export function compileTiming(pattern: string, timeZone: string): Timing {
  const [, kind, argument] = /^@(at|every) (.*)$/.exec(pattern) ?? [];
  if (kind === undefined) return byCron(NAMED_PATTERNS.get(pattern) ?? pattern, timeZone);
  if (timeZone !== "") throw new BrokerError("schedulePatternInvalid");
  return kind === "at" ? once(argument) : atIntervals(argument);
}

function once(time: string): Timing {
  const atMicros = parseTimeMicros(time);
  if (atMicros === undefined) throw new BrokerError("schedulePatternInvalid");
  return { first: () => withinRange(atMicros), next: () => undefined };
}

function atIntervals(duration: string): Timing {
  const intervalMicros = Math.ceil(nanosToMicros(parseGoDuration(duration) ?? 0));
  if (intervalMicros < SECOND_MICROS) throw new BrokerError("schedulePatternInvalid");
  const first = (fromMicros: number): number =>
    withinRange(Math.round(fromMicros / SECOND_MICROS) * SECOND_MICROS + intervalMicros);
  return {
    first,
    next: (dueMicros, nowMicros) =>
      dueMicros + intervalMicros > nowMicros ? withinRange(dueMicros + intervalMicros) : first(nowMicros),
  };
}

/** From 1970 to 2255. */
function withinRange(micros: number): number {
  return Math.min(Math.max(micros, 1), Number.MAX_SAFE_INTEGER);
}

function byCron(pattern: string, timeZone: string): Timing {
  const zone = timeZone === "" ? { utcOffset: 0 } : { timezone: timeZone };
  let cron: Cron;
  try {
    if (pattern.length > MAX_CRON_CHARACTERS || !CRON_SYNTAX.test(pattern)) throw new SyntaxError(pattern);
    // Without a function to run, it sets no timer.
    cron = new Cron(pattern, { ...zone, mode: "6-part", sloppyRanges: true });
  } catch {
    throw new BrokerError("schedulePatternInvalid");
  }
  const after = (micros: number): number | undefined => {
    const time = cron.nextRun(new Date(Math.floor(micros / 1000)));
    return time ? time.getTime() * 1000 : undefined;
  };
  if (!everComes(cron)) throw new BrokerError("schedulePatternInvalid");
  return {
    first: (storedMicros) => after(storedMicros) as number,
    next: (dueMicros, nowMicros) => after(Math.max(dueMicros, nowMicros)),
  };
}

/** The library first looks at the time zone here. */
function everComes(cron: Cron): boolean {
  try {
    return cron.nextRun(NEAR_THE_LAST_YEAR) !== null;
  } catch {
    throw new BrokerError("scheduleTimeZoneInvalid");
  }
}
