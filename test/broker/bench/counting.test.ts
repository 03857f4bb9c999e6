import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { NUMBER_DIGITS, readNumber, writeNumber } from "../../../broker/bench/digits.ts";
import { Meter } from "../../../broker/bench/meter.ts";
import { Tally } from "../../../broker/bench/tally.ts";
import { Region } from "../../../broker/model/bytes.ts";

test("any number of twelve digits is written over what was there, and read back", () => {
  const { bytes, view } = Region.allocate(NUMBER_DIGITS);
  fc.assert(
    fc.property(fc.integer({ min: 0, max: 10 ** NUMBER_DIGITS - 1 }), (number) => {
      writeNumber(view, 0, number);
      expect(bytes.toString()).toBe(String(number).padStart(NUMBER_DIGITS, "0"));
      expect(readNumber(bytes, 0, NUMBER_DIGITS)).toBe(number);
    }),
  );
});

test("a tally takes each number once, in any order, and knows the first that is missing", () => {
  fc.assert(
    fc.property(fc.constantFrom(0, 2 ** 32 - 5), fc.array(fc.integer({ min: 1, max: 12 })), (base, offsets) => {
      const tally = new Tally(base);
      const seen = new Set<number>();
      for (const offset of offsets) {
        expect(tally.add(base + offset)).toBe(!seen.has(offset));
        seen.add(offset);
      }
      let whole = 0;
      while (seen.has(whole + 1)) whole++;
      expect([tally.floor, tally.hasGaps]).toEqual([base + whole, seen.size > whole]);
    }),
  );
});

function fakeClock(): void {
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => void vi.useRealTimers());
}

test("a meter leaves out the warm-up and what arrives after the end", () => {
  fakeClock();
  const meter = new Meter({ warmUpMs: 200, durationMs: 500 });
  meter.start();
  meter.sample(9000);
  for (let batch = 1; batch <= 9; batch++) {
    vi.advanceTimersByTime(100);
    meter.add(batch);
    expect(meter.isOver).toBe(batch >= 7);
    if (batch === 3) for (let ms = 1; ms <= 100; ms++) meter.sample(ms);
  }
  expect(meter.finish()).toMatchObject({
    messages: 3 + 4 + 5 + 6 + 7,
    seconds: 0.5,
    messagesPerSecond: 50,
    p50Ms: expect.closeTo(50, 0),
    p99Ms: expect.closeTo(99, 0),
  });
});

test.each([
  { batches: [30, 30, 40], timed: 70 },
  { batches: [100], timed: 100 },
])("the warm-up leaves most of a short backlog to be timed: $batches", ({ batches, timed }) => {
  const meter = new Meter({ warmUpMs: 60_000, durationMs: 60_000 });
  meter.start(100);
  for (const batch of batches) meter.add(batch);
  expect(meter.finish()).toMatchObject({ messages: timed, p50Ms: NaN });
});
