import { expect, test } from "vitest";
import { EventLoopDelays } from "../../../../broker/admin/metrics/event-loop.ts";
import { Exposition, type Family } from "../../../../broker/admin/metrics/exposition.ts";
import { rowsOf } from "../../../../broker/admin/metrics/rows.ts";
import { Latencies } from "../../../../broker/model/counters.ts";
import type { ReplicaStatus } from "../../../../broker/model/info.ts";
import { samplesOf as samplesOfText } from "../../../support/metrics.ts";

const NUMBERS: Family<number> = {
  labels: ["name"],
  measures: [
    ["level", "A gauge.", (number) => number],
    ["events_total", "A counter.", (number) => number],
  ],
};

const unnamed = (id: string, source: number) => ({ id, source, labels: [undefined] });
const samplesOf = (metrics: Iterable<string>) => samplesOfText([...metrics].join(""));

test("a summed counter never falls as its rows go or start again, while a gauge does", () => {
  const page = new Exposition();
  const scrape = (rows: Record<string, number>) =>
    samplesOf(
      page.write(
        NUMBERS,
        Object.entries(rows).map(([id, source]) => unnamed(id, source)),
      ),
    );
  expect(scrape({ a: 100, b: 5 })).toEqual({ level: 105, events_total: 105 });
  expect(scrape({ b: 7 })).toEqual({ level: 7, events_total: 107 });
  expect(scrape({ b: 1, c: 10 })).toEqual({ level: 11, events_total: 118 });
});

test("a row that loses its label brings only its growth to the sum", () => {
  const page = new Exposition();
  page.write(NUMBERS, [{ id: "a", source: 100, labels: ["a"] }, unnamed("b", 5)]);
  expect(samplesOf(page.write(NUMBERS, [unnamed("a", 101), unnamed("b", 5)])).events_total).toBe(6);
});

test("a row that takes over another's name shows its own count", () => {
  const page = new Exposition();
  page.write(NUMBERS, [{ id: "first", source: 100, labels: ["a"] }]);
  expect(samplesOf(page.write(NUMBERS, [{ id: "second", source: 1, labels: ["a"] }]))['events_total{name="a"}']).toBe(
    1,
  );
});

test("a name cannot end its label or its line", () => {
  const [text] = new Exposition().write(NUMBERS, [{ source: 1, labels: ['a"} 2\n\\'] }]);
  expect(text).toContain('millrace_level{name="a\\"} 2\\n\\\\"} 1\n');
});

test("a histogram's buckets include their bound, and all below", () => {
  const latencies = new Latencies();
  for (const elapsedMs of [-3, 1, 2, 60_000]) latencies.add(elapsedMs);
  const family: Family<Latencies> = { labels: [], measures: [], histograms: [["wait_seconds", "", (it) => it]] };
  expect(samplesOf(new Exposition().write(family, [{ source: latencies }]))).toMatchObject({
    'wait_seconds_bucket{le="0.0005"}': 1,
    'wait_seconds_bucket{le="0.001"}': 2,
    'wait_seconds_bucket{le="10"}': 3,
    'wait_seconds_bucket{le="+Inf"}': 4,
    wait_seconds_count: 4,
    wait_seconds_sum: 60.003,
  });
});

test("past the bounds the oldest keep their labels, and the rest are counted", () => {
  const replicaOf = (stream: string, createdMicros: number, consumers: Record<string, number>) =>
    ({
      account: "A",
      stream,
      storage: "file",
      createdMicros,
      leader: true,
      followers: [],
      origins: [{ name: "O" }],
      consumers: Object.entries(consumers).map(([name, createdMicros]) => ({ name, createdMicros, durable: true })),
    }) as unknown as ReplicaStatus;
  const replicas = [replicaOf("new", 3, { w: 4 }), replicaOf("old", 1, { x: 9, y: 5 }), replicaOf("mid", 2, { z: 6 })];
  const rows = rowsOf(replicas, true, { stream: 2, consumer: 2, origin: 1 });
  expect(rows.replicas.map(({ labels }) => labels!.join())).toEqual(["A,old,file", "A,mid,file", ",,file"]);
  expect(rows.consumers.map(({ labels }) => labels!.join())).toEqual([",,", "A,old,y", "A,mid,z", "A,old,"]);
  expect(rows.origins.map(({ labels }) => labels!.join())).toEqual(["A,old,O", "A,mid,", ",,"]);
  expect(rows.overflow.map(({ source }) => source)).toEqual([1, 1, 1]);
});

test("the longest delay of the event loop is forgotten after a minute", () => {
  const delays = new EventLoopDelays();
  delays.add(900, 1000);
  delays.add(2, 60_000);
  expect(delays.recentMaxMs()).toBe(900);
  delays.add(1, 62_000);
  expect(delays.recentMaxMs()).toBe(2);
});
