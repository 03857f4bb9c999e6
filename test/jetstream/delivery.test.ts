import type { JsMsg } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { restore, takeSnapshot } from "../durability/snapshot-client.ts";
import { eventually } from "../support/brokers.ts";
import { ackAll, collect, expectArrivals, Fixture, headersOf, sequences } from "./fixture.ts";

const f = new Fixture();
const BY_SUBJECT = { metadata: { "millrace.order_by": "subject" } };

function delay(token: string, value: string) {
  return f.js.publish(`s.${token}`, token, { headers: headersOf({ "Millrace-Delay": value }) });
}

function expectNothingNow(name = "C"): Promise<void> {
  return expectArrivals(f.pull({ no_wait: true }, name), ["404 No Messages"]);
}

test("pull, push and ordered consumers get a delayed message when it is due, after those behind it", async () => {
  await f.addStream();
  await f.addConsumer();
  await f.addConsumer({ durable_name: "push", deliver_subject: "pushed", filter_subjects: ["s.time", "s.now"] });
  const pushed = f.listen("pushed");
  const ordered = collect((await f.js.consumers.get("S")).fetch({ max_messages: 3 }));
  const dueMs = Date.now() + 1000;
  await Promise.all([delay("duration", "1200ms"), delay("time", new Date(dueMs).toISOString()), f.publish("now")]);

  expect(sequences(await f.fetch(2))).toEqual([3, 2]);
  expect(Date.now()).toBeGreaterThanOrEqual(dueMs);
  const [last] = await f.fetch(1);
  expect(Date.now()).toBeGreaterThanOrEqual(last.time.getTime() + 1200);
  expect([last.seq, last.info.deliveryCount, last.headers?.get("Millrace-Delay")]).toEqual([1, 1, "1200ms"]);
  await expectArrivals(pushed, ["now", "time"]);
  expect(sequences(await ordered)).toEqual([3, 2, 1]);
});

test("a wrong delay, backoff or order is refused by name", async () => {
  await f.addStream();
  await expect(delay("a", "tomorrow")).rejects.toThrow("Millrace-Delay must be");
  for (const key of ["millrace.nak_backoff", "millrace.order_by"])
    await expect(f.addConsumer({ metadata: { [key]: "often" } })).rejects.toThrow(`${key} must be`);
  expect(await f.state()).toMatchObject({ messages: 0, consumer_count: 0 });
});

test("delays, backoffs and the turns of keys outlast a new leader, a restart, and a backup", async () => {
  await f.addStream({ retention: "workqueue" });
  await f.addConsumer({ metadata: { ...BY_SUBJECT.metadata, "millrace.nak_backoff": "1h" } });
  await delay("later", "1h");
  await f.publish("naked", "naked", "done");
  const [naked, done] = await f.fetch(2);
  naked.nak();
  await done.ackAck();
  const check = async () => {
    await expectNothingNow();
    expect(await f.storedSequences()).toEqual([1, 2, 3]);
    expect(await f.consumer()).toMatchObject({ num_pending: 2, num_ack_pending: 1, ack_floor: { stream_seq: 0 } });
  };
  await f.expectLasting(check);

  const snapshot = await takeSnapshot(f.nc, "S");
  await f.jsm.streams.delete("S");
  expect((await restore(f.nc, snapshot)).error).toBeUndefined();
  await check();
  await f.nc.request((naked as JsMsg & { reply: string }).reply, "+ACK", { timeout: 10_000 });
  expect(sequences(await f.fetch(1))).toEqual([3]);
  await f.jsm.consumers.update("S", "C", { metadata: { "millrace.ignore_delays": "true" } });
  expect(sequences(await f.fetch(1))).toEqual([1]);
});

test("a consumer that is made later waits for the rest of the delay, and a purge ends the wait", async () => {
  await f.addStream();
  await Promise.all([delay("a", "1h"), delay("b", "300ms")]);
  await f.moveLeader();
  await f.addConsumer();
  await ackAll(await f.fetch(1));
  await expectNothingNow();
  expect((await f.jsm.streams.getMessage("S", { seq: 1 }))?.string()).toBe("a");
  await f.jsm.streams.purge("S", { filter: "s.a" });
  expect(await f.consumer()).toMatchObject({ num_pending: 0, ack_floor: { stream_seq: 2, consumer_seq: 1 } });
});

test("a dead letter, and a delivery that another stream stores, are not delayed again", async () => {
  await f.addStream({ name: "COPIES", subjects: ["dead", "captured"] });
  await f.addStream({ metadata: { "millrace.dead_letter.subject": "dead" } });
  const metadata = { "millrace.ignore_delays": "true" };
  await f.addConsumer({ metadata });
  await f.addConsumer({ durable_name: "forward", deliver_subject: "captured", metadata });
  await delay("a", "1h");
  (await f.fetch(1))[0].term();

  const copies = await collect((await f.js.consumers.get("COPIES")).fetch({ max_messages: 2, expires: 10_000 }));
  expect(copies.map((copy) => copy.headers?.get("Millrace-Delay"))).toEqual(["1h", "1h"]);
});

test("plain naks wait step by step, and a dead letter frees the key", async () => {
  await f.addStream({ name: "DEAD", subjects: ["dead"] });
  await f.addStream({ metadata: { "millrace.dead_letter.subject": "dead" } });
  await f.addConsumer({ max_deliver: 3, metadata: { ...BY_SUBJECT.metadata, "millrace.nak_backoff": "100ms,300ms" } });
  await f.publish("a", "a");
  let [message] = await f.fetch(1);
  for (const waitMs of [100, 300]) {
    const nakedMs = Date.now();
    message.nak();
    [message] = await f.fetch(1);
    expect(message.seq).toBe(1);
    expect(Date.now() - nakedMs).toBeGreaterThanOrEqual(waitMs - 2);
  }
  message.nak();
  expect(sequences(await f.fetch(1))).toEqual([2]);
  await eventually(async () => expect((await f.jsm.streams.info("DEAD")).state.messages).toBe(1));
});
