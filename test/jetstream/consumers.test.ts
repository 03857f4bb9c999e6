import type { ConsumerConfig } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { eventually } from "../support/brokers.ts";
import { ackAll, collect, expectArrivals, Fixture, MILLISECOND, SECOND, sequences } from "./fixture.ts";

const f = new Fixture();

test("a consumer gets its defaults, and keeps its config and its place", async () => {
  await f.addStream();
  await f.publish("a", "b", "c", "d");
  const { config } = await f.addConsumer({ metadata: { team: "x" } });
  expect(config).toMatchObject({ name: "C", ack_wait: 30 * SECOND, max_ack_pending: 1000, max_waiting: 512 });
  await f.jsm.consumers.update("S", "C", { description: "changed" });
  const [first, , third] = await f.fetch(3);
  await ackAll([first, third]);
  await f.expectLasting(async () => {
    expect(await eventually(() => f.consumer())).toMatchObject({
      config: { ...config, description: "changed" },
      delivered: { stream_seq: 3 },
      ack_floor: { stream_seq: 1, consumer_seq: 1 },
      num_ack_pending: 1,
      num_pending: 1,
    });
  });
});

test("creating, updating and deleting say what is wrong", async () => {
  await f.addStream({ max_consumers: 1 });
  await f.addConsumer();
  await f.addConsumer();
  await expect(f.addConsumer({ description: "other" })).rejects.toMatchObject({ code: 10148 });
  await expect(f.addConsumer({ durable_name: "D" })).rejects.toMatchObject({ code: 10026 });
  await expect(f.jsm.consumers.update("S", "C", { max_waiting: 1 })).rejects.toMatchObject({ code: 10012 });
  expect((await collect(f.jsm.consumers.list("S"))).map((info) => info.name)).toEqual(["C"]);
  await f.jsm.consumers.delete("S", "C");
  await expect(f.consumer()).rejects.toMatchObject({ code: 10014 });
});

test("the stream's consumer limits are both defaults and caps", async () => {
  await f.addStream({ consumer_limits: { max_ack_pending: 5, inactive_threshold: 60 * SECOND } });
  expect((await f.addConsumer()).config).toMatchObject({ max_ack_pending: 5, inactive_threshold: 60 * SECOND });
  await expect(f.addConsumer({ durable_name: "D", max_ack_pending: 6 })).rejects.toMatchObject({ code: 10121 });
});

test.each<[Partial<ConsumerConfig>, number[]]>([
  [{ deliver_policy: "all" }, [1, 2, 3, 4, 5, 6]],
  [{ deliver_policy: "new" }, [6]],
  [{ deliver_policy: "last" }, [5, 6]],
  [{ deliver_policy: "last", filter_subject: "s.a" }, [3, 6]],
  [{ deliver_policy: "by_start_sequence", opt_start_seq: 4 }, [4, 5, 6]],
  [{ deliver_policy: "last_per_subject", filter_subject: "s.*" }, [3, 4, 5, 6]],
  [{ filter_subjects: ["s.a", "s.c"] }, [1, 3, 4, 6]],
])("%j delivers %j, and counts what is left exactly", async (config, expected) => {
  await f.addStream();
  await f.publish("a", "b", "a", "c", "b");
  expect((await f.addConsumer(config)).num_pending).toBe(expected.length - 1);
  await f.publish("a");
  await f.moveLeader();
  const messages = await f.fetch(expected.length);
  expect(sequences(messages)).toEqual(expected);
  expect(messages.map((message) => message.info.pending)).toEqual(expected.map((_, at) => expected.length - at - 1));
});

test("a consumer can start at a time", async () => {
  await f.addStream();
  await f.publish("a", "b", "c");
  const { timestamp } = (await f.jsm.streams.getMessage("S", { seq: 2 }))!;
  await f.addConsumer({ deliver_policy: "by_start_time", opt_start_time: timestamp });
  expect(sequences(await f.fetch(2))).toEqual([2, 3]);
});

test("removed messages are no longer pending", async () => {
  await f.addStream({ max_msgs: 5 });
  await f.addConsumer({ filter_subject: "s.a" });
  await f.publish("a", "a", "b", "a", "a", "a");
  await f.jsm.streams.deleteMessage("S", 4);
  await eventually(async () => expect((await f.consumer()).num_pending).toBe(3));
  await f.fetch(1);
  await f.jsm.streams.purge("S");
  await eventually(async () => expect(await f.consumer()).toMatchObject({ num_pending: 0, num_ack_pending: 0 }));
});

test("ack policy all settles everything up to the acked message, and none needs no ack", async () => {
  await f.addStream();
  await f.publish("a", "b", "c");
  await f.addConsumer({ ack_policy: "all" });
  await f.addConsumer({ durable_name: "D", ack_policy: "none" });
  await (await f.fetch(3))[1].ackAck();
  await f.fetch(2, "D");
  await f.expectLasting(async () => {
    expect(await eventually(() => f.consumer())).toMatchObject({ ack_floor: { stream_seq: 2 }, num_ack_pending: 1 });
    expect(await eventually(() => f.consumer("D"))).toMatchObject({ ack_floor: { stream_seq: 2 }, num_pending: 1 });
  });
});

test("an unanswered message comes again, also after a restart", async () => {
  await f.addStream();
  await f.addConsumer({ ack_wait: 200 * MILLISECOND });
  await f.publish("a");
  await f.fetch(1);
  expect((await f.fetch(1))[0].info).toMatchObject({ streamSequence: 1, deliverySequence: 2, deliveryCount: 2 });
  await f.restart();
  await eventually(() => f.consumer());
  expect((await f.fetch(1))[0].info).toMatchObject({ streamSequence: 1, redelivered: true });
});

test("a nak brings a message back, after its delay if it has one, and a term never", async () => {
  await f.addStream();
  await f.addConsumer();
  await f.publish("delayed", "ended", "again");
  const [delayed, ended, again] = await f.fetch(3);
  delayed.nak(300);
  ended.term();
  again.nak();
  expect(sequences(await f.fetch(2))).toEqual([3, 1]);
  expect(await f.consumer()).toMatchObject({ num_ack_pending: 2, num_redelivered: 2 });
});

test("work in progress puts a redelivery off", async () => {
  await f.addStream();
  await f.addConsumer({ ack_wait: SECOND });
  await f.publish("busy", "idle");
  const [busy] = await f.fetch(2);
  const reminder = setInterval(() => busy.working(), 50);
  const redelivered = await f.fetch(1).finally(() => clearInterval(reminder));
  expect(sequences(redelivered)).toEqual([2]);
});

test("an ack can ask for the next message", async () => {
  await f.addStream();
  await f.addConsumer();
  await f.publish("a", "b");
  const received = f.pull("");
  await expectArrivals(received, ["a"]);
  await expectArrivals(f.stream(received[0].reply!, "+NXT"), ["b"]);
  await eventually(async () => expect((await f.consumer()).ack_floor.stream_seq).toBe(1));
});

test("deliveries stop at max ack pending, and go on with each ack", async () => {
  await f.addStream();
  await f.addConsumer({ max_ack_pending: 2 });
  await f.publish("a", "b", "c", "d");
  const received = f.pull({ batch: 4 });
  await expectArrivals(received, ["a", "b"]);
  expect(await f.consumer()).toMatchObject({ num_ack_pending: 2, num_pending: 2, num_waiting: 1 });
  received[0].respond();
  await expectArrivals(received, ["a", "b", "c"]);
});

test("headers only gives the body's size in its place", async () => {
  await f.addStream();
  await f.addConsumer({ headers_only: true });
  await f.js.publish("s.a", "12345", { msgID: "one" });
  const [{ data, headers }] = await f.fetch(1);
  expect([data.length, headers?.get("Nats-Msg-Size"), headers?.get("Nats-Msg-Id")]).toEqual([0, "5", "one"]);
});

test("an inactive consumer is removed, and one with a waiting pull is not", async () => {
  await f.addStream();
  await f.addConsumer({ inactive_threshold: 500 * MILLISECOND });
  f.pull({ batch: 1 });
  const { name } = await f.jsm.consumers.add("S", { ack_policy: "none", inactive_threshold: SECOND });
  await eventually(() => expect(f.consumer(name)).rejects.toMatchObject({ code: 10014 }));
  expect((await f.consumer()).num_waiting).toBe(1);
});

test("a paused consumer delivers nothing until it is resumed", async () => {
  await f.addStream();
  await f.addConsumer();
  await f.publish("a");
  expect((await f.jsm.consumers.pause("S", "C", new Date(Date.now() + 3600_000))).paused).toBe(true);
  await f.jsm.consumers.update("S", "C", { description: "still paused" });
  await f.expectLasting(async () => {
    expect((await eventually(() => f.consumer())).paused).toBe(true);
    await expectArrivals(f.pull({ batch: 1, expires: 50 * MILLISECOND }), ["408 Request Timeout"]);
  });
  await f.jsm.consumers.resume("S", "C");
  expect(sequences(await f.fetch(1))).toEqual([1]);
});

test("a pause ends by itself", async () => {
  await f.addStream();
  await f.publish("a");
  const until = Date.now() + 400;
  await f.addConsumer({ pause_until: new Date(until).toISOString() });
  await f.fetch(1);
  expect(Date.now()).toBeGreaterThanOrEqual(until);
});

test("a reset goes back to the ack floor, or to a sequence", async () => {
  await f.addStream();
  await f.addConsumer();
  await f.publish("a", "b", "c", "d");
  await (await f.fetch(3))[0].ackAck();
  expect(await f.request("$JS.API.CONSUMER.RESET.S.C")).toMatchObject({
    reset_seq: 2,
    num_ack_pending: 0,
    num_pending: 3,
  });
  await f.request("$JS.API.CONSUMER.RESET.S.C", { seq: 4 });
  await f.expectLasting(async () => expect((await eventually(() => f.consumer())).num_pending).toBe(1));
  expect((await f.fetch(1))[0].info).toMatchObject({ streamSequence: 4, deliverySequence: 1 });
});

test("an ordered consumer reads every message once and in order across a leader change and a restart", async () => {
  await f.addStream();
  const seen: string[] = [];
  const consumer = await f.js.consumers.get("S");
  const reading = await consumer.consume({ expires: 1000, callback: (message) => void seen.push(message.string()) });
  const sent: string[] = [];
  await f.expectLasting(async () => {
    const tokens = Array.from({ length: 20 }, (_, position) => String(sent.length + position));
    await f.publish(...tokens);
    sent.push(...tokens);
    await eventually(() => expect(seen).toEqual(sent));
  });
  await reading.close();
});

test("an interest stream keeps a message until every consumer has acked it", async () => {
  await f.addStream({ retention: "interest" });
  await f.publish("unwanted");
  await f.addConsumer();
  await f.addConsumer({ durable_name: "D", filter_subject: "s.a" });
  await f.publish("a", "b", "a");
  await ackAll([...(await f.fetch(3)), ...(await f.fetch(1, "D"))]);
  await f.expectLasting(() => eventually(async () => expect(await f.storedSequences()).toEqual([4])));
  await f.jsm.consumers.delete("S", "D");
  await eventually(async () => expect(await f.storedSequences()).toEqual([]));
});

test("a work queue gives each message to one consumer, and drops it at its ack", async () => {
  await f.addStream({ retention: "workqueue" });
  await f.publish("a", "b", "a");
  await f.addConsumer({ filter_subject: "s.a" });
  await expect(f.addConsumer({ durable_name: "D", filter_subject: "s.*" })).rejects.toMatchObject({ code: 10100 });
  await expect(f.addConsumer({ durable_name: "D" })).rejects.toMatchObject({ code: 10099 });
  await (await f.fetch(2))[1].ackAck();
  await f.expectLasting(() => eventually(async () => expect(await f.storedSequences()).toEqual([1, 2])));
});
