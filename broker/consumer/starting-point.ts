import type { ConsumerConfig } from "../model/consumer-config.ts";
import { parseTimeMicros } from "../model/time-text.ts";
import type { Contents } from "../stream/contents.ts";
import { STEPS_PER_TURN, type Context, type Work } from "../stream/context.ts";
import type { Lookups } from "../stream/lookups.ts";
import { findMatches } from "../stream/matches.ts";
import { SequenceSet } from "../stream/sequence-set.ts";
import { SubjectFilter } from "../stream/subject-filter.ts";
import type { SelectorState } from "./records.ts";

/** Where a new consumer begins, by its deliver policy. */
export function* startingPoint(config: ConsumerConfig, context: Context, lookups: Lookups): Work<SelectorState> {
  const { contents } = context;
  if (config.deliverPolicy === "lastPerSubject" && contents.config.maxMessagesPerSubject !== 1) {
    return yield* lastOfEachSubject(config, contents, lookups);
  }
  const first = contents.live.next(0) || contents.lastSequence + 1;
  return yield* pointAt(Math.max(first, yield* startSequence(config, contents, lookups)), config, context, lookups);
}

export function* pointAt(
  sequence: number,
  config: ConsumerConfig,
  context: Context,
  lookups: Lookups,
): Work<SelectorState> {
  const { count, bound, listed } = yield* findMatches(context, lookups, new SubjectFilter(config.filters), sequence);
  const state = { cursor: sequence - 1, pending: count, searchFrom: bound };
  return listed ? { ...state, listed: listing(listed, context.contents.lastSequence) } : state;
}

export function* startSequence(config: ConsumerConfig, contents: Contents, lookups: Lookups): Work<number> {
  switch (config.deliverPolicy) {
    case "all":
    case "lastPerSubject":
      return 1;
    case "new":
      return contents.lastSequence + 1;
    case "last":
      return (yield* lookups.last(new SubjectFilter(config.filters))) || contents.lastSequence + 1;
    case "byStartSequence":
      return config.startSequence;
    case "byStartTime":
      return yield* lookups.atTime(parseTimeMicros(config.startTime) ?? 0);
  }
}

function* lastOfEachSubject(config: ConsumerConfig, { lastSequence }: Contents, lookups: Lookups): Work<SelectorState> {
  const sequences = new SequenceSet();
  for (const row of yield* lookups.rowsMatching(new SubjectFilter(config.filters))) {
    sequences.add(yield* lookups.lastOf(row));
    if (sequences.size % STEPS_PER_TURN === 0) yield 0;
  }
  const listed = listing(sequences, lastSequence);
  return { cursor: (sequences.next(0) || lastSequence + 1) - 1, pending: sequences.size, searchFrom: 0, listed };
}

function listing(sequences: SequenceSet, upTo: number): SelectorState["listed"] {
  return { sequences: sequences.toBytes().toString("base64"), upTo };
}
