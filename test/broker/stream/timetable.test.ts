import fc from "fast-check";
import { expect, test } from "vitest";
import { SectionReader, SectionWriter } from "../../../broker/model/sections.ts";
import { Timetable } from "../../../broker/stream/timetable.ts";

const step = fc.record({
  sequence: fc.integer({ min: 1, max: 300 }),
  dueMicros: fc.oneof(fc.constant(0), fc.integer({ min: 1, max: 50 })),
  reload: fc.integer({ min: 0, max: 400 }).map((each) => each === 200),
});

function reloaded(timetable: Timetable): Timetable {
  const [writer, copy] = [new SectionWriter(), new Timetable()];
  timetable.save(writer);
  copy.load(new SectionReader(writer.sections));
  return copy;
}

test("a timetable agrees with a map, through checkpoints", () => {
  const property = fc.property(fc.array(step, { minLength: 600, maxLength: 1000 }), (steps) => {
    const model = new Map<number, number>();
    let timetable = new Timetable();
    for (const { sequence, dueMicros, reload } of steps) {
      timetable.set({ sequence, dueMicros });
      if (dueMicros === 0) model.delete(sequence);
      else model.set(sequence, dueMicros);
      if (reload) timetable = reloaded(timetable);
      const { first, size } = timetable;
      const earliest = model.size > 0 ? Math.min(...model.values()) : undefined;
      expect([size, first?.dueMicros, first && model.get(first.sequence)]).toEqual([model.size, earliest, earliest]);
    }
    const listed = [...timetable.list()].map(({ sequence, dueMicros }) => [sequence, dueMicros]);
    expect(listed).toEqual([...model].sort(([one], [other]) => one - other));
  });
  fc.assert(property, { seed: 1, numRuns: 15 });
});
