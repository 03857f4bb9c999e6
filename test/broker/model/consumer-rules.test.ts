import { expect, test } from "vitest";
import type { ConsumerConfig } from "../../../broker/model/consumer-config.ts";
import { checkAmongSiblings, checkConsumerUpdate, settleConsumer } from "../../../broker/model/consumer-rules.ts";
import { settleStream } from "../../../broker/model/stream-rules.ts";

type Changes = Partial<ConsumerConfig>;

const stream = settleStream({ name: "S", subjects: ["s.>"] }, false);
const settle = (changes: Changes, pedantic = false) => settleConsumer({ name: "C", ...changes }, stream, pedantic);
const code = (expected: number) => expect.objectContaining({ code: expected });

test.each<[Changes, Changes]>([
  [{}, { ackWaitNs: 0, maxAckPending: 0, maxWaitingPulls: 512, inactiveThresholdNs: 5e9 }],
  [
    { durable: true, ackPolicy: "all" },
    { ackWaitNs: 30e9, maxAckPending: 1000, inactiveThresholdNs: 0 },
  ],
  [{ ackPolicy: "explicit", backoffNs: [1e9, 2e9] }, { ackWaitNs: 1e9 }],
  [
    { ackPolicy: "flowControl", deliverSubject: "out" },
    { flowControl: true, idleHeartbeatNs: 1e9, maxWaitingPulls: 0 },
  ],
  [{ priorityPolicy: "pinnedClient", priorityGroups: ["g"] }, { priorityTimeoutNs: 120e9 }],
  [{ pauseUntil: "2030-01-01T01:00:00+01:00" }, { pauseUntil: "2030-01-01T00:00:00Z" }],
  [{ filters: ["s.a.*", "s.*.b"] }, { filtersListed: true }],
])("%j settles to %j, and stays so", (draft, expected) => {
  const config = settle(draft);
  expect(config).toMatchObject(expected);
  expect(settle(config, true)).toStrictEqual(config);
});

test.each<Changes>([{ maxDeliver: -2 }, { maxPullBatch: -1 }, { ackPolicy: "all", backoffNs: [1e9] }])(
  "pedantic refuses to adjust %j",
  (draft) => expect(() => settle(draft, true)).toThrow(code(10157)),
);

test.each<[Changes, number]>([
  [{ name: "a b" }, 10052],
  [{ replicas: 3 }, 10126],
  [{ backoffNs: [1, 2, 3], maxDeliver: 2 }, 10116],
  [{ ackPolicy: "flowControl" }, 10218],
  [{ deliverSubject: "out.*" }, 10079],
  [{ deliverSubject: "s.out" }, 10081],
  [{ deliverSubject: "out", flowControl: true }, 10108],
  [{ deliverSubject: "out", idleHeartbeatNs: 1e6 }, 10083],
  [{ deliverSubject: "out", maxAckPending: 1 }, 10082],
  [{ rateLimitBitsPerSecond: 1 }, 10086],
  [{ idleHeartbeatNs: 1e9 }, 10088],
  [{ filters: ["s.a", ""] }, 10139],
  [{ filters: ["s.a", "s.*"] }, 10138],
  [{ startSequence: 1 }, 10094],
  [{ deliverPolicy: "byStartTime" }, 10094],
  [{ deliverPolicy: "lastPerSubject" }, 10094],
  [{ sampleFrequency: "often" }, 10095],
  [{ priorityPolicy: "overflow" }, 10159],
  [{ priorityPolicy: "overflow", priorityGroups: ["a.b"] }, 10162],
  [{ priorityGroups: ["g"] }, 10196],
])("%j is refused with %i", (draft, expected) => expect(() => settle(draft)).toThrow(code(expected)));

test.each<[Changes, string]>([
  [{ deliverPolicy: "new" }, "deliver policy can not be updated"],
  [{ ackPolicy: "all" }, "ack policy can not be updated"],
  [{ memoryStorage: true }, "storage type can not be updated"],
  [{ deliverSubject: "out" }, "can not update pull consumer to push based"],
])("an update to %j is refused", (changes, reason) => {
  expect(() => checkConsumerUpdate(settle({}), settle(changes))).toThrow(reason);
});

test("a work queue's consumers ack, take everything, and share no subject", () => {
  const queue = { ...stream, retention: "workqueue" as const };
  const others = [settle({ name: "D", filters: ["s.d.*"] }), settle({ filters: ["s.c"] })];
  const check = (changes: Changes) => () =>
    checkAmongSiblings(settle({ ackPolicy: "explicit", ...changes }), queue, others);
  expect(check({ filters: ["s.c", "s.e"] })).not.toThrow();
  expect(check({ filters: ["s.*.x"] })).toThrow(code(10100));
  expect(check({})).toThrow(code(10099));
  expect(check({ ackPolicy: "all" })).toThrow(code(10098));
  expect(check({ deliverPolicy: "new" })).toThrow(code(10101));
});
