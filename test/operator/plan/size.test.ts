import { expect, test } from "vitest";
import { resolveSettings } from "../../../operator/plan/settings.ts";
import { brokersWithClaims, planSize, type SizeInput } from "../../../operator/plan/size.ts";
import { DEFAULTS } from "../fixtures.ts";

const NEW: SizeInput = { minBrokers: 1, maxBrokers: 7, replicaCounts: [], existing: 0, founding: false };

test.each<[string, Partial<SizeInput>, number, number]>([
  ["starts at its minimum", { minBrokers: 2 }, 2, 2],
  ["follows its widest stream", { replicaCounts: [1, 5, 3] }, 5, 5],
  ["has three brokers for two replicas", { replicaCounts: [2] }, 3, 3],
  ["stops at its maximum", { replicaCounts: [5], maxBrokers: 4 }, 4, 4],
  ["never shrinks", { existing: 5, maxBrokers: 3 }, 5, 1],
  ["does not grow while it is founded", { replicaCounts: [3], existing: 1, founding: true }, 1, 3],
])("a cluster %s", (_, input, brokers, wanted) => {
  expect(planSize({ ...NEW, ...input })).toEqual({ brokers, wanted });
});

test("every claim that was left behind gets its broker back, also past a gap", () => {
  expect(brokersWithClaims([])).toBe(0);
  expect(brokersWithClaims(["data-millrace-a-7-0", "data-millrace-a-7-2", "other"])).toBe(3);
});

test("a bound in the spec wins over a default that contradicts it", () => {
  expect(resolveSettings({ minBrokers: 9 }, DEFAULTS)).toMatchObject({ minBrokers: 9, maxBrokers: 9 });
  expect(resolveSettings({ maxBrokers: 1 }, { ...DEFAULTS, minBrokers: 3 })).toMatchObject({
    minBrokers: 1,
    maxBrokers: 1,
  });
});

test("the stores' limits follow the volume that exists and the memory limit, unless they are set", () => {
  expect(resolveSettings({}, DEFAULTS, { size: "1G" })).toMatchObject({
    storage: { size: "1G" },
    maxFileStoreBytes: 900e6,
    maxMemoryStoreBytes: 256 << 20,
  });
  expect(resolveSettings({ config: { maxFileStore: "1Mi", maxMemoryStore: 0 } }, DEFAULTS)).toMatchObject({
    maxFileStoreBytes: 1 << 20,
    maxMemoryStoreBytes: 0,
  });
});
