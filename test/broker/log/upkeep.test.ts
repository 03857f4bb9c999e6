import fc from "fast-check";
import { expect, test } from "vitest";
import { planUpkeep, type UpkeepView } from "../../../broker/log/upkeep.ts";
import { SequenceSet } from "../../../broker/stream/sequence-set.ts";

const SEGMENT_BYTES = 100_000;
const MESSAGES = 100;

/** Segments of equal messages, of which that many are live in each. The last one is still open. */
function plan(liveCounts: number[], view: Partial<UpkeepView<any>> = {}, damaged = -1) {
  const live = new SequenceSet();
  const segments = liveCounts.map((count, position) => {
    const base = position * MESSAGES;
    for (let sequence = base + 1; sequence <= base + count; sequence++) live.add(sequence);
    const ends = {
      firstIndex: base + 1,
      lastIndex: base + MESSAGES,
      baseSequence: base,
      lastSequence: base + MESSAGES,
    };
    return { ...ends, bytes: SEGMENT_BYTES, damaged: position === damaged, position };
  });
  const { dropped, packs } = planUpkeep({
    segments,
    live,
    bytes: (live.size * SEGMENT_BYTES) / MESSAGES,
    compress: false,
    segmentBytes: SEGMENT_BYTES,
    laggards: { present: Infinity, absent: Infinity },
    mayRoll: false,
    roomBytes: Infinity,
    ...view,
  });
  const positions = (parts: Iterable<{ position: number }>) => [...parts].map(({ position }) => position);
  return { dropped: positions(dropped), packs: packs.map(positions) };
}

test.each<[string, Parameters<typeof plan>, number[], number[][]]>([
  ["dead segments go without a rewrite", [[0, 100, 0, 0]], [0, 2], []],
  ["the open one only at rest", [[0, 0], { mayRoll: true }], [0, 1], []],
  ["a little waste is left alone", [[70, 100, 80, 5]], [], []],
  ["small remains are joined", [[1, 0, 2, 1, 50]], [1], [[0, 2, 3]]],
  ["the most wasteful go first, and only as many as it takes", [[100, 2, 90, 3, 1, 0]], [], [[1], [3, 4]]],
  ["a compressed stream has all closed segments packed", [[100, 100, 9], { compress: true }], [], [[0], [1]]],
  [
    "a follower that is there keeps its entries",
    [[0, 0, 0, 0], { laggards: { present: 150, absent: Infinity } }],
    [0],
    [],
  ],
  [
    "one that is away does not pin an empty queue",
    [[0, 0, 0], { laggards: { present: Infinity, absent: 50 } }],
    [0, 1],
    [],
  ],
  [
    "damage is rewritten whoever needs the entries",
    [[100, 100], { laggards: { present: 0, absent: 0 } }, 1],
    [],
    [[1]],
  ],
  ["nothing is rewritten without room", [[1, 0, 1, 0], { roomBytes: 100 }], [1], []],
])("%s", (_, given, dropped, packs) => {
  expect(plan(...given)).toEqual({ dropped, packs });
});

test("a range of a sequence set is counted exactly", () => {
  const sequence = fc.integer({ min: 1, max: 13_000 });
  fc.assert(
    fc.property(
      fc.uniqueArray(sequence, { maxLength: 500, size: "max" }),
      sequence,
      fc.nat(9000),
      (members, first, span) => {
        const set = new SequenceSet();
        for (const member of members) set.add(member);
        const expected = members.filter((member) => member >= first && member <= first + span).length;
        expect(set.countBetween(first, first + span)).toBe(expected);
      },
    ),
    { seed: 1 },
  );
});
