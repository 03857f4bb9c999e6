import { Slice } from "../model/bytes.ts";
import type { SubjectPage, SubjectQuery } from "../model/requests.ts";
import { STEPS_PER_TURN, type Work } from "./context.ts";
import { SubjectFilter } from "./subject-filter.ts";
import { rowsMatching } from "./subject-search.ts";
import type { SubjectTable } from "./subject-table.ts";

const WRITTEN_PER_TURN = 4096;

/** One page of the matching subjects, in the order of their bytes. */
export function* listSubjects(subjects: SubjectTable, { filter, offset, limit }: SubjectQuery): Work<SubjectPage> {
  const rows = yield* rowsMatching(subjects, new SubjectFilter([filter]));
  const end = Math.min(offset + limit, rows.length);
  yield* sortBetween(rows, offset, end, (one, other) => subjects.compareKeys(one, other));
  const key = new Slice();
  const describe = (row: number): string => `${JSON.stringify(subjects.key(row, key).text())}:${subjects.count(row)}`;
  const parts: string[] = [];
  for (let at = offset; at < end; at += WRITTEN_PER_TURN) {
    if (at > offset) yield 0;
    const part = rows.slice(at, Math.min(at + WRITTEN_PER_TURN, end));
    parts.push(part.map(describe).join());
  }
  return { total: rows.length, countsJson: parts.length > 0 ? `{${parts.join()}}` : "" };
}

/**
 * Puts the distinct items that belong between two positions there, in order. It is a quicksort that skips the ranges
 * outside them and can pause, since the built-in sort would block for a second on a million.
 */
function* sortBetween(
  items: number[],
  from: number,
  to: number,
  compare: (one: number, other: number) => number,
): Work {
  const ranges = [[0, items.length]];
  for (let range = ranges.pop(), steps = 0; range; range = ranges.pop()) {
    const [start, end] = range;
    if (end - start < 2 || end <= from || start >= to) continue;
    // A scattered pivot, since subjects often arrive in order.
    swap(items, start, start + ((Math.imul(steps + 1, 0x9e3779b1) >>> 0) % (end - start)));
    let pivot = start;
    for (let at = start + 1; at < end; at++) {
      if (compare(items[at], items[start]) < 0) swap(items, ++pivot, at);
      if (++steps % STEPS_PER_TURN === 0) yield 0;
    }
    swap(items, start, pivot);
    ranges.push([start, pivot], [pivot + 1, end]);
  }
}

function swap(items: number[], one: number, other: number): void {
  const item = items[one];
  items[one] = items[other];
  items[other] = item;
}
