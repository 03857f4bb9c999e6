import { expect, test } from "vitest";
import { STREAM_ROUTE } from "../../../broker/model/dead-letter.ts";
import { AckKind } from "../../../broker/model/requests.ts";
import { MAX_WAITING_LETTERS } from "../../../broker/stream/outbox.ts";
import { Rig } from "./rig.ts";

const metadata = { "millrace.dead_letter.subject": "dead" };
const sending = (draft: ConstructorParameters<typeof Rig>[0]) => new Rig({ subjects: ["s.*"], metadata, ...draft });
const lettersOf = (rig: Rig) => [...rig.machine.contents.outbox.letters(STREAM_ROUTE)];
const deathsOf = (rig: Rig) => lettersOf(rig).map(({ sequence, reason }) => `${sequence} ${reason}`);

test.for([false, true])("only what no durable consumer has consumed dies of a limit, cold: %s", (cold) => {
  const rig = Object.assign(sending({ maxMessages: 2 }), { cold });
  rig.addConsumer({ filters: ["s.read"] });
  rig.addConsumer({ name: "passing", durable: false });
  rig.publish("s.read");
  rig.answer(rig.pull(1)[0].sequence);
  for (const subject of ["s.read", "s.unread", "s.read", "s.read"]) rig.publish(subject);
  expect(deathsOf(rig)).toEqual(["2 maxlen", "3 maxlen"]);
});

test("a message dies of its own TTL and of its subject's limit, and its marker does not", () => {
  const rig = sending({ allowMessageTtl: true, maxMessagesPerSubject: 1, deleteMarkerTtlNs: 1e9, allowRollup: true });
  rig.publish("s.a");
  rig.publish("s.a", "", { "Nats-TTL": "1s" });
  for (let second = 0; second < 3; second++) rig.pass(1100);
  expect([deathsOf(rig), rig.stored, rig.machine.contents.lastSequence]).toEqual([["1 maxlen", "2 expired"], [], 3]);
});

test("what is purged, deleted or rolled up is no dead letter", () => {
  const rig = sending({ allowRollup: true });
  for (const subject of ["s.a", "s.b", "s.c"]) rig.publish(subject);
  rig.call("deleteMessage", { sequence: 1 });
  rig.publish("s.b", "", { "Nats-Rollup": "sub" });
  rig.call("purge", {});
  expect([deathsOf(rig), rig.stored]).toEqual([[], []]);
});

test("messages that ran out of deliveries before there was a subject go to it when there is", () => {
  const rig = sending({ retention: "workqueue", metadata: {} });
  rig.addConsumer({ maxDeliver: 1 });
  rig.publish("s.a");
  rig.answer(rig.pull(1)[0].sequence, AckKind.nak);
  rig.pass(1);
  expect([deathsOf(rig), rig.stored]).toEqual([[], [1]]);
  const { definition, config } = rig.machine.contents;
  rig.call("configure", { ...definition!, revision: 2, config: { ...config, metadata } });
  rig.pass(1);
  expect([deathsOf(rig), rig.stored]).toEqual([["1 delivery_limit"], []]);
});

test("a full outbox refuses publishes and still takes a consumer's verdict, until letters leave", () => {
  const rig = sending({ maxMessages: 1 });
  rig.addConsumer();
  for (let count = 0; count <= MAX_WAITING_LETTERS; count++) rig.publish("s.a");
  expect(rig.publish("s.a")).toBe("too many dead letters wait for their target");
  rig.answer(rig.pull(1)[0].sequence, AckKind.term);
  rig.changeLeader(false);
  expect(rig.machine.contents.outbox.size).toBe(MAX_WAITING_LETTERS + 1);

  rig.call("dispatchLetters", { route: STREAM_ROUTE, upTo: lettersOf(rig)[1].number });
  expect(rig.publish("s.a")).toBe(MAX_WAITING_LETTERS + 2);
});
