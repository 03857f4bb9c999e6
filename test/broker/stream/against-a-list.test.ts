import { expect, test } from "vitest";
import { isFailure } from "../../../broker/model/errors.ts";
import type { MessageQuery } from "../../../broker/model/requests.ts";
import { filterContains } from "../../../broker/model/subjects.ts";
import { Dice } from "../../differential/dice.ts";
import { Rig } from "./rig.ts";

const FILTERS = [">", "a.*", "*.1", "b.>", "a.1", "b.2", "rare.*", "rare.7", "none.*"];

interface Reader {
  filter: string;
  /** Never delivered. */
  owed: number[];
  unacked: number[];
}

/** A stream as a plain list, which is slow and obviously right. */
class Reference {
  messages = new Map<number, string>();
  readonly readers = new Map<string, Reader>();

  matching(filter: string): number[] {
    return [...this.messages].filter(([, subject]) => filterContains(filter, subject)).map(([sequence]) => sequence);
  }

  remove(sequences: number[]): void {
    for (const sequence of sequences) this.messages.delete(sequence);
    for (const reader of sequences.length > 0 ? this.readers.values() : []) {
      reader.owed = reader.owed.filter((sequence) => this.messages.has(sequence));
      reader.unacked = reader.unacked.filter((sequence) => this.messages.has(sequence));
    }
  }
}

// A long stream takes the paths that list sparse matches and that search busy subjects.
const RUNS = Array.from({ length: 24 }, (_, seed) => [seed, seed % 3 === 0 ? 1500 : 0]);

test.each(RUNS)("seed %i, after %i messages, agrees with a plain list", (seed, backlog) => {
  const dice = new Dice(seed);
  const perSubject = backlog > 0 ? -1 : dice.pick(-1, 1, 3);
  const limit = backlog > 0 ? -1 : dice.pick(-1, 20);
  const rig = new Rig({ maxMessagesPerSubject: perSubject, maxMessages: limit, allowRollup: true });
  const list = new Reference();
  let last = 0;
  const anySequence = () => dice.between(1, last + 1);
  const anyReader = () => dice.pick(...list.readers) ?? [];

  function publish(rollup = false) {
    const subject =
      dice.fraction() < 0.02 ? `rare.${dice.between(1, 9)}` : `${dice.pick("a", "b")}.${dice.between(1, 3)}`;
    expect(rig.publish(subject, "", rollup ? { "Nats-Rollup": "sub" } : {})).toBe(++last);
    list.messages.set(last, subject);
    for (const reader of list.readers.values()) if (filterContains(reader.filter, subject)) reader.owed.push(last);
    if (rollup || perSubject > 0) list.remove(list.matching(subject).slice(0, rollup ? -1 : -perSubject));
    if (limit > 0) list.remove(list.matching(">").slice(0, -limit));
  }

  function purge() {
    const filter = dice.pick(...FILTERS);
    const matches = list.matching(filter);
    const [keep, belowSequence] = dice.pick([dice.between(0, matches.length), 0], [0, anySequence()]);
    const gone = matches.slice(0, matches.length - keep).filter((sequence) => sequence < (belowSequence || Infinity));
    expect(rig.call("purge", { filter, keep, belowSequence }).purged).toBe(gone.length);
    list.remove(gone);
  }

  function deleteOne() {
    const sequence = list.matching(dice.pick(...FILTERS)).at(dice.pick(0, 1, -1, -2));
    if (!sequence) return;
    rig.call("deleteMessage", { sequence });
    list.remove([sequence]);
  }

  function find(query: MessageQuery): number | undefined {
    try {
      return rig.call("getMessage", query).sequence;
    } catch (error) {
      if (isFailure(error, "messageNotFound")) return undefined;
      throw error;
    }
  }

  function read() {
    const [filter, fromSequence] = [dice.pick(...FILTERS), anySequence()];
    const matches = list.matching(filter);
    expect(find({ kind: "last", filter })).toBe(matches.at(-1));
    expect(find({ kind: "next", filter, fromSequence, fromTimeMicros: 0 })).toBe(
      matches.find((at) => at >= fromSequence),
    );
  }

  function addReader() {
    const [name, filter, startSequence] = [dice.pick("C", "D", "E"), dice.pick(...FILTERS), anySequence()];
    const matches = list.matching(filter);
    const lasts = new Set(new Map(matches.map((sequence) => [list.messages.get(sequence), sequence])).values());
    const [start, owed] = dice.pick<[object, number[]]>(
      [{}, matches],
      [{ deliverPolicy: "last" }, matches.slice(-1)],
      [{ deliverPolicy: "lastPerSubject" }, matches.filter((sequence) => lasts.has(sequence))],
      [{ deliverPolicy: "byStartSequence", startSequence }, matches.filter((sequence) => sequence >= startSequence)],
    );
    if (list.readers.has(name)) rig.call("deleteConsumer", { consumer: name });
    rig.addConsumer({ name, filters: [filter], ...start });
    list.readers.set(name, { filter, owed, unacked: [] });
  }

  function pull() {
    const [name, reader] = anyReader();
    if (!reader) return;
    const batch = dice.between(1, 6);
    const due = reader.owed.splice(0, batch);
    expect(rig.pull(batch, name).map(({ sequence }) => sequence)).toEqual(due);
    reader.unacked.push(...due);
  }

  function ack() {
    const [name, reader] = anyReader();
    for (const sequence of reader?.unacked.splice(dice.between(0, 3), 2) ?? []) rig.answer(sequence, undefined, name);
  }

  while (last < backlog) publish();
  rig.cold = seed % 2 === 0;
  for (let step = 0; step < 200; step++) {
    dice.weighted<() => void>([
      [40, publish],
      [backlog > 0 ? 0.3 : 3, () => publish(true)],
      [backlog > 0 ? 0.5 : 2, purge],
      [8, deleteOne],
      [15, read],
      [10, addReader],
      [15, pull],
      [10, ack],
      [3, () => rig.changeLeader()],
    ])();
    expect(rig.stored.join()).toBe([...list.messages.keys()].join());
    for (const [name, { owed, unacked }] of list.readers) {
      const { pending, ackPending } = rig.consumer(name);
      expect([pending, ackPending]).toEqual([owed.length, unacked.length]);
    }
  }
});
