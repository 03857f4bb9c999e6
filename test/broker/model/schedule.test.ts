import { expect, test } from "vitest";
import { compileTiming } from "../../../broker/model/schedule.ts";
import { settleStream, settleStreamUpdate } from "../../../broker/model/stream-rules.ts";
import { formatTimeMicros, parseTimeMicros } from "../../../broker/model/time-text.ts";

const at = (time: string): number => parseTimeMicros(`${time}Z`)!;

/** The first firings of a schedule that is never late. */
function firings(pattern: string, timeZone: string, stored: string, count: number): string[] {
  const timing = compileTiming(pattern, timeZone);
  const times: string[] = [];
  for (let due: number | undefined = timing.first(at(stored)); due && times.length < count; due = timing.next(due, due))
    times.push(formatTimeMicros(due).slice(0, -1));
  return times;
}

// 7 March 2026 is a Saturday. New York's clocks go forward the day after, and back on 1 November.
test.for<[pattern: string, timeZone: string, expected: string[], stored?: string]>([
  ["@every 90s", "", ["2026-03-07T12:01:30", "2026-03-07T12:03:00"]],
  ["@every 1.25s", "", ["2026-03-07T12:00:01.25", "2026-03-07T12:00:02.5"]],
  ["5/20 * * * * *", "", ["2026-03-07T12:00:05", "2026-03-07T12:00:25"]],
  ["0 0 9 ? * mon-fri", "", ["2026-03-09T09:00:00", "2026-03-10T09:00:00"]],
  ["0 0 0 10 * MON", "", ["2026-03-09T00:00:00", "2026-03-10T00:00:00"]],
  ["0 0 0 29 feb *", "", ["2028-02-29T00:00:00", "2032-02-29T00:00:00"]],
  ["@hourly", "Asia/Kolkata", ["2026-03-07T12:30:00", "2026-03-07T13:30:00"]],
  ["@midnight", "", ["2026-03-08T00:00:00", "2026-03-09T00:00:00"]],
  ["@weekly", "", ["2026-03-08T00:00:00", "2026-03-15T00:00:00"]],
  ["@monthly", "", ["2026-04-01T00:00:00", "2026-05-01T00:00:00"]],
  ["@yearly", "", ["2027-01-01T00:00:00", "2028-01-01T00:00:00"]],
  ["0 30 2 * * *", "America/New_York", ["2026-03-08T07:00:00", "2026-03-09T06:30:00"]],
  ["0 30 1 * * *", "America/New_York", ["2026-11-01T05:30:00", "2026-11-02T06:30:00"], "2026-11-01T00:00:00"],
])("%s in '%s' fires when it should", ([pattern, timeZone, expected, stored = "2026-03-07T12:00:00.3"]) => {
  expect(firings(pattern, timeZone, stored, 2)).toEqual(expected);
});

test("@at fires once, however far away its time is", () => {
  const stored = "2026-03-07T12:00:00";
  expect(firings("@at 2030-01-01T01:00:00.5+01:00", "", stored, 2)).toEqual(["2030-01-01T00:00:00.5"]);
  expect(compileTiming("@at 1900-01-01T00:00:00Z", "").first(at(stored))).toBe(1);
  expect(compileTiming("@at 9999-01-01T00:00:00Z", "").first(at(stored))).toBe(Number.MAX_SAFE_INTEGER);
});

test("a late firing keeps the beat, and one that has missed others skips them", () => {
  const due = at("2026-03-07T12:00:00");
  expect(compileTiming("@every 1m", "").next(due, due + 5e6)).toBe(due + 60e6);
  expect(compileTiming("@every 1m", "").next(due, due + 200.2e6)).toBe(due + 260e6);
  expect(compileTiming("0 * * * * *", "").next(due, due + 200.2e6)).toBe(due + 240e6);
});

test.for([
  ["@at tomorrow", ""],
  ["@at 2030-01-01T00:00:00Z", "UTC"],
  ["@every 999ms", ""],
  ["@every 1s", "UTC"],
  ["@often", ""],
  ["* * * * *", ""],
  ["* * * * * * *", ""],
  ["60 * * * * *", ""],
  ["*/0 * * * * *", ""],
  ["0 0 0 L * *", ""],
  ["0 0 0 30 2 *", ""],
  ["2030-01-01T00:00:00", ""],
])("'%s' in '%s' is no pattern", ([pattern, timeZone]) => {
  expect(() => compileTiming(pattern, timeZone)).toThrow("pattern is invalid");
});

test("an unknown time zone is named as the fault", () => {
  expect(() => compileTiming("@daily", "Mars/Olympus")).toThrow("time zone is invalid");
});

test("schedules switch rollups on, cannot be switched off, and survive sealing", () => {
  const config = settleStream({ name: "S", allowSchedules: true }, false);
  expect(config.allowRollup).toBe(true);
  expect(() => settleStream({ name: "S", allowSchedules: true }, true)).toThrow("roll-ups are disabled");
  expect(() => settleStreamUpdate(config, { name: "S" }, false)).toThrow("can not be disabled");
  const sealed = settleStreamUpdate(config, { ...config, sealed: true }, false);
  expect(settleStreamUpdate(sealed, sealed, true)).toEqual(sealed);
  expect(settleStream({ name: "S", allowSchedules: false }, false)).not.toHaveProperty("allowSchedules");
});

const origin = { name: "O", startSequence: 0, startTime: "", filter: "", transforms: [] };

test.for<[object, string]>([
  [{ discard: "new" }, "cannot use discard new"],
  [{ allowCounters: true }, "counter stream cannot use"],
  [{ mirror: origin }, "mirrors can not also schedule"],
  [{ sources: [origin] }, "source can not also schedule"],
  [{ metadata: { "millrace.partitions": "2" } }, "needs a token as millrace.partition_by"],
])("schedules exclude %j", ([draft, refusal]) => {
  expect(() => settleStream({ name: "S", allowSchedules: true, ...draft }, false)).toThrow(refusal);
});
