import type { Logger } from "pino";
import type { StreamRecord } from "../catalog/catalog.ts";
import type { StreamSurroundings } from "../group/leader-context.ts";
import { Replica } from "../group/replica.ts";
import { isFollowing, remnantOf } from "../group/steward.ts";
import { StreamLeader } from "../group/stream-leader.ts";
import { StreamMachine } from "../group/stream-machine.ts";
import { StreamCounters } from "../model/counters.ts";
import { BrokerError, ignoreRefusal } from "../model/errors.ts";
import type { GroupInfo, ReplicaStatus } from "../model/info.ts";
import { reportOrigins } from "../model/origin-status.ts";
import type { StreamConfig, StreamDefinition } from "../model/stream-config.ts";
import type { Leader } from "../raft/leader.ts";
import type { CatalogSeat } from "./catalog-seat.ts";
import type { LedgerEntry } from "./ledger.ts";
import type { ClusterParts } from "./parts.ts";
import { sinkOf } from "./sinks.ts";
import { TICK_MS } from "./peers.ts";
import type { Home } from "./replica-homes.ts";

/** Small, since a segment in memory is freed only as a whole. */
const MEMORY_SEGMENT_BYTES = 1024 * 1024;
/** A replica in memory that has had no leader for this long tells the catalog, and again as often. */
const STRANDED_TICKS = 10;
const REPORT_AGE_TICKS = 4;

// Made once: a full stream may refuse as fast as it could store.
const ACCOUNT_FULL = new BrokerError("accountFull");
const BROKER_FULL = new BrokerError("insufficientResources");

/** Enough to open, elect and serve without the catalog. The log has the later definitions. */
export interface StreamLabel {
  account: string;
  definition: StreamDefinition;
}

/** What a stream's replica needs of the others on its broker. */
export interface Neighborhood {
  readonly seat: CatalogSeat;
  nameOf(broker: string): string;
  /** Told of each term in which this broker leads a stream. */
  leading(stream: LocalStream, leader: StreamLeader): void;
  /** How much more of this kind of storage the broker allows, as of the last tick. */
  freeBytes(storage: StreamConfig["storage"]): number;
}

/** One stream's replica on this broker. */
export class LocalStream implements LedgerEntry {
  ceilingBytes: number = Infinity;
  replica!: Replica<StreamMachine, StreamLeader>;
  readonly id: string;
  readonly label: StreamLabel;
  readonly logger: Logger;
  readonly counters: StreamCounters = new StreamCounters();
  readonly #parts: ClusterParts;
  readonly #around: Neighborhood;
  #countedBytes = 0;
  #following = false;
  /** Set while another member has little room: how far the log may grow, and the refusal past that. */
  #tightest: { logBytes: number; refusal: BrokerError } | undefined;
  /** The log's appended bytes at the last few ticks. What came since the first may not be in a member's report. */
  #recentLogBytes: number[] = [];
  #fullHere: BrokerError | undefined;

  private constructor(parts: ClusterParts, around: Neighborhood, id: string, label: StreamLabel) {
    this.#parts = parts;
    this.#around = around;
    this.id = id;
    this.label = label;
    this.logger = parts.environment.logger.child({ stream: label.definition.config.name });
  }

  static async open(
    parts: ClusterParts,
    around: Neighborhood,
    { files, mark }: Home<StreamLabel>,
  ): Promise<LocalStream> {
    const { environment } = parts;
    const { group, label } = files.identity;
    const { storage, persistMode } = label.definition.config;
    const stream = new LocalStream(parts, around, group, label);
    const inMemory = storage === "memory";
    stream.replica = await Replica.open<StreamMachine, StreamLeader>(environment, files, mark, {
      logger: stream.logger,
      durability: inMemory ? "memory" : persistMode === "async" ? "async" : "sync",
      eager: false,
      segmentBytes: inMemory ? Math.min(MEMORY_SEGMENT_BYTES, parts.segmentBytes) : parts.segmentBytes,
      createMachine: () => new StreamMachine((environment.host.random.fraction() * 2 ** 32) | 0),
      recovered: (machine) => (machine.counters = stream.counters),
      lead: (tenure, machine) =>
        stream.#noteLeader(new StreamLeader(tenure, machine, stream.#surroundings(tenure.consensus))),
      placement() {
        const record = stream.#agreedRecord;
        return record && { voters: record.brokers, learners: [], leaving: record.leaving };
      },
    });
    return stream;
  }

  get definition(): StreamDefinition {
    return this.replica.store.machine.contents.definition ?? this.label.definition;
  }

  get leader(): StreamLeader | undefined {
    return this.replica.tenure?.decider;
  }

  get leads(): boolean {
    return this.leader !== undefined;
  }

  get storedBytes(): number {
    return this.replica.store.machine.contents.bytes;
  }

  get storage(): StreamConfig["storage"] {
    return this.label.definition.config.storage;
  }

  /** Whether a tick would find nothing to do. */
  get dormant(): boolean {
    if (!this.replica.dormant || this.#following || this.#parts.room.scarce) return false;
    return !this.leader || (this.#agreedRecord !== undefined && !this.#hasMoved);
  }

  tick(): void {
    const { replica } = this;
    replica.tick();
    this.followCatalog();
    const { leaderlessTicks, address, store } = replica;
    if (store.settings.durability !== "memory") return this.#noteRoom();
    if (leaderlessTicks === 0 || leaderlessTicks % STRANDED_TICKS !== 0) return;
    void this.#around.seat.suggest(
      { kind: "stranded", id: this.id, epoch: address.epoch, replica: remnantOf(this.#parts.identity.id, replica) },
      0,
    );
  }

  /** The broker that asked for an update passes it on too, but it may have gone before it could. */
  followCatalog(): void {
    const { leader } = this;
    const record = this.#record;
    if (this.#following || !leader?.idle || !record) return;
    if (record.definition.revision <= this.definition.revision && !this.#hasMoved) return;
    this.#following = true;
    void this.#follow(leader, record).finally(() => (this.#following = false));
  }

  /** Goes on alone under a new epoch, with what is in memory. */
  async refound(epoch: number): Promise<void> {
    const { lastSequence } = this.replica.store.machine;
    this.logger.warn({ lastSequence }, "Most replicas of a memory stream were lost: it goes on from what is here");
    await this.#parts.environment.marks.reset(this.id, epoch);
    await this.replica.refound(epoch);
  }

  /** What it holds or has reserved, for the broker's allowance. */
  countBytes(): number {
    this.#countedBytes = this.replica.store.machine.contents.bytes;
    return Math.max(this.#countedBytes, this.definition.config.maxBytes);
  }

  status(): ReplicaStatus {
    const { leader } = this;
    const { store, raft, mender, electionsTotal } = this.replica;
    const { contents, consumers } = store.machine;
    const { config, createdMicros } = this.definition;
    const nowMs = this.#parts.environment.host.clock.nowMs();
    return {
      id: this.id,
      account: this.label.account,
      stream: config.name,
      storage: config.storage,
      queue: config.queue,
      createdMicros,
      leader: leader !== undefined,
      hasLeader: raft.hasLeader,
      position: { term: store.termStartAt(store.lastIndex).term, index: store.lastIndex },
      messages: contents.live.size,
      bytes: contents.bytes,
      lastSequence: contents.lastSequence,
      damaged: mender.damaged || store.shortOf !== undefined,
      deadLetters: { waiting: contents.outbox.size, stuck: !!leader?.context.letterProblems.size },
      schedules: contents.timetable.size,
      counters: this.counters,
      syncsTotal: config.storage === "file" ? store.log.syncsTotal : 0,
      electionsTotal,
      followers: leader?.context.describeGroup().followers ?? [],
      origins: leader ? reportOrigins(config, leader.context.copying, nowMs) : [],
      consumers: Array.from(consumers.byName, ([name, consumer]) => ({
        name,
        durable: consumer.config.durable,
        createdMicros: consumer.createdMicros,
        pending: consumer.selector.pending,
        ackPending: consumer.unacked.size,
        ackFloor: consumer.ackFloor.streamSequence,
        redelivered: consumer.redelivered,
        waitingPulls: leader?.deciders.waitingPulls(name) ?? 0,
        paused: (leader?.deciders.dispatcher.senders.get(name)?.pausedUntilMicros ?? 0) > nowMs * 1000,
        counters: consumer.counters,
      })),
    };
  }

  get #record(): StreamRecord | undefined {
    return this.#around.seat.catalog.streams.get(this.id);
  }

  /** Only a placement that the log has reached counts, so that a leader with an older catalog cannot undo a move. */
  get #agreedRecord(): StreamRecord | undefined {
    const record = this.#record;
    return record?.definition.revision === this.definition.revision ? record : undefined;
  }

  get #hasMoved(): boolean {
    const record = this.#agreedRecord;
    const { store, raft } = this.replica;
    if (!(record?.leaving.length || record?.bereftOf) || !raft.leader?.mayChangeMembers) return false;
    const placed = store.members.filter(({ broker, voter }) => voter && record.brokers.includes(broker));
    return placed.length === store.members.length && placed.length === record.brokers.length;
  }

  /** The answer to `configure` shows that the revision is committed. */
  async #follow(leader: StreamLeader, { id, definition }: StreamRecord): Promise<void> {
    const outcome = await leader.call("configure", definition).catch(ignoreRefusal);
    if (outcome?.kind !== "answered" || this.definition.revision !== definition.revision || !this.#hasMoved) return;
    const { epoch } = this.replica.address;
    await this.#around.seat.suggest({ kind: "moved", id, epoch, revision: definition.revision });
  }

  #noteRoom(): void {
    const { room } = this.#parts;
    const { store } = this.replica;
    this.#tightest = undefined;
    if (!this.leader) {
      this.#recentLogBytes.length = 0;
      return;
    }
    if (this.#recentLogBytes.push(store.log.appendedBytes) > REPORT_AGE_TICKS) this.#recentLogBytes.shift();
    for (const { broker } of store.members) {
      const logBytes = this.#recentLogBytes[0] + room.spareBytesOf(broker);
      if (logBytes >= (this.#tightest?.logBytes ?? Infinity)) continue;
      this.#tightest = { logBytes, refusal: fullDisk(this.#around.nameOf(broker)) };
    }
  }

  #fullDisk(unwrittenBytes: number): BrokerError | undefined {
    const { environment, identity } = this.#parts;
    if (environment.space.spareBytes <= unwrittenBytes) return (this.#fullHere ??= fullDisk(identity.name));
    const tightest = this.#tightest;
    return tightest && this.replica.store.log.appendedBytes >= tightest.logBytes ? tightest.refusal : undefined;
  }

  #noteLeader(leader: StreamLeader): StreamLeader {
    // The tenure is still being made.
    this.#parts.environment.host.clock.atTurnEnd(() => leader.closed || this.#around.leading(this, leader));
    return leader;
  }

  #surroundings(consensus: Leader): StreamSurroundings {
    const { environment, spaces, peers } = this.#parts;
    const { account, definition } = this.label;
    const { storage } = definition.config;
    const { contents } = this.replica.store.machine;
    return {
      host: environment.host,
      space: spaces.space(account),
      sink: sinkOf(this.#parts, account, definition.config),
      firstDefinition: definition,
      clustered: peers.clustered,
      lackOfRoom: (bytes) => {
        if (contents.bytes + bytes > this.ceilingBytes) return ACCOUNT_FULL;
        return contents.bytes - this.#countedBytes + bytes > this.#around.freeBytes(storage) ? BROKER_FULL : undefined;
      },
      describeGroup: (sinceMicros) => this.#describe(consensus, sinceMicros),
      handOver: (preferred) => this.#stepDown(consensus, preferred),
      fullDisk: (unwrittenBytes) => (storage === "file" ? this.#fullDisk(unwrittenBytes) : undefined),
      mend: (error) => this.replica.mender.mend(error),
      lost: () => this.replica.mender.lost,
      pin: () => void this.replica.mender.checkpointer.pin(),
    };
  }

  #describe(consensus: Leader, leaderSinceMicros: number): GroupInfo {
    const { identity, links, peers } = this.#parts;
    const { lastIndex } = this.replica.store;
    const placed = this.#record?.brokers ?? [];
    const members = new Map([...consensus.followers.values()].map((follower) => [follower.member.broker, follower]));
    const followers = [...new Set([...members.keys(), ...placed])]
      .filter((broker) => broker !== identity.id)
      .map((broker) => {
        const follower = members.get(broker);
        const following = follower?.member.voter === true && isFollowing(consensus, follower);
        const silentTicks = peers.connected.get(broker)?.silentTicks ?? consensus.ticks - (follower?.heardAt ?? 0);
        return {
          name: this.#around.nameOf(broker),
          brokerId: broker,
          current: following && follower.syncedIndex >= this.replica.recentCommitIndex,
          offline: !links.reachable(broker),
          silentMs: silentTicks * TICK_MS,
          lag: Math.max(0, Math.min(lastIndex, consensus.commitIndex) - (follower?.syncedIndex ?? 0)),
        };
      });
    return { id: this.id, leader: identity.name, leaderSinceMicros, followers };
  }

  async #stepDown(consensus: Leader, name: string | undefined): Promise<void> {
    if (name === this.#parts.identity.name || (name === undefined && consensus.followers.size === 0)) return;
    const named = [...consensus.followers.values()].find(({ member }) => this.#around.nameOf(member.broker) === name);
    const preferred = name === undefined ? undefined : (named?.member.broker ?? "");
    if (!this.replica.canHandOver(preferred)) throw new BrokerError("noPlacement", "no replacement peer connected");
    await this.replica.handOver(preferred);
  }
}

function fullDisk(broker: string): BrokerError {
  return new BrokerError("storeRefused", `the disk of broker ${broker} is full`);
}
