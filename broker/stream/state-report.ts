import { Slice } from "../model/bytes.ts";
import type { StreamState } from "../model/info.ts";
import { MessageRecord } from "../model/records.ts";
import type { StreamInfoQuery } from "../model/requests.ts";
import { load, STEPS_PER_TURN, type Context, type Work } from "./context.ts";
import type { Lookups } from "./lookups.ts";
import { SubjectFilter } from "./subject-filter.ts";

/** A reply must stay of a size that a client takes. `deletedCount` still says how many there are. */
const MAX_DELETED_LISTED = 100_000;
const SORTED_AT_ONCE = 4096;

type Counted = [subject: string, messages: number];

export function* reportState(
  context: Context,
  lookups: Lookups,
  query: StreamInfoQuery,
): Work<Omit<StreamState, "consumerCount">> {
  const { live, bytes, lastSequence, lastTimeMicros, subjects } = context.contents;
  const first = live.next(0);
  const state: Omit<StreamState, "consumerCount"> = {
    messages: live.size,
    bytes,
    firstSequence: first || (lastSequence === 0 ? 0 : lastSequence + 1),
    firstTimeMicros: first === 0 ? 0 : (yield* load(context, first, new MessageRecord())).timeMicros,
    lastSequence,
    lastTimeMicros,
    subjectCount: subjects.size,
    deletedCount: first === 0 ? 0 : lastSequence - first + 1 - live.size,
  };
  if (query.listDeleted) {
    const deleted: number[] = (state.deleted = []);
    for (let sequence = first; deleted.length < Math.min(state.deletedCount, MAX_DELETED_LISTED); sequence++) {
      if (!live.has(sequence)) deleted.push(sequence);
      if (sequence % STEPS_PER_TURN === 0) yield 0;
    }
  }
  if (query.subjects) {
    const { filter, offset, limit } = query.subjects;
    const rows = yield* lookups.rowsMatching(new SubjectFilter([filter]));
    const key = new Slice();
    const page = yield* sortedPage(rows, (row) => [subjects.key(row, key).text(), subjects.count(row)], offset + limit);
    state.subjects = { total: rows.length, page: page.slice(offset) };
  }
  return state;
}

/** The first `count` subjects in order. A merge sort, since sorting a million at once would block for a second. */
function* sortedPage(rows: readonly number[], describe: (row: number) => Counted, count: number): Work<Counted[]> {
  const runs: Counted[][] = [];
  for (let at = 0; at < rows.length; at += SORTED_AT_ONCE) {
    if (at > 0) yield 0;
    const run = rows.slice(at, at + SORTED_AT_ONCE).map(describe);
    runs.push(run.sort(([left], [right]) => (left < right ? -1 : 1)));
  }
  while (runs.length > 1) {
    const [left, right] = runs.splice(0, 2);
    const merged: Counted[] = [];
    for (let one = 0, other = 0; merged.length < Math.min(count, left.length + right.length);) {
      const fromLeft = other === right.length || (one < left.length && left[one][0] < right[other][0]);
      if (merged.push(fromLeft ? left[one++] : right[other++]) % STEPS_PER_TURN === 0) yield 0;
    }
    runs.push(merged);
    yield 0;
  }
  return (runs[0] ?? []).slice(0, count);
}
