import fc from "fast-check";
import { expect, test } from "vitest";
import { SequenceSet } from "../../../broker/stream/sequence-set.ts";

const PAGE = 4096;
const PAGES = 6;

function membersOf(set: SequenceSet): number[] {
  const members: number[] = [];
  for (let sequence = set.next(0); sequence !== 0; sequence = set.next(sequence + 1)) members.push(sequence);
  return members;
}

function consecutive(count: number): SequenceSet {
  const set = new SequenceSet();
  for (let sequence = 1; sequence <= count; sequence++) set.add(sequence);
  return set;
}

test("it holds what a plain set holds, as pages fill and empty and through saving", () => {
  const range = fc.record({
    adds: fc.boolean(),
    first: fc.integer({ min: 1, max: PAGES * PAGE }),
    count: fc.oneof(fc.integer({ min: 1, max: 3 }), fc.integer({ min: PAGE, max: 3 * PAGE })),
    reloads: fc.boolean(),
  });
  const property = fc.property(fc.array(range, { minLength: 3, maxLength: 8 }), (ranges) => {
    let set = new SequenceSet();
    const plain = new Set<number>();
    for (const { adds, first, count, reloads } of ranges) {
      for (let sequence = first; sequence < first + count; sequence++) {
        for (const each of [set, plain]) each[adds ? "add" : "delete"](sequence);
      }
      if (reloads) set = SequenceSet.fromBytes(set.toBytes());
    }
    const sorted = [...plain].sort((left, right) => left - right);
    expect(membersOf(set).join()).toBe(sorted.join());
    expect([set.size, set.countBetween(1, 2 * PAGES * PAGE)]).toEqual([plain.size, plain.size]);
    expect(set.previous(2 * PAGES * PAGE)).toBe(sorted.at(-1) ?? 0);
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test("a long stream without gaps is saved in as few bytes as a short one", () => {
  expect(consecutive(200 * PAGE + 5).toBytes().length).toBe(consecutive(2 * PAGE + 5).toBytes().length);
});

test("a removal from one full page leaves the other full pages, and other sets, alone", () => {
  const [set, other] = [consecutive(4 * PAGE), consecutive(4 * PAGE)];
  set.delete(PAGE + 7);
  expect([set.has(PAGE + 7), set.has(2 * PAGE + 7), other.has(PAGE + 7)]).toEqual([false, true, true]);
});

test("a full page that was saved with its words is read too", () => {
  const saved = Buffer.concat([Buffer.from(Float64Array.of(PAGE, PAGE).buffer), Buffer.alloc(PAGE / 8, 0xff)]);
  const set = SequenceSet.fromBytes(saved);
  expect([set.size, set.next(0), set.previous(9 * PAGE)]).toEqual([PAGE, PAGE, 2 * PAGE - 1]);
});
