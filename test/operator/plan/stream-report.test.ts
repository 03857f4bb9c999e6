import { expect, test } from "vitest";
import type { GroupInfo, StreamInfo, StreamState } from "../../../broker/model/info.ts";
import { settleStream } from "../../../broker/model/stream-rules.ts";
import { STREAM } from "../../../crds/stream.ts";
import { reportOn } from "../../../operator/plan/stream-report.ts";

const PODS = ["a", "b", "c"];
const STATE = { messages: 5, bytes: 50, consumerCount: 0 } as StreamState;
const SOURCES = { sources: [{ name: "A" }, { name: "B", remote: { url: "nats://b", name: "west" } }] };

function groupWith(behind?: string): GroupInfo {
  const followers = ["b", "c"].map((name) => ({ name, current: name !== behind, offline: false }));
  return { leader: "a", followers } as GroupInfo;
}

function report(spec: object, info: object, wasReady = true) {
  const config = settleStream(STREAM.draft(STREAM.spec.parse(spec), "S"), false);
  return reportOn({ config, state: STATE, group: groupWith(), ...info } as StreamInfo, 3, PODS, wasReady);
}

test("a partitioned stream is as well as its worst partition", () => {
  const partitions = [groupWith(), groupWith("c")].map((group, index) => ({ name: `S-${index}`, state: STATE, group }));
  expect(report({ partitions: 2 }, { partitions }, false)).toMatchObject({
    verdict: { state: "reconciling", reason: "ReplicasCatchingUp" },
    details: { inSync: "2/3", leader: undefined, partitions: [{ inSync: "3/3" }, { stream: "S-1", inSync: "2/3" }] },
  });
});

test.each([
  [{ lag: 4, silentMs: 9 }, "Serving", 7],
  [{ lag: 0, silentMs: -1 }, "Connecting", undefined],
  [{ lag: 0, silentMs: 60_000 }, "Connecting", undefined],
  [{ lag: 0, silentMs: 9, error: { message: "refused" } }, "OriginFailing", undefined],
])("with a second source at %j, a stream is ready as %s, and its lag is %s", (second, reason, lag) => {
  const { verdict, details } = report(SOURCES, { origins: [{ lag: 3, silentMs: 0 }, second] });
  expect(verdict).toMatchObject({ state: "ready", reason });
  expect(details).toMatchObject({ lag, origins: [{ name: "A", lag: 3 }, { name: "west/B" }] });
});

test("the passing of time alone changes no status", () => {
  const after = (silentMs: number) =>
    report(SOURCES, {
      origins: [
        { lag: 0, silentMs },
        { lag: 2, silentMs, error: { message: "refused" } },
      ],
    });
  expect(after(5000)).toEqual(after(1));
});

test("dead letters that are merely on their way are no trouble", () => {
  const deadLetters = { waiting: 2, bytes: 20 };
  expect(report({}, { deadLetters }).verdict.reason).toBe("Serving");
  expect(report({}, { deadLetters: { ...deadLetters, problem: "it is full" } })).toMatchObject({
    verdict: { state: "ready", reason: "DeadLettersWaiting", message: expect.stringContaining("it is full") },
    details: { deadLetters },
  });
});
