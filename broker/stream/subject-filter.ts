import { Slice } from "../model/bytes.ts";
import { hasWildcard, subjectMatches } from "../model/subjects.ts";

/** The subjects that match any of some filters, or all subjects if there are none. */
export class SubjectFilter {
  readonly takesAll: boolean;
  /** The literals, then the wildcards. */
  readonly patterns: readonly Slice[];
  /** Those that name a subject outright. */
  readonly literals: readonly Slice[];
  readonly wildcards: readonly Slice[];

  constructor(filters: readonly string[]) {
    this.takesAll = filters.length === 0 || filters.some((filter) => filter === "" || filter === ">");
    const distinct = this.takesAll ? [] : [...new Set(filters)];
    this.literals = distinct.filter((filter) => !hasWildcard(filter)).map((filter) => Slice.ofText(filter));
    this.wildcards = distinct.filter(hasWildcard).map((filter) => Slice.ofText(filter));
    this.patterns = [...this.literals, ...this.wildcards];
  }

  matches(subject: Slice): boolean {
    if (this.takesAll) return true;
    for (const pattern of this.patterns) if (subjectMatches(pattern, subject)) return true;
    return false;
  }
}
