import { expect, test } from "vitest";
import type { StreamRecord } from "../../../broker/catalog/catalog.ts";
import { planReplica, type Holding } from "../../../broker/catalog/replica-plan.ts";

function plan(storage: string, record: Partial<StreamRecord>, holding: Partial<Holding>): string {
  const brokers = record.brokers ?? ["a", "b", "c"];
  const stream = { definition: { config: { storage } }, brokers, founders: brokers, leaving: [], epoch: 1, ...record };
  const step = planReplica(stream as StreamRecord, "a", {
    runningEpoch: undefined,
    broken: false,
    existed: false,
    ...holding,
  });
  return step.kind === "create" ? `create ${step.founders.join("")}`.trim() : step.kind;
}

const SOLE = { brokers: ["a"] };
const REFOUNDED = { epoch: 2, founders: ["a"] };

test.each<[string, Parameters<typeof plan>, string]>([
  ["a founder starts with the other founders", ["file", {}, {}], "create abc"],
  ["a running replica is kept", ["file", {}, { runningEpoch: 1, existed: true }], "keep"],
  ["a founding id is never used twice", ["file", {}, { existed: true }], "create"],
  ["one of several broken replicas starts again", ["file", {}, { broken: true }], "create"],
  ["the only one is salvaged", ["file", SOLE, { broken: true, existed: true }], "salvage"],
  ["but not while others are still leaving", ["file", { ...SOLE, leaving: ["b"] }, { broken: true }], "create"],
  ["the only one is not silently replaced", ["file", SOLE, { existed: true }], "mourn"],
  ["unless it was in memory", ["memory", SOLE, { existed: true }], "create a"],
  ["the best survivor salvages its files", ["file", REFOUNDED, { runningEpoch: 1 }], "salvage"],
  ["or goes on in memory", ["memory", REFOUNDED, { runningEpoch: 1 }], "seize"],
  ["and the others join it", ["file", { epoch: 2, founders: ["b"] }, { runningEpoch: 1 }], "create"],
])("%s", (_, given, expected) => {
  expect(plan(...given)).toBe(expected);
});
