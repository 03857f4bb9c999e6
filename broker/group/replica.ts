import type { AcceptedLoss } from "../catalog/catalog.ts";
import { sleep } from "../host/waiting.ts";
import type { Mark } from "../log/marks.ts";
import type { Leader } from "../raft/leader.ts";
import type { Placement } from "../raft/membership.ts";
import type { RaftMessage } from "../raft/messages.ts";
import type { Progress } from "../raft/progress.ts";
import { Raft } from "../raft/raft.ts";
import { fetchLog, readChunk, TransferError } from "./catch-up.ts";
import type { Checkpointer } from "./checkpointer.ts";
import type { ChunkRequest, GroupAddress, GroupEnvironment } from "./environment.ts";
import type { Machine } from "./machine.ts";
import { Mender } from "./mender.ts";
import type { ReplicaFiles } from "./replica-files.ts";
import { ReplicaLog, type LogSettings } from "./replica-log.ts";
import { laggardsOf, stepTowards, successorsOf } from "./steward.ts";
import { Tenure, type Leadership, type TenureEnding } from "./tenure.ts";

/** A handover that has not ended by then becomes a plain resignation. */
const HANDOVER_TICKS = 20;
/** A replica whose broker is leaving stands for election only after the others have had this long. */
const RETIRED_PATIENCE_TICKS = 20;
const REST_TICKS = 20;
const MEND_PATIENCE_MS = 500;

/** What a kind of group adds to a replica. */
export interface GroupRole<State extends Machine, Decider extends Leadership> extends LogSettings<State> {
  /** Followers act on commits at once, and checkpoint them soon. */
  eager: boolean;
  lead(tenure: Tenure, machine: State): Decider;
  /** Undefined while it is not known, which leaves the members as they are. */
  placement(): Placement | undefined;
  /** May be called without a change. The machine is a new one after a truncation or a catch-up. */
  committed?(machine: State, index: number): void;
}

interface Handover {
  preferred: string | undefined;
  ticksLeft: number;
  done: (() => void)[];
}

/** One member of a group at work: it gives consensus its log, clock and network, and runs the decider while it leads. */
export class Replica<State extends Machine = Machine, Decider extends Leadership = Leadership> {
  readonly store: ReplicaLog<State>;
  readonly raft: Raft;
  readonly mender: Mender;
  tenure: Tenure<Decider> | undefined;
  leaderlessTicks = 0;
  electionsTotal = 0;
  /** As of the last tick. A follower that has this much is keeping up. */
  recentCommitIndex = 0;
  /** Its broker is leaving, so it avoids leading. */
  retired = false;
  /** Called whenever it may have stopped being `dormant`. */
  stirred: () => void = () => {};
  readonly #environment: GroupEnvironment;
  readonly #role: GroupRole<State, Decider>;
  readonly #mark: Mark;
  readonly #checkpointer: Checkpointer;
  /** Messages that wait for a vote to be durable. */
  #unsent: [broker: string, message: RaftMessage][] = [];
  #unsavedVotes = 0;
  #turnScheduled = false;
  /** While the log is being replaced, or once it is closed, consensus gets no input. */
  #suspended = false;
  #closed = false;
  #replacing: Promise<void> | undefined;
  #fetching: Promise<void> | undefined;
  #suspect: string | undefined;
  #handover: Handover | undefined;
  #quietTicks = 0;
  /** Whether, as of the last look, the members that it leads were not those of the placement. */
  #steering = false;

  private constructor(
    environment: GroupEnvironment,
    store: ReplicaLog<State>,
    mark: Mark,
    role: GroupRole<State, Decider>,
  ) {
    const { broker, network, host } = environment;
    const { replica } = store.files.identity;
    this.#environment = environment;
    this.store = store;
    this.#mark = mark;
    this.#role = role;
    this.mender = new Mender(environment, store, role.eager, role.logger);
    this.#checkpointer = this.mender.checkpointer;
    const start = { replica, broker, term: mark.term, vote: mark.vote, commitIndex: store.checkpoint.index };
    this.raft = new Raft(start, store, {
      send: (to, message) => this.#send(to, message),
      saveVote: (term, vote) => this.#saveVote(term, vote),
      truncate: (lastIndex) => this.#replaceLog(lastIndex, false),
      catchUp: (from) => void (this.#fetching ??= this.#catchUp(from)),
      reachable: (other) => network.reachable(other),
      fraction: () => host.random.fraction(),
    });
    store.events = {
      advanced: () => this.#input(() => this.raft.logAdvanced()),
      loaded: this.#wake,
      needsTicks: () => this.stirred(),
      needsMark: () => (this.raft.leader ?? this.raft.follower)?.needsMarks ?? false,
      readFailed: (error, index) => this.#readFailed(error, index),
    };
  }

  /** It is silent until `start`. Throws a `DamageError` if its files are not what was written. */
  static async open<State extends Machine, Decider extends Leadership>(
    environment: GroupEnvironment,
    files: ReplicaFiles<unknown>,
    mark: Mark,
    role: GroupRole<State, Decider>,
  ): Promise<Replica<State, Decider>> {
    const store = new ReplicaLog(environment, files, mark, role);
    await store.open();
    return new Replica(environment, store, mark, role);
  }

  get address(): GroupAddress {
    return this.store.files.identity;
  }

  /** Whether it has what its leader has committed. */
  get caughtUp(): boolean {
    const { leader, follower, hasLeader } = this.raft;
    if (leader) return leader.established;
    return hasLeader && follower !== undefined && follower.commitIndex >= follower.leaderCommitIndex;
  }

  /** Whether ticks may stop until it is `stirred`, or a broker falls silent, is heard again or gets the permit to stop. */
  get dormant(): boolean {
    const { raft } = this;
    if (this.#quietTicks <= REST_TICKS || this.#suspended || this.#handover || this.#steering) return false;
    if (this.retired || this.#mayStop || !this.mender.idle) return false;
    return raft.leader ? raft.leader.settled : raft.hasLeader && raft.commitIndex === this.store.lastIndex;
  }

  /** Tells these brokers that it is here. A sole voter and the first founder of a new group need not wait to lead. */
  start(brokers: Iterable<string>): void {
    const { broker } = this.#environment;
    const voters = this.store.members.filter((member) => member.voter);
    this.#input(() => {
      for (const other of brokers) if (other !== broker) this.raft.greet(other);
      if (voters[0]?.broker === broker && (voters.length === 1 || this.raft.term === 0)) this.raft.campaign();
    });
  }

  step(broker: string, message: RaftMessage): void {
    if (this.retired && message.body.kind === "takeOver") return;
    this.#input(() => {
      this.raft.step(broker, message);
      if (message.body.kind === "hello") this.#steer();
    });
  }

  resigned(broker: string, term: number): void {
    this.raft.resigned(broker, term);
    this.stirred();
  }

  connectionChanged(broker: string, connected: boolean): void {
    const { members } = this.store;
    this.raft.connectionChanged(broker);
    // A replica that is no member yet cannot know where its leader is.
    if (connected && !this.raft.isVoter) this.raft.greet(broker);
    if (members.some((member) => member.broker === broker)) this.#wake();
  }

  /** Leads alone under a new epoch, because the other members are gone for good. */
  async refound(epoch: number, refoundedFor?: AcceptedLoss): Promise<void> {
    await this.#replacing;
    this.#input(() => this.raft.stepDown());
    await this.store.files.rewrite({ ...this.store.files.identity, epoch, refoundedFor });
    this.raft.replicasByBroker.clear();
    this.#input(() => this.raft.seize());
  }

  tick(): void {
    const { raft } = this;
    this.leaderlessTicks = raft.hasLeader ? 0 : this.leaderlessTicks + 1;
    this.#input(() => {
      const reluctant = this.retired || (this.#mayStop && this.store.members.length > 1);
      if (raft.leader || !reluctant || this.leaderlessTicks > RETIRED_PATIENCE_TICKS) raft.tick();
      if (this.#handover) this.#handover.ticksLeft--;
      this.#checkpointer.tick(raft.commitIndex, laggardsOf(raft.leader));
      this.mender.tick();
      this.#quietTicks = raft.commitIndex === this.recentCommitIndex ? this.#quietTicks + 1 : 0;
      if (this.#quietTicks === REST_TICKS) this.store.log.rest();
      this.#steer();
      this.recentCommitIndex = raft.commitIndex;
    }, "quorumLost");
    if (this.#mayStop) void this.yieldLead();
  }

  canHandOver(preferred?: string): boolean {
    return this.raft.leader !== undefined && this.#successors(this.raft.leader, preferred).length > 0;
  }

  /** Hands over if its broker may stop and another voter is ready to lead. */
  async yieldLead(): Promise<void> {
    const { leader } = this.raft;
    if (!leader || !this.#mayStop) return;
    if (this.#successors(leader, undefined).some((follower) => leader.isCurrent(follower))) await this.handOver();
  }

  /** Finishes what it has begun and passes the lead to another voter, if any. Resolves when it no longer leads. */
  handOver(preferred?: string): Promise<void> {
    if (!this.tenure) return Promise.resolve();
    const { done } = (this.#handover ??= { preferred, ticksLeft: HANDOVER_TICKS, done: [] });
    this.#wake();
    return new Promise((resolve) => done.push(resolve));
  }

  async readChunk(request: ChunkRequest): Promise<Buffer> {
    if (request.suspect !== undefined) for await (const _ of this.mender.scrub(request.suspect));
    // The follower may have what is lost here, and would throw it away for this copy.
    if (this.mender.lost.length > 0) throw new Error("the leader's copy lacks messages");
    await this.#checkpointer.pin();
    return readChunk(this.store.files, request);
  }

  async close(ending: "stopping" | "deleted" | "deposed"): Promise<void> {
    this.#input(() => this.raft.stepDown(), ending);
    this.#closed = this.#suspended = this.mender.closed = true;
    await this.#fetching;
    await this.#replacing;
    await (ending === "stopping" ? this.#checkpointer.finish(this.raft.commitIndex) : this.#checkpointer.abandon());
    await this.store.close();
  }

  /** After a failed write: stops at once, and touches the disk no more. */
  halt(): void {
    this.#input(() => this.raft.stepDown(), "stopping");
    this.#closed = this.#suspended = this.mender.closed = true;
  }

  get #mayStop(): boolean {
    return this.#environment.network.stopping === this.#environment.broker;
  }

  #successors(leader: Leader, preferred: string | undefined): Progress[] {
    return successorsOf(leader, preferred, this.#environment.network.stopping);
  }

  readonly #wake = (): void => {
    if (this.#turnScheduled) return;
    this.#turnScheduled = true;
    this.#environment.turns.add(this.#turn);
  };

  readonly #turn = (): void => {
    const more = this.tenure?.decider.turn() ?? false;
    this.#turnScheduled = false;
    this.#input(() => {});
    if (more) this.#wake();
  };

  /** Consensus may end the term at any input, so the open entry is sealed first. */
  #input(give: () => void, ending: TenureEnding = "deposed"): void {
    if (this.#suspended) return;
    const { raft, store } = this;
    this.stirred();
    this.tenure?.seal();
    give();
    if (this.#suspended) return;
    if (this.tenure?.consensus !== raft.leader) this.#changeRole(ending);
    const { tenure } = this;
    if (tenure) {
      const { consensus } = tenure;
      store.log.flush();
      consensus.advanceCommit();
      consensus.replicate();
      if (this.#role.eager) consensus.announceCommit();
      this.#environment.turns.flush();
    }
    this.#role.committed?.(store.machine, raft.commitIndex);
    tenure?.release();
    if (tenure && this.#handover) this.#continueHandover(tenure, this.#handover);
  }

  #changeRole(ending: TenureEnding): void {
    const { network, host, counters } = this.#environment;
    const { tenure, store } = this;
    const { leader } = this.raft;
    if (tenure) {
      this.tenure = undefined;
      store.log.flush();
      tenure.end(this.retired && ending === "deposed" ? "stopping" : ending);
      network.announce(this.address, tenure.consensus.term, false);
      for (const done of this.#handover?.done ?? []) done();
      this.#handover = undefined;
      if (ending === "quorumLost") this.#role.logger.warn("Gave up leading, because no majority answers");
    }
    if (!leader) return;
    this.electionsTotal++;
    const latencies = counters.commits[this.#role.durability === "memory" ? "memory" : "file"];
    const stopwatch = { clock: host.clock, latencies };
    this.tenure = new Tenure(leader, store.log, store.machine, stopwatch, this.#wake, (it) =>
      this.#role.lead(it, store.machine),
    );
    this.#role.logger.debug({ term: leader.term }, "Leading");
    this.#wake();
    network.announce(this.address, leader.term, true);
  }

  #continueHandover(tenure: Tenure, { preferred, ticksLeft }: Handover): void {
    const quiet = tenure.decider.drain() && tenure.settled;
    const successor = this.#successors(tenure.consensus, preferred).at(0);
    const ready = quiet && (!successor || successor.syncedIndex === this.store.lastIndex);
    if (!ready && ticksLeft > 0) return;
    this.#input(() => (ready && successor ? this.raft.handOver(successor.member) : this.raft.stepDown()));
  }

  #steer(): void {
    const placement = this.raft.leader && !this.#handover ? this.#role.placement() : undefined;
    this.#steering = false;
    if (!placement) return;
    const self = this.store.files.identity.replica;
    const step = stepTowards(placement, this.raft, this.store, self, this.recentCommitIndex);
    this.#steering = step !== "none";
    if (step === "handOver") void this.handOver();
  }

  #send(broker: string, message: RaftMessage): void {
    if (this.#unsavedVotes > 0) this.#unsent.push([broker, message]);
    else this.#environment.network.send(broker, this.address, message);
  }

  /** A replica in memory never comes back under its id, so it has no vote to remember. */
  #saveVote(term: number, vote: string): void {
    if (this.#role.durability === "memory") return;
    this.#mark.term = term;
    this.#mark.vote = vote;
    this.#unsavedVotes++;
    void this.#environment.marks.save(this.#mark).then(() => {
      if (--this.#unsavedVotes > 0 || this.#closed) return;
      for (const [broker, message] of this.#unsent.splice(0)) this.#send(broker, message);
    });
  }

  async #catchUp(broker: string): Promise<void> {
    const { term } = this.raft;
    const { network } = this.#environment;
    const { group, epoch } = this.address;
    // In a later term this replica may have taken entries that the checkpoint lacks.
    const outdated = (): boolean => this.#suspended || this.raft.term !== term;
    try {
      this.#role.logger.info("Fetching the leader's checkpoint, because its log starts after this replica's ends");
      const index = await fetchLog(this.store.files, async (file, position) => {
        if (outdated()) throw new Error("the leader has changed");
        const suspect = this.#suspect;
        this.#suspect = undefined;
        return network.fetchChunk(broker, { group, epoch, file, position, suspect });
      });
      if (!outdated()) this.#replaceLog(index, true);
      await this.#replacing;
    } catch (error) {
      if (!(error instanceof TransferError)) return this.#environment.failed(error as Error);
      this.#role.logger.warn(`Could not fetch the checkpoint: ${error.message}`);
      this.#suspect = error.file;
    }
    this.#fetching = undefined;
  }

  /** A repair needs a commit, which may in turn need the damaged entry. Then the log is cut there instead. */
  async #readFailed(error: Error, index: number): Promise<void> {
    const { clock } = this.#environment.host;
    const { raft, store } = this;
    void this.mender.mend(error);
    await sleep(clock, MEND_PATIENCE_MS);
    const stuck = raft.commitIndex < store.lastIndex && raft.commitIndex === this.recentCommitIndex;
    const needed = index > store.checkpoint.index && index >= store.firstIndex;
    if (!raft.leader || !stuck || !needed || this.#suspended) return;
    this.#input(() => raft.stepDown());
    this.#replaceLog(Infinity, false);
  }

  /** Records cannot be undone, so the state is built again from the checkpoint. */
  #replaceLog(lastIndex: number, fetched: boolean): void {
    const { store } = this;
    if (this.tenure) this.#changeRole("deposed");
    this.#suspended = true;
    const replace = async (): Promise<void> => {
      await this.#checkpointer.abandon();
      await store.close(lastIndex);
      if (fetched) await store.files.adoptNextLog();
      await store.open(lastIndex);
      this.#suspended = this.#closed;
      this.#input(() => this.raft.logReplaced(store.checkpoint.index));
    };
    this.#replacing = replace().catch((error: Error) => this.#environment.failed(error));
  }
}
