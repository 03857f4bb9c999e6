import { DiscardPolicy, RetentionPolicy, type JsMsg, type StreamConfig } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { restore, takeSnapshot } from "../durability/snapshot-client.ts";
import { ADMIN_TOKEN, eventually } from "../support/brokers.ts";
import { collect, Fixture, headersOf, MILLISECOND } from "./fixture.ts";

const fixture = new Fixture();
const to = (subject: string) => ({ metadata: { "millrace.dead_letter.subject": subject } });
const QUEUE = { retention: RetentionPolicy.Workqueue, ...to("dead.s") };

const addTarget = (config: Partial<StreamConfig> = {}) =>
  fixture.addStream({ name: "DEAD", subjects: ["dead.>"], ...config });
const waiting = async (stream = "S") => (await fixture.request(`$JS.API.STREAM.INFO.${stream}`)).dead_letters;
const redrive = (seqs: number[], stream = "S") => fixture.request("$JS.API.STREAM.REDRIVE.DEAD", { stream, seqs });

/** All that the stream holds once it has that many, and nothing is on its way from S. */
async function held(count: number, stream = "DEAD"): Promise<JsMsg[]> {
  await eventually(async () => {
    expect(await waiting()).toBeUndefined();
    expect((await fixture.jsm.streams.info(stream)).state.messages).toBe(count);
  });
  return count === 0 ? [] : collect((await fixture.js.consumers.get(stream)).fetch({ max_messages: count }));
}

/** The body, and the values of the `Millrace-Dead-` headers that are named. */
function told(letters: JsMsg[], ...names: string[]): string[] {
  return letters.map((letter) =>
    [letter.string(), ...names.map((name) => letter.headers?.get(`Millrace-Dead-${name}`) || "-")].join(" "),
  );
}

async function reject(count: number, consumer = "C"): Promise<void> {
  for (const message of await fixture.fetch(count, consumer)) message.term();
  await eventually(async () => expect((await fixture.consumer(consumer)).num_ack_pending).toBe(0));
}

async function metric(name: string): Promise<number> {
  const { adminUrl } = fixture.cluster.named(await fixture.leader());
  const headers = { connection: "close", authorization: `Bearer ${ADMIN_TOKEN}` };
  const text = await (await fetch(`${adminUrl}/metrics`, { headers })).text();
  return Number(new RegExp(`^millrace_stream_dead_letters_${name}\\{.*stream="S".* (\\d+)$`, "m").exec(text)?.[1]);
}

test("each of the four reasons makes one dead letter, and an ack makes none", async () => {
  await addTarget();
  await fixture.addStream({ ...QUEUE, max_msgs: 3 });
  await fixture.addConsumer({ max_deliver: 2 });
  await fixture.publish("pushed", "acked", "refused", "tried");
  const [acked, refused, tried] = await fixture.fetch(3);
  acked.ack();
  refused.term("no such customer");
  tried.nak();
  (await fixture.fetch(1))[0].nak();
  await held(3);
  await fixture.publish("old");
  await fixture.jsm.streams.update("S", { max_age: 100 * MILLISECOND, duplicate_window: 100 * MILLISECOND });

  expect(told(await held(4), "Reason", "Stream", "Subject", "Sequence", "Consumer", "Deliveries")).toEqual([
    "pushed maxlen S s.pushed 1 C 0",
    "refused rejected S s.refused 3 C 1",
    "tried delivery_limit S s.tried 4 C 2",
    "old expired S s.old 5 C 0",
  ]);
  expect((await fixture.state()).messages).toBe(0);
  expect(await metric("sent_total")).toBe(4);
});

test("a letter keeps its bytes and headers, and those that gave orders give none to the target", async () => {
  await addTarget({ allow_rollup_hdrs: true });
  await fixture.addStream({ ...to("dead.s"), allow_rollup_hdrs: true, allow_msg_ttl: true });
  await fixture.js.publish("dead.s", "earlier", { msgID: "7" });
  await fixture.addConsumer();
  const body = Uint8Array.from({ length: 256 }, (_, byte) => byte);
  const given = { "Nats-Msg-Id": "7", "Nats-Expected-Stream": "S", "Nats-Rollup": "all", "Nats-TTL": "1h", Tag: "é" };
  await fixture.js.publish("s.a", body, { headers: headersOf({ ...given, "Millrace-Dead-Reason": "forged" }) });
  await reject(1);

  const [, letter] = await held(2);
  expect([letter.subject, new Uint8Array(letter.data)]).toEqual(["dead.s", body]);
  expect(Object.keys(given).map((name) => letter.headers!.get(name))).toEqual(Object.values(given));
  expect(letter.headers!.values("Millrace-Dead-Reason")).toEqual(["rejected"]);
});

test("a consumer's own subject overrides the stream's, and an unanswered delivery runs out too", async () => {
  await addTarget();
  await fixture.addStream(to("dead.s"));
  await fixture.addConsumer();
  await fixture.addConsumer({ durable_name: "OWN", max_deliver: 1, ack_wait: 100 * MILLISECOND, ...to("dead.own") });
  await fixture.publish("a");
  await reject(1);
  await held(1);
  await fixture.fetch(1, "OWN");

  const letters = await held(2);
  expect(letters.map(({ subject }) => subject)).toEqual(["dead.s", "dead.own"]);
  expect(told(letters, "Reason", "Consumer")).toEqual(["a rejected C", "a delivery_limit OWN"]);
  expect((await fixture.state()).messages).toBe(1);
});

test("letters wait for a missing target through a change of leader and a restart, and follow a corrected subject", async () => {
  await fixture.addStream({ ...QUEUE, ...to("daed.s") });
  await fixture.addConsumer();
  await fixture.publish("a", "b");
  await reject(2);
  await addTarget();
  const problem = "no stream takes the subject daed.s";
  await fixture.expectLasting(() =>
    eventually(async () => expect(await waiting()).toMatchObject({ waiting: 2, problem })),
  );
  expect([await metric("waiting"), await metric("stuck")]).toEqual([2, 1]);

  await fixture.jsm.streams.update("S", to("dead.s"));
  expect(told(await held(2))).toEqual(["a", "b"]);
  await eventually(async () => expect([await metric("waiting"), await metric("stuck")]).toEqual([0, 0]));
});

test("letters wait for a full target, and arrive in order once there is room", async () => {
  await addTarget({ max_msgs: 1, discard: DiscardPolicy.New });
  await fixture.addStream(QUEUE);
  await fixture.addConsumer();
  await fixture.publish("a", "b", "c");
  await reject(3);
  const problem = "the stream DEAD says: maximum messages exceeded";
  await eventually(async () => expect(await waiting()).toMatchObject({ waiting: 2, problem }));

  await fixture.jsm.streams.update("DEAD", { max_msgs: 10 });
  expect(told(await held(3))).toEqual(["a", "b", "c"]);
});

test("a message that only expires its way round a cycle ends", async () => {
  const brief = { max_age: 100 * MILLISECOND };
  await addTarget({ ...brief, ...to("s.back") });
  await fixture.addStream({ ...brief, ...to("dead.s") });
  await fixture.publish("a");

  await eventually(async () => expect(await metric("dropped_total")).toBe(1));
  await held(0);
  expect(await fixture.state()).toMatchObject({ messages: 0, last_seq: 2 });
});

test("a cycle in which consumers reject the message ends after 32 deaths", async () => {
  await addTarget({ max_msgs: 1, ...to("s.back") });
  await fixture.addStream(QUEUE);
  await fixture.addConsumer();
  await fixture.jsm.consumers.add("DEAD", { durable_name: "C", ack_policy: "explicit" });
  const hops: string[] = [];
  const callback = (message: JsMsg) => {
    hops.push(message.headers?.get("Millrace-Dead-Hops") || "0");
    message.term();
  };
  const consuming = await Promise.all(
    ["S", "DEAD"].map(async (stream) => (await fixture.js.consumers.get(stream, "C")).consume({ callback })),
  );
  await fixture.publish("a");

  await eventually(async () => expect(await metric("dropped_total")).toBe(1));
  await Promise.all(consuming.map((each) => each.close()));
  expect(hops).toEqual(Array.from({ length: 33 }, (_, hop) => String(hop)));
});

test("a redrive moves letters back once, however often it is asked for", async () => {
  await addTarget();
  await fixture.addStream({ ...QUEUE, subject_transform: { src: "s.*", dest: "s.$1.in" } });
  await fixture.addConsumer();
  await fixture.js.publish("s.a", "a", { msgID: "7" });
  await reject(1);
  await held(1);
  await fixture.js.publish("dead.s", "no letter");
  const forged = { "Millrace-Dead-Stream": "S", "Millrace-Dead-Subject": "elsewhere" };
  await fixture.js.publish("dead.s", "forged", { headers: headersOf(forged) });

  expect(await redrive([1, 1, 2, 3, 9])).toMatchObject({ redriven: 1, skipped: [2, 3] });
  expect(await redrive([1])).toMatchObject({ redriven: 0, skipped: [] });
  const [back] = await fixture.fetch(1);
  expect([back.subject, back.string(), back.seq, back.headers!.keys()]).toEqual(["s.a.in", "a", 2, ["Nats-Msg-Id"]]);
  expect(told(await held(2))).toEqual(["no letter", "forged"]);
  expect((await fixture.state()).last_seq).toBe(2);
  expect((await redrive([2], "GONE")).error.description).toBe("stream not found");
  expect((await redrive(Array(1025).fill(1))).error.description).toContain("at most 1024");
});

test("a snapshot carries the letters that wait", async () => {
  await fixture.addStream(QUEUE);
  await fixture.addConsumer();
  await fixture.publish("a", "b", "c");
  await reject(2);
  const snapshot = await takeSnapshot(fixture.nc, "S");
  await fixture.jsm.streams.delete("S");
  await addTarget();

  expect((await restore(fixture.nc, snapshot)).state).toMatchObject({ messages: 1, first_seq: 3 });
  expect(told(await held(2), "Reason", "Sequence")).toEqual(["a rejected 1", "b rejected 2"]);
});

test("a wrong subject, and an unknown key, are refused by name", async () => {
  const key = "millrace.dead_letter.subject";
  for (const subject of ["", "dead.*", "dead..s", "a b", "s.own"])
    await expect(fixture.addStream(to(subject)), subject).rejects.toThrow(key);
  await expect(fixture.addStream({ metadata: { "millrace.deadletter": "x" } })).rejects.toThrow("millrace.deadletter");
  await fixture.addStream();
  await expect(fixture.addConsumer(to("s.own"))).rejects.toThrow(key);
  await expect(fixture.addConsumer({ durable_name: undefined, ...to("dead.s") })).rejects.toThrow("needs a durable");
});
