/** A duration in nanoseconds: a number up to 2^53 (104 days) and a bigint beyond, so equal durations are `===`. */
export type Nanos = number | bigint;

export function nanosOf(exact: bigint): Nanos {
  return Number.isSafeInteger(Number(exact)) ? Number(exact) : exact;
}

export function nanosToMs(duration: Nanos): number {
  return Number(duration) / 1e6;
}

export function msToNanos(milliseconds: number): Nanos {
  const whole = Math.trunc(milliseconds);
  return nanosOf(BigInt(whole) * 1_000_000n + BigInt(Math.round((milliseconds - whole) * 1e6)));
}

export function nanosToMicros(duration: Nanos): number {
  return Number(duration) / 1e3;
}
