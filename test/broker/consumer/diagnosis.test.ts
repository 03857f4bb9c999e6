import { expect, test } from "vitest";
import { diagnose, RECENT_MS } from "../../../broker/consumer/diagnosis.ts";
import type { ConsumerFacts } from "../../../broker/consumer/facts.ts";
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
    ...{ pending: 10, held: 0, due: 0, ackPending: 0, exhausted: 0, pausedForMs: 0 },
    ...{ sinceClientMs: LONG_AGO, sinceDeliveryMs: LONG_AGO, sinceAckMs: LONG_AGO },
    ...facts,
  };
}

const pulling = { clients: 1, clientsWantMore: true };
const failing = { ...pulling, pending: 0, ackPending: 1, worst: { sequence: 1, deliveries: 3 } };

test.for<[string, Partial<ConsumerFacts>, Partial<ConsumerDraft>, string, string]>([
  ["a client between two pulls", { sinceDeliveryMs: JUST_NOW }, {}, "moving", "delivering"],
  ["a client that has stopped", {}, {}, "stuck", "no_pulls"],
  ["a redelivery that nobody pulls", { pending: 0, ackPending: 1, due: 1 }, {}, "stuck", "no_pulls"],
  ["an ack limit while acks come", { ackPending: 5, sinceAckMs: JUST_NOW }, { maxAckPending: 5 }, "moving", "ack_limit"],
  ["an ack limit without acks", { ackPending: 5 }, { maxAckPending: 5 }, "stuck", "ack_limit"],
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

test("a name stays one word of the suggested command", () => {
  const [{ command }] = diagnose(factsOf({}, { name: "a;$(b)'c" })).findings;
  expect(command).toBe(`millrace consumer next S 'a;$(b)'\\''c'`);
});
