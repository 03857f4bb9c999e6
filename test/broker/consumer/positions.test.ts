import { expect, test } from "vitest";
import { Rig } from "../stream/rig.ts";

function filled(...subjects: string[]): Rig {
  const rig = new Rig();
  for (const subject of subjects) rig.publish(subject);
  return rig;
}

const sequencesOf = (rig: Rig) => rig.pull(10).map(({ sequence }) => sequence);

test("a purge moves a consumer up to the stream's first message", () => {
  const rig = filled("a", "a", "a", "a");
  rig.addConsumer();
  rig.pull(1);
  rig.call("purge", { keep: 1 });
  rig.changeLeader();
  const position = { consumerSequence: 1, streamSequence: 3 };
  expect(rig.consumer()).toMatchObject({ delivered: position, ackFloor: position, ackPending: 0, pending: 1 });
});

test("a wider filter goes on after the last delivery", () => {
  const rig = filled("b", "a", "b", "a");
  rig.addConsumer({ filters: ["a"] });
  rig.pull(1);
  rig.addConsumer({ filters: ["*"] });
  expect(sequencesOf(rig)).toEqual([3, 4]);
});

test("a new filter does not turn the last of each subject into their whole history", () => {
  const rig = filled("a", "b", "b", "c", "b");
  rig.addConsumer({ deliverPolicy: "lastPerSubject", filters: ["*"] });
  rig.publish("b");
  expect(rig.addConsumer({ deliverPolicy: "lastPerSubject", filters: ["b"] }).pending).toBe(2);
  expect(sequencesOf(rig)).toEqual([5, 6]);
});
