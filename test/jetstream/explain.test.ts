import { AckPolicy } from "@nats-io/jetstream";
import amqp from "amqplib";
import { expect, onTestFinished, test } from "vitest";
import { eventually } from "../support/brokers.ts";
import { Fixture, headersOf, SECOND } from "./fixture.ts";

const fixture = new Fixture(() => ({ amqp: {} }));

const ask = (stream = "S", consumer = "C") => fixture.request(`$JS.API.CONSUMER.EXPLAIN.${stream}.${consumer}`);

/** A client is given some seconds to come. */
const DESERTED = expect.stringMatching(/^(waiting|stuck)$/);

/** Returns the first finding. */
function expectDiagnosis(state: string, kinds: string[], stream = "S", consumer = "C") {
  return eventually(async () => {
    const [explained] = (await ask(stream, consumer)).consumers;
    expect([explained.state, explained.findings.map(({ kind }) => kind)]).toEqual([state, kinds]);
    return explained.findings[0];
  });
}

test("a pull consumer is caught up, lacks a client, delivers, and awaits acks, in turn", async () => {
  await fixture.addStream();
  await fixture.addConsumer();
  await expectDiagnosis("caught_up", ["caught_up"]);
  await fixture.publish("a", "b");
  const finding = await expectDiagnosis(DESERTED, ["no_pulls"]);
  expect(finding.text).toMatch(/^It has 2 messages to send, but no client has been pulling for \d+m?s\.$/);
  expect(finding.command).toBe("millrace consumer next S C");
  await fixture.fetch(2);
  expect((await ask()).consumers).toMatchObject([
    { stream_name: "S", name: "C", num_pending: 0, num_ack_pending: 2, findings: [{ kind: "awaiting_acks" }] },
  ]);
});

test("a consumer at its ack limit waits although a pull waits", async () => {
  await fixture.addStream();
  await fixture.addConsumer({ max_ack_pending: 2 });
  await fixture.publish("a", "b", "c");
  fixture.pull({ batch: 10 });
  const { text } = await expectDiagnosis("waiting", ["ack_limit"]);
  expect(text).toContain("limit of 2 unacked");
});

test("delayed naks are named where they fill the ack limit", async () => {
  await fixture.addStream();
  await fixture.addConsumer({ max_ack_pending: 2 });
  await fixture.publish("a", "b", "c");
  (await fixture.fetch(2))[1].nak(3600_000);
  await eventually(async () => {
    const { advice } = await expectDiagnosis("waiting", ["ack_limit"]);
    expect(advice).toBe("The limit counts 1 message that a nak has put off.");
  });
});

test("a slow worker is waited for, and one that left a message whose key is free is missed", async () => {
  await fixture.addStream();
  await fixture.addConsumer({ durable_name: "SLOW" });
  await fixture.addConsumer({ metadata: { "millrace.order_by": "subject" } });
  await fixture.publish("a", "a", "b");
  await fixture.fetch(1, "SLOW");
  for (const message of await fixture.fetch(2)) message.ack();
  await expectDiagnosis("stuck", ["no_pulls"]);
  const { text } = await expectDiagnosis("waiting", ["awaiting_acks"], "S", "SLOW");
  expect(text).toBe("It has 2 messages to send. Its clients may still be at work on 1 message, and ask for no more.");
});

test("explaining a consumer does not keep it from expiring", async () => {
  await fixture.addStream();
  await fixture.addConsumer({ inactive_threshold: SECOND / 4 });
  await eventually(async () => expect((await ask()).error?.err_code).toBe(10014));
});

test("the message that fails again and again is named, ahead of the limit that it fills", async () => {
  await fixture.addStream();
  await fixture.addConsumer({ max_ack_pending: 2 });
  await fixture.publish("slow", "poison", "next");
  let [, poison] = await fixture.fetch(2);
  for (let again = 0; again < 3; again++) {
    poison.nak();
    [poison] = await fixture.fetch(1);
  }
  expect(await expectDiagnosis("stuck", ["failing_message", "ack_limit"])).toMatchObject({
    text: "Message 2 has been delivered 4 times without an ack, and nothing limits its deliveries.",
    command: "millrace stream get S 2",
  });
});

test("a filter that cannot match is told from one that has not yet", async () => {
  await fixture.addStream();
  await fixture.addConsumer({ filter_subject: "s.rare" });
  await fixture.addConsumer({ durable_name: "TYPO", filter_subject: "S.common" });
  await expectDiagnosis("caught_up", ["caught_up"]);
  await fixture.publish("common");
  await expectDiagnosis("waiting", ["filter_matches_nothing"]);
  const { text } = await expectDiagnosis("stuck", ["filter_matches_nothing"], "S", "TYPO");
  expect(text).toBe("Its filter S.common can match nothing that the stream takes: s.>.");
});

test("a pause is the only cause while it lasts", async () => {
  await fixture.addStream();
  await fixture.addConsumer();
  await fixture.publish("a");
  await fixture.jsm.consumers.pause("S", "C", new Date(Date.now() + 3.5 * 3600_000));
  expect((await expectDiagnosis("waiting", ["paused"])).text).toBe("It is paused for another 3h.");
});

test("a push consumer needs a subscriber without wildcards", async () => {
  await fixture.addStream();
  await fixture.addConsumer({ deliver_subject: "to.me", ack_policy: AckPolicy.None });
  fixture.listen("to.*");
  await fixture.publish("a");
  await expectDiagnosis(DESERTED, ["no_subscriber"]);
  fixture.listen("to.me");
  await expectDiagnosis("caught_up", ["caught_up"]);
});

test("delayed and given-up messages are accounted for", async () => {
  await fixture.addStream();
  await fixture.addConsumer({ max_deliver: 1 });
  await fixture.publish("a");
  (await fixture.fetch(1))[0].nak();
  await fixture.js.publish("s.later", "", { headers: headersOf({ "Millrace-Delay": "1h" }) });
  fixture.pull({ batch: 1 });
  await expectDiagnosis(expect.stringMatching(/^(moving|waiting)$/), ["held_back", "exhausted"]);
});

test("an AMQP queue lacks a consumer, and then has one whose prefetch is used up", async () => {
  const connection = await amqp.connect(fixture.cluster.brokers[0].amqpUrl);
  onTestFinished(() => connection.close());
  const channel = await connection.createConfirmChannel();
  await channel.assertQueue("work");
  for (const body of ["a", "b"]) channel.sendToQueue("work", Buffer.from(body));
  await channel.waitForConfirms();
  await expectDiagnosis("stuck", ["no_subscriber"], "AMQP_work", "queue");
  await channel.prefetch(1);
  await channel.consume("work", () => {});
  await eventually(async () => {
    expect((await ask("AMQP_work", "queue")).consumers[0].findings).toMatchObject([{ kind: "slow_subscriber" }]);
  });
  await channel.deleteQueue("work");
});

test("each partition is explained, and what does not exist is said to be missing", async () => {
  await fixture.addStream({ metadata: { "millrace.partitions": "2" } });
  await fixture.addConsumer();
  await fixture.publish("a");
  const { consumers } = await ask();
  expect(consumers.map(({ state }) => state).sort()).toEqual(["caught_up", DESERTED]);
  expect(new Set(consumers.map(({ stream_name: stream }) => stream)).size).toBe(2);
  expect((await ask("S", "X")).error.err_code).toBe(10014);
  expect((await ask("X", "C")).error.err_code).toBe(10059);
});

test("a broker without a quorum says so, with the backlog that it knows of", async () => {
  await fixture.addStream();
  await fixture.addConsumer();
  await fixture.publish("a");
  await fixture.leader();
  const [left, ...others] = fixture.cluster.brokers;
  const nc = await left.connect();
  await Promise.all(others.map((broker) => broker.stop()));
  const text = "The stream has no quorum: it needs 2 of its 3 brokers, and b0 cannot reach b1, b2.";
  try {
    await eventually(async () => {
      expect((await nc.request("$JS.API.CONSUMER.EXPLAIN.S.C")).json()).toMatchObject({
        consumers: [{ state: "stuck", num_pending: 1, findings: [{ kind: "no_quorum", text }] }],
      });
    });
  } finally {
    await Promise.all(others.map((broker) => broker.start()));
    await fixture.cluster.ready();
  }
});
