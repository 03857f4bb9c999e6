import { createInbox } from "@nats-io/transport-node";
import { expect, test } from "vitest";
import { eventually } from "../support/brokers.ts";
import { Fixture, headersOf, MILLISECOND, SECOND } from "./fixture.ts";

const f = new Fixture();

test("a message id is remembered", async () => {
  await f.addStream();
  await f.js.publish("s.a", "", { msgID: "one" });
  await f.expectLasting(async () => {
    expect(await f.js.publish("s.b", "", { msgID: "one" })).toMatchObject({ seq: 1, duplicate: true });
  });
});

test("a message id is forgotten after the window", async () => {
  await f.addStream({ duplicate_window: 100 * MILLISECOND });
  await f.js.publish("s.a", "", { msgID: "one" });
  await eventually(async () => expect((await f.js.publish("s.a", "", { msgID: "one" })).seq).toBe(2));
});

test("a publish is stored only if what it expects is so", async () => {
  await f.addStream();
  await f.js.publish("s.a");
  await f.js.publish("s.b", "", { msgID: "two" });
  const publish = (expected: object) => f.js.publish("s.a", "", { expect: expected });
  await f.expectLasting(async () => {
    await expect(publish({ streamName: "T" })).rejects.toMatchObject({ code: 10060 });
    await expect(publish({ lastMsgID: "one" })).rejects.toThrow("wrong last msg ID: two");
    await expect(publish({ lastSequence: 1 })).rejects.toThrow("wrong last sequence: 2");
    await expect(publish({ lastSubjectSequence: 0 })).rejects.toThrow("wrong last sequence: 1");
    await expect(publish({ lastSubjectSequence: 1, lastSubjectSequenceSubject: "s.*" })).rejects.toThrow("sequence: 2");
  });
  expect((await publish({ streamName: "S", lastMsgID: "two", lastSequence: 2, lastSubjectSequence: 1 })).seq).toBe(3);
});

test("of racing publishes that expect the same sequence, one wins", async () => {
  await f.addStream();
  const racers = Array.from({ length: 10 }, () => f.js.publish("s.a", "", { expect: { lastSubjectSequence: 0 } }));
  const outcomes = await Promise.allSettled(racers);
  expect(outcomes.filter((outcome) => outcome.status === "fulfilled")).toHaveLength(1);
});

test("a rollup replaces its subject's messages, or all", async () => {
  await f.addStream({ allow_rollup_hdrs: true });
  await f.publish("a", "b", "a");
  await f.request("s.a", "", { "Nats-Rollup": "sub" });
  await f.expectLasting(async () => expect(await f.storedSequences()).toEqual([2, 4]));
  await f.request("s.c", "", { "Nats-Rollup": "all" });
  expect(await f.storedSequences()).toEqual([5]);
});

test("rollups work where purges are denied", async () => {
  await f.addStream({ allow_rollup_hdrs: true, deny_purge: true });
  await f.publish("a");
  await f.request("s.a", "", { "Nats-Rollup": "sub" });
  expect(await f.storedSequences()).toEqual([2]);
});

test.each([
  [{ "Nats-Rollup": "sub" }, 10111],
  [{ "Nats-TTL": "1s" }, 10166],
  [{ "Nats-Incr": "1" }, 10168],
  [{ "Nats-Batch-Id": "x", "Nats-Batch-Sequence": "1" }, 10174],
  [{ "Nats-Schedule": "@every 1s", "Nats-Schedule-Target": "s.b" }, 10188],
])("a stream that does not allow it refuses %o", async (fields, code) => {
  await f.addStream();
  expect(await f.request("s.a", "", fields)).toMatchObject({ error: { err_code: code }, stream: "S", seq: 0 });
});

test("a message's own TTL holds across a restart", async () => {
  await f.addStream({ allow_msg_ttl: true });
  await f.js.publish("s.a", "", { ttl: "1h" });
  await f.js.publish("s.b", "", { ttl: "2s" });
  await f.js.publish("s.c");
  await f.restart();
  await eventually(async () => expect(await f.storedSequences()).toEqual([1, 3]));
});

test("an expired subject leaves a marker, which expires too; a message that never expires stays", async () => {
  await f.addStream({ max_age: SECOND, subject_delete_marker_ttl: SECOND, republish: { src: "s.a", dest: "copy" } });
  await f.js.publish("s.a");
  await f.js.publish("s.kept", "", { ttl: "never" });
  await f.addConsumer({ deliver_policy: "new" });
  const [marker] = await f.fetch(1);
  expect([marker.subject, marker.headers?.get("Nats-Marker-Reason")]).toEqual(["s.a", "MaxAge"]);
  await eventually(async () => expect(await f.storedSequences()).toEqual([2]));
});

test("a counter adds exactly, beyond 64 bits", async () => {
  await f.addStream({ allow_msg_counter: true });
  let total = 0n;
  await f.expectLasting(async () => {
    total += 2n ** 64n - 1n;
    await f.request("s.a", "", { "Nats-Incr": `+${2n ** 64n}` });
    expect((await f.request("s.a", "", { "Nats-Incr": "-1" })).val).toBe(String(total));
  });
  expect((await f.jsm.streams.getMessage("S", { last_by_subj: "s.a" }))?.json()).toEqual({ val: String(total) });
  expect((await f.request("s.a", "1")).error.err_code).toBe(10169);
});

test("an atomic batch is invisible until its commit", async () => {
  await f.addStream({ allow_atomic: true });
  const batch = await f.js.startBatch("s.a", "1");
  await batch.add("s.b", "2", { ack: true });
  expect(await f.storedSequences()).toEqual([]);
  expect(await batch.commit("s.c", "3")).toMatchObject({ seq: 3, count: 3, batch: batch.id });
  await f.expectLasting(async () => expect(await f.storedSequences()).toEqual([1, 2, 3]));
});

const part = (sequence: number, more = {}) => ({ "Nats-Batch-Id": "x", "Nats-Batch-Sequence": `${sequence}`, ...more });
const COMMIT = { "Nats-Batch-Commit": "1" };

test("an atomic batch with a gap or a failed expectation stores nothing", async () => {
  await f.addStream({ allow_atomic: true });
  f.nc.publish("s.a", "", { headers: headersOf(part(1)) });
  expect((await f.request("s.a", "", part(3, COMMIT))).error.err_code).toBe(10176);
  f.nc.publish("s.a", "", { headers: headersOf(part(1)) });
  const expectation = { "Nats-Expected-Last-Subject-Sequence": "7" };
  expect((await f.request("s.b", "", part(2, { ...COMMIT, ...expectation }))).error.err_code).toBe(10071);
  expect(await f.storedSequences()).toEqual([]);
});

test("an atomic batch that a restart interrupts stores nothing", async () => {
  await f.addStream({ allow_atomic: true });
  await f.nc.request("s.a", "", { timeout: 10_000, headers: headersOf(part(1)) });
  await f.restart();
  expect((await f.request("s.a", "", part(2, COMMIT))).error.err_code).toBe(10176);
  expect(await f.storedSequences()).toEqual([]);
});

test.each([
  ["ok", 3, 3],
  ["fail", 2, 2],
])("a fast batch with a gap in mode %s reports it, and stores %i messages", async (mode, stored, last) => {
  await f.addStream({ allow_batched: true });
  const inbox = `${createInbox()}.batch`;
  const answers = f.listen(`${inbox}.>`);
  const [start, append, commit] = [0, 1, 2];
  for (const [sequence, operation] of [
    [1, start],
    [2, append],
    [4, commit],
  ]) {
    f.nc.publish("s.a", "", { reply: `${inbox}.10.${mode}.${sequence}.${operation}.$FI` });
  }
  await eventually(() => expect(answers.at(-1)?.json()).toMatchObject({ stream: "S", seq: last, batch: "batch" }));
  expect(answers.map((answer) => answer.json())).toContainEqual({ type: "gap", last_seq: 3, seq: 4 });
  expect((await f.state()).messages).toBe(stored);
});

test("an asynchronous stream stores what it acknowledges", async () => {
  await f.addStream({ num_replicas: 1, persist_mode: "async" });
  await f.publish("a", "b");
  await f.cluster.restart();
  await eventually(async () => expect(await f.storedSequences()).toEqual([1, 2]));
});
