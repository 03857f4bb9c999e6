import { expect, test } from "vitest";
import { planLeaders } from "../../../broker/catalog/balance.ts";
import type { StreamRecord } from "../../../broker/catalog/catalog.ts";
import type { Creation } from "../../../broker/catalog/decisions.ts";
import { decideCreations, decideDeletions, decideUpdates } from "../../../broker/catalog/partition-decisions.ts";
import { UNLIMITED_STREAMS } from "../../../broker/model/account.ts";
import { Sample } from "./sample-catalog.ts";

let ids = 0;

function request(count: number, draft: object = {}, limits?: object): Creation {
  const quota = limits && { allowance: { ...UNLIMITED_STREAMS, ...limits }, storedBytes: {} };
  const metadata = { "millrace.partitions": String(count) };
  return { account: "", draft: { name: "P", metadata, ...draft }, pedantic: false, quota };
}

function create(sample: Sample, creation: Creation): StreamRecord[] {
  const streams = decideCreations(sample.catalog, creation, sample.view, () => `id${++ids}`, 0);
  sample.apply(streams.map((stream) => ({ kind: "stream", stream })));
  return streams;
}

const sorted = (brokers: string[]): string => brokers.sort().join("");

test("partitions spread over the brokers, however busy those are with other streams", () => {
  const sample = new Sample({ brokers: "abcde", streams: { X: "abc", Y: "abc", Z: "ab" } });
  const streams = create(sample, request(5, { replicas: 3 }));
  expect(sorted(streams.map(({ brokers }) => brokers[0]))).toBe("abcde");
  const replicas = streams.flatMap(({ brokers }) => brokers);
  for (const broker of "abcde") expect(replicas.filter((each) => each === broker).length).toBeGreaterThanOrEqual(2);
});

test("leaders that have come together are parted, although the brokers lead equally many streams", () => {
  const sample = new Sample({ streams: { W: "b", X: "b", Y: "c", Z: "c" } });
  const streams = create(sample, request(3, { replicas: 3 }));
  for (const { id } of streams) sample.leaders.set(id, "a");
  expect(sorted(planLeaders(sample.catalog, streams, sample.view, 10).map(({ to }) => to))).toBe("bc");
});

test("each partition counts against the account's limits, and a refusal leaves none", () => {
  const sample = new Sample({});
  expect(() => create(sample, request(3, {}, { maxStreams: 2 }))).toThrow("maximum number of streams");
  expect(() => create(sample, request(3, { maxBytes: 10 }, { maxStorageBytes: 29 }))).toThrow("insufficient storage");
  expect(sample.catalog.streams.size).toBe(0);
  const limits = { maxStreams: 3, maxStorageBytes: 30 };
  expect(create(sample, request(3, { maxBytes: 10 }, limits))).toHaveLength(3);
  const grown = request(3, { maxBytes: 11 }, { maxStorageBytes: 32 });
  expect(() => decideUpdates(sample.catalog, grown, sample.view)).toThrow("insufficient storage");
});

test("a stream that is restored in part takes no update, and can be completed or deleted", () => {
  const sample = new Sample({});
  const part = (index: number, count = 2): Creation => {
    const metadata = { "millrace.partitions": String(count), "millrace.partition": String(index) };
    return { ...request(count, { name: `P-${index}`, subjects: ["P"], metadata }), restoring: "token" };
  };
  expect(() => create(sample, { ...part(1), restoring: undefined })).toThrow("is set by the broker");
  create(sample, part(1));
  expect(() => decideUpdates(sample.catalog, request(2), sample.view)).toThrow("the partition P-0 is missing");
  expect(() => create(sample, part(0, 3))).toThrow("already in use");
  expect(decideDeletions(sample.catalog, "", "P")).toHaveLength(1);
  create(sample, part(0));
  expect(decideUpdates(sample.catalog, request(2), sample.view)).toHaveLength(2);
});
