import { Slice } from "../model/bytes.ts";
import { STEPS_PER_TURN, type Work } from "./context.ts";
import type { SubjectFilter } from "./subject-filter.ts";
import type { SubjectTable } from "./subject-table.ts";
import { sieveOf, type Sieve, type TokenPrints } from "./token-prints.ts";

const EVERYTHING = sieveOf(Slice.ofText(">"));
/** Passing over this many rows by their prints costs as much as one step. */
const SIFTED_PER_STEP = 16;
/** With more wildcard filters than this, reading every subject once is cheaper than a pass for each. */
const MAX_PASSES = 32;

/** The rows of the subjects that match, each once. */
export function* rowsMatching(subjects: SubjectTable, filter: SubjectFilter): Work<number[]> {
  const { takesAll, literals, wildcards, patterns } = filter;
  const rows = literals.map((subject) => subjects.find(subject)).filter((row) => row >= 0);
  const sieves = takesAll || wildcards.length > MAX_PASSES ? [EVERYTHING] : wildcards.map(sieveOf);
  const seen = sieves.length > 0 && patterns.length > 1 ? new Uint8Array(subjects.rowLimit) : undefined;
  if (seen) for (const row of rows) seen[row] = 1;
  const subject = new Slice();
  const consider = (row: number): void => {
    if (subjects.count(row) === 0 || seen?.[row] === 1 || !filter.matches(subjects.key(row, subject))) return;
    if (seen) seen[row] = 1;
    rows.push(row);
  };
  let steps = 0;
  for (const sieve of sieves) {
    for (let row = 0; row < subjects.rowLimit; row += STEPS_PER_TURN) {
      steps += sift(subjects.prints, sieve, row, Math.min(row + STEPS_PER_TURN, subjects.rowLimit), consider);
      if (steps < STEPS_PER_TURN) continue;
      steps = 0;
      yield 0;
    }
  }
  return rows;
}

/** Returns the steps that it took. */
function sift(prints: TokenPrints, sieve: Sieve, from: number, to: number, consider: (row: number) => void): number {
  let steps = (to - from) / SIFTED_PER_STEP;
  for (let row = prints.next(sieve, from, to); row < to; row = prints.next(sieve, row + 1, to), steps++) consider(row);
  return steps;
}
