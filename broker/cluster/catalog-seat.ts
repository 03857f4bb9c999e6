import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import {
  Catalog,
  profileOf,
  type AcceptedLoss,
  type BrokerProfile,
  type CatalogChange,
  type StreamRecord,
} from "../catalog/catalog.ts";
import { catalogPlacement, type ClusterView } from "../catalog/placement.ts";
import { whyTooOld } from "../catalog/version.ts";
import { CatalogLeader, type CatalogRequest } from "../group/catalog-leader.ts";
import { CatalogMachine } from "../group/catalog-machine.ts";
import { UNTAKEN, type Outcome } from "../group/outcome.ts";
import { Replica } from "../group/replica.ts";
import { DamageError } from "../log/file-header.ts";
import { BrokerError, isFailure, StartupError } from "../model/errors.ts";
import { Founding } from "./founding.ts";
import type { ClusterParts } from "./parts.ts";
import { createHome, openHome, setAside, type Home } from "./replica-homes.ts";
import { PATIENCE_TICKS } from "./ticker.ts";

const LONE_ADVICE = 'and a lone broker has no other copy: "millrace store recover" rebuilds it.';
export const CATALOG_DIRECTORY = "catalog";
const SEGMENT_BYTES = 1024 * 1024;

/** This broker's replica of the catalog, and its way to the catalog's leader. Every broker has one. */
export class CatalogSeat {
  /** What is known to be committed. */
  catalog: Catalog = new Catalog();
  replica: Replica<CatalogMachine, CatalogLeader> | undefined;
  /** Gets what has been committed; nothing when the whole catalog is another. */
  changed: (changes: readonly CatalogChange[] | undefined) => void = () => {};
  readonly #parts: ClusterParts;
  readonly #founding: Founding;
  readonly #directory: string;
  #appliedIndex = 0;
  #busy: Promise<void> | undefined;
  #refreshing: Promise<boolean> | undefined;
  #joining = false;
  /** Set from when the replica is exchanged for one of a later epoch until that one has caught up. */
  #refilling = false;
  /** Nothing is founded or joined before the disk has been read, or after the close. */
  #active = false;

  constructor(parts: ClusterParts) {
    const { identity, peers, environment, calls, links, version } = parts;
    this.#parts = parts;
    this.#directory = join(parts.directory, CATALOG_DIRECTORY);
    this.#founding = new Founding(identity.id, version, peers, environment.logger, () => this.#advance());
    calls.serve("catalog", (request) => this.replica?.tenure?.decider.call(request) ?? Promise.resolve(UNTAKEN));
    calls.serve("catalogStepDown", ({ preferred }) => this.#stepDown(preferred));
    links.claimWatchers.push((group) => {
      if (group !== this.clusterId) return;
      parts.ticker.nudge();
      this.#advance();
      this.#register();
    });
  }

  /** Empty until this broker has founded or found its cluster. */
  get clusterId(): string {
    return this.#founding.clusterId;
  }

  get registered(): boolean {
    const record = this.catalog.brokers.get(this.#self.id);
    return record !== undefined && isDeepStrictEqual(profileOf(record), this.#self);
  }

  get appliedIndex(): number {
    return this.#appliedIndex;
  }

  /** The broker that leads the catalog, unless it does so in an epoch that has been given up. */
  get leader(): string | undefined {
    const claim = this.#parts.links.leaderOf(this.clusterId);
    return claim && claim.epoch >= (this.replica?.address.epoch ?? 0) ? claim.broker : undefined;
  }

  get refoundedFor(): AcceptedLoss | undefined {
    return this.replica?.store.files.identity.refoundedFor;
  }

  /** Waits for no peer. A broker that needs none has its catalog at work when this resolves. */
  async open(): Promise<void> {
    const { environment, peers, mayFound, ticker } = this.#parts;
    let used = environment.marks.groups.length > 0 || environment.marks.incomplete;
    try {
      const home = await openHome(environment, this.#directory, !peers.clustered);
      this.#founding.clusterId = home?.files.identity.group ?? "";
      if (home) await this.#run(home);
    } catch (error) {
      if (!(error instanceof DamageError)) throw error;
      if (!peers.clustered) throw new StartupError(`${error.message}, ${LONE_ADVICE}`);
      await this.#setAside(error);
      used = true;
    }
    if (used && !this.replica && !peers.clustered) {
      throw new StartupError(`${this.#directory} is missing, ${LONE_ADVICE}`);
    }
    const tooOld = whyTooOld("this broker", this.#parts.version, this.replica?.store.machine.latest.version ?? 1);
    if (tooOld) throw new StartupError(`Cannot use ${this.#parts.directory}: ${tooOld}.`);
    this.#founding.mayFound = mayFound && !used;
    this.#active = true;
    if (peers.clustered) return;
    this.#advance();
    this.#register();
    await this.#busy;
    const voters = this.replica?.store.members.filter(({ voter }) => voter).length ?? 0;
    if (voters > 1) throw new StartupError(`${this.#parts.directory} belongs to a cluster: start it with its routes.`);
    while (!this.registered || !this.replica?.caughtUp) await ticker.pause(Infinity);
  }

  tick(): void {
    this.replica?.tick();
    this.#advance();
    this.#register();
  }

  /** Resolves once this broker's catalog shows the outcome. Repeats a request whose outcome is unknown. */
  async request(request: CatalogRequest, patienceTicks: number = PATIENCE_TICKS): Promise<StreamRecord | undefined> {
    const { ticker, calls } = this.#parts;
    const deadline = ticker.ticks + patienceTicks;
    for (let maybeDone = false; ; await ticker.pause(deadline)) {
      const { leader } = this;
      if (leader === undefined) continue;
      try {
        const outcome = await calls.call(leader, "catalog", request);
        maybeDone ||= outcome.kind === "unknown";
        if (outcome.kind !== "answered") continue;
        while (this.#appliedIndex < outcome.reply.index) await ticker.pause(deadline);
        return outcome.reply.stream;
      } catch (error) {
        if (maybeDone && request.kind === "delete" && isFailure(error, "streamNotFound")) return undefined;
        if (!isFailure(error, "unavailable")) throw error;
        // The leader is waiting for a broker to join, which only time brings about.
        for (const { ticks } = ticker; ticker.ticks === ticks;) await ticker.pause(deadline);
      }
    }
  }

  /** For what is asked again until the catalog shows it, so that no answer is no error. Resolves to whether one came. */
  async suggest(request: CatalogRequest, patienceTicks?: number): Promise<boolean> {
    try {
      await this.request(request, patienceTicks);
      return true;
    } catch (error) {
      if (isFailure(error, "unavailable")) return false;
      throw error;
    }
  }

  /** Resolves to whether the catalog here has all that was committed when this process began. */
  refresh(): Promise<boolean> {
    return (this.#refreshing ??= this.suggest({ kind: "barrier" }).then((answered) => {
      if (!answered) this.#refreshing = undefined;
      return answered;
    }));
  }

  /** Goes on as the catalog's only member. The others follow when they hear of the new epoch. */
  async refound(loss: AcceptedLoss): Promise<void> {
    const { replica } = this;
    if (!replica || this.#busy || !this.#active) throw new BrokerError("unavailable");
    const refounding = replica.refound(replica.address.epoch + 1, loss);
    this.#occupy(() => refounding);
    await refounding;
  }

  async close(): Promise<void> {
    this.#active = false;
    await this.#busy;
    await this.replica?.close("stopping");
  }

  get #self(): BrokerProfile {
    const { identity, maxMemoryBytes, maxStorageBytes, version } = this.#parts;
    return { ...identity, maxMemoryBytes, maxStorageBytes, version };
  }

  #advance(): void {
    const founding = this.#founding;
    if (!this.replica && !this.#busy && this.#active) {
      const step = this.clusterId === "" ? founding.plan() : { kind: "join" as const, clusterId: this.clusterId };
      if (step.kind === "join") this.#occupy(() => this.#create(step.clusterId, []));
      if (step.kind === "found")
        this.#occupy(() => this.#create(this.#parts.environment.host.random.id(), [this.#self.id]));
    }
    const { replica } = this;
    if (replica && replica.address.epoch < this.#ledEpoch && !this.#busy && this.#active) {
      this.#occupy(() => this.#followRefounding(replica));
    }
    founding.tell();
  }

  get #ledEpoch(): number {
    return this.#parts.links.leaderOf(this.clusterId)?.epoch ?? 1;
  }

  async #followRefounding(replica: Replica): Promise<void> {
    const { links, environment } = this.#parts;
    this.replica = undefined;
    links.detach(replica);
    await replica.close("deposed");
    this.#refilling = true;
    this.#appliedIndex = 0;
    this.#refreshing = undefined;
    if (replica.store.lastIndex > 0) {
      const aside = await setAside(environment.host, this.#directory);
      environment.logger.warn(`The catalog was founded anew on another broker. Moved this one's to ${aside}`);
    }
    await this.#create(this.clusterId, []);
  }

  #occupy(work: () => Promise<void>): void {
    this.#busy = work().then(() => (this.#busy = undefined), this.#parts.environment.failed);
  }

  /** Peers hear of a new cluster only once it is on this broker's disk. */
  async #create(clusterId: string, founders: readonly string[]): Promise<void> {
    const { environment, peers } = this.#parts;
    this.#founding.mayFound = false;
    const epoch = this.#ledEpoch;
    const plan = { group: clusterId, epoch, directory: this.#directory, label: null, inMemory: false, founders };
    const home = await createHome(environment, plan);
    this.#founding.clusterId = clusterId;
    await this.#run(home);
    this.#founding.tell();
    if (peers.clustered)
      environment.logger.info({ clusterId }, founders.length > 0 ? "Founded the cluster" : "Joining the cluster");
  }

  async #run({ files, mark }: Home<unknown>): Promise<void> {
    const { environment, links, peers } = this.#parts;
    const replica = await Replica.open<CatalogMachine, CatalogLeader>(environment, files, mark, {
      logger: environment.logger.child({ group: "catalog" }),
      durability: "sync",
      eager: true,
      segmentBytes: SEGMENT_BYTES,
      createMachine: () => new CatalogMachine(),
      lead: (tenure, machine) => new CatalogLeader(tenure, machine, environment.host, () => this.#view()),
      placement: () => (this.catalog.brokers.size > 0 ? catalogPlacement(this.catalog) : undefined),
      committed: (machine, index) => this.#committed(machine, index),
    });
    this.replica = replica;
    links.attach(replica, peers.connected.keys());
    this.#register();
  }

  #committed(machine: CatalogMachine, index: number): void {
    if (this.#refilling && !this.replica?.caughtUp) return;
    this.#refilling = false;
    // A replica that starts again from nothing must not take the broker back in time.
    if (index < this.#appliedIndex || (index === this.#appliedIndex && machine.committed === this.catalog)) return;
    const { links, peers, ticker } = this.#parts;
    const earlierBrokers = [...this.catalog.brokers.keys()];
    const changes = machine.commitUpTo(index);
    const replaced = machine.committed !== this.catalog;
    this.catalog = machine.committed;
    this.#appliedIndex = index;
    links.stopping = this.catalog.stopPermit?.broker;
    this.#founding.clusterVersion = this.catalog.version;
    for (const broker of earlierBrokers) if (!this.catalog.brokers.has(broker)) peers.forget(broker);
    this.changed(replaced ? undefined : changes);
    ticker.nudge();
  }

  #register(): void {
    if (this.#joining || !this.replica || !this.#active) return;
    // A broker that was removed while it was away finds itself in its own catalog, but no leader speaks to it.
    if (this.registered && (this.replica.raft.hasLeader || this.leader === undefined)) return;
    this.#joining = true;
    void this.suggest({ kind: "join", broker: this.#self })
      .catch((error: unknown) => {
        // It is too old, which it is told, and logs, when it next connects.
        if (!isFailure(error, "notPermitted")) throw error;
        for (const peer of this.#parts.peers.connected.values()) peer.disconnect(error.message);
      })
      .finally(() => (this.#joining = false));
  }

  #view(): ClusterView {
    const { clusterName, links, peers } = this.#parts;
    const { machine, members } = (this.replica as Replica<CatalogMachine>).store;
    const votes = (broker: string): boolean => members.some((member) => member.voter && member.broker === broker);
    const growing =
      [this.#self.id, ...peers.connected.keys()].some((broker) => !machine.latest.brokers.has(broker)) ||
      catalogPlacement(machine.latest).voters.some((broker) => links.reachable(broker) && !votes(broker));
    return { ...links.presence, clusterName, growing };
  }

  async #stepDown(name: string | undefined): Promise<Outcome<null>> {
    const { replica } = this;
    if (!replica?.tenure) return UNTAKEN;
    const named = [...this.catalog.brokers.values()].find((broker) => broker.name === name);
    const preferred = name === undefined ? undefined : (named?.id ?? "");
    if (preferred !== this.#self.id) {
      if (!replica.canHandOver(preferred)) throw new BrokerError("noPlacement", "no replacement peer connected");
      await replica.handOver(preferred);
    }
    return { kind: "answered", reply: null };
  }

  async #setAside(error: Error): Promise<void> {
    const { environment } = this.#parts;
    const aside = await setAside(environment.host, this.#directory);
    environment.logger.error(
      `${error.message}. Moved the catalog to ${aside}; it will be fetched from the other brokers`,
    );
    environment.counters.damageFound++;
    environment.counters.repairs++;
  }
}
