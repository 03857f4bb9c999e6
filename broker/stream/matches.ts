import { MessageRecord } from "../model/records.ts";
import { STEPS_PER_TURN, type Context, visit, type Work } from "./context.ts";
import type { Lookups } from "./lookups.ts";
import type { SequenceSet } from "./sequence-set.ts";
import type { SubjectFilter } from "./subject-filter.ts";

/** Matches are listed when the stream has this many other messages for each, and enough to be worth avoiding. */
const SPARSENESS = 16;
const MIN_PASSED_OVER = 1024;

/** The messages that match a filter, from some sequence on. */
export interface Matches {
  count: number;
  /** None is before this sequence. */
  bound: number;
  /** All of them, where they are few among many. */
  listed?: SequenceSet;
}

export function* findMatches(context: Context, lookups: Lookups, filter: SubjectFilter, start: number): Work<Matches> {
  const { subjects, live } = context.contents;
  const from = Math.max(start, 1);
  const later = live.countBetween(from, Infinity);
  if (filter.takesAll || later === 0) return { count: later, bound: from };
  const rows = yield* lookups.rowsMatching(filter);
  if (rows.length === subjects.size) return { count: later, bound: from };
  const straddling: number[] = [];
  let [total, unsure, count] = [0, 0, 0];
  yield* visit(rows, (row) => {
    total += subjects.count(row);
    if (subjects.first(row) >= from) count += subjects.count(row);
    if (subjects.first(row) >= from || subjects.last(row) < from) return;
    straddling.push(row);
    unsure += subjects.count(row);
  });
  const sparse = later >= MIN_PASSED_OVER && total * SPARSENESS <= later;
  const listed = sparse ? yield* lookups.list(rows, from) : undefined;
  if (listed) return { count: listed.size, bound: listed.next(0) || from, listed };

  const earlier = live.size - later;
  const bound = yield* lookups.lowerBound(rows, from);
  // Only messages say how a subject's are split around the sequence, so the side with fewer of them is read.
  if (earlier <= (unsure * later) / live.size)
    return { count: total - (yield* countBelow(context, filter, from)), bound };
  for (const [step, row] of straddling.entries()) {
    count += yield* countBack(context, lookups, row, from);
    if (step % STEPS_PER_TURN === STEPS_PER_TURN - 1) yield 0;
  }
  return { count, bound };
}

/** The match after `previous`, which is 0 at first. There must be one. */
export function* matchAfter(context: Context, filter: SubjectFilter, matches: Matches, previous: number): Work<number> {
  const { live } = context.contents;
  let sequence = (matches.listed ?? live).next(Math.max(matches.bound, previous + 1));
  if (matches.listed || filter.takesAll) return sequence;
  for (const message = new MessageRecord(); sequence !== 0; sequence = live.next(sequence + 1)) {
    while (!context.read(sequence, message)) yield sequence;
    if (filter.matches(message.subject)) break;
  }
  return sequence;
}

function* countBelow(context: Context, filter: SubjectFilter, below: number): Work<number> {
  const { live } = context.contents;
  const message = new MessageRecord();
  let count = 0;
  for (let sequence = live.next(0); sequence !== 0 && sequence < below; sequence = live.next(sequence + 1)) {
    while (!context.read(sequence, message)) yield sequence;
    if (filter.matches(message.subject)) count++;
  }
  return count;
}

function* countBack(context: Context, lookups: Lookups, row: number, from: number): Work<number> {
  const total = context.contents.subjects.count(row);
  let count = 0;
  let sequence = yield* lookups.lastOf(row);
  while (sequence >= from && ++count < total) sequence = yield* lookups.before(row, sequence);
  return count;
}
