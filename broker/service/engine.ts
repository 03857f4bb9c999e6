import { catalogPlacement } from "../catalog/placement.ts";
import { CatalogSeat } from "../cluster/catalog-seat.ts";
import { Directory } from "../cluster/directory.ts";
import { serveGlances } from "../cluster/glance.ts";
import { GroupLinks } from "../cluster/group-links.ts";
import { LocalStreams } from "../cluster/local-streams.ts";
import { Mail } from "../cluster/mail.ts";
import { PeerCalls } from "../cluster/peer-calls.ts";
import { Room } from "../cluster/room.ts";
import { Scrubber } from "../cluster/scrubber.ts";
import { Ticker } from "../cluster/ticker.ts";
import type { Replica } from "../group/replica.ts";
import { Turns } from "../group/turns.ts";
import { serveLinks } from "../links/links.ts";
import { BlockCache } from "../log/block-cache.ts";
import { DiskSpace } from "../log/disk-space.ts";
import { Marks } from "../log/marks.ts";
import type { ListedStream, SavedTopology } from "../model/backup-contract.ts";
import { StoreCounters } from "../model/counters.ts";
import type { ClusterStatus, ReplicaStatus, StoreStatus } from "../model/info.ts";
import { Account } from "./account.ts";
import type { Cluster } from "./cluster.ts";
import type { EngineOptions } from "./engine-options.ts";
import { QueueService } from "./queues.ts";
import type { AccountStreams, ClusterUpkeep, StreamService } from "./streams.ts";
import { restoreTopology, savedTopologyOf } from "./topology.ts";
import { Upkeep } from "./upkeep.ts";

/** A group without a leader holds readiness up only this long, since it may be waiting for another broker. */
const LEADERLESS_GRACE_TICKS = 30;

/** The streams side of one broker. */
export class Engine implements StreamService {
  readonly queues: QueueService;
  readonly #cluster: Cluster;
  readonly #accounts = new Map<string, Account>();
  readonly #scrubber: Scrubber;
  readonly #upkeep: Upkeep;
  readonly #failure: Promise<void>;
  #failed = false;
  #ready = false;

  private constructor(
    options: EngineOptions,
    space: DiskSpace,
    marks: Marks,
    onFailure: (stop: () => void) => void,
    failed: (error: Error) => void,
  ) {
    const { logger, identity, peers, cacheBytes } = options;
    const host = { ...options.host, disk: space.disk };
    const calls = new PeerCalls(identity.id, peers);
    const links = new GroupLinks(identity.id, peers, calls);
    const cache = new BlockCache(cacheBytes);
    const turns = new Turns(host.clock, () => links.flush());
    const counters = new StoreCounters();
    if (marks.incomplete) counters.damageFound++;
    const environment = {
      host,
      logger,
      broker: identity.id,
      marks,
      cache,
      space,
      network: links,
      turns,
      counters,
      failed,
    };
    const room = new Room(environment, peers, calls);
    const mail = new Mail(identity.id, peers, host);
    const parts = { ...options, environment, links, calls, room, mail, ticker: new Ticker(host.clock) };
    const seat = new CatalogSeat(parts);
    const local = new LocalStreams(parts, seat);
    this.#cluster = { parts, seat, local, directory: new Directory(parts, seat, local) };
    this.queues = new QueueService(this.#cluster, (account) => this.account(account));
    serveLinks(
      {
        ...this.#cluster,
        putConsumer: (account, stream, put) => this.account(account).call(stream, "putConsumer", put),
      },
      local,
    );
    serveGlances(parts, local);
    this.#scrubber = new Scrubber(() => this.#replicas(), options.scrubPace);
    this.#upkeep = new Upkeep(this.#cluster, () => this.#replicas());
    this.#failure = new Promise((resolve) =>
      onFailure(() => {
        this.#halt();
        resolve();
      }),
    );
  }

  /** Recovers from the disk, and waits for no peer. */
  static async open(options: EngineOptions): Promise<Engine> {
    const { host, directory } = options;
    let stop = (): void => {};
    const failed = (error: Error): void => {
      stop();
      options.failed(error);
    };
    const space = new DiskSpace(host.disk, host.clock, directory);
    const marks = await Marks.open(space.disk, host.clock, directory, failed);
    if (marks.incomplete) options.logger.error(`The marks in ${directory} are damaged in both copies`);
    const engine = new Engine(options, space, marks, (halt) => (stop = halt), failed);
    const { parts, seat, local } = engine.#cluster;
    try {
      parts.ticker.start(() => engine.#tick());
      await local.open();
      await seat.open();
    } catch (error) {
      await engine.close();
      throw error;
    }
    return engine;
  }

  account(name: string): AccountStreams {
    const account = this.#accounts.get(name) ?? new Account(name, this.#cluster);
    this.#accounts.set(name, account);
    return account;
  }

  accountNames(): string[] {
    return [...new Set([...this.#cluster.seat.catalog.streams.values()].map(({ account }) => account))].sort();
  }

  cluster(): ClusterStatus {
    const { parts, seat, local } = this.#cluster;
    const { links, identity, peers } = parts;
    const leader = links.leaderOf(seat.clusterId)?.broker;
    const members = seat.replica?.store.members ?? [];
    return {
      clusterId: seat.clusterId,
      broker: identity.name,
      clustered: peers.clustered,
      catalogLeader: leader === undefined ? "" : local.nameOf(leader),
      brokers: [...seat.catalog.brokers.values()].map(({ id, name }) => ({
        id,
        name,
        online: links.reachable(id),
        catalogVoter: members.some(({ broker, voter }) => voter && broker === id),
        replicas: seat.catalog.loadOf(id).replicas,
      })),
    };
  }

  upkeep(): ClusterUpkeep {
    return this.#upkeep;
  }

  /** The allowance holds from the next tick, and the catalog hears of it as soon as it has a leader. */
  resize(maxMemoryBytes: number, maxStorageBytes: number): void {
    Object.assign(this.#cluster.parts, { maxMemoryBytes, maxStorageBytes });
  }

  /** Once ready it stays so: a broker that has lost its peers still serves core traffic and says what is wrong. */
  notReadyReason(): string | undefined {
    const reason = this.#ready ? undefined : this.#whatIsBehind();
    this.#ready = reason === undefined;
    return reason;
  }

  async listStreams(): Promise<ListedStream[]> {
    const { seat } = this.#cluster;
    await seat.request({ kind: "barrier" });
    const lasting = [...seat.catalog.streams.values()].filter(({ definition }) => !definition.config.queue?.owner);
    return lasting.map(({ id, account, definition, restoring }) => ({
      id,
      account,
      config: definition.config,
      restoring: restoring !== undefined,
    }));
  }

  topology(): SavedTopology {
    return savedTopologyOf(this.#cluster);
  }

  restoreTopology(topology: SavedTopology): Promise<void> {
    return restoreTopology(this.#cluster, topology);
  }

  localReplicas(): ReplicaStatus[] {
    return [...this.#cluster.local.streams.values()].map((stream) => stream.status());
  }

  localStore(): StoreStatus {
    const { parts, seat, local } = this.#cluster;
    const { space, counters } = parts.environment;
    return {
      disk: { freeBytes: Math.max(0, space.freeBytes), totalBytes: space.totalBytes, full: space.tight },
      allowances: [
        { storage: "file", reservedBytes: local.reservedBytes.file, limitBytes: parts.maxStorageBytes },
        { storage: "memory", reservedBytes: local.reservedBytes.memory, limitBytes: parts.maxMemoryBytes },
      ],
      brokenReplicas: local.brokenReplicas,
      catalogElectionsTotal: seat.replica?.electionsTotal ?? 0,
      counters,
    };
  }

  /** Passes on every leadership that another broker can take, and avoids new ones. */
  async handOver(): Promise<void> {
    const { local, seat } = this.#cluster;
    local.retire();
    if (seat.replica) seat.replica.retired = true;
    const movable = this.#replicas().filter((replica) => replica.canHandOver());
    await Promise.all(movable.map((replica) => replica.handOver()));
  }

  /** Answers what it has taken, and closes its files. After a failed write it waits for nothing. */
  async close(): Promise<void> {
    if (!this.#failed) await Promise.race([this.#finish(), this.#failure]);
  }

  async #finish(): Promise<void> {
    const { parts, seat, local, directory } = this.#cluster;
    await this.handOver();
    await Promise.all(this.#replicas().map((replica) => replica.handOver()));
    parts.ticker.stop();
    directory.close();
    await Promise.all([local.close(), seat.close()]);
    await Promise.all([parts.environment.marks.close(), parts.environment.space.settled()]);
  }

  #halt(): void {
    const { parts, directory } = this.#cluster;
    this.#failed = true;
    parts.ticker.stop();
    for (const replica of this.#replicas()) replica.halt();
    directory.close();
  }

  #tick(): void {
    const { parts, seat, local, directory } = this.#cluster;
    parts.calls.tick();
    parts.room.tick();
    this.#scrubber.tick();
    seat.tick();
    local.tick();
    directory.tick();
    this.#upkeep.tick();
  }

  #replicas(): Replica[] {
    const { seat, local } = this.#cluster;
    return [...(seat.replica ? [seat.replica] : []), ...[...local.streams.values()].map(({ replica }) => replica)];
  }

  #whatIsBehind(): string | undefined {
    const { parts, seat, local } = this.#cluster;
    const waits = (replica: Replica): boolean => !replica.caughtUp && replica.leaderlessTicks < LEADERLESS_GRACE_TICKS;
    if (seat.clusterId === "") return "the broker is waiting for its cluster to be founded";
    if (!seat.replica || !seat.registered) return "the broker is joining its cluster";
    if (waits(seat.replica)) return "the catalog is catching up";
    const { raft } = seat.replica;
    // Until then, stopping another broker could cost the catalog its majority.
    const due = catalogPlacement(seat.catalog).voters.includes(parts.identity.id);
    if (due && raft.hasLeader && !raft.isVoter) return "the broker is becoming a voter of the catalog";
    if (local.busy) return "replicas are being placed on the broker";
    for (const { replica } of local.streams.values()) {
      const joining = replica.raft.hasLeader && !replica.raft.isVoter;
      // Not by name, since anyone may ask.
      if (joining || waits(replica)) return "a stream is catching up";
    }
    return undefined;
  }
}
