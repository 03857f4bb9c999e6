import { Slice } from "../model/bytes.ts";
import { hasWildcard, subjectMatches } from "../model/subjects.ts";

/** The subjects that match any of some filters, or all subjects if there are none. */
export class SubjectFilter {
  readonly takesAll: boolean;
  /** Whether it names its subjects outright. */
  readonly literal: boolean;
  readonly patterns: readonly Slice[];

  constructor(filters: readonly string[]) {
    this.takesAll = filters.length === 0 || filters.some((filter) => filter === "" || filter === ">");
    this.literal = !this.takesAll && !filters.some(hasWildcard);
    this.patterns = this.takesAll ? [] : [...new Set(filters)].map((filter) => Slice.ofText(filter));
  }

  matches(subject: Slice): boolean {
    if (this.takesAll) return true;
    for (const pattern of this.patterns) if (subjectMatches(pattern, subject)) return true;
    return false;
  }
}
