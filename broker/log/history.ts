import type { Region } from "../model/bytes.ts";
import { entryIndex, EntryKind, entryKind, entryMembers, entryTerm, type Member } from "../model/entry.ts";

export interface TermStart {
  index: number;
  term: number;
}

/** What consensus needs to know of a log without reading it: the term of each entry, and the members. */
export class History {
  /** The latest members, which count from the moment that they are appended. */
  members: Member[];
  membersIndex: number;
  readonly #terms: TermStart[];

  constructor(terms: TermStart[], index: number, members: Member[]) {
    this.#terms = [...terms];
    this.members = members;
    this.membersIndex = index;
  }

  /** For an index within the log, or just before it. */
  termStartAt(index: number): TermStart {
    const terms = this.#terms;
    let position = terms.length - 1;
    while (position > 0 && terms[position].index > index) position--;
    return terms[position];
  }

  termsFrom(firstIndex: number): TermStart[] {
    const first = this.termStartAt(firstIndex);
    return this.#terms.filter((start) => start.index >= first.index);
  }

  add(region: Region, at: number): void {
    const index = entryIndex(region, at);
    const term = entryTerm(region, at);
    if (term !== this.#terms[this.#terms.length - 1].term) this.#terms.push({ index, term });
    if (entryKind(region, at) !== EntryKind.members) return;
    this.members = entryMembers(region, at);
    this.membersIndex = index;
  }
}
