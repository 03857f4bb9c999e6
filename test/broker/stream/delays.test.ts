import { expect, test } from "vitest";
import { MessageRecord } from "../../../broker/model/records.ts";
import { SectionReader, SectionWriter } from "../../../broker/model/sections.ts";
import { Delays } from "../../../broker/stream/delays.ts";
import { SequenceSet } from "../../../broker/stream/sequence-set.ts";
import { Dice } from "../../differential/dice.ts";

test.each([1, 2, 3])("seed %i finds every pending delay across pages, sweeps and checkpoints", (seed) => {
  const dice = new Dice(seed);
  const live = new SequenceSet();
  const pending = new Map<number, number>();
  const message = new MessageRecord();
  let delays = new Delays();
  for (let round = 0; round < 8; round++) {
    // A checkpoint is written while the stream goes on.
    const writer = new SectionWriter();
    delays.save(writer);
    const saved = Buffer.concat(writer.sections);
    const longest = dice.pick(100, 20_000, 1e6, 1e6);
    for (let count = dice.between(1, 10_000); count > 0; count--) {
      message.timeMicros = 1.8e15 + 1000 * ++message.sequence;
      message.dueMicros = dice.fraction() < 0.9 ? message.timeMicros + 1000 * dice.between(1, longest) : 0;
      live.add(message.sequence);
      delays.stored(message, live);
      pending.set(message.sequence, message.dueMicros);
    }
    const first = dice.between(1, message.sequence);
    for (let sequence = first + dice.pick(0, 50, 20_000); sequence > first; sequence--) {
      live.delete(sequence);
      delays.removed(live);
    }
    expect(Buffer.concat(writer.sections).equals(saved)).toBe(true);
    if (dice.fraction() < 0.5) delays = reloaded(delays);
    const wrong = [...pending].filter(([sequence, dueMicros]) => {
      const matters = live.has(sequence) && (dueMicros === 0 || dueMicros > message.timeMicros);
      return matters && delays.dueMicros(sequence) !== dueMicros;
    });
    expect(wrong).toEqual([]);
  }
});

function reloaded(delays: Delays): Delays {
  const writer = new SectionWriter();
  const copy = new Delays();
  delays.save(writer);
  copy.load(new SectionReader(writer.sections));
  return copy;
}
