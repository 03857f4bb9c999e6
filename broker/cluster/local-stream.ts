import type { Logger } from "pino";
import type { StreamRecord } from "../catalog/catalog.ts";
import type { StreamSurroundings } from "../group/leader-context.ts";
import { Replica } from "../group/replica.ts";
import { isFollowing } from "../group/steward.ts";
import { StreamLeader } from "../group/stream-leader.ts";
import { StreamMachine } from "../group/stream-machine.ts";
import { BrokerError } from "../model/errors.ts";
import type { GroupInfo, ReplicaStatus } from "../model/info.ts";
import type { StreamConfig, StreamDefinition } from "../model/stream-config.ts";
import type { Leader } from "../raft/leader.ts";
import type { ClusterParts } from "./parts.ts";
import { TICK_MS } from "./peers.ts";
import type { Home } from "./replica-homes.ts";

/** Small, since a segment in memory is freed only as a whole. */
const MEMORY_SEGMENT_BYTES = 1024 * 1024;

/** Enough to open, elect and serve without the catalog. The log has the later definitions. */
export interface StreamLabel {
  account: string;
  definition: StreamDefinition;
}

/** What a stream's replica needs of the others on its broker. */
export interface Neighborhood {
  recordOf(id: string): StreamRecord | undefined;
  nameOf(broker: string): string;
  /** How much more of this kind of storage the broker allows, as of the last tick. */
  freeBytes(storage: StreamConfig["storage"]): number;
  damaged(stream: LocalStream, error: Error): void;
}

/** One stream's replica on this broker. */
export class LocalStream {
  replica!: Replica<StreamMachine, StreamLeader>;
  readonly id: string;
  readonly label: StreamLabel;
  readonly logger: Logger;
  readonly #parts: ClusterParts;
  readonly #around: Neighborhood;
  #countedBytes = 0;
  #earlierDeliveries = 0;
  #lastLeader: StreamLeader | undefined;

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
      lead: (tenure, machine) =>
        stream.#noteLeader(new StreamLeader(tenure, machine, stream.#surroundings(tenure.consensus))),
      placement() {
        const record = around.recordOf(group);
        return record && { voters: record.brokers, learners: [] };
      },
      damaged: (error) => around.damaged(stream, error),
    });
    return stream;
  }

  get definition(): StreamDefinition {
    return this.replica.store.machine.contents.definition ?? this.label.definition;
  }

  get leader(): StreamLeader | undefined {
    return this.replica.tenure?.decider;
  }

  /** What it holds or has reserved, for the broker's allowance. */
  countBytes(): number {
    this.#countedBytes = this.replica.store.machine.contents.bytes;
    return Math.max(this.#countedBytes, this.definition.config.maxBytes);
  }

  status(): ReplicaStatus {
    const { store, electionsTotal } = this.replica;
    const { contents, consumers, storedTotal } = store.machine;
    const { name, storage } = this.definition.config;
    return {
      account: this.label.account,
      stream: name,
      storage,
      leader: this.leader !== undefined,
      position: { term: store.termStartAt(store.lastIndex).term, index: store.lastIndex },
      messages: contents.live.size,
      bytes: contents.bytes,
      lastSequence: contents.lastSequence,
      storedTotal,
      deliveredTotal: this.#earlierDeliveries + (this.#lastLeader?.context.outputs.deliveredTotal ?? 0),
      syncsTotal: storage === "file" ? store.log.syncsTotal : 0,
      electionsTotal,
      consumers: [...consumers.byName].map(([consumer, { selector, unacked, exhausted }]) => ({
        name: consumer,
        pending: selector.pending,
        ackPending: unacked.size,
        redelivered: unacked.redelivered + exhausted.size,
        waitingPulls: this.leader?.deciders.waitingPulls(consumer) ?? 0,
      })),
    };
  }

  #noteLeader(leader: StreamLeader): StreamLeader {
    this.#earlierDeliveries += this.#lastLeader?.context.outputs.deliveredTotal ?? 0;
    return (this.#lastLeader = leader);
  }

  #surroundings(consensus: Leader): StreamSurroundings {
    const { environment, spaces, sinks, peers } = this.#parts;
    const { account, definition } = this.label;
    const { name, storage } = definition.config;
    const { contents } = this.replica.store.machine;
    return {
      host: environment.host,
      space: spaces.space(account),
      sink: sinks(account, name),
      firstDefinition: definition,
      clustered: peers.clustered,
      hasRoom: (bytes) => contents.bytes - this.#countedBytes + bytes <= this.#around.freeBytes(storage),
      describeGroup: (sinceMicros) => this.#describe(consensus, sinceMicros),
      handOver: (preferred) => this.#stepDown(consensus, preferred),
      readFailed: (error) => this.#around.damaged(this, error),
    };
  }

  #describe(consensus: Leader, leaderSinceMicros: number): GroupInfo {
    const { identity, links, peers } = this.#parts;
    const { lastIndex } = this.replica.store;
    const placed = this.#around.recordOf(this.id)?.brokers ?? [];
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
