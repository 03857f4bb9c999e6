import { expect, test } from "vitest";
import { MAX_LISTED_PER_KEY } from "../../../broker/consumer/key-bounds.ts";
import type { ConsumerDraft } from "../../../broker/model/consumer-config.ts";
import { AckKind } from "../../../broker/model/requests.ts";
import type { StreamDraft } from "../../../broker/model/stream-config.ts";
import { Dice } from "../../differential/dice.ts";
import { Rig } from "../stream/rig.ts";

const SECOND = 1e9;
const BY_SUBJECT = { metadata: { "millrace.order_by": "subject" } };

/** Each message is "subject" or "subject delay". */
function filled(messages: string[], consumer: Partial<ConsumerDraft> = {}, stream: Partial<StreamDraft> = {}): Rig {
  const rig = new Rig(stream);
  rig.addConsumer(consumer);
  for (const [subject, delay] of messages.map((message) => message.split(" ")))
    rig.publish(subject, "", delay ? { "Millrace-Delay": delay } : {});
  // Messages of one instant are stored a microsecond apart.
  rig.pass(1);
  return rig;
}

function after(rig: Rig, milliseconds = 0, batch = 1000): number[] {
  rig.pass(milliseconds);
  return rig.pull(batch).map(({ sequence }) => sequence);
}

test("delayed messages come when they are due, and the others do not wait for them", () => {
  const rig = filled(["a 3s", "a", "a 2027-01-15T08:00:02Z", "a 1s", "a 2020-01-01T00:00:00+01:00", "a 0", "a 1d"]);
  expect(after(rig)).toEqual([2, 5, 6]);
  expect(rig.consumer()).toMatchObject({ pending: 4, delivered: { streamSequence: 6 } });
  expect([after(rig, 998), after(rig, 2), after(rig, 2000)]).toEqual([[], [4], [3, 1]]);
});

test("a long run of delayed messages is passed without reading them", () => {
  const rig = filled([...Array(40_000).fill("a 1s"), "a"]);
  rig.reads = 0;
  expect(after(rig)).toEqual([40_001]);
  expect(rig.reads).toBeLessThan(10);
  rig.changeLeader();
  expect([after(rig, 500), after(rig, 600, 3)]).toEqual([[], [1, 2, 3]]);
});

test("a consumer of the last message of each subject holds only those", () => {
  const rig = filled(["a 1s", "b 1s", "b 1s", "c 1s", "c"]);
  rig.addConsumer({ name: "L", deliverPolicy: "lastPerSubject", filters: [">"] });
  const pulled = (milliseconds: number) => (rig.pass(milliseconds), rig.pull(9, "L").map(({ sequence }) => sequence));
  expect([pulled(0), pulled(1000)]).toEqual([[5], [1, 3]]);
});

test("a time in the far future is never due, and holds up no nearer one", () => {
  const rig = filled(["a 9999-12-31T00:00:00Z", "a 200y", "a 1s"], { ackPolicy: "none" });
  expect([after(rig), after(rig, 1000), after(rig, 201 * 365 * 86_400_000)]).toEqual([[], [3], [2]]);
});

test("messages that are due at the same time keep their order", () => {
  const rig = filled(Array(500).fill("a 2027-01-15T08:00:02Z"));
  expect(after(rig)).toEqual([]);
  expect(after(rig, 2000)).toEqual(rig.stored);
});

test.each(["soon", "5", "-1s", "", "2027-02-30T00:00:00Z"])("the delay %j is refused by name", (delay) => {
  const rig = new Rig();
  expect(rig.publish("a", "", { "Millrace-Delay": delay })).toMatch(/^Millrace-Delay must be/);
  expect(rig.publish("a", "", { "Millrace-Delay": delay, "Nats-Expected-Stream": "S" })).toMatch(/^Millrace-Delay/);
  expect(rig.publish("a")).toBe(1);
});

test("a delay also counts beside headers that the stream checks", () => {
  const rig = filled([]);
  rig.publish("a", "", { "Nats-Expected-Stream": "S", "Millrace-Delay": "1s" });
  expect([after(rig, 999), after(rig, 1)]).toEqual([[], [1]]);
});

test.each(["workqueue", "interest"] as const)("%s retention and the ack floor wait for a delay", (retention) => {
  const rig = filled(["a", "a 1s", "a"], {}, { retention });
  for (const sequence of after(rig)) rig.answer(sequence);
  rig.addConsumer({ description: "changed" });
  rig.changeLeader(false);
  expect([rig.stored, rig.consumer().ackFloor.streamSequence]).toEqual([[2], 1]);
  expect([after(rig), after(rig, 1000)]).toEqual([[], [2]]);
  expect(rig.consumer().ackFloor).toMatchObject({ streamSequence: 1, consumerSequence: 2 });
  rig.answer(2);
  expect(rig.stored).toEqual([]);
  expect(rig.consumer().ackFloor).toMatchObject({ streamSequence: 3, consumerSequence: 3 });
});

test("an ack of all covers what was sent before it, whatever the sequences", () => {
  const rig = filled(["a 1s", "a 2s", "a", "a"], { ackPolicy: "all" });
  expect([after(rig), after(rig, 1000)]).toEqual([[3, 4], [1]]);
  rig.answer(3);
  expect(rig.consumer()).toMatchObject({ ackPending: 2, ackFloor: { streamSequence: 0, consumerSequence: 1 } });
  rig.answer(1);
  expect(rig.consumer()).toMatchObject({ ackPending: 0, pending: 1, ackFloor: { streamSequence: 1 } });
});

test("a message that expires before it is due never comes, and the floor passes it", () => {
  const rig = filled(["a 5s"], { ackPolicy: "none" }, { maxAgeNs: 2 * SECOND });
  rig.pass(1000);
  rig.publish("a");
  expect([after(rig), after(rig, 1500)]).toEqual([[2], []]);
  expect(rig.consumer()).toMatchObject({ pending: 0, ackFloor: { streamSequence: 2 } });
  expect(after(rig, 5000)).toEqual([]);
});

test("a new filter keeps the held messages that match it", () => {
  const rig = filled(["a 1s", "b 1s", "a", "c", "b 1s", "a 1s"], { filters: ["a", "b"] });
  expect(after(rig)).toEqual([3]);
  expect(rig.addConsumer({ filters: ["a", "c"] }).pending).toBe(3);
  expect([after(rig), after(rig, 1000)]).toEqual([[4], [1, 6]]);
});

test("a consumer that ignores delays gets the stream as it is", () => {
  const ignoring = { metadata: { "millrace.ignore_delays": "true" } };
  expect(after(filled(["a 1h", "a"], ignoring))).toEqual([1, 2]);
  const rig = filled(["a 2h", "a 1h", "a"]);
  expect(after(rig)).toEqual([3]);
  rig.addConsumer(ignoring);
  expect(after(rig)).toEqual([1, 2]);
});

test("the stream forgets delays that are over or whose messages are gone", () => {
  const rig = filled(Array(1000).fill("a 1s"));
  const { delays } = rig.machine.contents;
  rig.call("purge", { keep: 100 });
  expect(delays.size).toBeLessThan(300);
  rig.pass(1001);
  rig.publish("a");
  expect(delays.size).toBe(0);
  expect(after(rig)).toEqual(rig.stored);
});

test("a plain nak waits step by step, while a nak's own delay and the ack wait stay as they are", () => {
  const rig = filled(["a"], { ackWaitNs: 10 * SECOND, maxDeliver: 6, metadata: { "millrace.nak_backoff": "1s, 2s" } });
  const comesAfter = (milliseconds: number) => expect([after(rig, milliseconds - 1), after(rig, 1)]).toEqual([[], [1]]);
  after(rig);
  for (const wait of [1000, 2000, 2000]) {
    rig.answer(1, AckKind.nak);
    rig.changeLeader(false);
    comesAfter(wait);
  }
  rig.answer(1, AckKind.nak, "C", 50);
  comesAfter(50);
  comesAfter(10_000);
  rig.answer(1, AckKind.nak);
  expect(rig.events.at(-1)).toMatchObject({ kind: "exhausted", deliveries: 6 });
});

test.each([
  ["millrace.nak_backoff", "1s,,2s", "explicit"],
  ["millrace.nak_backoff", "-1s", "explicit"],
  ["millrace.nak_backoff", "1s", "none"],
  ["millrace.order_by", "token:0", "explicit"],
  ["millrace.order_by", "subject", "all"],
  ["millrace.order_by", "subject", "none"],
  ["millrace.ignore_delays", "yes", "explicit"],
] as const)("%s = %s under the ack policy %s is refused by name", (key, value, ackPolicy) => {
  expect(() => new Rig().addConsumer({ ackPolicy, metadata: { [key]: value } })).toThrow(key);
});

test("a key is a token or a header, and messages without one share a key", () => {
  expect(after(filled(["x.a", "y.a", "x.b", "x", "y"], { metadata: { "millrace.order_by": "token:2" } }))).toEqual([
    1, 3, 4,
  ]);
  const rig = filled([], { metadata: { "millrace.order_by": "header:User" } });
  for (const user of ["ann", "bob", "ann"]) rig.publish("a", "", { User: user });
  expect(after(rig)).toEqual([1, 2]);
});

test("a key is freed by an ack, a term, exhaustion and removal, but not by a nak or a failover", () => {
  const rig = filled(Array(5).fill("a"), { ...BY_SUBJECT, maxDeliver: 2 });
  const steps = [
    () => rig.answer(1, AckKind.nak),
    () => rig.changeLeader(false),
    () => rig.answer(1, AckKind.nak),
    () => rig.answer(2, AckKind.term),
    () => rig.call("deleteMessage", { sequence: 3 }),
    () => rig.answer(4),
  ];
  expect([after(rig), ...steps.map((step) => (step(), after(rig)))]).toEqual([[1], [1], [1], [2], [3], [4], [5]]);
});

test("a delayed message keeps its place in its key, and holds up no other key", () => {
  const rig = filled(["a 1s", "a", "b", "c 1h", "c"], BY_SUBJECT);
  expect([after(rig), after(rig, 1000)]).toEqual([[3], [1]]);
  rig.answer(1);
  rig.call("deleteMessage", { sequence: 4 });
  expect(after(rig)).toEqual([2, 5]);
});

test("a stuck key's backlog may be longer than its queue, and comes in order afterwards", () => {
  const backlog = 3 * MAX_LISTED_PER_KEY;
  const rig = filled([...Array(backlog).fill("stuck"), "other", "other"], BY_SUBJECT);
  expect(after(rig)).toEqual([1, backlog + 1]);
  rig.changeLeader();
  rig.answer(backlog + 1);
  expect(after(rig)).toEqual([backlog + 2]);
  const sent: number[] = [];
  for (let sequence = 1; sequence < backlog; sequence++) {
    rig.answer(sequence);
    sent.push(...after(rig));
  }
  expect(sent).toEqual(rig.stored.slice(1, backlog));
});

test("many long backlogs share the passes that read them again", () => {
  const count = 16 * 3 * MAX_LISTED_PER_KEY;
  const dice = new Dice(1);
  const rig = filled(
    Array.from({ length: count }, () => `key${dice.between(1, 16)}`),
    BY_SUBJECT,
  );
  rig.reads = 0;
  for (let sent = after(rig); sent.length > 0; sent = after(rig)) for (const sequence of sent) rig.answer(sequence);
  expect(rig.consumer().ackFloor.streamSequence).toBe(count);
  expect(rig.reads).toBeLessThan(4 * count);
});

test("an order that is set later waits for all of a key's messages in flight", () => {
  const rig = filled(["a", "a", "a", "a"]);
  after(rig, 0, 2);
  rig.addConsumer(BY_SUBJECT);
  expect([1, 2].map((sequence) => (after(rig), rig.answer(sequence), after(rig)))).toEqual([[], [3]]);
  rig.addConsumer({});
  expect(after(rig)).toEqual([4]);
});

test("at the bound on keys, a consumer waits at the next delayed message and then goes on", () => {
  const rig = filled([], { metadata: { "millrace.order_by": "header:Key" } });
  for (let key = 0; key < 600; key++)
    rig.publish("a", "", { Key: String(key).padEnd(60_000, "x"), "Millrace-Delay": key < 550 ? "1h" : "1s" });
  rig.publish("a");
  expect(after(rig)).toEqual([]);
  expect(after(rig, 1001)).toHaveLength(51);
});
