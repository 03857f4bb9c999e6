import { Slice } from "../model/bytes.ts";
import { subjectMatches } from "../model/subjects.ts";
import { STEPS_PER_TURN, type Work } from "./context.ts";
import type { SubjectFilter } from "./subject-filter.ts";
import type { SubjectTable } from "./subject-table.ts";
import { sieveOf, type Sieve } from "./token-prints.ts";

const EVERYTHING = [Slice.ofText(">")];
/** Passing over this many rows by their prints costs as much as one step. */
const SIFTED_PER_STEP = 64;

/** The rows of the subjects that match, each once. */
export function* rowsMatching(subjects: SubjectTable, filter: SubjectFilter): Work<number[]> {
  const rows = filter.literals.map((subject) => subjects.find(subject)).filter((row) => row >= 0);
  const patterns = filter.takesAll ? EVERYTHING : filter.wildcards;
  let steps = 0;
  for (const pattern of patterns) {
    const sieve = sieveOf(pattern);
    for (let row = 0; row < subjects.rowLimit; row += STEPS_PER_TURN) {
      steps += sift(subjects, pattern, sieve, row, Math.min(row + STEPS_PER_TURN, subjects.rowLimit), rows);
      if (steps < STEPS_PER_TURN) continue;
      steps = 0;
      yield 0;
    }
  }
  if (patterns.length === 0 || filter.patterns.length <= 1) return rows;
  const seen = new Uint8Array(subjects.rowLimit);
  return rows.filter((row) => seen[row] === 0 && (seen[row] = 1));
}

/** Returns the steps that it took. */
function sift(subjects: SubjectTable, pattern: Slice, sieve: Sieve, from: number, to: number, into: number[]): number {
  const { prints } = subjects;
  const subject = new Slice();
  let steps = (to - from) / SIFTED_PER_STEP;
  for (let row = prints.next(sieve, from, to); row < to; row = prints.next(sieve, row + 1, to), steps++) {
    if (subjects.count(row) > 0 && subjectMatches(pattern, subjects.key(row, subject))) into.push(row);
  }
  return steps;
}
