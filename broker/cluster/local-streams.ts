import { join } from "node:path";
import type { StreamRecord } from "../catalog/catalog.ts";
import { UNTAKEN } from "../group/outcome.ts";
import type { StreamLeader } from "../group/stream-leader.ts";
import { DamageError } from "../log/file-header.ts";
import { BrokerError } from "../model/errors.ts";
import type { CatalogSeat } from "./catalog-seat.ts";
import { LocalStream, type Neighborhood, type StreamLabel } from "./local-stream.ts";
import type { ClusterParts } from "./parts.ts";
import type { Holdings, TermAddress } from "./peer-calls.ts";
import { createHome, openHome, setAside, type Home } from "./replica-homes.ts";

/** A replica in memory that has had no leader for this long tells the catalog, and again as often. */
const STRANDED_TICKS = 10;
const RELEASE_RETRY_TICKS = 50;

const isAlone = ({ definition }: StreamLabel): boolean => definition.config.replicas === 1;

/** The replicas of streams on this broker, which it makes, mends and removes as the catalog says. */
export class LocalStreams implements Neighborhood {
  readonly streams: Map<string, LocalStream> = new Map();
  readonly #parts: ClusterParts;
  readonly #seat: CatalogSeat;
  readonly #directory: string;
  /** The last of the changes to each group's files, which run one after another. */
  readonly #chores = new Map<string, Promise<void>>();
  /** Groups whose only copy is here, and damaged. */
  readonly #broken = new Set<string>();
  #freeBytes: { file: number; memory: number };
  #retired = false;
  #closed = false;

  constructor(parts: ClusterParts, seat: CatalogSeat) {
    const { calls } = parts;
    this.#parts = parts;
    this.#seat = seat;
    this.#directory = join(parts.directory, "streams");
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

  /** Opens whatever is on the disk, listed in the catalog or not. */
  async open(): Promise<void> {
    const { disk } = this.#parts.environment.host;
    await disk.makeDirectory(this.#directory);
    await disk.syncDirectory(this.#parts.directory);
    for (const id of await disk.list(this.#directory)) if (!id.includes(".")) await this.#reopen(id);
  }

  /** Brings one group in line with the catalog. */
  reconcile(id: string): void {
    const { catalog } = this.#seat;
    const self = this.#parts.identity.id;
    const concerned = catalog.tombstones.get(id) ?? catalog.streams.get(id)?.brokers;
    if (concerned?.includes(self)) this.#chore(id, () => this.#conform(id));
  }

  leaderAt({ group, epoch, term }: TermAddress): StreamLeader | undefined {
    const replica = this.streams.get(group)?.replica;
    return replica?.address.epoch === epoch && replica.tenure?.consensus.term === term
      ? replica.tenure.decider
      : undefined;
  }

  tick(): void {
    const { maxStorageBytes, maxMemoryBytes, ticker } = this.#parts;
    const freeBytes = { file: maxStorageBytes, memory: maxMemoryBytes };
    for (const stream of this.streams.values()) {
      const { storage } = stream.label.definition.config;
      stream.replica.tick();
      freeBytes[storage] -= stream.countBytes();
      this.#configure(stream);
      const { leaderlessTicks } = stream.replica;
      if (storage === "memory" && leaderlessTicks > 0 && leaderlessTicks % STRANDED_TICKS === 0)
        this.#reportStranded(stream);
    }
    this.#freeBytes = freeBytes;
    if (ticker.ticks % RELEASE_RETRY_TICKS === 0)
      for (const id of this.#seat.catalog.tombstones.keys()) this.reconcile(id);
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

  recordOf(id: string): StreamRecord | undefined {
    return this.#seat.catalog.streams.get(id);
  }

  nameOf(broker: string): string {
    return this.#seat.catalog.brokers.get(broker)?.name ?? broker;
  }

  freeBytes(storage: "file" | "memory"): number {
    return this.#freeBytes[storage];
  }

  damaged(stream: LocalStream, error: Error): void {
    if (!(error instanceof DamageError) || isAlone(stream.label))
      return stream.logger.error(`Cannot read: ${error.message}`);
    this.#chore(stream.id, async () => {
      if (this.streams.get(stream.id) !== stream) return;
      await this.#stop(stream, "deposed");
      await this.#setAside(stream.id, error);
      await this.#conform(stream.id);
    });
  }

  async #reopen(id: string): Promise<void> {
    const { environment } = this.#parts;
    let home: Home<StreamLabel> | undefined;
    try {
      home = await openHome(environment, join(this.#directory, id), isAlone);
      if (home) await this.#start(home);
    } catch (error) {
      if (!(error instanceof DamageError)) throw error;
      // Where the damage hides how many replicas there are, `#conform` looks it up in the catalog.
      if (home && !isAlone(home.files.identity.label)) return this.#setAside(id, error);
      this.#broken.add(id);
      environment.logger.error(
        { stream: home?.files.identity.label.definition.config.name },
        `Cannot open a stream: ${error.message}`,
      );
    }
  }

  async #conform(id: string): Promise<void> {
    const { catalog } = this.#seat;
    const { environment, identity } = this.#parts;
    if (catalog.tombstones.get(id)?.includes(identity.id)) return this.#remove(id);
    const record = catalog.streams.get(id);
    const stream = this.streams.get(id);
    if (!record?.brokers.includes(identity.id)) return;
    const { epoch, account, definition } = record;
    if (stream && stream.replica.address.epoch >= epoch) return this.#configure(stream);
    const founder = record.founders.includes(identity.id);
    if (stream && founder) return this.#refound(stream, epoch);
    if (stream) await this.#stop(stream, "deposed");

    const { replicas, storage, name } = definition.config;
    const inMemory = storage === "memory";
    const existed = (environment.marks.find(id)?.epoch ?? 0) >= epoch;
    if (replicas === 1 && !inMemory && (existed || this.#broken.has(id))) {
      if (!this.#broken.has(id))
        environment.logger.error({ stream: name }, "The files of a stream's only replica are gone");
      return void this.#broken.add(id);
    }
    const broken = this.#broken.delete(id);
    if (broken) await this.#setAside(id, new Error("a stream could not be opened"));
    // An id that has been used may have voted, or have vouched for entries that are now gone.
    const founders = replicas === 1 ? [identity.id] : founder && !existed && !broken ? record.founders : [];
    const directory = join(this.#directory, id);
    const label = { account, definition };
    await this.#start(await createHome(environment, { group: id, epoch, directory, label, inMemory, founders }));
  }

  async #refound(stream: LocalStream, epoch: number): Promise<void> {
    const { lastSequence } = stream.replica.store.machine;
    stream.logger.warn({ lastSequence }, "Most replicas of a memory stream were lost: it goes on from what is here");
    await this.#parts.environment.marks.reset(stream.id, epoch);
    await stream.replica.refound(epoch);
  }

  async #start(home: Home<StreamLabel>): Promise<void> {
    const stream = await LocalStream.open(this.#parts, this, home);
    const { replica, id } = stream;
    replica.retired = this.#retired;
    this.streams.set(id, stream);
    this.#parts.links.attach(replica, this.recordOf(id)?.brokers ?? []);
  }

  async #stop({ id, replica }: LocalStream, ending: "stopping" | "deleted" | "deposed"): Promise<void> {
    this.streams.delete(id);
    this.#parts.links.detach(replica);
    await replica.close(ending);
  }

  async #remove(id: string): Promise<void> {
    const { environment, identity } = this.#parts;
    const { disk } = environment.host;
    const stream = this.streams.get(id);
    if (stream) await this.#stop(stream, "deleted");
    this.#broken.delete(id);
    await disk.remove(join(this.#directory, id));
    await Promise.all([disk.syncDirectory(this.#directory), environment.marks.release(id)]);
    void this.#seat.suggest({ kind: "released", id, broker: identity.id });
  }

  async #setAside(id: string, error: Error): Promise<void> {
    const { environment } = this.#parts;
    const aside = await setAside(environment, join(this.#directory, id));
    environment.logger.error(
      `${error.message}. Moved the replica to ${aside}; it will be fetched from the other brokers`,
    );
  }

  /** The broker that asked for an update passes it on too, but it may have gone before it could. */
  #configure({ id, leader, definition }: LocalStream): void {
    const wanted = this.recordOf(id)?.definition;
    if (!leader?.idle || !wanted || wanted.revision <= definition.revision) return;
    leader.call("configure", wanted).catch((error: unknown) => {
      if (!(error instanceof BrokerError)) throw error;
    });
  }

  #reportStranded({ id, replica }: LocalStream): void {
    const { store, raft, address } = replica;
    const { lastIndex } = store;
    const report = {
      broker: this.#parts.identity.id,
      voter: raft.isVoter,
      lastIndex,
      lastTerm: store.termStartAt(lastIndex).term,
    };
    void this.#seat.suggest({ kind: "stranded", id, epoch: address.epoch, replica: report }, 0);
  }

  #holdingsOf(account: string): Holdings {
    const holdings = { memoryBytes: 0, storageBytes: 0, consumers: 0 };
    for (const { label, replica, leader } of this.streams.values()) {
      if (label.account !== account) continue;
      const { contents, consumers } = replica.store.machine;
      holdings[label.definition.config.storage === "file" ? "storageBytes" : "memoryBytes"] += contents.bytes;
      if (leader) holdings.consumers += consumers.byName.size;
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
