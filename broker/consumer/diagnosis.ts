import { workQueueOf } from "../model/amqp/queue.ts";
import { consumerFeatures } from "../model/features.ts";
import { formatCommand, formatCount, formatDuration, formatSpan } from "../model/format.ts";
import type { Diagnosis, Finding } from "../model/overview.ts";
import { publicName } from "../model/partitions.ts";
import { filtersOverlap } from "../model/subjects.ts";
import type { ConsumerFacts } from "./facts.ts";

/** A busy client is without a pull, or at its ack limit, for moments all the time. */
export const RECENT_MS = 5000;
/** Without an ack wait, as in an AMQP queue, nothing else tells a slow client from one that hangs. */
export const PATIENCE_MS = 300_000;
const FAILING_DELIVERIES = 3;

type Verdict = Finding & { state: Diagnosis["state"] };
type Check = (facts: ConsumerFacts) => Verdict | undefined;

/** Causes come before their consequences: a message that fails fills the ack limit, which makes clients idle. */
const CHECKS: Check[] = [unreadable, failingMessage, ackLimit, noClient, slowClient, uselessFilter, heldBack];
const STATES: Diagnosis["state"][] = ["stuck", "waiting", "moving", "caught_up"];

/** Says why a consumer whose stream has a leader is not moving, or that it is. */
export function diagnose(facts: ConsumerFacts): Diagnosis {
  const idleOnPurpose = followsCopy(facts) ?? paused(facts);
  const found = idleOnPurpose ? [idleOnPurpose] : CHECKS.flatMap((check) => check(facts) ?? []);
  const verdicts = [...(found.length > 0 ? found : [untroubled(facts)]), ...exhausted(facts)];
  verdicts.sort((left, right) => STATES.indexOf(left.state) - STATES.indexOf(right.state));
  return {
    state: verdicts[0].state,
    findings: verdicts.map(({ kind, text, advice, command }) => ({ kind, text, advice, command })),
  };
}

function followsCopy({ config: { copier }, standsBy, pending, ackPending }: ConsumerFacts): Verdict | undefined {
  if (copier === undefined && !standsBy) return undefined;
  const text = standsBy
    ? "It stands by on a mirror, and moves when the origin's consumer does."
    : `It keeps messages for the stream ${copier}, and moves as that one copies them.`;
  return { state: pending + ackPending > 0 ? "waiting" : "caught_up", kind: "follows_copy", text };
}

function paused({ stream, config, pausedForMs }: ConsumerFacts): Verdict | undefined {
  if (pausedForMs === 0) return undefined;
  return {
    state: "waiting",
    kind: "paused",
    text: `It is paused for another ${formatSpan(pausedForMs)}.`,
    advice: "To end the pause now, remove pauseUntil from its manifest if it has one, or else run:",
    command: formatCommand("consumer", "resume", publicName(stream), config.name),
  };
}

function unreadable(facts: ConsumerFacts): Verdict | undefined {
  if (!facts.unreadable || sendable(facts) === 0 || facts.sinceDeliveryMs < RECENT_MS) return undefined;
  return {
    state: "stuck",
    kind: "unreadable",
    text: "Some of the stream's messages are damaged, and no replica has supplied them yet.",
    advice: "Bring back any broker that is away. The stream's info names the messages:",
    command: formatCommand("stream", "info", facts.stream.name),
  };
}

function failingMessage({ stream, config, worst }: ConsumerFacts): Verdict | undefined {
  if (!worst || worst.deliveries < FAILING_DELIVERIES) return undefined;
  const endless = config.maxDeliver <= 0;
  const end = endless ? "nothing limits its deliveries" : `it is given up after ${formatCount(config.maxDeliver)}`;
  return {
    state: endless ? "stuck" : "waiting",
    kind: "failing_message",
    text: `Message ${worst.sequence} has been delivered ${formatCount(worst.deliveries)} times without an ack, and ${end}.`,
    advice: endless
      ? `A delivery limit and a dead-letter ${stream.queue ? "exchange" : "subject"} would set it aside. To see the message:`
      : "To see the message:",
    command: formatCommand("stream", "get", stream.name, String(worst.sequence)),
  };
}

function ackLimit(facts: ConsumerFacts): Verdict | undefined {
  const { config, pending, postponed, worst, sinceAckMs } = facts;
  if (!isAtAckLimit(facts) || pending === 0) return undefined;
  const lastAck = sinceAckMs === Infinity ? "None has ever come" : `The last came ${formatSpan(sinceAckMs)} ago`;
  const text = `It has reached its limit of ${formatCount(config.maxAckPending)} unacked, so each new delivery waits for an ack. ${lastAck}.`;
  const verdict = (state: Verdict["state"], advice: string): Verdict => ({ state, kind: "ack_limit", text, advice });
  if (sinceAckMs < RECENT_MS)
    return verdict("moving", "If its clients could work on more at once, raise max_ack_pending.");
  if (postponed > 0) return verdict("waiting", `The limit counts ${messages(postponed)} that a nak has put off.`);
  const neverAcks = sinceAckMs === Infinity && worst !== undefined && worst.deliveries > 1;
  return neverAcks || inHand(facts) === 0
    ? verdict("stuck", "Check that its clients ack what they take, within the ack wait.")
    : verdict("waiting", "Its clients may still be at work. If they are not, check that they ack what they take.");
}

function noClient(facts: ConsumerFacts): Verdict | undefined {
  const { stream, config, clients, sinceClientMs, sinceDeliveryMs, sinceAckMs } = facts;
  // What is held back counts, since its turn may have come.
  const unsent = sendable({ ...facts, held: 0 });
  if (clients > 0 || unsent === 0) return undefined;
  const { deliverSubject, deliverGroup } = config;
  const waiting = `It has ${messages(unsent)} to send`;
  // A client may be between two requests, or on its way to a new leader.
  const state = Math.min(sinceClientMs, sinceAckMs) < RECENT_MS ? "waiting" : "stuck";
  if (deliverSubject !== "") {
    const group = deliverGroup && ` in the queue group ${deliverGroup}`;
    return {
      state,
      kind: "no_subscriber",
      text: `${waiting}, but nobody subscribes to ${deliverSubject}${group}.`,
      advice: "Start its client. A subscription with a wildcard does not count.",
    };
  }
  if (sinceDeliveryMs < RECENT_MS) return undefined;
  if (inHand(facts) > 0) {
    const text = `${waiting}. Its clients may still be at work on ${messages(inHand(facts))}, and ask for no more.`;
    return { state: "waiting", kind: "awaiting_acks", text, advice: "If they are too slow, start more of them." };
  }
  if (workQueueOf(stream))
    return { state, kind: "no_subscriber", text: `${waiting}, but no AMQP client consumes the queue.` };
  const absent = "Start its workers, or check that they use this stream and consumer.";
  const slow = `Its workers have stopped, or are still busy with what they took${facts.due > 0 ? " and need a longer ack_wait" : ""}.`;
  return {
    state,
    kind: "no_pulls",
    text: `${waiting}, but no client has been pulling for ${formatSpan(sinceClientMs)}.`,
    advice: `${facts.due > 0 || config.ackPolicy === "none" ? slow : absent} To take a message by hand:`,
    command: formatCommand("consumer", "next", stream.name, config.name),
  };
}

function slowClient(facts: ConsumerFacts): Verdict | undefined {
  const { stream, config, clients, clientsWantMore, sinceDeliveryMs } = facts;
  if (clients === 0 || clientsWantMore || sendable(facts) === 0) return undefined;
  const limited = config.rateLimitBitsPerSecond > 0;
  const text = workQueueOf(stream)
    ? "Its AMQP clients have used up their prefetch, or read too slowly."
    : limited
      ? "Its rate limit holds it back, or its subscriber reads too slowly."
      : "Its subscriber reads too slowly, or does not answer flow control.";
  return {
    state: sinceDeliveryMs < RECENT_MS ? "moving" : limited || inHand(facts) > 0 ? "waiting" : "stuck",
    kind: "slow_subscriber",
    text,
  };
}

function uselessFilter(facts: ConsumerFacts): Verdict | undefined {
  const { stream, config, pending, ackPending, passedOver, sinceDeliveryMs } = facts;
  const { filters } = config;
  if (filters.length === 0 || pending + ackPending > 0) return undefined;
  const filter = `Its filter ${filters.join(", ")}`;
  const storesOthers = stream.mirror ?? stream.sources ?? stream.subjectTransform;
  const possible = filters.some((each) => stream.subjects.some((subject) => filtersOverlap(each, subject)));
  if (!possible && !storesOthers) {
    return {
      state: "stuck",
      kind: "filter_matches_nothing",
      text: `${filter} can match nothing that the stream takes: ${stream.subjects.join(", ") || "it has no subjects"}.`,
      advice: "Correct the filter. Letter case counts.",
    };
  }
  if (!passedOver || sinceDeliveryMs !== Infinity) return undefined;
  return {
    state: "waiting",
    kind: "filter_matches_nothing",
    text: `${filter} matches none of the stream's messages so far.`,
    advice: "If it should, compare it with their subjects:",
    command: formatCommand("stream", "view", stream.name),
  };
}

function heldBack(facts: ConsumerFacts): Verdict | undefined {
  const { config, pending, held, clients, sinceDeliveryMs } = facts;
  const deserted = clients === 0 && inHand(facts) === 0 && sinceDeliveryMs >= RECENT_MS;
  if (held === 0 || held < pending || deserted) return undefined;
  const cause = consumerFeatures(config.metadata).orderBy
    ? "until an earlier message with the same key is acked, or a delay is over"
    : "until a delay is over";
  const state = sinceDeliveryMs < RECENT_MS ? "moving" : "waiting";
  return { state, kind: "held_back", text: `It holds back ${messages(held)} ${cause}.` };
}

function untroubled(facts: ConsumerFacts): Verdict {
  const { config, pending, ackPending, sinceDeliveryMs } = facts;
  if (pending + ackPending === 0) return { state: "caught_up", kind: "caught_up", text: "It has nothing left to do." };
  if (sendable(facts) === 0) {
    const retry =
      config.ackWaitNs > 0 && config.backoffNs.length === 0
        ? ` Its ack wait is ${formatDuration(Number(config.ackWaitNs))}.`
        : "";
    const text = `It has sent all that it has, and awaits the ack or the next try of ${messages(ackPending)}.${retry}`;
    return { state: sinceDeliveryMs < RECENT_MS ? "moving" : "waiting", kind: "awaiting_acks", text };
  }
  if (sinceDeliveryMs < RECENT_MS)
    return { state: "moving", kind: "delivering", text: `It is delivering, with ${messages(sendable(facts))} to go.` };
  const cause =
    config.replayPolicy === "original"
      ? "it replays messages at their original pace"
      : config.priorityPolicy === "none" || config.priorityPolicy === "prioritized"
        ? "they read too slowly, or the next message is being loaded"
        : "its priority policy keeps the messages from those that are there";
  return { state: "waiting", kind: "pulls_unserved", text: `Clients are there and get nothing, because ${cause}.` };
}

function exhausted({ exhausted: count }: ConsumerFacts): Verdict[] {
  if (count === 0) return [];
  const text = `It has given up ${messages(count)} at its delivery limit, which it will not send again.`;
  return [{ state: "caught_up", kind: "exhausted", text, advice: "With a dead-letter subject they can be sent back." }];
}

function isAtAckLimit({ config, ackPending }: ConsumerFacts): boolean {
  return config.maxAckPending > 0 && ackPending >= config.maxAckPending;
}

/** What clients were sent and still have time to ack. */
function inHand({ config, ackPending, due, postponed, sinceDeliveryMs }: ConsumerFacts): number {
  return config.ackWaitNs > 0 || sinceDeliveryMs < PATIENCE_MS ? Math.max(0, ackPending - due - postponed) : 0;
}

/** What a client that asked now would be sent. */
function sendable(facts: ConsumerFacts): number {
  return facts.due + (isAtAckLimit(facts) ? 0 : facts.pending - facts.held);
}

function messages(count: number): string {
  return `${formatCount(count)} ${count === 1 ? "message" : "messages"}`;
}
