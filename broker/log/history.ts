import type { Region } from "../model/bytes.ts";
import { entryIndex, EntryKind, entryKind, entryMembers, entryTerm, type Member } from "../model/entry.ts";

export interface TermStart {
  index: number;
  term: number;
}

/** What consensus needs to know of a log without reading it: the term of each entry, and the members. */
export class History {
  #terms: TermStart[];
  #changes: { index: number; members: Member[] }[];

  constructor(terms: TermStart[], index: number, members: Member[]) {
    this.#terms = [...terms];
    this.#changes = [{ index, members }];
  }

  /** The latest members, which count from the moment that they are appended. */
  get members(): readonly Member[] {
    return this.#changes[this.#changes.length - 1].members;
  }

  get membersIndex(): number {
    return this.#changes[this.#changes.length - 1].index;
  }

  membersAt(index: number): Member[] {
    return (this.#changes.findLast((change) => change.index <= index) ?? this.#changes[0]).members;
  }

  /** For an index within the log, or just before it. */
  termStartAt(index: number): TermStart {
    const terms = this.#terms;
    let position = terms.length - 1;
    while (position > 0 && terms[position].index > index) position--;
    return terms[position];
  }

  termsBetween(firstIndex: number, lastIndex: number): TermStart[] {
    const first = this.termStartAt(firstIndex);
    return this.#terms.filter((start) => start.index >= first.index && start.index <= lastIndex);
  }

  add(region: Region, at: number): void {
    const index = entryIndex(region, at);
    const term = entryTerm(region, at);
    if (term !== this.#terms[this.#terms.length - 1].term) this.#terms.push({ index, term });
    if (entryKind(region, at) === EntryKind.members) this.#changes.push({ index, members: entryMembers(region, at) });
  }

  dropFrom(index: number): void {
    this.#terms = this.#terms.filter((start) => start.index < index);
    this.#changes = this.#changes.filter((change) => change.index < index);
  }
}
