import { expect, test } from "vitest";
import { BrokerError } from "../../../broker/model/errors.ts";
import type { StreamDraft } from "../../../broker/model/stream-config.ts";
import { formatTimeMicros } from "../../../broker/model/time-text.ts";
import { Rig } from "./rig.ts";

const EVERY = { "Nats-Schedule": "@every 10s", "Nats-Schedule-Target": "s.out" };
const CANCEL = { "Nats-Schedule-Next": "purge", "Nats-Scheduler": "s.timer" };

function scheduling(draft: Partial<StreamDraft> = {}): Rig {
  return new Rig({ subjects: ["s.>"], allowSchedules: true, allowMessageTtl: true, ...draft });
}

function inSeconds(rig: Rig, seconds: number): Record<string, string> {
  return { ...EVERY, "Nats-Schedule": `@at ${formatTimeMicros(rig.nowMicros + seconds * 1e6)}` };
}

function read(rig: Rig, sequence: number): { subject: string; body: string; headers: string[] } {
  const { subject, bodyBase64, headersBase64 } = rig.call("getMessage", { kind: "sequence", sequence });
  return { subject, body: atob(bodyBase64), headers: atob(headersBase64).split("\r\n").slice(1, -2) };
}

const contents = (rig: Rig): string[] => rig.stored.map((each) => `${read(rig, each).subject}=${read(rig, each).body}`);
const status = (rig: Rig) => rig.call("info", {}).schedules;

test("@at fires at its time, with the publisher's own headers, and then is gone", () => {
  const rig = scheduling();
  const spent = { "Nats-Msg-Id": "1", "Nats-Expected-Stream": "S", "Nats-TTL": "never" };
  rig.publish("s.timer", "x", { ...inSeconds(rig, 5), ...spent, Color: "red", "Nats-Schedule-TTL": "3s" });
  expect(status(rig)).toEqual({ count: 1, nextMicros: rig.nowMicros + 5e6 });
  rig.pass(4999);
  expect(contents(rig)).toEqual(["s.timer=x"]);
  rig.pass(1);
  expect(contents(rig)).toEqual(["s.out=x"]);
  expect(read(rig, 2).headers).toEqual([
    "Color: red",
    "Nats-Scheduler: s.timer",
    "Nats-Schedule-Next: purge",
    "Nats-TTL: 3s",
  ]);
  expect(status(rig)).toBeUndefined();
  rig.pass(3000);
  expect(rig.stored).toEqual([]);
});

test.for([false, true])("each firing happens once, whenever the leader changes (cold: %s)", (cold) => {
  const rig = Object.assign(scheduling(), { cold });
  const start = rig.nowMicros;
  rig.publish("s.timer", "", EVERY);
  for (let step = 0; step < 7; step++) {
    rig.pass(5000);
    rig.changeLeader(false);
    rig.pass(0);
  }
  const next = (seconds: number): string => `Nats-Schedule-Next: ${formatTimeMicros(start + seconds * 1e6)}`;
  expect(rig.stored.slice(1).map((each) => read(rig, each).headers[1])).toEqual([20, 30, 40].map(next));
});

test("the firings that an outage missed become one", () => {
  const rig = scheduling();
  rig.publish("s.timer", "x", EVERY);
  rig.pass(3_600_000);
  expect(contents(rig)).toEqual(["s.timer=x", "s.out=x"]);
});

test("a source gives its last message, or leaves the schedule's own, and a rollup keeps one firing", () => {
  const rig = scheduling();
  rig.publish("s.timer", "own", { ...EVERY, "Nats-Schedule-Source": "s.sensor", "Nats-Schedule-Rollup": "sub" });
  rig.pass(10_000);
  expect(contents(rig)).toEqual(["s.timer=own", "s.out=own"]);
  rig.publish("s.sensor", "1");
  rig.publish("s.sensor", "2", { Unit: "K" });
  rig.pass(10_000);
  expect(contents(rig)).toEqual(["s.timer=own", "s.sensor=1", "s.sensor=2", "s.out=2"]);
  expect(read(rig, 5).headers).toContain("Unit: K");
});

test.for<[string, (rig: Rig) => unknown, string[]]>([
  ["a cancellation", (rig) => rig.publish("s.stop", "y", CANCEL), ["s.stop=y"]],
  ["a delete", (rig) => rig.call("deleteMessage", { sequence: 1 }), []],
  ["a purge", (rig) => rig.call("purge", {}), []],
  ["a later message", (rig) => rig.publish("s.timer", "y"), ["s.timer=x", "s.timer=y"]],
  ["another schedule", (rig) => rig.publish("s.timer", "y", inSeconds(rig, 1)), ["s.out=y"]],
])("%s ends a schedule", ([, end, left]) => {
  const rig = scheduling();
  rig.publish("s.timer", "x", EVERY);
  end(rig);
  rig.changeLeader();
  rig.pass(60_000);
  expect(contents(rig)).toEqual(left);
  expect(status(rig)).toBeUndefined();
});

test("a cancellation removes nothing but a schedule", () => {
  const rig = scheduling();
  expect(rig.publish("s.stop", "", CANCEL)).toBe(1);
  rig.publish("s.timer", "precious");
  expect(rig.publish("s.stop", "", CANCEL)).toBe("message schedules invalid scheduler");
  expect(contents(rig)).toContain("s.timer=precious");
});

test("schedules wait while the stream has no room, and say so", () => {
  const rig = scheduling();
  rig.publish("s.timer", "x", inSeconds(rig, 1));
  rig.lack = new BrokerError("insufficientStorage");
  rig.pass(5000);
  expect(status(rig)?.problem).toContain("the schedule at sequence 1 waits: insufficient storage");
  rig.lack = undefined;
  rig.pass(1000);
  expect(contents(rig)).toEqual(["s.out=x"]);
});

test("the headers that a firing gains do not count against the size of a message", () => {
  const rig = scheduling({ maxMessageBytes: 200 });
  rig.publish("s.sensor", "x".repeat(200));
  rig.publish("s.timer", "", { ...EVERY, "Nats-Schedule-Source": "s.sensor" });
  rig.pass(10_000);
  expect(read(rig, 3).body).toHaveLength(200);
});

test("a firing goes through the subject transform", () => {
  const rig = scheduling({ subjectTransform: { source: "s.>", destination: "t.>" } });
  rig.publish("s.timer", "x", inSeconds(rig, 1));
  rig.pass(1000);
  expect(contents(rig)).toEqual(["t.out=x"]);
});

test("many that are due together fire in the order of their times", () => {
  const rig = scheduling();
  for (let count = 500; count > 0; count--) rig.publish(`s.timer.${count}`, String(count), inSeconds(rig, count));
  rig.pass(500_000);
  expect(contents(rig)).toEqual(Array.from({ length: 500 }, (_, position) => `s.out=${position + 1}`));
});

test("an interest stream refuses a schedule that it would drop", () => {
  const rig = scheduling({ retention: "interest" });
  expect(rig.publish("s.timer", "", EVERY)).toContain("only for a consumer of its subject");
  rig.addConsumer();
  expect(rig.publish("s.timer", "", EVERY)).toBe(1);
});

test.for<[Record<string, string>, string, Partial<StreamDraft>?]>([
  [EVERY, "is disabled", { allowSchedules: false }],
  [CANCEL, "is disabled", { allowSchedules: false }],
  [{ "Nats-Schedule-Target": "s.out" }, "pattern is invalid"],
  [{ "Nats-Schedule": "@daily" }, "target is invalid"],
  ...["other", "s.*", "s.timer", "s..a"].map((target): [Record<string, string>, string] => [
    { ...EVERY, "Nats-Schedule-Target": target },
    "target is invalid",
  ]),
  ...["other", "s.>", "s.timer", "s.out"].map((source): [Record<string, string>, string] => [
    { ...EVERY, "Nats-Schedule-Source": source },
    "source is invalid",
  ]),
  [{ ...EVERY, "Nats-Schedule-TTL": "soon" }, "invalid per-message TTL"],
  [{ ...EVERY, "Nats-Schedule-TTL": "5s" }, "per-message TTL is disabled", { allowMessageTtl: false }],
  [{ ...EVERY, "Nats-Schedule-Rollup": "all" }, "invalid rollup"],
  [{ ...EVERY, "Nats-Rollup": "all" }, "invalid rollup"],
  [{ "Nats-Scheduler": "s.other" }, "invalid scheduler"],
  [{ "Nats-Scheduler": "s.other", "Nats-Schedule-Next": "2030-01-01T00:00:00Z" }, "invalid scheduler"],
])("%j is refused", ([headers, refusal, draft]) => {
  const rig = scheduling(draft);
  expect(rig.publish(headers === CANCEL ? "s.stop" : "s.timer", "", headers)).toContain(refusal);
  expect(rig.stored).toEqual([]);
});
