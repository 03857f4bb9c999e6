import { expect, test } from "vitest";
import type { ConsumerDraft } from "../../../broker/model/consumer-config.ts";
import { AckKind } from "../../../broker/model/requests.ts";
import { Rig } from "../stream/rig.ts";

const SECOND = 1e9;

/** Two messages, each delivered once. */
function delivered(draft: Partial<ConsumerDraft>): Rig {
  const rig = new Rig();
  rig.addConsumer(draft);
  rig.publish("a");
  rig.publish("a");
  rig.pull(2);
  return rig;
}

/** As "sequence x deliveries". */
function dueAfter(rig: Rig, milliseconds: number): string {
  rig.pass(milliseconds);
  return rig
    .pull(10)
    .map(({ sequence, deliveries }) => `${sequence}x${deliveries}`)
    .join();
}

test("each wait of a backoff is exact, and the last one repeats", () => {
  const rig = delivered({ backoffNs: [SECOND, 3 * SECOND] });
  rig.answer(2);
  const waits = [999, 1, 2999, 1, 2999, 1];
  expect(waits.map((wait) => dueAfter(rig, wait))).toEqual(["", "1x2", "", "1x3", "", "1x4"]);
});

test("a nak's delay and a sign of progress outlast a change of leader", () => {
  const rig = delivered({ ackWaitNs: 2 * SECOND });
  rig.pass(1000);
  rig.answer(1, AckKind.nak, "C", 5000);
  rig.answer(2, AckKind.progress);
  rig.changeLeader();
  expect([dueAfter(rig, 1999), dueAfter(rig, 1)]).toEqual(["", "2x2"]);
  rig.answer(2);
  expect([dueAfter(rig, 2999), dueAfter(rig, 1)]).toEqual(["", "1x2"]);
});

test("after a crash, unacked deliveries go out again at once and do not count", () => {
  const rig = delivered({ maxDeliver: 1 });
  rig.changeLeader(false);
  expect(dueAfter(rig, 0)).toBe("1x1,2x1");
  expect(dueAfter(rig, 30_000)).toBe("");
  expect(rig.events.filter(({ kind }) => kind === "exhausted")).toHaveLength(2);
});

test("a message that is removed before its ack is announced as terminated, and never comes again", () => {
  const rig = delivered({});
  rig.call("deleteMessage", { sequence: 1 });
  expect(rig.events.at(-1)).toMatchObject({ kind: "terminated", consumer: "C", streamSequence: 1, deliveries: 1 });
  expect(dueAfter(rig, 30_000)).toBe("2x2");
});

test("an inactive consumer stays while a delivery may still be acked", () => {
  const rig = delivered({ ackWaitNs: 10 * SECOND, inactiveThresholdNs: SECOND });
  rig.pass(10_999);
  expect(rig.consumer().ackPending).toBe(2);
  rig.pass(1000);
  expect(() => rig.consumer()).toThrow("consumer not found");
});

test("naked messages come again in the order of their naks", () => {
  const rig = delivered({});
  for (const sequence of [2, 1]) rig.answer(sequence, AckKind.nak);
  expect(dueAfter(rig, 0)).toBe("2x2,1x2");
});
