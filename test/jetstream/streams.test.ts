import { expect, test } from "vitest";
import { eventually } from "../support/brokers.ts";
import { collect, expectArrivals, Fixture, MILLISECOND, SECOND } from "./fixture.ts";

const f = new Fixture((position) => ({ tags: [position === 0 ? "ssd" : "hdd"] }));

test("a stream gets its defaults, and keeps its config and its messages", async () => {
  const { config } = await f.addStream({ description: "Orders", metadata: { owner: "shop" } });
  expect(config).toMatchObject({
    retention: "limits",
    storage: "file",
    discard: "old",
    max_msgs: -1,
    max_age: 0,
    duplicate_window: 120 * SECOND,
    metadata: { owner: "shop", "_nats.level": "4", "_nats.req.level": "0" },
  });
  await f.publish("a", "b");
  await f.jsm.streams.update("S", { max_msgs: 50, subjects: ["s.>", "t"] });
  await f.js.publish("t", "c");
  await f.expectLasting(async () => {
    const info = await f.jsm.streams.info("S");
    expect(info.config).toEqual({ ...config, max_msgs: 50, subjects: ["s.>", "t"] });
    expect(info.state).toMatchObject({ messages: 3, bytes: 100, first_seq: 1, last_seq: 3, num_subjects: 3 });
    expect((await f.jsm.streams.getMessage("S", { seq: 2 }))?.string()).toBe("b");
  });
});

test("creating is idempotent, but a name or a subject belongs to one stream", async () => {
  const { created } = await f.addStream();
  expect((await f.addStream()).created).toBe(created);
  await expect(f.addStream({ max_msgs: 1 })).rejects.toMatchObject({ code: 10058 });
  await expect(f.addStream({ name: "T", subjects: ["s.*"] })).rejects.toMatchObject({ code: 10065 });
});

test("a deleted stream frees its subjects, and a new one of that name starts again", async () => {
  await f.addStream();
  await f.publish("a");
  await f.jsm.streams.delete("S");
  await expect(f.state()).rejects.toMatchObject({ code: 10059 });
  await expect(f.nc.request("s.a")).rejects.toThrow("no responders");
  await f.addStream();
  expect((await f.js.publish("s.a")).seq).toBe(1);
});

test("a publish without a reply is stored, and a no-ack stream answers none", async () => {
  await f.addStream({ no_ack: true });
  f.nc.publish("s.a");
  const answers = f.stream("s.b", "");
  await eventually(async () => expect((await f.state()).messages).toBe(2));
  expect(answers).toEqual([]);
});

test.each([
  ["messages", { max_msgs: 2 }, [3, 4]],
  ["bytes", { max_bytes: 110 }, [2, 3, 4]],
  ["messages per subject", { max_msgs_per_subject: 1 }, [2, 4]],
])("a limit on %s drops the oldest", async (_, limit, kept) => {
  await f.addStream(limit);
  await f.publish("a", "b", "a", "a");
  await f.expectLasting(async () => expect(await f.storedSequences()).toEqual(kept));
});

test.each([
  [{ max_msgs: 2 }, "maximum messages exceeded"],
  [{ max_bytes: 80 }, "maximum bytes exceeded"],
  [{ max_msgs_per_subject: 2, discard_new_per_subject: true }, "maximum messages per subject exceeded"],
])("discard new refuses at %o", async (limit, message) => {
  await f.addStream({ discard: "new", ...limit });
  await f.publish("a", "a");
  await expect(f.publish("a")).rejects.toMatchObject({ code: 10077, message });
  expect(await f.storedSequences()).toEqual([1, 2]);
});

test("an oversized message is refused", async () => {
  await f.addStream({ max_msg_size: 4 });
  await f.js.publish("s.a", "1234");
  await expect(f.js.publish("s.a", "12345")).rejects.toMatchObject({ code: 10054 });
});

test("lowering a limit removes what is beyond it", async () => {
  await f.addStream();
  await f.publish("a", "a", "b", "b", "c");
  await f.jsm.streams.update("S", { max_msgs_per_subject: 1, max_msgs: 4 });
  expect(await f.storedSequences()).toEqual([2, 4, 5]);
});

test("messages expire at the max age, under whichever leader", async () => {
  await f.addStream({ max_age: 500 * MILLISECOND });
  await f.publish("a", "b");
  await f.moveLeader();
  await eventually(async () => expect(await f.state()).toMatchObject({ messages: 0, first_seq: 3, last_seq: 2 }));
});

test.each([
  [undefined, []],
  [{ filter: "s.a" }, [2, 4]],
  [{ seq: 4 }, [4, 5]],
  [{ keep: 1 }, [5]],
  [{ filter: "s.a", keep: 1 }, [2, 4, 5]],
  [{ filter: "s.a", seq: 3 }, [2, 3, 4, 5]],
])("a purge of %o leaves %o", async (options, kept) => {
  await f.addStream();
  await f.publish("a", "b", "a", "b", "a");
  expect((await f.jsm.streams.purge("S", options)).purged).toBe(5 - kept.length);
  expect(await f.storedSequences()).toEqual(kept);
});

test("deleted and purged messages stay away, and sequences go on", async () => {
  await f.addStream({ first_seq: 100 });
  await f.publish("a", "b", "c", "d");
  await f.jsm.streams.purge("S", { seq: 101 });
  await f.jsm.streams.deleteMessage("S", 102);
  await f.expectLasting(async () => {
    expect(await f.storedSequences()).toEqual([101, 103]);
    expect(await f.jsm.streams.getMessage("S", { seq: 102 })).toBeNull();
  });
  expect((await f.js.publish("s.a")).seq).toBe(104);
});

test("deletes and purges can be denied, for good", async () => {
  await f.addStream({ deny_delete: true, deny_purge: true });
  await f.publish("a");
  await expect(f.jsm.streams.deleteMessage("S", 1)).rejects.toMatchObject({ code: 10057 });
  await expect(f.jsm.streams.purge("S")).rejects.toMatchObject({ code: 10110 });
  await expect(f.jsm.streams.update("S", { deny_purge: false })).rejects.toMatchObject({ code: 10052 });
});

test("a sealed stream can only be read", async () => {
  const { config } = await f.addStream();
  await f.publish("a");
  await f.request("$JS.API.STREAM.UPDATE.S", { ...config, sealed: true });
  await f.expectLasting(async () => {
    await expect(f.publish("b")).rejects.toMatchObject({ code: 10109 });
    await expect(f.jsm.streams.purge("S")).rejects.toMatchObject({ code: 10109 });
    expect(await f.storedSequences()).toEqual([1]);
  });
});

test("a transform changes the stored subject", async () => {
  await f.addStream({ subject_transform: { src: "s.*.*", dest: "s.{{wildcard(2)}}.{{partition(3,1)}}" } });
  await f.publish("x.y", "z");
  const { state } = await f.jsm.streams.info("S", { subjects_filter: ">" });
  expect(state.subjects).toEqual({ "s.y.0": 1, "s.z": 1 });
});

test("stored messages are republished with their origin", async () => {
  await f.addStream({ republish: { src: "s.a.>", dest: "copy.>" } });
  const copies = f.listen("copy.>");
  await f.publish("a.1", "b.1", "a.1");
  await expectArrivals(copies, ["a.1", "a.1"]);
  const names = ["Nats-Stream", "Nats-Subject", "Nats-Sequence", "Nats-Last-Sequence"];
  expect(names.map((name) => copies[1].headers?.get(name))).toEqual(["S", "s.a.1", "3", "1"]);
  expect(copies[1].subject).toBe("copy.1");
});

test("another stream stores what is republished to its subject", async () => {
  await f.addStream({ republish: { src: "s.>", dest: "copy.>" } });
  await f.addStream({ name: "T", subjects: ["copy.>"] });
  await f.publish("a");
  const copy = await eventually(async () => (await f.jsm.streams.getMessage("T", { seq: 1 }))!.header);
  expect(copy.get("Nats-Subject")).toBe("s.a");
});

test("republishing only headers gives the body's size", async () => {
  await f.addStream({ republish: { src: ">", dest: "copy.>", headers_only: true } });
  const copies = f.listen("copy.>");
  await f.publish("abc");
  await expectArrivals(copies, [""]);
  expect(copies[0].headers?.get("Nats-Msg-Size")).toBe("3");
});

test("a compressed stream gives back what it was given", async () => {
  await f.addStream({ compression: "s2" });
  const body = "compressible ".repeat(5000);
  await Promise.all(Array.from({ length: 20 }, (_, position) => f.js.publish("s.a", body + position)));
  await f.expectLasting(async () => expect((await f.jsm.streams.getMessage("S", { seq: 7 }))?.string()).toBe(body + 6));
});

test("a memory stream keeps its messages under a new leader", async () => {
  await f.addStream({ storage: "memory" });
  await f.publish("a");
  await f.moveLeader();
  expect(await f.state()).toMatchObject({ messages: 1, bytes: 20 });
});

test("tags decide where a stream is placed", async () => {
  const { cluster } = await f.addStream({ num_replicas: 1, placement: { cluster: "test", tags: ["ssd"] } });
  expect(cluster?.leader).toBe("b0");
  const impossible = { name: "T", subjects: ["t"], placement: { cluster: "test", tags: ["hdd"] } };
  await expect(f.addStream(impossible)).rejects.toMatchObject({ code: 10005 });
});

test("streams are listed in order, by subject and from an offset", async () => {
  for (const name of ["B", "C", "A"]) await f.addStream({ name, subjects: [`${name}.*`], num_replicas: 1 });
  expect(await collect(f.jsm.streams.names())).toEqual(["A", "B", "C"]);
  expect(await f.jsm.streams.find("B.x")).toBe("B");
  expect((await collect(f.jsm.streams.list())).map((info) => info.config.name)).toEqual(["A", "B", "C"]);
  const page = await f.request("$JS.API.STREAM.NAMES", { offset: 2 });
  expect(page).toMatchObject({ total: 3, offset: 2, limit: 1024, streams: ["C"] });
});

test("subjects are listed by filter and from an offset", async () => {
  await f.addStream();
  await f.publish("x.b", "x.a", "y", "x.b");
  expect((await f.jsm.streams.info("S", { subjects_filter: "s.x.*" })).state.subjects).toEqual({
    "s.x.a": 1,
    "s.x.b": 2,
  });
  const page = await f.request("$JS.API.STREAM.INFO.S", { subjects_filter: ">", offset: 2 });
  expect([page.total, page.state.subjects]).toEqual([3, { "s.y": 1 }]);
});

test("the account's info counts streams, consumers and the bytes of every replica", async () => {
  await f.addStream();
  await f.addConsumer();
  await f.publish("a");
  await eventually(async () => {
    expect(await f.jsm.getAccountInfo()).toMatchObject({ streams: 1, consumers: 1, storage: 102, api: { level: 4 } });
  });
});

test("leadership moves to the preferred broker", async () => {
  await f.addStream();
  for (const name of ["b2", "b0", "b1"]) {
    await f.moveLeader("S", name);
    expect(await f.leader()).toBe(name);
  }
  const answer = await f.request("$JS.API.STREAM.LEADER.STEPDOWN.S", { placement: { preferred: "nobody" } });
  expect(answer.error.err_code).toBe(10005);
});
