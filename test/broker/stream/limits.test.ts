import { expect, test } from "vitest";
import { Rig } from "./rig.ts";

const SECOND = 1e9;

test("a full stream that discards new takes a message only if the one that it displaces is as large", () => {
  const rig = new Rig({ discard: "new", maxMessagesPerSubject: 2, maxBytes: 120 });
  rig.cold = true;
  expect([rig.publish("b"), rig.publish("a", "12345"), rig.publish("a", "x".repeat(22))]).toEqual([1, 2, 3]);
  expect(rig.publish("a", "123456")).toBe("maximum bytes exceeded");
  expect(rig.publish("a", "12345")).toBe(4);
  expect(rig.stored).toEqual([1, 3, 4]);
});

test("a rollup passes a subject that discards new", () => {
  const rig = new Rig({ discard: "new", maxMessagesPerSubject: 1, discardNewPerSubject: true, allowRollup: true });
  rig.publish("a");
  expect(rig.publish("a")).toBe("maximum messages per subject exceeded");
  expect(rig.publish("a", "", { "Nats-Rollup": "sub" })).toBe(2);
  expect(rig.stored).toEqual([2]);
});

test("the max age and a message's own TTL each remove it on time, under any leader", () => {
  const rig = new Rig({ maxAgeNs: 10 * SECOND, allowMessageTtl: true });
  rig.publish("a", "", { "Nats-TTL": "never" });
  rig.publish("a");
  rig.publish("a", "", { "Nats-TTL": "2s" });
  const storedAfter = (milliseconds: number) => {
    rig.changeLeader();
    rig.pass(milliseconds);
    return rig.stored;
  };
  expect([1999, 2, 7998, 2].map(storedAfter)).toEqual([[1, 2, 3], [1, 2], [1, 2], [1]]);
});

test("an id is a duplicate until its window ends, even once its message is gone", () => {
  const rig = new Rig({ duplicateWindowNs: SECOND });
  const publish = () => rig.publish("a", "", { "Nats-Msg-Id": "one" });
  publish();
  rig.call("purge", {});
  rig.changeLeader();
  rig.pass(999);
  expect(publish()).toBe(1);
  rig.pass(2);
  expect(publish()).toBe(2);
});

test("an atomic batch is abandoned after ten silent seconds", () => {
  const rig = new Rig({ allowAtomicBatches: true });
  rig.publish("a", "", { "Nats-Batch-Id": "x", "Nats-Batch-Sequence": "1" });
  rig.pass(10_000);
  expect(rig.events.at(-1)).toEqual({ kind: "batchAbandoned", batchId: "x", reason: "timeout" });
  const commit = { "Nats-Batch-Id": "x", "Nats-Batch-Sequence": "2", "Nats-Batch-Commit": "1" };
  expect(rig.publish("a", "", commit)).toBe("atomic publish batch is incomplete");
  expect(rig.stored).toEqual([]);
});

test.each([
  ["old", [3]],
  ["new", [1, 2, 3]],
] as const)("lowering the limit of a stream that discards %s leaves %j", (discard, kept) => {
  const rig = new Rig({ discard });
  for (const subject of ["a", "b", "c"]) rig.publish(subject);
  const config = { ...rig.machine.contents.config, maxMessages: 1 };
  rig.call("configure", { config, revision: 2, createdMicros: 0 });
  rig.changeLeader();
  expect(rig.stored).toEqual(kept);
});

test("a stream that changes to interest retention drops what its consumers do not want, if it has any", () => {
  const keptWith = (filters: string[]) => {
    const rig = new Rig();
    for (const subject of ["a", "b"]) rig.publish(subject);
    if (filters.length > 0) rig.addConsumer({ filters });
    const config = { ...rig.machine.contents.config, retention: "interest" as const };
    rig.call("configure", { config, revision: 2, createdMicros: 0 });
    return rig.stored;
  };
  expect([keptWith(["b"]), keptWith([])]).toEqual([[2], [1, 2]]);
});

test("a full interest stream that discards new still takes what nobody wants", () => {
  const rig = new Rig({ retention: "interest", discard: "new", maxMessages: 1 });
  rig.addConsumer({ filters: ["a"] });
  expect(["a", "b", "a"].map((subject) => rig.publish(subject))).toEqual([1, 2, "maximum messages exceeded"]);
  expect(rig.stored).toEqual([1]);
});
