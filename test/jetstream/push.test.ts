import { beforeEach, expect, test } from "vitest";
import { eventually } from "../support/brokers.ts";
import { expectArrivals, Fixture, headersOf, MILLISECOND, summaries } from "./fixture.ts";

const f = new Fixture();

beforeEach(async () => {
  await f.addStream();
});

test("a push consumer waits for a literal subscription, and delivers under the stored subject", async () => {
  await f.publish("a");
  const wildcard = f.listen("out.*");
  await f.addConsumer({ deliver_subject: "out.1" });
  expect((await f.consumer()).num_pending).toBe(1);
  const literal = f.listen("out.1");
  await expectArrivals(literal, ["a"]);
  await expectArrivals(wildcard, ["a"]);
  expect([literal[0].subject, (await f.consumer()).push_bound]).toEqual(["s.a", true]);
});

test("a push consumer goes on across a leader change and a restart", async () => {
  await f.addConsumer({ deliver_subject: "out" });
  const received = f.listen("out");
  const sent: string[] = [];
  await f.expectLasting(async () => {
    sent.push(`m${sent.length}`);
    await f.publish(sent.at(-1)!);
    await expectArrivals(received, sent);
    await f.nc.request(received.at(-1)!.reply!, "+ACK");
  });
});

test("the members of a deliver group share the messages", async () => {
  await f.addConsumer({ deliver_subject: "out", deliver_group: "workers" });
  const [one, other] = [f.listen("out", "workers"), f.listen("out", "workers")];
  const tokens = Array.from({ length: 60 }, (_, position) => `m${position}`);
  await f.publish(...tokens);
  await eventually(() => expect(summaries([...one, ...other]).sort()).toEqual(tokens.toSorted()));
  expect(Math.min(one.length, other.length)).toBeGreaterThan(0);
});

test("the deliver subject changes only while nobody listens", async () => {
  await f.addConsumer({ deliver_subject: "out" });
  await f.jsm.consumers.update("S", "C", { deliver_subject: "elsewhere" });
  await f.publish("a");
  await expectArrivals(f.listen("elsewhere"), ["a"]);
  await expect(f.jsm.consumers.update("S", "C", { deliver_subject: "out" })).rejects.toMatchObject({ code: 10013 });
});

test("heartbeats say where an idle consumer stands", async () => {
  await f.publish("a", "b");
  await f.addConsumer({ deliver_subject: "out", idle_heartbeat: 100 * MILLISECOND, deliver_policy: "last" });
  const received = f.listen("out");
  await eventually(() => expect(summaries(received).slice(-2)).toEqual(["100 Idle Heartbeat", "100 Idle Heartbeat"]));
  const { headers } = received.at(-1)!;
  expect([headers?.get("Nats-Last-Consumer"), headers?.get("Nats-Last-Stream")]).toEqual(["1", "2"]);
});

test("flow control stalls a consumer until its client answers", async () => {
  const count = 60;
  await Promise.all(Array.from({ length: count }, () => f.js.publish("s.a", "x".repeat(100_000))));
  await f.addConsumer({
    deliver_subject: "out",
    ack_policy: "none",
    flow_control: true,
    idle_heartbeat: 100 * MILLISECOND,
  });
  const received = f.listen("out");
  const delivered = () => received.filter((message) => message.data.length > 0).length;
  const stalledOn = () => received.at(-1)?.headers?.get("Nats-Consumer-Stalled");
  await eventually(() => expect(stalledOn()).toMatch(/^\$JS\.FC\.S\.C\./));
  expect(delivered()).toBeLessThan(count / 2);
  expect(received.find((message) => message.headers?.description === "FlowControl Request")?.reply).toBe(stalledOn());
  await eventually(() => {
    if (stalledOn()) f.nc.publish(stalledOn()!);
    expect(delivered()).toBe(count);
  });
});

test("under the flow control ack policy, the answer to flow control acks", async () => {
  await f.publish("a", "b", "c");
  const config = { durable_name: "C", deliver_subject: "out", ack_policy: "flow_control", max_ack_pending: 2 };
  await f.request("$JS.API.CONSUMER.CREATE.S.C", { stream_name: "S", config });
  const received = f.listen("out");
  await expectArrivals(received, ["a", "b", "100 FlowControl Request"]);
  received[2].respond("", { headers: headersOf({ "Nats-Last-Consumer": "2", "Nats-Last-Stream": "2" }) });
  await eventually(async () =>
    expect(await f.consumer()).toMatchObject({ ack_floor: { stream_seq: 2 }, num_pending: 0 }),
  );
});

// A busy machine can only make these slower, so the lower bounds hold.
test("a rate limit spreads deliveries out", async () => {
  await Promise.all(Array.from({ length: 6 }, () => f.js.publish("s.a", "x".repeat(500_000))));
  await f.addConsumer({ deliver_subject: "out", rate_limit_bps: 8 * 4_000_000 });
  const start = Date.now();
  const received = f.listen("out");
  await eventually(() => expect(received).toHaveLength(6));
  expect(Date.now() - start).toBeGreaterThan(300);
});

test("replay original keeps the gaps between messages", async () => {
  await f.publish("a");
  const stored = Date.now();
  await eventually(() => expect(Date.now() - stored).toBeGreaterThan(400));
  await f.publish("b");
  await f.addConsumer({ deliver_subject: "out", replay_policy: "original" });
  const start = Date.now();
  await expectArrivals(f.listen("out"), ["a", "b"]);
  expect(Date.now() - start).toBeGreaterThan(350);
});

test("an ephemeral push consumer goes when its subscriber does", async () => {
  const subscription = f.nc.subscribe("out");
  const config = { deliver_subject: "out", ack_policy: "none", inactive_threshold: 300 * MILLISECOND } as const;
  const { name } = await f.jsm.consumers.add("S", config);
  subscription.unsubscribe();
  await eventually(() => expect(f.consumer(name)).rejects.toMatchObject({ code: 10014 }));
});

const copiedSubjects = async () => (await f.jsm.streams.info("T", { subjects_filter: ">" })).state.subjects;

test("a stream on the deliver subject binds the consumer, and stores deliveries under their own subjects", async () => {
  await f.addConsumer({ deliver_subject: "out", ack_policy: "none" });
  await f.publish("a");
  await f.addStream({ name: "T", subjects: ["out"] });
  let count = 0;
  await f.expectLasting(async () => {
    await f.publish("b");
    count++;
    await eventually(async () => expect(await copiedSubjects()).toEqual({ "s.a": 1, "s.b": count }));
  });
});

test("a stream that takes the deliver subject by a wildcard stores only what a client is sent", async () => {
  await f.addStream({ name: "T", subjects: ["out.*"] });
  await f.addConsumer({ deliver_subject: "out.1" });
  await f.publish("a");
  expect((await f.consumer()).num_pending).toBe(1);
  await expectArrivals(f.listen("out.1"), ["a"]);
  await eventually(async () => expect(await copiedSubjects()).toEqual({ "s.a": 1 }));
});

test("a delivery is never taken as a request to the API, nor stored in its own stream", async () => {
  await f.addConsumer({ deliver_subject: "$JS.API.STREAM.PURGE.S" });
  await f.addConsumer({ durable_name: "D" });
  await f.publish("a");
  const received = [f.listen("$JS.API.STREAM.PURGE.S"), f.listen("s.inbox")];
  f.nc.publish("$JS.API.CONSUMER.MSG.NEXT.S.D", "5", { reply: "s.inbox" });
  for (const messages of received) await expectArrivals(messages, ["a"]);
  expect(await f.storedSequences()).toEqual([1]);
});
