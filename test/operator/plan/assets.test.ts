import { expect, test } from "vitest";
import type { Change } from "../../../broker/apply/apply.ts";
import { BrokerError } from "../../../broker/model/errors.ts";
import { settleStream } from "../../../broker/model/stream-rules.ts";
import { STREAM } from "../../../crds/stream.ts";
import { isOnItsWay, judgeConsumer, judgeRefusal, whyOffLimits } from "../../../operator/plan/asset-verdict.ts";
import { newsOf, warningOn } from "../../../operator/plan/news.ts";
import { awaitsHeir, SUSPENDED } from "../../../operator/plan/ownership.ts";
import { conditionsFor, reconciling, stalled, type Verdict } from "../../../operator/plan/verdict.ts";
import { assetOf, clusterOf } from "../fixtures.ts";

const statusOf = (verdict: Verdict, generation = 1) => ({
  conditions: conditionsFor(verdict, generation, [], new Date()),
});
const SERVING: Verdict = { state: "ready", reason: "Serving", message: "" };
const UPDATED: Change = { kind: "updated", fields: ["maxMessages"] };

test.each<[number | undefined, Change, string, string | undefined]>([
  [undefined, { kind: "created" }, "2030", "Created"],
  [undefined, { kind: "none" }, "2031", "Created"],
  [undefined, { kind: "none" }, "2029", "Adopted"],
  [undefined, UPDATED, "2029", "Adopted"],
  [1, UPDATED, "2030", "Updated"],
  [1, { kind: "none" }, "2030", undefined],
  [2, { kind: "none" }, "2030", undefined],
  [2, UPDATED, "2030", "DriftRepaired"],
  [1, { kind: "created" }, "2031", "DriftRepaired"],
])("at generation 2, with %s applied, %j to a stream of %s is %s", (appliedGeneration, change, year, reason) => {
  const asset = { ...assetOf("a", { generation: 2 }), status: { appliedGeneration } };
  expect(newsOf(asset, "S", { change, createdMicros: Date.parse(year) * 1000 })?.reason).toBe(reason);
});

test.each([
  [statusOf(SERVING), statusOf(stalled("Refused", "")), "Refused"],
  [statusOf(stalled("Refused", "a")), statusOf(stalled("Refused", "b")), undefined],
  [statusOf(stalled("Refused", "")), statusOf(stalled("Refused", ""), 2), "Refused"],
  [statusOf(SERVING), statusOf(reconciling("Unavailable", "")), undefined],
  [{}, statusOf({ ...SERVING, reason: "FilterMatchesNothing" }), "FilterMatchesNothing"],
])("a turn of the status warns once if it needs a person (case %#)", (before, after, reason) => {
  expect(warningOn({ ...assetOf("a"), status: before }, { ...assetOf("a"), status: after })?.reason).toBe(reason);
});

test.each([
  [[], undefined, "Serving"],
  [["orders.new"], undefined, "Serving"],
  [[">"], undefined, "Serving"],
  [["Orders.new"], undefined, "FilterMatchesNothing"],
  [["orders.new.eu"], undefined, "FilterMatchesNothing"],
  [["orders.new", "order.paid"], undefined, "FilterMatchesNothing"],
  [["stored.a.b"], "stored.{{ split(1, -) }}", "Serving"],
  [["stored.a"], "stored.$1", "Serving"],
  [["other.a"], "stored.$1", "FilterMatchesNothing"],
])("the filters %j on orders.*, rewritten to %s, are %s", (filters, destination, reason) => {
  const subjectTransform = destination ? { source: "orders.*", destination } : undefined;
  expect(judgeConsumer(filters, { name: "S", subjects: ["orders.*"], subjectTransform }).reason).toBe(reason);
});

test("a filter on a stream that copies may match what its origin has", () => {
  const stream = settleStream(STREAM.draft(STREAM.spec.parse({ mirror: { name: "A" } }), "S"), false);
  expect(judgeConsumer(["orders.new"], stream).reason).toBe("Serving");
});

test.each([
  [["metadata"], true, "Updated"],
  [["metadata"], false, "DriftRepaired"],
  [["metadata", "maxBytes"], true, "DriftRepaired"],
])("a change of %j to an applied spec, with a new Secret: %s, is %s", (fields, rotated, reason) => {
  const asset = { ...assetOf("a", { generation: 2 }), status: { appliedGeneration: 2 } };
  expect(newsOf(asset, "S", { change: { kind: "updated", fields }, createdMicros: 0, rotated })?.reason).toBe(reason);
});

test.each<[object, object, boolean]>([
  [{}, statusOf(SERVING), false],
  [{}, statusOf(reconciling("Restarting", "")), false],
  [{}, { clusterId: undefined }, true],
  [{}, statusOf(stalled("WrongCluster", "")), true],
  [{}, statusOf(reconciling("Restoring", "")), true],
  [{}, statusOf(stalled("RestoreFailed", "")), true],
  [{ restoreFrom: {} }, statusOf(SERVING), true],
  [{ restoreFrom: {} }, { restoredFrom: {} }, false],
])("nothing is stored in a cluster before it is founded and restored (case %#)", (spec, status, offLimits) => {
  const cluster = clusterOf({ spec: { deletionPolicy: "Retain", ...spec }, status: { clusterId: "id", ...status } });
  expect(whyOffLimits(cluster) !== undefined).toBe(offLimits);
});

test.each([
  [{}, true],
  [statusOf(reconciling("WaitingForBrokers", "")), true],
  [{ ...statusOf(reconciling("Unavailable", "")), appliedGeneration: 1 }, false],
  [statusOf(stalled("Refused", "")), false],
  [statusOf(SUSPENDED), false],
])("consumers wait for a stream's resource only while it is on its way (case %#)", (status, waits) => {
  expect(isOnItsWay({ ...assetOf("a"), status })).toBe(waits);
});

test("data outlives its resource for long enough that a renamed one can arrive", () => {
  const asset = assetOf("a", { deletionTimestamp: "2030-01-01T00:00:00Z" });
  expect(awaitsHeir(asset, new Date("2030-01-01T00:00:04Z"))).toBe(true);
  expect(awaitsHeir(asset, new Date("2030-01-01T00:00:05Z"))).toBe(false);
});

test.each([
  [new BrokerError("noPlacement", ", insufficient storage"), "NoRoom"],
  [new BrokerError("insufficientStorage"), "NoRoom"],
  [new BrokerError("insufficientMemory"), "NoRoom"],
  [new BrokerError("noPlacement", ", peer offline"), "WaitingForBrokers"],
])("a stream that is refused with %s waits as %s", (refusal, reason) => {
  expect(judgeRefusal(refusal)).toMatchObject({ state: "reconciling", reason });
});
