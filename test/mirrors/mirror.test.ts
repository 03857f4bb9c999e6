import { Kvm } from "@nats-io/kv";
import { expect, test } from "vitest";
import { collect, headersOf, sequences } from "../jetstream/fixture.ts";
import { eventually } from "../support/brokers.ts";
import { CopyFixture } from "./copies.ts";

const f = new CopyFixture();

test("a mirror keeps sequences, gaps, times and headers, and takes no publish", async () => {
  await f.addStream();
  await f.publish("a", "b", "c");
  await f.jsm.streams.deleteMessage("S", 2);
  await f.addCopy({ mirror: { name: "S" } });
  await f.expectCount(2);
  await f.js.publish("s.d", "d", { msgID: "four", headers: headersOf({ Color: "red" }) });
  const copies = await f.messages(3);
  const view = (messages: typeof copies) =>
    messages.map((each) => [each.seq, each.subject, each.timestampNanos, each.string(), [...(each.headers ?? [])]]);
  expect(sequences(copies)).toEqual([1, 3, 4]);
  expect(view(copies)).toEqual(view(await f.messages(3, "S")));
  await f.expectCurrent();
  await expect(f.nc.request("M", "direct")).rejects.toThrow("no responders");
  await expect(f.update("M", { subjects: ["m"] })).rejects.toThrow("mirrors can not contain subjects");
});

test("a mirror filters, transforms, and starts at a sequence or a time", async () => {
  await f.addStream();
  await f.publish("a", "b", "c", "a", "b");
  const time = (await f.request("$JS.API.STREAM.MSG.GET.S", { seq: 4 })).message.time;
  const transforms = [
    { src: "s.a", dest: "first" },
    { src: "s.c", dest: "" },
  ];
  await f.addCopy({ name: "FILTERED", mirror: { name: "S", filter_subject: "s.b" } });
  await f.addCopy({ name: "RENAMED", mirror: { name: "S", subject_transforms: transforms } });
  await f.addCopy({ name: "SEQUENCE", mirror: { name: "S", opt_start_seq: 3 } });
  await f.addCopy({ name: "TIME", mirror: { name: "S", opt_start_time: time } });
  await f.addCopy({ name: "AHEAD", mirror: { name: "S", opt_start_seq: 7 } });
  await f.addCopy({ name: "FUTURE", mirror: { name: "S", opt_start_time: "2200-01-01T00:00:00Z" } });
  await f.expectCurrent("AHEAD");
  await f.expectCurrent("FUTURE");
  await f.publish("x", "y");
  expect(sequences(await f.messages(2, "FILTERED"))).toEqual([2, 5]);
  expect((await f.messages(3, "RENAMED")).map(({ subject }) => subject)).toEqual(["first", "s.c", "first"]);
  expect(sequences(await f.messages(5, "SEQUENCE"))).toEqual([3, 4, 5, 6, 7]);
  expect(sequences(await f.messages(4, "TIME"))).toEqual([4, 5, 6, 7]);
  expect(sequences(await f.messages(1, "AHEAD"))).toEqual([7]);
  await f.expectCount(0, "FUTURE");
  expect(await f.link("RENAMED")).toMatchObject({ name: "S", subject_transforms: transforms });
});

test("a mirror waits for its origin, outlasts a purge, and stops where a new origin repeats sequences", async () => {
  await f.addCopy({ mirror: { name: "S" } });
  await eventually(async () => expect(await f.link()).toMatchObject({ active: -1, error: { err_code: 10059 } }));
  await f.addStream();
  await f.publish("a", "b");
  await f.expectCount(2);
  await f.jsm.streams.purge("S");
  await f.publish("c");
  await f.expectCount(3);
  await f.jsm.streams.delete("S");
  await f.expectError("stream not found");
  await f.addStream();
  await f.publish("again");
  await f.expectError("given out sequences again");
  await f.jsm.streams.delete("S");
  await f.addStream({ first_seq: 10 });
  await f.publish("later");
  expect(sequences(await f.messages(4))).toEqual([1, 2, 3, 10]);
  await f.expectCurrent();
});

test("a mirror that is promoted takes publishes after its last sequence, and knows the ids that it copied", async () => {
  await f.addStream();
  await f.addCopy({ mirror: { name: "S" }, duplicate_window: 60e9 });
  await f.publish("a");
  await f.js.publish("s.b", "b", { msgID: "b" });
  await f.expectCount(2);
  const { mirror: _, ...config } = (await f.jsm.streams.info("M")).config;
  const promoted = await f.request("$JS.API.STREAM.UPDATE.M", { ...config, subjects: ["m.>"] });
  expect([promoted.error, promoted.mirror]).toEqual([undefined, undefined]);
  await f.publish("unseen");
  expect(await f.js.publish("m.b", "b", { msgID: "b" })).toMatchObject({ seq: 2, duplicate: true });
  expect(await f.js.publish("m.c", "c")).toMatchObject({ stream: "M", seq: 3 });
  expect(await f.bodies(3)).toEqual(["a", "b", "c"]);
});

test("a bucket's mirror follows puts, deletes and purges, and answers for its origin once that is gone", async () => {
  const buckets = new Kvm(f.js);
  const origin = await buckets.create("a", { history: 5, replicas: 3 });
  await origin.put("kept", "1");
  await origin.put("kept", "2");
  await origin.put("purged", "1");
  await origin.purge("purged");
  await buckets.create("m", { history: 5, mirror: { name: "a" } });
  const merged = await buckets.create("s", {
    sources: [{ name: "KV_a", subject_transforms: [{ src: "$KV.a.>", dest: "$KV.s.>" }] }],
  });
  expect(sequences(await f.messages(3, "KV_m"))).toEqual([1, 2, 4]);
  await eventually(async () => expect((await merged.get("purged"))?.operation).toBe("PURGE"));
  expect((await merged.get("kept"))?.string()).toBe("2");
  expect((await f.jsm.streams.info("KV_s")).state.messages).toBe(2);
  expect((await f.jsm.streams.info("KV_a")).alternates).toEqual([
    { name: "KV_a", cluster: "test" },
    { name: "KV_m", cluster: "test" },
  ]);

  const answerer = async () => (await f.nc.request("$JS.API.DIRECT.GET.KV_a.$KV.a.kept")).headers?.get("Nats-Stream");
  expect(await answerer()).toBe("KV_a");
  await f.jsm.streams.delete("KV_a");
  expect(await answerer()).toBe("KV_m");
});

test("a bucket's mirror is read under its own name if it renames the keys", async () => {
  const buckets = new Kvm(f.js);
  const origin = await buckets.create("prices");
  const mirror = { name: "prices", subject_transforms: [{ src: "$KV.prices.>", dest: "$KV.copy.>" }] };
  const copy = await buckets.create("copy", { mirror });
  await origin.put("tea", "3");
  await eventually(async () => expect((await copy.get("tea"))?.string()).toBe("3"));
  await origin.delete("tea");
  await eventually(async () => expect((await copy.get("tea"))?.operation).toBe("DEL"));
});

test("a whole mirror answers direct gets while its origin's broker is down", async () => {
  await f.addStream({ num_replicas: 1, allow_direct: true });
  await f.addCopy({ name: "A_PART", mirror: { name: "S", filter_subject: "s.b" } });
  expect((await f.addCopy({ mirror: { name: "S" } })).config).toMatchObject({
    mirror_direct: true,
    allow_direct: false,
  });
  await f.publish("a");
  await f.expectCount(1);
  const { cluster } = await f.jsm.streams.info("S");
  const home = f.cluster.named(cluster?.leader);
  const other = await f.cluster.brokers.find((broker) => broker !== home)!.connect();
  await home.stop();
  const answer = await eventually(() => other.request("$JS.API.DIRECT.GET.S.s.a"));
  expect([answer.string(), answer.headers?.get("Nats-Stream")]).toEqual(["a", "M"]);
  await home.start();
  await f.cluster.ready();
});

test("a copy keeps a message's TTL and its delay", async () => {
  await f.addStream({ allow_msg_ttl: true });
  await f.addCopy({ mirror: { name: "S" }, allow_msg_ttl: true });
  await f.addCopy({ name: "PLAIN", sources: [{ name: "S" }] });
  await f.js.publish("s.brief", "brief", { ttl: "1s" });
  await f.js.publish("s.late", "late", { headers: headersOf({ "Millrace-Delay": "1h" }) });
  await f.publish("now");
  await f.expectCount(3, "PLAIN");
  const seen = await collect((await f.js.consumers.get("PLAIN")).fetch({ max_messages: 2 }));
  expect(seen.map((message) => message.string())).toEqual(["brief", "now"]);
  await eventually(async () =>
    expect((await f.jsm.streams.info("M")).state).toMatchObject({ first_seq: 2, last_seq: 3 }),
  );
  await f.expectCount(3, "PLAIN");
});

test("a partitioned origin is named by its partitions", async () => {
  await f.addStream({ metadata: { "millrace.partitions": "2" } });
  await expect(f.addCopy({ mirror: { name: "S" } })).rejects.toThrow("needs a partition (S-0 to S-1)");
  await f.addCopy({ sources: [{ name: "S-0" }, { name: "S-1" }] });
  await f.publish("a", "b", "c", "d");
  expect((await f.bodies(4)).toSorted()).toEqual(["a", "b", "c", "d"]);
});
