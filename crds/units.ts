import { nanosOf, type Nanos } from "../broker/model/nanos.ts";

const SECOND_NS = 1_000_000_000n;
const DAY_NS = 86_400n * SECOND_NS;

const NANOS_PER_UNIT: Record<string, bigint> = {
  ns: 1n,
  us: 1000n,
  µs: 1000n,
  ms: 1_000_000n,
  s: SECOND_NS,
  m: 60n * SECOND_NS,
  h: 3600n * SECOND_NS,
  d: DAY_NS,
  w: 7n * DAY_NS,
  y: 365n * DAY_NS,
};

const BYTES_PER_UNIT: Record<string, bigint> = {
  "": 1n,
  k: 10n ** 3n,
  M: 10n ** 6n,
  G: 10n ** 9n,
  T: 10n ** 12n,
  Ki: 2n ** 10n,
  Mi: 2n ** 20n,
  Gi: 2n ** 30n,
  Ti: 2n ** 40n,
};

// The API server compiles these too, so they keep to what RE2 and JavaScript read alike.
export const DURATION_PATTERN = /^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h|d|w|y))+)$/;
export const SIZE_PATTERN = /^[0-9]+(\.[0-9]+)?([kMGT]|[KMGT]i)?$/;

const AMOUNT = /(\d+)(?:\.(\d+))?([^\d]*)/g;

/** Exact, since a year in nanoseconds is past 2^53. The text matches `DURATION_PATTERN`. */
export function durationNanos(text: string): Nanos {
  return text === "0" ? 0 : nanosOf(sumOfAmounts(text, NANOS_PER_UNIT));
}

/** A text matches `SIZE_PATTERN`. */
export function sizeBytes(size: string | number): number {
  return typeof size === "number" ? size : Number(sumOfAmounts(size, BYTES_PER_UNIT));
}

/** In the largest unit that leaves no fraction. Weeks read worse than days. */
export function durationText(duration: Nanos): string {
  return inLargestUnit(BigInt(duration), NANOS_PER_UNIT, ["y", "d", "h", "m", "s", "ms", "us", "ns"]) ?? "0";
}

/** With the largest unit that leaves no fraction, if there is one. */
export function sizeText(bytes: number): string | number {
  return inLargestUnit(BigInt(bytes), BYTES_PER_UNIT, ["Ti", "T", "Gi", "G", "Mi", "M", "Ki"]) ?? bytes;
}

function inLargestUnit(amount: bigint, units: Record<string, bigint>, choice: string[]): string | undefined {
  const unit = choice.find((each) => amount > 0n && amount % units[each] === 0n);
  return unit && `${amount / units[unit]}${unit}`;
}

export function nanosIfSet(text: string | undefined): Nanos | undefined {
  return text === undefined ? undefined : durationNanos(text);
}

export function bytesIfSet(size: string | number | undefined): number | undefined {
  return size === undefined ? undefined : sizeBytes(size);
}

function sumOfAmounts(text: string, units: Record<string, bigint>): bigint {
  let sum = 0n;
  for (const [, whole, fraction = "", unit] of text.matchAll(AMOUNT)) {
    sum += (BigInt(whole + fraction) * units[unit]) / 10n ** BigInt(fraction.length);
  }
  return sum;
}
