import { expect, test } from "vitest";
import { ackAll, collect, Fixture, headersOf, MILLISECOND, sequences } from "../jetstream/fixture.ts";
import { eventually } from "../support/brokers.ts";
import { restore, takeSnapshot } from "./snapshot-client.ts";

const fixture = new Fixture((position) => ({ tags: position > 0 ? ["far"] : [], streams: { maxMemoryBytes: 1e6 } }));

const positionOf = ({ delivered, ack_floor, num_pending, num_ack_pending }) => [
  delivered,
  ack_floor,
  num_pending,
  num_ack_pending,
];

test("a restore brings back messages, gaps, ids and consumers as they were when the snapshot began", async () => {
  const advisories = fixture.listen("$JS.EVENT.ADVISORY.STREAM.*.S");
  await fixture.addStream({ first_seq: 100 });
  await fixture.addConsumer({ filter_subject: "s.a" });
  await fixture.js.publish("s.a", "first", { msgID: "once", headers: headersOf({ Kind: "x" }) });
  await Promise.all(
    Array.from({ length: 60 }, (_, at) => fixture.js.publish(at % 2 ? "s.a" : "s.b", Buffer.alloc(20_000, at))),
  );
  for (const sequence of [110, 160]) await fixture.jsm.streams.deleteMessage("S", sequence);
  await ackAll((await fixture.fetch(3)).slice(1));
  const before = { state: await fixture.state(), consumer: positionOf(await fixture.consumer()) };
  const first = await fixture.jsm.streams.getMessage("S", { seq: 100 });

  const taken = await takeSnapshot(fixture.nc, "S", { chunk_size: 10_000, window_size: 30_000 }, async () => {
    await fixture.jsm.streams.purge("S");
  });
  expect(taken.status).toBe(204);
  expect(Math.max(...taken.chunks.map(({ length }) => length))).toBe(10_000);
  expect((await restore(fixture.nc, taken)).error.err_code).toBe(10130);
  await fixture.jsm.streams.delete("S");
  expect((await restore(fixture.nc, taken)).state).toEqual(before.state);

  await fixture.expectLasting(async () => {
    expect(await fixture.state()).toEqual(before.state);
    expect(positionOf(await fixture.consumer()).slice(1)).toEqual(before.consumer.slice(1));
    const restored = await fixture.jsm.streams.getMessage("S", { seq: 100 });
    expect([restored?.string(), restored?.header.get("Kind"), restored?.timestamp]).toEqual([
      "first",
      "x",
      first?.timestamp,
    ]);
    expect((await fixture.jsm.streams.getMessage("S", { last_by_subj: "s.a" }))?.seq).toBe(158);
  });
  expect((await fixture.js.publish("s.a", "again", { msgID: "once" })).duplicate).toBe(true);
  expect((await fixture.js.publish("s.a", "next")).seq).toBe(161);
  expect(sequences(await fixture.fetch(2))).toContain(106);
  const topics = advisories.map(({ subject }) => subject.split(".")[4]);
  expect(topics).toEqual(
    expect.arrayContaining(["SNAPSHOT_CREATE", "SNAPSHOT_COMPLETE", "RESTORE_CREATE", "RESTORE_COMPLETE"]),
  );
});

test("a snapshot may leave the consumers out, and be restored under another name", async () => {
  await fixture.addStream();
  await fixture.addConsumer();
  await fixture.publish("a", "b");
  const taken = await takeSnapshot(fixture.nc, "S", { no_consumers: true });
  const config = { ...taken.config, name: "COPY", subjects: ["copy"], num_replicas: 1 };
  expect((await restore(fixture.nc, { ...taken, config })).state).toMatchObject({ messages: 2, consumer_count: 0 });
});

test.each([
  [{ max_msgs: 2 }, [3, 4]],
  [{ max_msgs_per_subject: 1 }, [2, 4]],
  [{ max_bytes: 40 }, [4]],
  [{ retention: "interest" }, [2]],
])("a restore under %o keeps only what that allows", async (tighter, kept) => {
  await fixture.addStream();
  await fixture.addConsumer({ filter_subject: "s.b" });
  await fixture.publish("a", "b", "a", "a");
  const taken = await takeSnapshot(fixture.nc, "S");
  await fixture.jsm.streams.delete("S");
  await restore(fixture.nc, { ...taken, config: { ...taken.config, ...tighter } });
  expect(await fixture.storedSequences()).toEqual(kept);
  expect((await fixture.consumer()).num_pending).toBe(kept.includes(2) ? 1 : 0);
});

/** Three parts of one message each, the first of which a consumer has yet to acknowledge. */
async function takeLargeSnapshot() {
  await fixture.addStream();
  await fixture.addConsumer();
  for (let count = 0; count < 3; count++) await fixture.js.publish("s.a", Buffer.alloc(400_000));
  await fixture.fetch(1);
  const taken = await takeSnapshot(fixture.nc, "S", { chunk_size: 500_000 });
  await fixture.jsm.streams.delete("S");
  return taken;
}

test("a small max_bytes does not let a restore past the broker's allowance", async () => {
  const taken = await takeLargeSnapshot();
  const config = { ...taken.config, storage: "memory", max_bytes: 1000 };
  expect((await restore(fixture.nc, { ...taken, config })).error.description).toMatch(/insufficient/);
});

test("overdue messages wait for the end of a restore, and a new leader that expires them fails it", async () => {
  const taken = await takeLargeSnapshot();
  const overdue = { max_age: 100 * MILLISECOND, duplicate_window: 0 };
  // Away from the broker that takes the chunks, which has to stay.
  const config = { ...taken.config, ...overdue, num_replicas: 2, placement: { tags: ["far"] } };
  const { error } = await restore(await fixture.cluster.brokers[0].connect(), { ...taken, config }, async () => {
    const { first_ts, messages } = await fixture.state();
    await eventually(() => expect(Date.now() - Date.parse(first_ts)).toBeGreaterThan(300));
    expect([messages, (await fixture.state()).messages]).toEqual([1, 1]);
    await fixture.cluster.named(await fixture.leader()).restart();
    await eventually(async () => expect((await fixture.state()).messages).toBe(0));
  });
  expect(error.description).toMatch(/leader has changed/);
  expect(await collect(fixture.jsm.streams.names())).toEqual([]);
});

test.each<[string, (bytes: Buffer) => Buffer, RegExp]>([
  ["cut short", (bytes) => bytes.subarray(0, -1), /cut short/],
  ["damaged", (bytes) => bytes.fill(bytes[60] ^ 1, 60, 61), /damaged/],
  ["followed by more", (bytes) => Buffer.concat([bytes, bytes.subarray(0, 5)]), /follow its end/],
  ["of another kind", () => Buffer.from("some other server's archive"), /not a snapshot that Millrace has made/],
])("a snapshot that is %s leaves no stream", async (_, change, reason) => {
  await fixture.addStream();
  await fixture.publish("a", "b");
  const taken = await takeSnapshot(fixture.nc, "S");
  await fixture.jsm.streams.delete("S");
  const { error } = await restore(fixture.nc, { ...taken, chunks: [change(Buffer.concat(taken.chunks))] });
  expect(error).toMatchObject({ err_code: 10062, description: expect.stringMatching(reason) });
  expect(await collect(fixture.jsm.streams.names())).toEqual([]);
});

test("a restore takes no publishes, and is given up when its sender falls silent", async () => {
  await fixture.request("$JS.API.STREAM.RESTORE.S", { config: { name: "S", subjects: ["s.>"] } });
  await expect(fixture.nc.request("s.a")).rejects.toThrow(/no responders/);
  await eventually(async () => expect(await collect(fixture.jsm.streams.names())).toEqual([]));
});

test("a wrong snapshot request gets its code", async () => {
  const codeOf = async (body: object | string) =>
    (await fixture.request("$JS.API.STREAM.SNAPSHOT.S", body)).error.err_code;
  expect([await codeOf(""), await codeOf({ deliver_subject: "a.*" }), await codeOf({ deliver_subject: "a" })]).toEqual([
    10003, 10015, 10059,
  ]);
});
