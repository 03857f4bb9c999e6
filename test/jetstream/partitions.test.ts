import { DeliverPolicy, type StreamConfig, type StreamInfo } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { applyConsumer, applyStream } from "../../broker/apply/apply.ts";
import { DEFAULT_ACCOUNT } from "../../broker/model/account.ts";
import { eventually } from "../support/brokers.ts";
import { ackAll, collect, expectArrivals, Fixture, headersOf } from "./fixture.ts";

const f = new Fixture();
const PARTITIONS = ["S-0", "S-1", "S-2"];
/** With three partitions, each of these keys is in the one at its position. */
const KEYS = ["g", "a", "c"];

function partitioned(key = "token:2", count = 3): Partial<StreamConfig> {
  return { metadata: { "millrace.partitions": String(count), "millrace.partition_by": key } };
}

function infos(): Promise<StreamInfo[]> {
  return Promise.all(PARTITIONS.map((name) => f.jsm.streams.info(name)));
}

async function counts(): Promise<number[]> {
  return (await infos()).map(({ state }) => state.messages);
}

async function bodiesOf(stream: string): Promise<string[]> {
  const { messages } = (await f.jsm.streams.info(stream)).state;
  const consumer = await f.js.consumers.get(stream);
  return (await collect(consumer.fetch({ max_messages: messages }))).map((message) => message.string());
}

test("partitions are led by different brokers, and are listed as one stream", async () => {
  const created = await f.addStream(partitioned());
  expect(created.config).toMatchObject({ name: "S", subjects: ["s.>"], num_replicas: 3 });
  expect(created.config.metadata).not.toHaveProperty(["millrace.partition"]);
  expect(new Set((await infos()).map(({ cluster }) => cluster?.leader)).size).toBe(3);
  expect(await collect(f.jsm.streams.names())).toEqual(["S"]);
  expect(await f.jsm.streams.find("s.x")).toBe("S");
  expect((await f.addStream(partitioned())).created).toBe(created.created);
});

test("a key keeps its partition and its order through any broker, a failover and a restart", async () => {
  await f.addStream(partitioned());
  let round = 0;
  const publishRound = async (): Promise<void> => {
    const nc = await f.cluster.brokers[round % 3].connect();
    const acks = await Promise.all(
      KEYS.map((key) => nc.request(`s.${key}.${round}`, key + round, { timeout: 20_000 })),
    );
    expect(acks.map((ack) => ack.json())).toEqual(PARTITIONS.map((stream) => ({ stream, seq: round + 1 })));
    await nc.close();
    round++;
  };
  await f.expectLasting(publishRound, "S-1");
  expect(await Promise.all(PARTITIONS.map(bodiesOf))).toEqual(KEYS.map((key) => [0, 1, 2].map((n) => key + n)));
  expect(await f.state()).toMatchObject({ messages: 9, num_subjects: 9 });
});

test("a header can be the key, and a retry is a duplicate in the key's partition", async () => {
  await f.addStream(partitioned("header:Customer"));
  const publish = (key: string) => f.js.publish("s.x", "", { msgID: key, headers: headersOf({ Customer: key }) });
  for (const [index, key] of KEYS.entries()) {
    expect(await publish(key)).toMatchObject({ stream: PARTITIONS[index], seq: 1, duplicate: false });
    expect(await publish(key)).toMatchObject({ stream: PARTITIONS[index], seq: 1, duplicate: true });
  }
});

test("an update reaches every partition, but cannot change their number or the key", async () => {
  await f.addStream(partitioned());
  await f.jsm.streams.update("S", { subjects: ["t.>"], max_msgs: 1 });
  for (const key of [...KEYS, ...KEYS]) await f.js.publish(`t.${key}`);
  expect(await counts()).toEqual([1, 1, 1]);
  await expect(f.nc.request("s.a")).rejects.toThrow("no responders");
  await expect(f.jsm.streams.update("S", partitioned("token:2", 4))).rejects.toThrow("change millrace.partitions");
  await expect(f.jsm.streams.update("S", partitioned("subject"))).rejects.toThrow("change millrace.partition_by");
  await expect(f.jsm.streams.update("S", { metadata: {} })).rejects.toThrow("change millrace.partitions");
  await expect(f.jsm.streams.update("S-1", { max_msgs: 5 })).rejects.toThrow("S-1 is a partition: update S");
  await f.addStream({ name: "P", subjects: ["p"] });
  await expect(f.jsm.streams.update("P", partitioned())).rejects.toThrow("change millrace.partitions");
});

test("partitions are made and deleted all together or not at all", async () => {
  await f.addStream({ name: "S-2", subjects: ["other"] });
  await expect(f.addStream(partitioned())).rejects.toThrow("needs the name S-2");
  expect(await collect(f.jsm.streams.names())).toEqual(["S-2"]);
  await f.jsm.streams.delete("S-2");

  await f.addStream(partitioned());
  await expect(f.addStream()).rejects.toThrow("already in use");
  await expect(f.addStream({ name: "T", subjects: ["s.a"] })).rejects.toThrow("overlap");
  await expect(f.jsm.streams.delete("S-1")).rejects.toThrow("S-1 is a partition: delete S");
  await f.jsm.streams.delete("S");
  for (const name of ["S", ...PARTITIONS]) await expect(f.jsm.streams.info(name)).rejects.toThrow("stream not found");
  await f.addStream();
});

test("a consumer of the whole is on every partition, and reports their sum", async () => {
  await f.addStream(partitioned());
  await f.addConsumer();
  await f.publish(...KEYS, ...KEYS);
  expect(await f.consumer()).toMatchObject({ stream_name: "S", num_pending: 6 });
  for (const [index, name] of PARTITIONS.entries()) {
    const messages = await collect((await f.js.consumers.get(name, "C")).fetch({ max_messages: 2 }));
    expect(messages.map((message) => message.string())).toEqual([KEYS[index], KEYS[index]]);
    await ackAll(messages.slice(0, 1));
  }
  expect(await f.consumer()).toMatchObject({ num_pending: 0, num_ack_pending: 3 });
  await expectArrivals(f.pull({ batch: 1 }), [
    expect.stringContaining("S is partitioned: a pull needs a partition (S-0 to S-2)"),
  ]);

  await f.jsm.consumers.delete("S-1", "C");
  await expect(f.consumer()).rejects.toThrow("consumer not found");
  await f.addConsumer();
  expect(await f.consumer()).toMatchObject({ num_pending: 2, num_ack_pending: 2 });
  await f.jsm.consumers.delete("S", "C");
  expect((await infos()).map(({ state }) => state.consumer_count)).toEqual([0, 0, 0]);
});

test("a push consumer of the whole delivers every partition to one subject", async () => {
  await f.addStream(partitioned());
  const received = f.listen("out");
  await f.addConsumer({ deliver_subject: "out" });
  await f.publish(...KEYS);
  await eventually(() => expect(received.map((message) => message.string()).sort()).toEqual(KEYS.toSorted()));
  for (const message of received) message.respond();
  await eventually(async () => expect((await f.consumer()).num_ack_pending).toBe(0));
});

test("what names a sequence needs a partition, and what names a subject finds its own", async () => {
  await f.addStream({ ...partitioned(), allow_direct: true });
  await f.publish(...KEYS);
  for (const key of KEYS) {
    expect((await f.jsm.streams.getMessage("S", { last_by_subj: `s.${key}` }))?.string()).toBe(key);
    expect((await f.jsm.direct.getMessage("S", { last_by_subj: `s.${key}` }))?.string()).toBe(key);
  }
  const refusal = "needs a partition (S-0 to S-2)";
  await expect(f.jsm.streams.getMessage("S", { seq: 1 })).rejects.toThrow(refusal);
  await expect(f.jsm.streams.deleteMessage("S", 1)).rejects.toThrow(refusal);
  await expect(f.jsm.streams.purge("S", { keep: 1 })).rejects.toThrow(refusal);
  await expect(f.addConsumer({ durable_name: undefined })).rejects.toThrow(refusal);
  await expect(f.addConsumer({ deliver_policy: DeliverPolicy.StartSequence, opt_start_seq: 2 })).rejects.toThrow(
    refusal,
  );
  expect((await f.jsm.streams.purge("S", { filter: "s.a" })).purged).toBe(1);
  expect((await f.jsm.streams.purge("S")).purged).toBe(2);
});

test("a condition that one partition cannot judge is refused, unless it names the partition", async () => {
  await f.addStream({ ...partitioned(), allow_rollup_hdrs: true });
  await f.js.publish("s.a.1", "", { expect: { streamName: "S", lastSubjectSequence: 0 } });
  await expect(f.js.publish("s.a.1", "", { expect: { lastSubjectSequence: 0 } })).rejects.toThrow("last sequence: 1");
  await f.js.publish("s.a.2", "", { expect: { lastSubjectSequence: 1, lastSubjectSequenceSubject: "s.a.*" } });
  for (const options of [
    { expect: { lastSequence: 2 } },
    { expect: { lastSubjectSequence: 2, lastSubjectSequenceSubject: "s.*.2" } },
    { headers: headersOf({ "Nats-Rollup": "all" }) },
  ]) {
    await expect(f.js.publish("s.a.3", "", options)).rejects.toThrow("would span the partitions of S");
  }
  await expect(f.js.publish("s.a.3", "", { expect: { streamName: "S-0" } })).rejects.toThrow("does not match");
  await f.js.publish("s.a.3", "", { expect: { streamName: "S-1", lastSequence: 2 } });
  expect(await counts()).toEqual([0, 3, 0]);
});

test("an atomic batch is stored within a partition, and not at all across two", async () => {
  await f.addStream({ ...partitioned(), allow_atomic: true });
  const within = await f.js.startBatch("s.a.1");
  expect(await within.commit("s.a.2")).toMatchObject({ stream: "S-1", count: 2 });
  const part = (sequence: number) => ({ "Nats-Batch-Id": "across", "Nats-Batch-Sequence": String(sequence) });
  f.nc.publish("s.a.1", "", { headers: headersOf(part(1)) });
  f.nc.publish("s.c.1", "", { headers: headersOf(part(2)) });
  const answer = await f.request("s.a.2", "", { ...part(3), "Nats-Batch-Commit": "1" });
  expect(answer.error.description).toContain("incomplete");
  expect(await counts()).toEqual([0, 2, 0]);
});

test("dead letters reach the partitions of their keys once, while leaders change", async () => {
  await f.addStream(partitioned("header:Customer"));
  const metadata = { "millrace.dead_letter.subject": "s.dead" };
  await f.addStream({ name: "O", subjects: ["o"], max_msgs: 1, metadata });
  const numbers = Array.from({ length: 90 }, (_, position) => position);
  for (const [round, stream] of ["O", "S-0", "S-2"].entries()) {
    const publish = (number: number) =>
      f.js.publish("o", `${number}`, { headers: headersOf({ Customer: KEYS[number % 3] }) });
    await Promise.all(numbers.slice(round * 30, round * 30 + 30).map(publish));
    await f.moveLeader(stream);
  }
  await f.js.publish("o");
  await eventually(async () => expect(await counts()).toEqual([30, 30, 30]));
  for (const [index, name] of PARTITIONS.entries())
    expect(await bodiesOf(name)).toEqual(numbers.filter((number) => number % 3 === index).map(String));
});

test("applying is idempotent, and repairs a consumer that one partition has otherwise", async () => {
  const { manager } = f.cluster.brokers[0].broker.streams!.account(DEFAULT_ACCOUNT);
  const stream = { name: "S", subjects: ["s.>"], replicas: 3, metadata: partitioned().metadata };
  const consumer = { name: "C", durable: true, ackPolicy: "explicit", maxDeliver: 5 } as const;
  const apply = async () => [await applyStream(manager, stream), await applyConsumer(manager, "S", consumer)];
  const changes = async () => (await apply()).map(({ change }) => change.kind);
  expect(await changes()).toEqual(["created", "created"]);
  expect(await changes()).toEqual(["none", "none"]);
  await f.jsm.consumers.update("S-2", "C", { max_deliver: 9 });
  expect(await changes()).toEqual(["none", "updated"]);
  expect((await f.jsm.consumers.info("S-2", "C")).config.max_deliver).toBe(5);
});
