import { expect, test } from "vitest";
import { Rig } from "./rig.ts";

const SUBJECTS = 40_000;
const subjectOf = (number: number) => `orders.${number % 1000}.${(number * 7919) % SUBJECTS}`;

const rig = new Rig();
for (let number = 0; number < SUBJECTS; number++) rig.publish(subjectOf(number));

function readsOf(action: () => void): number {
  const before = rig.reads;
  action();
  return rig.reads - before;
}

test.each([subjectOf(20_500), "orders.500.*", "orders.*.7919"])(
  "a get of %s reads no more than a few hundred",
  (filter) => {
    expect(readsOf(() => rig.call("getMessage", { kind: "last", filter }))).toBeLessThan(3);
    const next = { kind: "next", filter, fromSequence: 2, fromTimeMicros: 0 } as const;
    expect(readsOf(() => rig.call("getMessage", next))).toBeLessThan(300);
  },
);

test.each(["all", "lastPerSubject"] as const)(
  "a filtered consumer of %s reads only what it delivers",
  (deliverPolicy) => {
    const draft = { name: deliverPolicy, deliverPolicy, filters: ["orders.500.*"] };
    expect(readsOf(() => expect(rig.addConsumer(draft).pending).toBe(40))).toBe(0);
    expect(readsOf(() => expect(rig.pull(100, deliverPolicy)).toHaveLength(40))).toBe(40);
  },
);

test.each([3, 20, 60])("%i overlapping filters count and deliver each message once", (count) => {
  const filters = ["orders.*.7919", ...Array.from({ length: count - 1 }, (_, position) => `orders.${position}.*`)];
  const name = `many${count}`;
  const expected = (count - 1) * (SUBJECTS / 1000);
  expect(rig.addConsumer({ name, filters, maxAckPending: -1 }).pending).toBe(expected);
  expect(new Set(rig.pull(SUBJECTS, name).map(({ sequence }) => sequence)).size).toBe(expected);
});

test("pages of subjects are in order and read no message", () => {
  const sorted = Array.from({ length: SUBJECTS }, (_, number) => subjectOf(number)).sort();
  const before = rig.reads;
  for (const offset of [0, 17_000, 34_000]) {
    const { total, countsJson } = rig.call("listSubjects", { filter: ">", offset, limit: 17_000 });
    expect(total).toBe(SUBJECTS);
    expect(Object.keys(JSON.parse(countsJson)).join()).toBe(sorted.slice(offset, offset + 17_000).join());
  }
  expect(rig.reads).toBe(before);
});
