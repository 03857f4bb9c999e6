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
