import { nanosOf, type Nanos } from "./nanos.ts";

const RFC_3339 = /^(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)(?:[.,](\d+))?(Z|[+-]\d\d:\d\d)$/;

/** Go's zero time. */
export const NEVER = "0001-01-01T00:00:00Z";

/** Rounds up: stored times are whole microseconds, so "at or after" and "before" keep their meaning. */
export function parseTimeMicros(text: string): number | undefined {
  const [, day, clock, fraction = "", offset] = RFC_3339.exec(text) ?? [];
  if (day === undefined) return undefined;
  const wholeMs = Date.parse(`${day}T${clock}${offset}`);
  // Date.parse rolls 30 February and 24:00 over instead of refusing them.
  if (Number.isNaN(wholeMs) || !new Date(`${day}T${clock}Z`).toISOString().startsWith(day)) return undefined;
  return wholeMs * 1000 + Math.ceil(Number(fraction.slice(0, 9).padEnd(9, "0")) / 1000);
}

/** RFC 3339 in UTC, without trailing zeros. */
export function formatTimeMicros(micros: number): string {
  const fraction = ((micros % 1e6) + 1e6) % 1e6;
  const whole = new Date((micros - fraction) / 1000).toISOString().slice(0, -".000Z".length);
  return `${whole}${decimals(BigInt(fraction), 6)}Z`;
}

const SECOND = 1_000_000_000n;
const MINUTE = 60n * SECOND;
const HOUR = 60n * MINUTE;
const UNITS: Record<string, bigint> = {
  ns: 1n,
  us: 1000n,
  µs: 1000n,
  μs: 1000n,
  ms: 1_000_000n,
  s: SECOND,
  m: MINUTE,
  h: HOUR,
  d: 24n * HOUR,
  w: 7n * 24n * HOUR,
  y: 365n * 24n * HOUR,
};
const LONGEST = 2n ** 63n - 1n;
const MAX_DURATION_CHARACTERS = 128;

/** Go's syntax, such as `1h30m` or `1.5s`. */
export function parseGoDuration(text: string): Nanos | undefined {
  return /[dwy]/.test(text) ? undefined : parseDuration(text);
}

/** Go's syntax, and also days, weeks and years of 365 days. */
export function parseDuration(text: string): Nanos | undefined {
  const unsigned = text.replace(/^[+-]/, "");
  if (unsigned === "0") return 0;
  if (unsigned === "" || unsigned.length > MAX_DURATION_CHARACTERS) return undefined;
  let total = 0n;
  let consumed = 0;
  for (const [term, whole, fraction = "", unit] of unsigned.matchAll(
    /(\d*)(?:\.(\d*))?(ns|us|µs|μs|ms|s|m|h|d|w|y)/gy,
  )) {
    if (whole === "" && fraction === "") return undefined;
    total += (BigInt(whole + fraction) * UNITS[unit]) / 10n ** BigInt(fraction.length);
    consumed += term.length;
  }
  if (consumed < unsigned.length || total > LONGEST) return undefined;
  return nanosOf(text.startsWith("-") ? -total : total);
}

export function formatGoDuration(duration: Nanos): string {
  const exact = BigInt(duration);
  if (exact === 0n) return "0s";
  if (exact < 0n) return `-${formatGoDuration(-exact)}`;
  if (exact < 1000n) return `${exact}ns`;
  if (exact < 1_000_000n) return `${scaled(exact, 3)}µs`;
  if (exact < SECOND) return `${scaled(exact, 6)}ms`;
  const hours = exact >= HOUR ? `${exact / HOUR}h` : "";
  const minutes = exact >= MINUTE ? `${(exact % HOUR) / MINUTE}m` : "";
  return `${hours}${minutes}${scaled(exact % MINUTE, 9)}s`;
}

function scaled(value: bigint, places: number): string {
  const unit = 10n ** BigInt(places);
  return `${value / unit}${decimals(value % unit, places)}`;
}

function decimals(fraction: bigint, places: number): string {
  return fraction === 0n ? "" : `.${String(fraction).padStart(places, "0").replace(/0+$/, "")}`;
}
