import type { ConsumerConfig } from "../model/consumer-config.ts";
import { MessageRecord } from "../model/records.ts";
import { parseTimeMicros } from "../model/time-text.ts";
import type { Contents } from "../stream/contents.ts";
import { load, STEPS_PER_TURN, type Context, type Work } from "../stream/context.ts";
import type { Lookups } from "../stream/lookups.ts";
import { findMatches } from "../stream/matches.ts";
import { SequenceSet } from "../stream/sequence-set.ts";
import { SubjectFilter } from "../stream/subject-filter.ts";
import type { SelectorState } from "./records.ts";

/** Where a new consumer begins, by its deliver policy. */
export function* startingPoint(config: ConsumerConfig, context: Context, lookups: Lookups): Work<SelectorState> {
  const { contents } = context;
  if (config.deliverPolicy === "lastPerSubject" && contents.config.maxMessagesPerSubject !== 1) {
    const { lastSequence: upTo } = contents;
    const sequences = yield* lastOfEachSubject(config, lookups, 0, upTo);
    const cursor = (sequences.next(0) || upTo + 1) - 1;
    return { cursor, pending: sequences.size, searchFrom: 0, listed: listing(sequences, upTo) };
  }
  const first = contents.firstSequence;
  return yield* pointAt(Math.max(first, yield* startSequence(config, contents, lookups)), config, context, lookups);
}

/** Where a consumer goes on with other filters: after its last delivery, and with what it held before that. */
export function* refilteredPoint(
  before: SelectorState,
  config: ConsumerConfig,
  context: Context,
  lookups: Lookups,
): Work<SelectorState> {
  const state = yield* pointAfter(before, config, context, lookups);
  if (!before.held) return state;
  const held = SequenceSet.fromBytes(Buffer.from(before.held.sequences, "base64"));
  const filter = new SubjectFilter(config.filters);
  const message = new MessageRecord();
  for (let sequence = held.next(0); sequence !== 0; sequence = held.next(sequence + 1)) {
    const stays = sequence < before.cursor && filter.matches((yield* load(context, sequence, message)).subject);
    if (!stays) held.delete(sequence);
  }
  return { ...state, pending: state.pending + held.size, held: listing(held, before.cursor) };
}

/** One that was sending the last of each subject still skips the rest. */
function* pointAfter(
  { cursor, listed }: SelectorState,
  config: ConsumerConfig,
  context: Context,
  lookups: Lookups,
): Work<SelectorState> {
  if (config.deliverPolicy !== "lastPerSubject" || !listed) return yield* pointAt(cursor + 1, config, context, lookups);
  const sequences = yield* lastOfEachSubject(config, lookups, cursor, listed.upTo);
  const { pending, searchFrom } = yield* pointAt(listed.upTo + 1, config, context, lookups);
  return { cursor, pending: sequences.size + pending, searchFrom, listed: listing(sequences, listed.upTo) };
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
      // As in nats-server, this is nothing if the stream's last message is gone.
      if (config.filters.length === 0) return Math.max(contents.lastSequence, 1);
      return (yield* lookups.last(new SubjectFilter(config.filters))) || contents.lastSequence + 1;
    case "byStartSequence":
      return config.startSequence;
    case "byStartTime":
      return yield* lookups.atTime(parseTimeMicros(config.startTime) ?? 0);
  }
}

function* lastOfEachSubject(config: ConsumerConfig, lookups: Lookups, after: number, upTo: number): Work<SequenceSet> {
  const sequences = new SequenceSet();
  const rows = yield* lookups.rowsMatching(new SubjectFilter(config.filters));
  for (let step = 0; step < rows.length; step++) {
    const sequence = yield* lookups.lastUpTo(rows[step], upTo);
    if (sequence > after) sequences.add(sequence);
    if (step % STEPS_PER_TURN === STEPS_PER_TURN - 1) yield 0;
  }
  return sequences;
}

function listing(sequences: SequenceSet, upTo: number): SelectorState["listed"] {
  return { sequences: sequences.toBytes().toString("base64"), upTo };
}
