import { isBehind, type Member } from "../model/entry.ts";
import { Follower } from "./follower.ts";
import { Leader } from "./leader.ts";
import type { RaftBody, RaftMessage } from "./messages.ts";
import { majorityOf, type RaftLog, type RaftPorts } from "./ports.ts";

/** Short, because the count starts only when the leader is known to be gone. */
const MIN_ELECTION_TICKS = 2;
const ELECTION_SPREAD_TICKS = 4;
/** The spread widens after each election without a result, in case the disks are slower than it. */
const MAX_ELECTION_SPREAD_TICKS = 30;
/** After a start, a leader gets this long to make itself known. */
const FIRST_ELECTION_TICKS = 5;

export interface RaftStart {
  replica: string;
  broker: string;
  term: number;
  vote: string;
  commitIndex: number;
}

/**
 * One replica's part in consensus: terms, elections, and the role that follows from them. A leader sends no heartbeats.
 * Its claim holds while its broker's do, until it resigns or the connection ends.
 */
export class Raft {
  term: number;
  leader: Leader | undefined;
  follower: Follower | undefined;
  /** The replica that each broker last said it has. */
  readonly replicasByBroker: Map<string, string> = new Map();
  readonly #self: Member;
  readonly #log: RaftLog;
  readonly #ports: RaftPorts;
  #vote: string;
  /** Known from earlier roles. */
  #commitIndex: number;
  #campaign: { trial: boolean; votes: Set<string> } | undefined;
  #claimHolds = false;
  /** Appends may still arrive after the resignation that overtook them. */
  #resignedTerm = 0;
  #ticksToElection: number;
  #spreadTicks = ELECTION_SPREAD_TICKS;

  constructor(start: RaftStart, log: RaftLog, ports: RaftPorts) {
    this.#self = { replica: start.replica, broker: start.broker, voter: true };
    this.#log = log;
    this.#ports = ports;
    // Entries may reach the disk before their term does.
    this.term = Math.max(start.term, this.#lastTerm);
    this.#vote = this.term === start.term ? start.vote : "";
    this.#commitIndex = start.commitIndex;
    this.#ticksToElection = FIRST_ELECTION_TICKS + this.#electionTicks();
  }

  get commitIndex(): number {
    return (this.leader ?? this.follower)?.commitIndex ?? this.#commitIndex;
  }

  get isVoter(): boolean {
    return this.#log.members.some((member) => member.voter && member.replica === this.#self.replica);
  }

  get hasLeader(): boolean {
    if (this.leader) return true;
    return this.follower !== undefined && this.#claimHolds && this.#ports.reachable(this.follower.leaderBroker);
  }

  tick(): void {
    if (this.leader && !this.leader.tick()) this.stepDown();
    if (this.hasLeader) {
      this.#spreadTicks = ELECTION_SPREAD_TICKS;
      this.#ticksToElection = this.#electionTicks();
    } else if (--this.#ticksToElection <= 0) {
      this.campaign();
    }
  }

  /** Begins with a trial, so that a replica which cannot win disturbs nobody. */
  campaign(trial: boolean = true): void {
    if (!trial) this.#spreadTicks = Math.min(this.#spreadTicks * 2, MAX_ELECTION_SPREAD_TICKS);
    this.#ticksToElection = this.#electionTicks();
    if (!this.isVoter || this.leader || this.#log.shortOf) return;
    if (!trial) this.#enterTerm(this.term + 1, this.#self.replica);
    this.#campaign = { trial, votes: new Set() };
    for (const member of this.#log.members) this.#askVote(member);
    this.#count(this.#self.replica);
  }

  /** Leads as the only member, whatever the log says. Only for a group that was founded anew from this replica. */
  seize(): void {
    this.#enterTerm(this.term + 1, this.#self.replica);
    this.#lead([this.#self]);
  }

  /** A replica never leads the same term twice. */
  stepDown(): void {
    this.#commitIndex = this.commitIndex;
    this.leader = undefined;
    this.follower = undefined;
    this.#campaign = undefined;
  }

  /** The successor must have the whole log. */
  handOver(successor: Member): void {
    this.#send(successor.broker, successor.replica, { kind: "takeOver" });
    this.stepDown();
    this.#ticksToElection += FIRST_ELECTION_TICKS;
  }

  /** Tells a broker which replica is here, so that a leader there need not wait to find out. */
  greet(broker: string): void {
    this.#send(broker, "", { kind: "hello" });
  }

  identify(broker: string): void {
    this.#send(broker, "", { kind: "identify" });
  }

  resigned(broker: string, term: number): void {
    this.#resignedTerm = Math.max(this.#resignedTerm, term);
    if (term >= this.term && this.follower?.leaderBroker === broker) this.#claimHolds = false;
  }

  /** The connection to the broker has ended, or is new. */
  connectionChanged(broker: string): void {
    this.replicasByBroker.delete(broker);
    this.leader?.restart(broker);
    if (this.follower?.leaderBroker === broker) this.#claimHolds = false;
  }

  /** The log is further synced or marked. */
  logAdvanced(): void {
    this.leader?.advanceCommit();
    this.follower?.report();
  }

  /** After a truncation or a catch-up. The log is committed up to its checkpoint. */
  logReplaced(checkpointIndex: number): void {
    this.#commitIndex = Math.max(this.commitIndex, checkpointIndex);
    if (!this.follower) return;
    this.follower.commitIndex = this.#commitIndex;
    this.greet(this.follower.leaderBroker);
  }

  step(broker: string, { term, from, to, body }: RaftMessage): void {
    if (body.kind === "hello") {
      this.#greeted(broker, from);
    } else if (to !== this.#self.replica) {
      this.greet(broker);
    } else if (body.kind === "askVote" && body.trial) {
      const granted = term > this.term && !this.hasLeader && this.#isUpToDate(body);
      this.#send(broker, from, { kind: "vote", trial: true, granted }, granted ? term : this.term);
    } else if (body.kind === "vote" && body.trial && body.granted) {
      if (this.#campaign?.trial && term === this.term + 1) this.#count(from);
    } else if (term < this.term) {
      // Any answer carries the newer term.
      if (body.kind === "append") this.#send(broker, from, { kind: "rejected", previousIndex: 0, hintIndex: 0 });
    } else {
      if (term > this.term) this.#enterTerm(term, "");
      this.#stepInTerm(broker, from, body);
    }
  }

  #stepInTerm(broker: string, from: string, body: RaftBody): void {
    switch (body.kind) {
      case "append":
        this.#claimHolds = this.term > this.#resignedTerm;
        if (this.#claimHolds || !this.#campaign?.trial) this.#campaign = undefined;
        this.follower ??= new Follower(broker, this.commitIndex, this.#log, this.#ports, (answer) =>
          this.#send(broker, from, answer),
        );
        return this.follower.append(body);
      case "appended":
        return this.leader?.appended(from, body);
      case "rejected":
        return this.leader?.rejected(from, body.previousIndex, body.hintIndex);
      case "askVote":
        return this.#send(broker, from, { kind: "vote", trial: false, granted: this.#voteFor(from, body) });
      case "vote":
        if (body.granted && this.#campaign?.trial === false) this.#count(from);
        return;
      case "takeOver":
        return this.campaign(false);
    }
  }

  #greeted(broker: string, replica: string): void {
    const member = this.#log.members.find((candidate) => candidate.replica === replica);
    this.replicasByBroker.set(broker, replica);
    if (!member) return;
    this.leader?.restart(broker);
    this.#askVote(member);
  }

  #voteFor(candidate: string, log: { lastIndex: number; lastTerm: number }): boolean {
    if (this.#vote !== "" || this.follower || !this.#isUpToDate(log)) return this.#vote === candidate;
    this.#vote = candidate;
    this.#ports.saveVote(this.term, candidate);
    this.#ticksToElection = FIRST_ELECTION_TICKS + this.#electionTicks();
    return true;
  }

  #askVote(member: Member): void {
    if (!this.#campaign || !member.voter || member.replica === this.#self.replica) return;
    const { trial } = this.#campaign;
    const body: RaftBody = { kind: "askVote", trial, lastIndex: this.#log.lastIndex, lastTerm: this.#lastTerm };
    this.#send(member.broker, member.replica, body, trial ? this.term + 1 : this.term);
  }

  #count(voter: string): void {
    if (!this.#campaign) return;
    const { trial, votes } = this.#campaign;
    votes.add(voter);
    const voters = this.#log.members.filter((member) => member.voter);
    if (voters.filter((member) => votes.has(member.replica)).length < majorityOf(voters.length)) return;
    if (trial) this.campaign(false);
    else this.#lead(this.#log.members);
  }

  #lead(members: readonly Member[]): void {
    this.#campaign = undefined;
    this.leader = new Leader(this.#self.replica, this.term, this.commitIndex, members, this.#log, this.#ports);
  }

  #enterTerm(term: number, vote: string): void {
    this.stepDown();
    this.term = term;
    this.#vote = vote;
    this.#ports.saveVote(term, vote);
  }

  #isUpToDate({ lastIndex, lastTerm }: { lastIndex: number; lastTerm: number }): boolean {
    const candidate = { term: lastTerm, index: lastIndex };
    const own = { term: this.#lastTerm, index: this.#log.lastIndex };
    return !isBehind(candidate, own) && !isBehind(candidate, this.#log.shortOf ?? own);
  }

  get #lastTerm(): number {
    return this.#log.termStartAt(this.#log.lastIndex).term;
  }

  #electionTicks(): number {
    return MIN_ELECTION_TICKS + Math.floor(this.#ports.fraction() * this.#spreadTicks);
  }

  #send(broker: string, to: string, body: RaftBody, term: number = this.term): void {
    this.#ports.send(broker, { term, from: this.#self.replica, to, body });
  }
}
