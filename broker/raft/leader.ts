import { Slice } from "../model/bytes.ts";
import type { Member } from "../model/entry.ts";
import type { Appended, RaftBody } from "./messages.ts";
import { majorityOf, type RaftLog, type RaftPorts } from "./ports.ts";
import { Progress } from "./progress.ts";

const RESEND_TICKS = 3;
/** A follower whose broker is alive but which answers nothing for this long, as on a hung disk, counts as away. */
const STUCK_TICKS = 50;
const NO_QUORUM_TICKS = 10;
/** A follower that has caught up may trail for this long, as in a burst, and still count as keeping up. */
const TRAILING_TICKS = 10;
const NO_ENTRIES = new Slice();

/** One term of leadership: replication, commit, and the confirmation of reads. */
export class Leader {
  readonly term: number;
  commitIndex: number;
  readonly followers: Map<string, Progress> = new Map();
  ticks = 0;
  readonly #self: string;
  readonly #log: RaftLog;
  readonly #ports: RaftPorts;
  /** The first entry of this term. Earlier ones commit only with it. */
  readonly #firstIndex: number;
  #commitAtLastTick = 0;
  #round = 0;
  #quorumlessTicks = 0;

  constructor(
    self: string,
    term: number,
    commitIndex: number,
    members: readonly Member[],
    log: RaftLog,
    ports: RaftPorts,
  ) {
    this.#self = self;
    this.term = term;
    this.commitIndex = commitIndex;
    this.#log = log;
    this.#ports = ports;
    this.#firstIndex = log.lastIndex + 1;
    this.changeMembers(members);
  }

  /** Whether all that the log held at the election is committed. */
  get established(): boolean {
    return this.commitIndex >= this.#firstIndex;
  }

  get mayChangeMembers(): boolean {
    return this.established && this.commitIndex >= this.#log.membersIndex;
  }

  /** With a voter away, an entry commits only when a majority has marked it. */
  get needsMarks(): boolean {
    for (const follower of this.followers.values()) {
      if (follower.member.voter && (follower.probing || !this.isPresent(follower))) return true;
    }
    return false;
  }

  /** Whether every follower is there, has the whole log, and knows that it is committed. */
  get settled(): boolean {
    const { lastIndex } = this.#log;
    for (const follower of this.followers.values()) {
      const told = follower.sentCommitIndex === lastIndex && follower.round === this.#round;
      if (!told || follower.behindTicks > 0 || follower.syncedIndex < lastIndex || !this.isPresent(follower))
        return false;
    }
    return this.commitIndex === lastIndex;
  }

  get confirmedRound(): number {
    return this.#reachedByMajority(this.#round, (follower) => follower.round);
  }

  isPresent(follower: Progress): boolean {
    return follower.unansweredTicks < STUCK_TICKS && this.#ports.reachable(follower.member.broker);
  }

  /** Whether it has caught up on its present connection, and keeps up. */
  isCurrent(follower: Progress): boolean {
    return this.isPresent(follower) && (this.#hasRecent(follower) || follower.behindTicks <= TRAILING_TICKS);
  }

  /** The new members may differ from the old by one voter at most. */
  changeMembers(members: readonly Member[]): void {
    const before = new Map(this.followers);
    this.followers.clear();
    for (const member of members) {
      if (member.replica === this.#self) continue;
      const follower = before.get(member.replica) ?? new Progress(member, this.#log.lastIndex + 1, this.ticks);
      follower.member = member;
      this.followers.set(member.replica, follower);
    }
    this.#log.appendMembers(this.term, members);
  }

  /** Once `confirmedRound` reaches the result, no later leader had been elected when this was called. */
  beginRound(): number {
    return ++this.#round;
  }

  /** Sends each follower what it lacks, as far as its window allows. */
  replicate(): void {
    for (const follower of this.followers.values()) {
      if (this.#ports.reachable(follower.member.broker)) this.#feed(follower);
    }
  }

  /** Tells followers of a commit that no append has carried. */
  announceCommit(): void {
    for (const follower of this.followers.values()) {
      if (follower.probing || follower.sentCommitIndex >= Math.min(this.commitIndex, follower.nextIndex - 1)) continue;
      this.#append(follower, NO_ENTRIES);
    }
  }

  /** Call when this replica's own log is further synced or marked. */
  advanceCommit(): void {
    let everywhere = this.#log.syncedIndex;
    for (const { member, syncedIndex } of this.followers.values()) {
      if (member.voter) everywhere = Math.min(everywhere, syncedIndex);
    }
    const index = Math.max(
      everywhere,
      this.#reachedByMajority(this.#log.markedIndex, (follower) => follower.markedIndex),
    );
    if (index >= this.#firstIndex && index > this.commitIndex) this.commitIndex = index;
  }

  appended(from: string, answer: Appended): void {
    this.#heardFrom(from)?.appended(answer);
    this.advanceCommit();
  }

  rejected(from: string, previousIndex: number, hintIndex: number): void {
    const follower = this.#heardFrom(from);
    if (!follower) return;
    if (follower.probing ? previousIndex !== follower.nextIndex - 1 : previousIndex <= follower.syncedIndex) return;
    if (previousIndex <= follower.syncedIndex) follower.lostAfter(hintIndex);
    follower.probeFrom(hintIndex + 1);
  }

  /** What was sent to that broker may have been lost. */
  restart(broker: string): void {
    for (const follower of this.followers.values()) {
      if (follower.member.broker === broker) follower.probeFrom(this.#log.lastIndex + 1);
    }
  }

  /** Returns whether a majority is still with this leader. */
  tick(): boolean {
    this.ticks++;
    for (const follower of this.followers.values()) {
      follower.behindTicks = this.#hasRecent(follower) ? 0 : follower.behindTicks + 1;
      const owesAnswer = follower.probing || follower.syncedIndex < this.#log.lastIndex || follower.round < this.#round;
      if (!owesAnswer && this.commitIndex === this.#log.lastIndex) continue;
      if (++follower.unansweredTicks % RESEND_TICKS === 0) this.#append(follower, NO_ENTRIES);
    }
    this.#commitAtLastTick = this.commitIndex;
    this.announceCommit();
    const hasQuorum = this.#reachedByMajority(1, (follower) => Number(this.isPresent(follower))) === 1;
    this.#quorumlessTicks = hasQuorum ? 0 : this.#quorumlessTicks + 1;
    return this.#quorumlessTicks <= NO_QUORUM_TICKS;
  }

  #hasRecent({ probing, syncedIndex }: Progress): boolean {
    return !probing && syncedIndex >= Math.max(this.#commitAtLastTick, this.#firstIndex);
  }

  #heardFrom(replica: string): Progress | undefined {
    const follower = this.followers.get(replica);
    if (!follower) return undefined;
    follower.unansweredTicks = 0;
    follower.heardAt = this.ticks;
    return follower;
  }

  #feed(follower: Progress): void {
    const log = this.#log;
    if (follower.nextIndex < log.firstIndex) follower.probeFrom(log.firstIndex);
    if (follower.probing && !follower.probeSent) {
      follower.probeSent = true;
      this.#append(follower, NO_ENTRIES);
    }
    while (!follower.probing && follower.windowOpen && follower.nextIndex <= log.lastIndex) {
      const run = log.entries(follower.nextIndex);
      if (!run) break;
      this.#append(follower, new Slice(run.region, run.start, run.end));
      follower.sent(run.lastIndex, run.end - run.start);
    }
    if (follower.sentRound < this.#round) this.#append(follower, NO_ENTRIES);
  }

  #append(follower: Progress, entries: Slice): void {
    const previousIndex = Math.max(follower.nextIndex, this.#log.firstIndex) - 1;
    const body: RaftBody = {
      kind: "append",
      previousIndex,
      previousTerm: this.#log.termStartAt(previousIndex).term,
      commitIndex: this.commitIndex,
      round: this.#round,
      markNow: this.needsMarks,
      oldest: previousIndex < this.#log.firstIndex,
      entries,
    };
    follower.sentCommitIndex = Math.min(this.commitIndex, previousIndex);
    follower.sentRound = this.#round;
    this.#ports.send(follower.member.broker, { term: this.term, from: this.#self, to: follower.member.replica, body });
  }

  /** A leader is always a voter: it hands over before it is removed. */
  #reachedByMajority(own: number, valueOf: (follower: Progress) => number): number {
    if (this.followers.size === 0) return own;
    const values = [own];
    for (const follower of this.followers.values()) if (follower.member.voter) values.push(valueOf(follower));
    return values.sort((left, right) => right - left)[majorityOf(values.length) - 1];
  }
}
