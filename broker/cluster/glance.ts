import { diagnose } from "../consumer/diagnosis.ts";
import type { Consumer } from "../consumer/consumer.ts";
import { factsOf } from "../consumer/facts.ts";
import { deadLetterSubjectOf } from "../model/dead-letter-rules.ts";
import { reportOrigins } from "../model/origin-status.ts";
import { backlogOf, MAX_OVERVIEW_CONSUMERS } from "../model/overview.ts";
import type { ConsumerCounts, Glance, GlanceRequest } from "../model/overview.ts";
import type { LocalStream } from "./local-stream.ts";
import type { LocalStreams } from "./local-streams.ts";
import type { ClusterParts } from "./parts.ts";

interface Candidate {
  stream: LocalStream;
  consumer: Consumer;
  counts: ConsumerCounts;
}

/** Tells other brokers what this one's replicas hold at this moment. It writes nothing. */
export function serveGlances(parts: ClusterParts, local: LocalStreams): void {
  parts.calls.serve("glance", async (request) => ({ kind: "answered", reply: glance(parts, local, request) }));
}

function glance({ links, environment }: ClusterParts, local: LocalStreams, request: GlanceRequest): Glance {
  const held = (ids: string[]): LocalStream[] => ids.flatMap((id) => local.streams.get(id) ?? []);
  const all = [...local.streams.values()].filter(({ label }) => label.account === request.account);
  const speaksFor = ({ id, leads }: LocalStream): boolean => leads || links.leaderOf(id) === undefined;
  const chosen = (request.consumers.streams ? held(request.consumers.streams) : all).filter(speaksFor);
  const candidates = chosen.flatMap((stream) => candidatesOf(stream, request.consumers));
  candidates.sort((left, right) => backlogOf(right.counts) - backlogOf(left.counts));
  const nowMs = environment.host.clock.nowMs();
  return {
    replicas: held(request.streams).map((stream) => describeReplica(stream, nowMs)),
    consumers: candidates.slice(0, MAX_OVERVIEW_CONSUMERS).map((each) => describeConsumer(each, nowMs * 1000)),
    consumerCount: candidates.filter(({ stream }) => stream.leads).length,
    deadLetterSubjects: deadLetterSubjectsOf(all.filter(speaksFor)),
  };
}

function candidatesOf(stream: LocalStream, { name, search }: GlanceRequest["consumers"]): Candidate[] {
  const { byName } = stream.replica.store.machine.consumers;
  const wanted = (text: string): boolean => text.toLowerCase().includes(search);
  const wantsAll = wanted(stream.definition.config.name);
  return (name === undefined ? [...byName.values()] : [byName.get(name) ?? []].flat())
    .filter(({ config }) => wantsAll || wanted(config.name))
    .map((consumer) => {
      const { selector, unacked, redelivered } = consumer;
      return { stream, consumer, counts: { pending: selector.pending, ackPending: unacked.size, redelivered } };
    });
}

function describeConsumer({ stream, consumer, counts }: Candidate, nowMicros: number): Glance["consumers"][number] {
  const { id, leader } = stream;
  const { name } = consumer.config;
  const sender = leader?.deciders.dispatcher.senders.get(name);
  if (!leader || !sender) return { id, name, counts };
  const { contents, unreadable } = leader.context;
  return { id, name, counts, diagnosis: diagnose(factsOf(sender, contents, unreadable.length > 0, nowMicros)) };
}

function describeReplica(stream: LocalStream, nowMs: number): Glance["replicas"][number] {
  const { id, leader, counters } = stream;
  const { deliveredMessages: deliveredTotal } = counters;
  const { contents, consumers } = stream.replica.store.machine;
  const { live, bytes, lastSequence } = contents;
  const counts = { messages: live.size, bytes, lastSequence, deliveredTotal, consumers: consumers.byName.size };
  if (!leader) return { id, counts };
  const { context } = leader;
  const [letterProblem] = context.letterProblems.values();
  const origins = reportOrigins(contents.config, context.copying, nowMs);
  const led = {
    lagging: context.describeGroup().followers.flatMap(({ brokerId, current }) => (current ? [] : brokerId)),
    stuckLetters: letterProblem === undefined ? undefined : { count: contents.outbox.size, problem: letterProblem },
    originErrors: origins.flatMap(({ name, error }) => (error ? `${name}: ${error.message}` : [])),
    unreadable: context.unreadable.length > 0,
  };
  return { id, counts, led };
}

function deadLetterSubjectsOf(streams: LocalStream[]): string[] {
  const subjects = new Set<string | undefined>();
  for (const { definition, replica } of streams) {
    const { consumers } = replica.store.machine;
    // A queue's letters go through an exchange.
    if (!definition.config.queue) subjects.add(deadLetterSubjectOf(definition.config));
    if (consumers.sendsDeadLetters)
      for (const { features } of consumers.byName.values()) subjects.add(features.deadLetterSubject);
  }
  return [...subjects].filter((subject) => subject !== undefined);
}
