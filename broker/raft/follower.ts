import { Slice } from "../model/bytes.ts";
import { entryIndex, entryLength, entryTerm } from "../model/entry.ts";
import type { Append, RaftBody } from "./messages.ts";
import type { RaftLog, RaftPorts } from "./ports.ts";

/** Following one leader for one term. */
export class Follower {
  readonly leaderBroker: string;
  commitIndex: number;
  /** As the leader last stated it. */
  leaderCommitIndex = Infinity;
  needsMarks = false;
  readonly #log: RaftLog;
  readonly #ports: RaftPorts;
  readonly #answer: (body: RaftBody) => void;
  /** The log equals the leader's up to here. */
  #acceptedIndex = 0;
  #round = 0;

  constructor(
    leaderBroker: string,
    commitIndex: number,
    log: RaftLog,
    ports: RaftPorts,
    answer: (body: RaftBody) => void,
  ) {
    this.leaderBroker = leaderBroker;
    this.commitIndex = commitIndex;
    this.#log = log;
    this.#ports = ports;
    this.#answer = answer;
  }

  append(append: Append): void {
    const { previousIndex, entries } = append;
    const log = this.#log;
    this.#round = Math.max(this.#round, append.round);
    this.needsMarks = append.markNow;
    this.leaderCommitIndex = append.commitIndex;
    if (previousIndex > log.lastIndex || !this.#matches(previousIndex, append.previousTerm)) {
      this.#mismatch(append);
      return;
    }

    const { region, end } = entries;
    let at = entries.start;
    let index = previousIndex;
    for (; at < end && index < log.lastIndex; at += entryLength(region, at), index++) {
      if (this.#matches(entryIndex(region, at), entryTerm(region, at))) continue;
      this.#ports.truncate(index);
      return;
    }
    if (at < end) log.append(new Slice(region, at, end));
    this.#acceptedIndex = Math.max(this.#acceptedIndex, at < end ? log.lastIndex : index);
    this.commitIndex = Math.max(this.commitIndex, Math.min(append.commitIndex, this.#acceptedIndex));
    // New entries are answered when they are synced, which without a disk to wait for is at once.
    if (at === end || log.syncedIndex === log.lastIndex) this.report();
  }

  report(): void {
    const acceptedIndex = this.#acceptedIndex;
    this.#answer({
      kind: "appended",
      acceptedIndex,
      syncedIndex: Math.min(acceptedIndex, this.#log.syncedIndex),
      markedIndex: Math.min(acceptedIndex, this.#log.markedIndex),
      round: this.#round,
    });
  }

  /** What is committed is the same in every log, and its terms may be forgotten. */
  #matches(index: number, term: number): boolean {
    return index <= this.commitIndex || this.#log.termStartAt(index).term === term;
  }

  #mismatch({ previousIndex, oldest }: Append): void {
    const log = this.#log;
    if (oldest) {
      this.#ports.catchUp(this.leaderBroker);
      this.report();
      return;
    }
    const hintIndex = previousIndex > log.lastIndex ? log.lastIndex : log.termStartAt(previousIndex).index - 1;
    this.#answer({ kind: "rejected", previousIndex, hintIndex: Math.max(hintIndex, this.commitIndex) });
  }
}
