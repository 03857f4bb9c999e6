import { DiscardPolicy, RetentionPolicy } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { ackAll, collect, headersOf, sequences } from "../jetstream/fixture.ts";
import { ADMIN_TOKEN, eventually } from "../support/brokers.ts";
import { CopyFixture } from "./copies.ts";

const f = new CopyFixture();

test("sources are numbered with the stream's own messages, and name their last origin", async () => {
  await f.addStream();
  await f.js.publish("s.a", "a", { expect: { lastSequence: 0 }, headers: headersOf({ Color: "red" }) });
  await f.addCopy({ subjects: ["m"], sources: [{ name: "S", subject_transforms: [{ src: "s.*", dest: "x.$1" }] }] });
  await f.addCopy({ name: "FAR", sources: [{ name: "M" }] });
  await f.expectCount(1);
  await f.js.publish("m", "own");
  await f.publish("b");
  const view = async (stream: string) =>
    (await f.messages(3, stream)).map(({ subject, headers }) => [subject, headers?.values("Nats-Stream-Source")]);
  expect(await view("M")).toEqual([
    ["x.a", ["S 1 s.* x.$1 s.a"]],
    ["m", undefined],
    ["x.b", ["S 2 s.* x.$1 s.b"]],
  ]);
  expect(await view("FAR")).toEqual([
    ["x.a", ["M 1 > > x.a"]],
    ["m", ["M 2 > > m"]],
    ["x.b", ["M 3 > > x.b"]],
  ]);
  expect((await f.messages(3))[0].headers?.keys()).toEqual(["Color", "Nats-Stream-Source"]);
});

test("sources come and go by update, and one that comes back repeats nothing", async () => {
  await f.addStream();
  await f.addStream({ name: "T", subjects: ["t"] });
  await f.addCopy({ sources: [{ name: "S" }] });
  await f.publish("a");
  await f.expectCount(1);
  await f.update("M", { sources: [{ name: "T" }] });
  await f.publish("b");
  await f.js.publish("t", "t");
  await f.expectCount(2);
  const { sources } = await f.update("M", { sources: [{ name: "T" }, { name: "S" }] });
  expect(sources?.map(({ name }) => name)).toEqual(["T", "S"]);
  expect(await f.bodies(3)).toEqual(["a", "t", "b"]);
});

test("a source takes all of an origin that was made anew, and nothing twice of a mirror that was", async () => {
  await f.addStream();
  await f.addCopy({ name: "BETWEEN", mirror: { name: "S" } });
  await f.addCopy({ name: "FAR", sources: [{ name: "BETWEEN" }] });
  await f.addCopy({ sources: [{ name: "S" }] });
  await f.publish("a", "b");
  await f.expectCount(2, "FAR");
  await f.jsm.streams.delete("BETWEEN");
  await f.addCopy({ name: "BETWEEN", mirror: { name: "S" } });
  await f.publish("c");
  expect(await f.bodies(3, "FAR")).toEqual(["a", "b", "c"]);
  await f.expectCount(3);
  await f.jsm.streams.delete("S");
  await f.addStream();
  await f.publish("d");
  expect(await f.bodies(4)).toEqual(["a", "b", "c", "d"]);
});

test("a full stream says so, reports the lag, and goes on in order when there is room", async () => {
  await f.addStream();
  await f.publish("a", "b", "c", "d", "e");
  await f.addCopy({ sources: [{ name: "S" }], max_msgs: 2, discard: DiscardPolicy.New });
  await f.expectError("maximum messages exceeded");
  expect(await f.link()).toMatchObject({ lag: 3, error: { err_code: 10045 } });
  const { adminUrl } = f.cluster.named(await f.leader("M"));
  const metrics = await (
    await fetch(`${adminUrl}/metrics`, { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } })
  ).text();
  expect(metrics).toMatch(/^millrace_origin_lag_messages\{.*stream="M",origin="S"\} 3$/m);
  expect(metrics).toMatch(/^millrace_origin_failing\{.*\} 1$/m);
  await f.update("M", { max_msgs: -1 });
  expect(await f.bodies(5)).toEqual(["a", "b", "c", "d", "e"]);
  await f.expectCurrent();
});

test("the source header makes no message too large, and ids count only with a duplicate window", async () => {
  await f.addStream({ max_msg_size: 64 });
  await f.addStream({ name: "T", subjects: ["t"], max_msg_size: 64 });
  await f.js.publish("s.large", "x".repeat(64));
  await f.js.publish("s.a", "a", { msgID: "same" });
  await f.js.publish("t", "a", { msgID: "same" });
  const sources = [{ name: "S" }, { name: "T" }];
  await f.addCopy({ sources, max_msg_size: 64 });
  await f.addCopy({ name: "ONCE", sources, duplicate_window: 60e9 });
  await f.expectCount(3);
  await Promise.all([f.publish("last"), f.js.publish("t", "last")]);
  await eventually(async () => expect((await f.bodies(4, "ONCE")).filter((body) => body === "last")).toHaveLength(2));
});

test("a counter adds up its sources and its own increments", async () => {
  const add = (subject: string, by: number) => f.request(subject, "", { "Nats-Incr": String(by) });
  const into = (name: string) => ({ name, subject_transforms: [{ src: `${name.toLowerCase()}.*`, dest: "m.$1" }] });
  await f.addStream({ allow_msg_counter: true, max_msgs_per_subject: 1 });
  await f.addStream({ name: "T", subjects: ["t.>"], allow_msg_counter: true });
  await add("s.hits", 1);
  await add("s.hits", 2);
  await add("t.hits", 10);
  await f.addCopy({ subjects: ["m.>"], allow_msg_counter: true, sources: [into("S"), into("T")] });
  await f.expectCount(2);
  expect((await add("m.hits", 100)).val).toBe("113");
  await add("s.hits", 4);
  const last = (await f.messages(4))[3];
  expect([last.json(), last.headers?.get("Nats-Incr")]).toEqual([{ val: "117" }, "4"]);
  expect(JSON.parse(last.headers!.get("Nats-Counter-Sources"))).toEqual({
    S: { "s.hits": "7" },
    T: { "t.hits": "10" },
  });
});

test.each([RetentionPolicy.Workqueue, RetentionPolicy.Interest])(
  "a %s origin keeps a message until it is copied, and no longer than the link lasts",
  async (retention) => {
    await f.addStream({ retention, max_consumers: 1 });
    await f.addCopy({ sources: [{ name: "S", filter_subject: "s.a" }], max_msgs: 1, discard: DiscardPolicy.New });
    await f.expectCurrent();
    await f.addConsumer();
    await f.publish("a", "b", "a", "a");
    await ackAll(await f.fetch(4));
    await eventually(async () => expect(await f.storedSequences()).toEqual([3, 4]));
    await f.moveLeader("S");
    await f.update("M", { max_msgs: 2 });
    await eventually(async () => expect(await f.storedSequences()).toEqual([4]));
    const holder = (await collect(f.jsm.consumers.list("S"))).find(({ name }) => name !== "C");
    expect(holder).toMatchObject({ num_pending: 1, config: { sourcing: true } });
    await f.jsm.streams.delete("M");
    await eventually(async () => expect((await f.state()).consumer_count).toBe(1));
    expect(await f.storedSequences()).toEqual(retention === RetentionPolicy.Interest ? [] : [4]);
  },
);

test("a consumer of the user's making selects the messages, and has them kept from before the link", async () => {
  await f.addStream({ retention: RetentionPolicy.Interest });
  const config = { durable_name: "C", ack_policy: "flow_control", deliver_subject: "to.m", filter_subject: "s.a" };
  expect((await f.request("$JS.API.CONSUMER.CREATE.S.C", { stream_name: "S", config })).error).toBeUndefined();
  await f.publish("a", "b", "a");
  await f.addCopy({ mirror: { name: "S", consumer: { name: "C", deliver_subject: "to.m" } } });
  expect(sequences(await f.messages(2))).toEqual([1, 3]);
  await f.expectCount(0, "S");
  await f.jsm.consumers.delete("S", "C");
  await f.publish("a");
  await f.expectError("consumer not found");
});

test("two streams exchange their own subjects, and a way round is refused", async () => {
  await f.addStream({ sources: [{ name: "M", filter_subject: "m.>" }] });
  await f.addCopy({ subjects: ["m.>"], sources: [{ name: "S", filter_subject: "s.>" }] });
  await Promise.all([f.publish("a"), f.js.publish("m.b", "b")]);
  expect((await f.bodies(2)).toSorted()).toEqual(["a", "b"]);
  expect((await f.bodies(2, "S")).toSorted()).toEqual(["a", "b"]);
  await expect(f.update("S", { sources: [{ name: "M" }] })).rejects.toThrow("detected cycle");
});

test("filtered sources of a busy origin each get all their messages, in order", async () => {
  await f.addStream();
  const keys = ["a", "b", "c"];
  await f.addCopy({ sources: keys.map((key) => ({ name: "S", filter_subject: `s.${key}.*` })) });
  await f.expectCurrent();
  const tokens = Array.from({ length: 300 }, (_, number) => `${"axbbxcxxxxa"[number % 11]}.${number}`);
  for (let start = 0; start < tokens.length; start += 20) await f.publish(...tokens.slice(start, start + 20));
  const of = (key: string, bodies: string[]) => bodies.filter((body) => body.startsWith(key));
  const copied = await f.bodies(tokens.length - of("x", tokens).length);
  for (const key of keys) expect(of(key, copied)).toEqual(of(key, tokens));
});
