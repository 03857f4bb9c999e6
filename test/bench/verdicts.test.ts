import { expect, test } from "vitest";
import { chart } from "./chart.ts";
import type { Result } from "./comparison.ts";
import { atLeast, flat, growthReport, holds, none, under } from "./growth/findings.ts";
import { cut } from "./profiles.ts";
import { report } from "./report.ts";
import type { Measurement } from "./site.ts";
import { median } from "./statistics.ts";
import { compare, verdictOf, type Round, type Target } from "./verdicts.ts";

function at(messagesPerSecond: number, p50Ms = 1): Measurement {
  const costs = { generatorMicrosPerMessage: 0.25, serverMicrosPerMessage: 2.5, peakBytes: 2 ** 26 };
  return { messages: messagesPerSecond, seconds: 1, messagesPerSecond, p50Ms, p99Ms: 9, ...costs };
}

const ROUNDS: Round[] = [
  { millrace: at(100_000, 3), default: at(100_000, 2) },
  { millrace: at(200_000, 3), default: at(50_000, 2) },
  { millrace: at(900_000, 3), default: at(300_000, 2) },
  { millrace: at(5) },
];
const rate = (against: Target["against"], bound?: number) => compare({ against, figure: "rate", bound }, ROUNDS);

test("a median is the middle value, or halfway between two", () => {
  expect([median([9, 1, 10]), median([1, 2, 10, 4]), median([])]).toEqual([9, 3, NaN]);
});

test("the result is the median of the rounds' ratios, over the rounds that have both sides", () => {
  expect(rate("default", 3)).toMatchObject({ ratio: 3, lowest: 1, highest: 4, verdict: "met" });
  expect(rate("default", 3.1).verdict).toBe("missed");
  expect(rate("default").verdict).toBe("no target");
  expect(rate("syncing", 1)).toMatchObject({ ratio: NaN, verdict: "not measured" });
});

test("a latency must stay below its bound", () => {
  const p50 = (bound: number) => compare({ against: "default", figure: "p50", bound }, ROUNDS);
  expect([p50(1.3), p50(1.5)]).toMatchObject([{ ratio: 1.5, verdict: "missed" }, { verdict: "met" }]);
});

test("a target that was not measured leaves a row open, unless another decides it", () => {
  const [met, missed, open] = [rate("default", 1), rate("default", 9), rate("syncing", 1)];
  const rows = [
    [met, missed],
    [met, open],
    [missed, open],
  ];
  expect(rows.map((row) => verdictOf(row))).toEqual(["missed", "not measured", "missed"]);
  expect(rows.map((row) => verdictOf(row, true))).toEqual(["met", "met", "not measured"]);
});

test("the table and the chart show a miss like any other result, and invent nothing", async () => {
  const comparisons = [rate("default", 4), rate("syncing", 30)];
  const results: Result[] = [{ id: "a", name: "A & B", verdict: "missed", comparisons, rounds: ROUNDS, failures: [] }];
  expect((await report(results)).split("\n").map((line) => line.replace(/ +/g, " "))).toEqual([
    expect.stringContaining("RATIO"),
    "a A & B Millrace 150k 3 9 2.50 0.250 64 MISSED",
    " peer 100k 2 9 2.50 0.250 64 3 (1 to 4) rate ≥ 4 missed",
    " peer, syncing - - - - - - - rate ≥ 30 not measured",
    "",
  ]);
  const svg = chart(results, "caption");
  expect(svg).toMatch(/A &amp; B[^]*>3×</);
  expect(svg).not.toMatch(/NaN|sync_interval/);
});

test("a finding of growth is judged at every size, or by its first and last", async () => {
  const findings = [
    under("a", [100, 200], 200),
    atLeast("b", [0.5, 0.6], 0.5),
    holds("c", [100, 89], 0.9),
    flat("d", [4, 5], 1.25),
    none("e", [0, NaN]),
  ];
  const table = await growthReport([{ id: "x", unit: "things", sizes: [1, 10], findings }]);
  expect(table.match(/(met|MISSED|not measured)$/gm)).toEqual(["MISSED", "met", "MISSED", "met", "not measured"]);
});

test("a profile is cut to the timed part", () => {
  const nodes = [1, 2].map((id) => ({ id, hitCount: 2 }));
  const whole = { nodes, startTime: 100, endTime: 140, samples: [1, 2, 2, 1], timeDeltas: [10, 10, 10, 10] };
  const expected = { nodes: [{ hitCount: 0 }, { hitCount: 2 }], samples: [2, 2], timeDeltas: [5, 10] };
  expect(cut(whole, { begin: 115, end: 135 })).toMatchObject(expected);
});
