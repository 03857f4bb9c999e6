import type { Msg } from "@nats-io/transport-node";
import { beforeEach, expect, test } from "vitest";
import { eventually } from "../support/brokers.ts";
import { ackAll, Fixture, headersOf } from "./fixture.ts";

const f = new Fixture();
let events: Msg[];

beforeEach(async () => {
  events = f.listen("$JS.EVENT.>");
  await f.addStream({ allow_atomic: true });
});

function expectEvent(subject: string, type: string, fields: object): Promise<void> {
  return eventually(() => {
    const bodies = events.filter((event) => event.subject === `$JS.EVENT.${subject}`).map((event) => event.json());
    expect(bodies).toContainEqual(expect.objectContaining({ type: `io.nats.jetstream.${type}`, ...fields }));
  });
}

test("a stream's life is announced", async () => {
  await f.jsm.streams.update("S", { description: "changed" });
  await f.moveLeader();
  const leader = await f.leader();
  await f.jsm.streams.delete("S");
  await expectEvent("ADVISORY.STREAM.CREATED.S", "advisory.v1.stream_action", { stream: "S", action: "create" });
  await expectEvent("ADVISORY.STREAM.UPDATED.S", "advisory.v1.stream_action", { action: "modify" });
  await expectEvent("ADVISORY.STREAM.LEADER_ELECTED.S", "advisory.v1.stream_leader_elected", { leader });
  await expectEvent("ADVISORY.STREAM.DELETED.S", "advisory.v1.stream_action", { action: "delete" });
  await expectEvent("ADVISORY.API", "advisory.v1.api_audit", { subject: "$JS.API.STREAM.DELETE.S" });
});

test("a consumer's life is announced", async () => {
  await f.addConsumer({ priority_policy: "pinned_client", priority_groups: ["g"] });
  await f.publish("a");
  f.pull({ batch: 1, group: "g" });
  await expectEvent("ADVISORY.CONSUMER.PINNED.S.C", "advisory.v1.consumer_group_pinned", { group: "g" });
  await f.jsm.consumers.unpin("S", "C", "g");
  await f.jsm.consumers.pause("S", "C", new Date("2999-01-01"));
  await f.jsm.consumers.delete("S", "C");
  await expectEvent("ADVISORY.CONSUMER.CREATED.S.C", "advisory.v1.consumer_action", {
    consumer: "C",
    action: "create",
  });
  await expectEvent("ADVISORY.CONSUMER.UNPINNED.S.C", "advisory.v1.consumer_group_unpinned", { reason: "admin" });
  const pause = { paused: true, pause_until: "2999-01-01T00:00:00Z" };
  await expectEvent("ADVISORY.CONSUMER.PAUSE.S.C", "advisory.v1.consumer_pause", pause);
  await expectEvent("ADVISORY.CONSUMER.DELETED.S.C", "advisory.v1.consumer_action", { action: "delete" });
});

test("naks, terms and exhausted messages are announced", async () => {
  await f.addConsumer({ max_deliver: 1 });
  await f.publish("a", "b");
  const [first, second] = await f.fetch(2);
  first.nak();
  second.term("poison");
  f.pull({ batch: 1 });
  await expectEvent("ADVISORY.CONSUMER.MSG_NAKED.S.C", "advisory.v1.nak", { stream_seq: 1, consumer_seq: 1 });
  await expectEvent("ADVISORY.CONSUMER.MSG_TERMINATED.S.C", "advisory.v1.terminated", {
    stream_seq: 2,
    reason: "poison",
  });
  await expectEvent("ADVISORY.CONSUMER.MAX_DELIVERIES.S.C", "advisory.v1.max_deliver", {
    stream_seq: 1,
    deliveries: 1,
  });
});

test("an abandoned batch is announced", async () => {
  for (const sequence of ["1", "3"]) {
    f.nc.publish("s.a", "", { headers: headersOf({ "Nats-Batch-Id": "x", "Nats-Batch-Sequence": sequence }) });
  }
  const fields = { batch: "x", reason: "incomplete" };
  await expectEvent("ADVISORY.STREAM.BATCH_ABANDONED.S", "advisory.v1.stream_batch_abandoned", fields);
});

test.each(["30", "30%"])("a sample frequency of %s reports some of the acks", async (frequency) => {
  await f.addConsumer({ sample_freq: frequency });
  await f.publish(...Array.from({ length: 300 }, () => "a"));
  await ackAll(await f.fetch(300));
  await expectEvent("METRIC.CONSUMER.ACK.S.C", "metric.v1.consumer_ack", {
    deliveries: 1,
    ack_time: expect.any(Number),
  });
  const samples = events.filter((event) => event.subject.includes("METRIC")).length;
  expect(samples).toBeGreaterThan(40);
  expect(samples).toBeLessThan(150);
});

test("a stream can store advisories", async () => {
  await f.addStream({ name: "EVENTS", subjects: ["$JS.EVENT.ADVISORY.CONSUMER.>"] });
  await f.addConsumer();
  await eventually(async () => {
    const stored = await f.jsm.streams.getMessage("EVENTS", {
      last_by_subj: "$JS.EVENT.ADVISORY.CONSUMER.CREATED.S.C",
    });
    expect(stored?.json()).toMatchObject({ consumer: "C" });
  });
});
