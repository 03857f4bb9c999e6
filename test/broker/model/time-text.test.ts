import fc from "fast-check";
import { expect, test } from "vitest";
import { nanosOf } from "../../../broker/model/nanos.ts";
import {
  formatGoDuration,
  formatTimeMicros,
  parseGoDuration,
  parseTimeMicros,
} from "../../../broker/model/time-text.ts";

test.each([
  ["1970-01-01T00:00:01Z", 1e6],
  ["1970-01-01T01:00:00.5+01:00", 500_000],
  ["1970-01-01T00:00:00.000001001Z", 2],
  ["2023-02-30T00:00:00Z", undefined],
  ["2023-01-01T24:00:00Z", undefined],
  ["2023-01-01T00:00:00", undefined],
  ["2023-01-01", undefined],
])("the time %s is %s", (text, micros) => expect(parseTimeMicros(text)).toBe(micros));

test("a time is written without trailing zeros, and reads back the same", () => {
  expect([0, 1_250_000].map(formatTimeMicros)).toEqual(["1970-01-01T00:00:00Z", "1970-01-01T00:00:01.25Z"]);
  fc.assert(fc.property(fc.maxSafeInteger(), (micros) => parseTimeMicros(formatTimeMicros(micros)) === micros));
});

test.each([
  ["0s", 0],
  ["999ns", 999],
  ["1.5µs", 1500],
  ["100ms", 100e6],
  ["-1m30s", -90e9],
  ["1h0m0.5s", 3600.5e9],
  ["8760h0m0.000000001s", 31536000000000001n],
])("%s is Go's way to write %s ns", (text, nanos) => {
  expect([formatGoDuration(nanos), parseGoDuration(text)]).toEqual([text, nanos]);
});

test.each(["", "1", "s", "1d", "1s junk", "1 s", ".s", "9999999h"])("%j is no duration", (text) => {
  expect(parseGoDuration(text)).toBeUndefined();
});

test("every duration reads back exactly", () => {
  const durations = fc.bigInt({ min: 1n - 2n ** 63n, max: 2n ** 63n - 1n }).map(nanosOf);
  fc.assert(fc.property(durations, (nanos) => parseGoDuration(formatGoDuration(nanos)) === nanos));
});
