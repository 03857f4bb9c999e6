import type { Slice } from "../model/bytes.ts";
import { SubjectTree } from "../model/subject-tree.ts";
import { SubjectFilter } from "./subject-filter.ts";

export interface Watch {
  /** Resolves at the first match, committed or not, or when cancelled: to the last sequence that was no match, or 0. */
  readonly clearUpTo: Promise<number>;
  cancel(): void;
}

type End = () => void;

/** Tells of the next message on some subjects. A message costs only the watches that it matches. */
export class Arrivals {
  readonly #all = new Set<End>();
  readonly #broad = new Set<End>();
  // Filters that were chosen to collide cost no more than trying each would, so the seed is fixed.
  readonly #byFilter = new SubjectTree<End>(0);
  readonly #found: End[] = [];
  /** The last message that was shown to the watches. */
  #unmatched = 0;

  /** No filters take every subject. */
  watch(filters: readonly string[]): Watch {
    const { takesAll, patterns } = new SubjectFilter(filters);
    let end!: End;
    const clearUpTo = new Promise<number>((resolve) => {
      end = () => {
        if (!this.#all.delete(end)) return;
        this.#broad.delete(end);
        for (const pattern of patterns) this.#byFilter.remove(pattern, end);
        resolve(this.#unmatched);
      };
    });
    this.#all.add(end);
    if (takesAll) this.#broad.add(end);
    for (const pattern of patterns) this.#byFilter.insert(pattern, end);
    return { clearUpTo, cancel: end };
  }

  stored(sequence: number, subject: Slice): void {
    if (this.#all.size === 0) return;
    if (this.#broad.size > 0) for (const end of this.#broad) end();
    for (let left = this.#byFilter.match(subject, this.#found); left > 0; left--) this.#found[left - 1]();
    this.#unmatched = sequence;
  }

  cancelAll(): void {
    for (const end of this.#all) end();
  }
}
