import type { Logger } from "pino";
import { holdersOf, type StreamRecord } from "../catalog/catalog.ts";
import { planReplica } from "../catalog/replica-plan.ts";
import { UNTAKEN } from "../group/outcome.ts";
import type { StreamLeader } from "../group/stream-leader.ts";
import { DamageError } from "../log/file-header.ts";
import type { CatalogSeat } from "./catalog-seat.ts";
import { Dormitory, type BytesByStorage } from "./dormitory.ts";
import { Ledger } from "./ledger.ts";
import { LocalStream, type Neighborhood, type StreamLabel } from "./local-stream.ts";
import type { ClusterParts } from "./parts.ts";
import type { Holdings, TermAddress } from "./peer-calls.ts";
import type { Home } from "./replica-homes.ts";
import { StreamShelf } from "./stream-shelf.ts";

const RETRY_TICKS = 20;

/** The replicas of streams on this broker, which it makes, replaces and removes as the catalog says. */
export class LocalStreams implements Neighborhood {
  readonly streams: Map<string, LocalStream> = new Map();
  readonly seat: CatalogSeat;
  readonly ledger: Ledger;
  leading: Neighborhood["leading"] = () => {};
  readonly #parts: ClusterParts;
  readonly #shelf: StreamShelf;
  readonly #dormitory = new Dormitory();
  /** The last of the changes to each group's files, which run one after another. */
  readonly #chores = new Map<string, Promise<void>>();
  /** Groups whose files could not be opened. */
  readonly #broken = new Set<string>();
  readonly #postponed = new Set<string>();
  readonly #mourned = new Set<string>();
  readonly #startMicros: number;
  #reservedBytes: BytesByStorage = { file: 0, memory: 0 };
  #freeBytes: BytesByStorage;
  #retired = false;
  #closed = false;

  constructor(parts: ClusterParts, seat: CatalogSeat) {
    const { calls } = parts;
    this.#parts = parts;
    this.seat = seat;
    this.ledger = new Ledger(parts);
    this.#shelf = new StreamShelf(parts);
    this.#startMicros = parts.environment.host.clock.nowMs() * 1000;
    this.#freeBytes = { file: parts.maxStorageBytes, memory: parts.maxMemoryBytes };
    calls.serve("submit", async (address, batch) => {
      const leader = this.leaderAt(address);
      return leader ? { kind: "answered", reply: await leader.submit(batch) } : UNTAKEN;
    });
    calls.serve("stream", async (call) => this.leaderAt(call)?.call(call.name, call.request as never) ?? UNTAKEN);
    calls.serve("holdings", async ({ account }) => ({ kind: "answered", reply: this.#holdingsOf(account) }));
  }

  /** Whether a replica is being made or removed. */
  get busy(): boolean {
    return this.#chores.size > 0;
  }

  /** What its replicas hold or have reserved, as of the last tick. */
  get reservedBytes(): BytesByStorage {
    return this.#reservedBytes;
  }

  /** How many replicas should run here and cannot, because their files are damaged or gone. */
  get brokenReplicas(): number {
    const ids = new Set([...this.#broken, ...this.#mourned]);
    return [...ids].filter((id) => !this.streams.has(id) && this.seat.catalog.streams.has(id)).length;
  }

  /** Opens whatever is on the disk, listed in the catalog or not. */
  async open(): Promise<void> {
    for (const id of await this.#shelf.list()) await this.#reopen(id);
  }

  /** Brings one group in line with the catalog. */
  reconcile(id: string): void {
    const { tombstones, streams } = this.seat.catalog;
    const record = streams.get(id);
    this.streams.get(id)?.replica.stirred();
    const concerned = [...(tombstones.get(id) ?? []), ...(record ? holdersOf(record) : [])];
    if (concerned.includes(this.#parts.identity.id)) this.#chore(id, () => this.#conform(id));
  }

  leaderAt({ group, epoch, term }: TermAddress): StreamLeader | undefined {
    const replica = this.streams.get(group)?.replica;
    return replica?.address.epoch === epoch && replica.tenure?.consensus.term === term
      ? replica.tenure.decider
      : undefined;
  }

  tick(): void {
    const { maxStorageBytes, maxMemoryBytes, ticker, links, peers, room } = this.#parts;
    const heard = [...peers.connected.keys()].filter((broker) => links.reachable(broker));
    const held = this.#dormitory.tick([this.#retired, links.stopping, room.scarce, ...heard].join());
    this.#reservedBytes = held;
    this.#freeBytes = { file: maxStorageBytes - held.file, memory: maxMemoryBytes - held.memory };
    this.#count();
    for (const id of this.#postponed) {
      this.#postponed.delete(id);
      this.reconcile(id);
    }
    if (ticker.ticks % RETRY_TICKS !== 0) return;
    for (const id of this.seat.catalog.tombstones.keys()) this.reconcile(id);
  }

  /** From here on, its replicas lead only where no other can. */
  retire(): void {
    this.#retired = true;
    for (const { replica } of this.streams.values()) replica.retired = true;
  }

  /** Resolves when the catalog's present wishes for this group are carried out here. */
  async settled(id: string): Promise<void> {
    await this.#chores.get(id);
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all(this.#chores.values());
    await Promise.all([...this.streams.values()].map((stream) => this.#stop(stream, "stopping")));
  }

  nameOf(broker: string): string {
    return this.seat.catalog.brokers.get(broker)?.name ?? broker;
  }

  freeBytes(storage: "file" | "memory"): number {
    return this.#freeBytes[storage];
  }

  async #reopen(id: string): Promise<void> {
    let home: Home<StreamLabel> | undefined;
    try {
      home = await this.#shelf.open(id);
      if (home) await this.#start(home);
    } catch (error) {
      if (!(error instanceof DamageError)) throw error;
      // What to do depends on whether there are other replicas, which the catalog knows.
      this.#broken.add(id);
      this.#parts.environment.counters.damageFound++;
      const stream = home?.files.identity.label.definition.config.name;
      this.#parts.environment.logger.error({ stream }, `Cannot open a stream: ${error.message}`);
    }
  }

  async #conform(id: string): Promise<void> {
    const { environment, identity } = this.#parts;
    const { marks } = environment;
    // A catalog from before the start could bring back a replica that has moved, or take one of several for the only one.
    if (!(await this.seat.refresh())) return void this.#postponed.add(id);
    const broken = this.#broken.has(id);
    const { catalog } = this.seat;
    if (catalog.tombstones.get(id)?.includes(identity.id)) return this.#remove(id);
    const record = catalog.streams.get(id);
    if (!record || !holdersOf(record).includes(identity.id)) return;
    const stream = this.streams.get(id);
    const logger = environment.logger.child({ stream: record.definition.config.name });
    const forgotten = marks.incomplete && record.epoch === 1 && record.definition.createdMicros < this.#startMicros;
    const existed = forgotten || (marks.find(id)?.epoch ?? 0) >= record.epoch;
    const plan = planReplica(record, identity.id, { runningEpoch: stream?.replica.address.epoch, broken, existed });
    if (plan.kind === "keep") return stream?.followCatalog();
    if (plan.kind === "seize") return stream?.refound(record.epoch);
    if (plan.kind === "mourn") {
      if (!this.#mourned.has(id)) logger.error('The files of the only replica are gone. See "millrace stream recover"');
      return void this.#mourned.add(id);
    }
    if (stream) await this.#stop(stream, "deposed");
    this.#broken.delete(id);
    if (plan.kind === "salvage") return this.#salvage(record, logger);
    const unfilled = stream?.replica.store.lastIndex === 0 && !stream.replica.store.shortOf;
    if (record.definition.config.storage === "file" && !unfilled && (stream || broken || existed)) {
      const fate =
        stream || broken ? `Moved a replica to ${await this.#shelf.setAside(id)}` : "A replica's files are gone";
      logger.error(`${fate}; it will be fetched from the other brokers`);
    }
    await this.#start(await this.#shelf.create(record, plan.founders));
    if (broken) environment.counters.repairs++;
  }

  async #salvage(record: StreamRecord, logger: Logger): Promise<void> {
    const salvaged = await this.#shelf.salvage(record);
    logger.error(salvaged, "Rebuilt the stream from what its files still hold, and kept the old files beside it");
    this.#parts.environment.counters.repairs++;
    await this.#reopen(record.id);
  }

  async #start(home: Home<StreamLabel>): Promise<void> {
    const stream = await LocalStream.open(this.#parts, this, home);
    const { replica, id } = stream;
    const record = this.seat.catalog.streams.get(id);
    replica.retired = this.#retired;
    this.streams.set(id, stream);
    this.#dormitory.add(stream);
    if (this.ledger.limits(stream.label.account)) this.#count();
    this.#parts.links.attach(replica, record ? holdersOf(record) : []);
  }

  async #stop(stream: LocalStream, ending: "stopping" | "deleted" | "deposed"): Promise<void> {
    const { id, replica } = stream;
    this.streams.delete(id);
    this.#dormitory.remove(stream);
    this.#parts.links.detach(replica);
    await replica.close(ending);
  }

  async #remove(id: string): Promise<void> {
    const stream = this.streams.get(id);
    if (stream) await this.#stop(stream, this.seat.catalog.streams.has(id) ? "deposed" : "deleted");
    this.#broken.delete(id);
    await this.#shelf.remove(id);
    void this.seat.suggest({ kind: "released", id, broker: this.#parts.identity.id });
  }

  #count(): void {
    this.ledger.count(this.seat.catalog, this.streams);
  }

  #holdingsOf(account: string): Holdings {
    const holdings: Required<Holdings> = { memoryBytes: 0, storageBytes: 0, consumers: 0, replicas: [] };
    for (const { id, label, replica, leader } of this.streams.values()) {
      if (label.account !== account) continue;
      const { contents, consumers } = replica.store.machine;
      holdings[label.definition.config.storage === "file" ? "storageBytes" : "memoryBytes"] += contents.bytes;
      if (leader) holdings.consumers += consumers.byName.size;
      holdings.replicas.push({ id, bytes: contents.bytes, consumers: consumers.byName.size, leads: !!leader });
    }
    return holdings;
  }

  #chore(id: string, run: () => Promise<void>): void {
    if (this.#closed) return;
    const chore = (this.#chores.get(id) ?? Promise.resolve())
      .then(run)
      .catch(this.#parts.environment.failed)
      .then(() => {
        if (this.#chores.get(id) === chore) this.#chores.delete(id);
      });
    this.#chores.set(id, chore);
  }
}
