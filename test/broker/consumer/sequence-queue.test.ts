import { expect, test } from "vitest";
import { SequenceQueue } from "../../../broker/consumer/sequence-queue.ts";

test("the order outlasts any number of additions and deletions behind it", () => {
  const queue = new SequenceQueue();
  for (const sequence of [9000, 3, 9000, 7, 5]) queue.add(sequence);
  for (let sequence = 10; sequence < 5000; sequence++) {
    queue.add(sequence);
    queue.delete(sequence);
  }
  queue.delete(7);
  const drained: number[] = [];
  for (; queue.first !== 0; queue.delete(queue.first)) drained.push(queue.first);
  expect(drained).toEqual([9000, 3, 5]);
});
