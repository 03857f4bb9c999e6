import { Slice } from "../model/bytes.ts";
import { SubjectTree } from "../model/subject-tree.ts";
import { hasWildcard, subjectMatches } from "../model/subjects.ts";

/** More patterns than this are matched through a tree. */
const MAX_TRIED_IN_TURN = 16;
const FOUND: true[] = [];

/** The subjects that match any of some filters, or all subjects if there are none. */
export class SubjectFilter {
  readonly takesAll: boolean;
  /** The literals, then the wildcards. */
  readonly patterns: readonly Slice[];
  /** Those that name a subject outright. */
  readonly literals: readonly Slice[];
  readonly wildcards: readonly Slice[];
  readonly #tree: SubjectTree<true> | undefined;

  constructor(filters: readonly string[]) {
    this.takesAll = filters.length === 0 || filters.some((filter) => filter === "" || filter === ">");
    const distinct = this.takesAll ? [] : [...new Set(filters)];
    this.literals = distinct.filter((filter) => !hasWildcard(filter)).map((filter) => Slice.ofText(filter));
    this.wildcards = distinct.filter(hasWildcard).map((filter) => Slice.ofText(filter));
    this.patterns = [...this.literals, ...this.wildcards];
    if (this.patterns.length <= MAX_TRIED_IN_TURN) return;
    // Tokens that were chosen to collide cost no more than trying each pattern would, so the seed is fixed.
    this.#tree = new SubjectTree(0);
    for (const pattern of this.patterns) this.#tree.insert(pattern, true);
  }

  matches(subject: Slice): boolean {
    if (this.takesAll) return true;
    if (this.#tree) return this.#tree.match(subject, FOUND) > 0;
    for (const pattern of this.patterns) if (subjectMatches(pattern, subject)) return true;
    return false;
  }
}
