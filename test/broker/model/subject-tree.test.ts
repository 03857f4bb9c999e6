import fc from "fast-check";
import { expect, test } from "vitest";
import { Region, Slice } from "../../../broker/model/bytes.ts";
import { SubjectTree } from "../../../broker/model/subject-tree.ts";
import { subjectMatches } from "../../../broker/model/subjects.ts";

/** In the middle of other bytes, as subjects are on the wire. */
const embedded = (text) => new Slice(new Region(Buffer.from(`..${text}..`)), 2, 2 + text.length);

function matches(tree, subject) {
  const into = [];
  return into.slice(0, tree.match(embedded(subject), into)).sort((left, right) => left - right);
}

const literal = fc.constantFrom("a", "b", "ab", "a*", "longer-token");
const filters = fc
  .tuple(fc.array(fc.oneof(literal, fc.constant("*")), { maxLength: 3 }), fc.oneof(literal, fc.constantFrom("*", ">")))
  .map(([head, last]) => [...head, last].join("."));
const subjects = fc
  .array(fc.oneof({ arbitrary: literal, weight: 8 }, fc.constantFrom("*", ">", "")), { minLength: 1, maxLength: 5 })
  .map((tokens) => tokens.join("."));

test("finds what a scan of the remaining filters finds", () => {
  const entries = fc.array(fc.record({ filter: filters, removed: fc.boolean() }), { maxLength: 60, size: "max" });
  fc.assert(
    fc.property(fc.integer(), entries, fc.array(subjects, { minLength: 20 }), (seed, all, probes) => {
      const tree = new SubjectTree(seed);
      all.forEach(({ filter }, value) => tree.insert(embedded(filter), value));
      all.forEach(({ filter, removed }, value) => removed && tree.remove(embedded(filter), value));
      expect(tree.size).toBe(all.filter(({ removed }) => !removed).length);
      for (const subject of probes) {
        const expected = all.flatMap(({ filter, removed }, value) =>
          !removed && subjectMatches(Slice.ofText(filter), Slice.ofText(subject)) ? [value] : [],
        );
        expect(matches(tree, subject)).toEqual(subject.split(".").includes("") ? [] : expected);
      }
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("keeps every sibling while its table grows and shrinks", () => {
  const tree = new SubjectTree(7);
  for (let value = 0; value < 2000; value++) tree.insert(embedded(`inbox.${value}`), value);
  for (let value = 0; value < 2000; value++) {
    expect(matches(tree, `inbox.${value}`)).toEqual([value]);
    expect(tree.remove(embedded(`inbox.${value}`), value)).toBe(true);
    expect(matches(tree, `inbox.${value}`)).toEqual([]);
  }
  expect(tree.size).toBe(0);
});

test("removing what was never inserted changes nothing", () => {
  const tree = new SubjectTree(7);
  tree.insert(embedded("a.b"), 1);
  expect([tree.remove(embedded("a.b"), 2), tree.remove(embedded("a"), 1), tree.remove(embedded("a.*"), 1)]).toEqual([
    false,
    false,
    false,
  ]);
  expect(matches(tree, "a.b")).toEqual([1]);
});

test("what it remembers of one match never changes the next", () => {
  const all = ["a.*", "a.b.>", "a.*.b", "ab", "*.ab.*", "b.>"];
  const tokens = ["a", "b", "ab", "c", ""];
  const longer = (heads) => heads.flatMap((head) => tokens.map((token) => `${head}.${token}`));
  const probes = [...tokens, ...longer(tokens), ...longer(longer(tokens))];
  const planted = () => {
    const tree = new SubjectTree(7);
    all.forEach((filter, value) => tree.insert(embedded(filter), value));
    return tree;
  };
  const expected = probes.map((subject) => matches(planted(), subject));
  const tree = planted();
  for (const earlier of probes) {
    const found = probes.map((subject) => (matches(tree, earlier), matches(tree, subject)));
    expect(found).toEqual(expected);
  }
});
