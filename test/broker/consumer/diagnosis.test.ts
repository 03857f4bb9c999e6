import { expect, test } from "vitest";
import { diagnose, PATIENCE_MS, RECENT_MS } from "../../../broker/consumer/diagnosis.ts";
import type { ConsumerFacts } from "../../../broker/consumer/facts.ts";
import { queueConsumerOf } from "../../../broker/consumer/queue/queue.ts";
import type { QueueSettings } from "../../../broker/model/amqp/queue.ts";
import type { ConsumerDraft } from "../../../broker/model/consumer-config.ts";
import { settleConsumer } from "../../../broker/model/consumer-rules.ts";
import { settleStream } from "../../../broker/model/stream-rules.ts";

const [JUST_NOW, LONG_AGO] = [RECENT_MS - 1, RECENT_MS];
const stream = settleStream({ name: "S", subjects: ["s.>"] }, false);

function factsOf(facts: Partial<ConsumerFacts>, draft: Partial<ConsumerDraft> = {}): ConsumerFacts {
  return {
    stream,
    config: settleConsumer({ name: "C", durable: true, ackPolicy: "explicit", ...draft }, stream, false),
    ...{ standsBy: false, unreadable: false, passedOver: true, worst: undefined, clients: 0, clientsWantMore: false },
    ...{ pending: 10, held: 0, due: 0, postponed: 0, ackPending: 0, exhausted: 0, pausedForMs: 0 },
    ...{ sinceClientMs: LONG_AGO, sinceDeliveryMs: LONG_AGO, sinceAckMs: LONG_AGO },
    ...facts,
  };
}

const pulling = { clients: 1, clientsWantMore: true };
const limit = { maxAckPending: 5 };
const failing = { ...pulling, pending: 0, ackPending: 1, worst: { sequence: 1, deliveries: 3 } };

test.for<[string, Partial<ConsumerFacts>, Partial<ConsumerDraft>, string, string]>([
  ["a client between two pulls", { sinceDeliveryMs: JUST_NOW }, {}, "moving", "delivering"],
  ["a client that has stopped", {}, {}, "stuck", "no_pulls"],
  ["a redelivery that nobody pulls", { pending: 0, ackPending: 1, due: 1 }, {}, "stuck", "no_pulls"],
  [
    "an ack limit while acks come",
    { ackPending: 5, sinceAckMs: JUST_NOW },
    { maxAckPending: 5 },
    "moving",
    "ack_limit",
  ],
  ["an ack limit within the ack wait", { ackPending: 5, sinceAckMs: Infinity }, limit, "waiting", "ack_limit"],
  ["an ack limit of delayed naks", { ackPending: 5, postponed: 5 }, limit, "waiting", "ack_limit"],
  ["an ack limit past the ack wait", { ...pulling, ackPending: 5, due: 5 }, limit, "stuck", "ack_limit"],
  ["a client that polls", { sinceClientMs: JUST_NOW }, {}, "waiting", "no_pulls"],
  ["a slow worker that has just acked", { sinceAckMs: JUST_NOW }, {}, "waiting", "no_pulls"],
  ["a slow worker", { ackPending: 1, sinceDeliveryMs: PATIENCE_MS }, {}, "waiting", "awaiting_acks"],
  ["a worker that left after a delayed nak", { ackPending: 1, postponed: 1 }, {}, "stuck", "no_pulls"],
  ["held messages that nobody asks for", { held: 10 }, {}, "stuck", "no_pulls"],
  ["held messages among deliveries", { ...pulling, held: 10, sinceDeliveryMs: JUST_NOW }, {}, "moving", "held_back"],
  [
    "a subscriber that has just left",
    { sinceClientMs: JUST_NOW },
    { deliverSubject: "to" },
    "waiting",
    "no_subscriber",
  ],
  ["a standby with nothing to follow", { standsBy: true, pending: 0 }, {}, "caught_up", "follows_copy"],
  ["failures without a limit", failing, {}, "stuck", "failing_message"],
  ["failures with a limit", failing, { maxDeliver: 9 }, "waiting", "failing_message"],
  ["one retry", { ...failing, worst: { sequence: 1, deliveries: 2 } }, {}, "waiting", "awaiting_acks"],
  ["a subscriber that has stalled", { clients: 1 }, { deliverSubject: "to" }, "stuck", "slow_subscriber"],
  ["a rate limit", { clients: 1 }, { deliverSubject: "to", rateLimitBitsPerSecond: 8 }, "waiting", "slow_subscriber"],
  ["a replay at the original pace", pulling, { replayPolicy: "original" }, "waiting", "pulls_unserved"],
  ["damage", { ...pulling, unreadable: true }, {}, "stuck", "unreadable"],
  ["a standby", { standsBy: true }, {}, "waiting", "follows_copy"],
  ["a filter that matched earlier", { pending: 0 }, { filters: ["s.a"] }, "caught_up", "caught_up"],
])("%s", ([, facts, draft, state, kind]) => {
  expect(diagnose(factsOf(facts, draft))).toMatchObject({ state, findings: [{ kind }] });
});

test("a client that takes the same messages again and has never acked is stuck at the limit", () => {
  const facts = { ackPending: 5, sinceAckMs: Infinity, worst: { sequence: 1, deliveries: 2 } };
  expect(diagnose(factsOf(facts, limit))).toMatchObject({ state: "stuck", findings: [{ kind: "ack_limit" }] });
});

test("a queue's client, which has no ack wait, is slow before it is stuck", () => {
  const config = queueConsumerOf(stream, { type: "classic" } as QueueSettings);
  const stateAfter = (sinceDeliveryMs: number) =>
    diagnose(factsOf({ config, clients: 1, ackPending: 1, sinceDeliveryMs })).state;
  expect([JUST_NOW, PATIENCE_MS - 1, PATIENCE_MS].map(stateAfter)).toEqual(["moving", "waiting", "stuck"]);
});

test("a worker that is past its ack wait may only be slow", () => {
  expect(diagnose(factsOf({ ackPending: 1, due: 1 })).findings[0].advice).toContain("a longer ack_wait");
});

test("a name stays one word of the suggested command", () => {
  const [{ command }] = diagnose(factsOf({}, { name: "a;$(b)'c" })).findings;
  expect(command).toBe(`millrace consumer next S 'a;$(b)'\\''c'`);
});
