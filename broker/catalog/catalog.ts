import type { TopologyChange } from "../model/amqp/topology.ts";
import { BrokerError } from "../model/errors.ts";
import { needsPartition, ownedSubjects, partitionOf, publicName } from "../model/partitions.ts";
import type { StreamConfig, StreamDefinition } from "../model/stream-config.ts";
import type { BrokerLocation } from "../model/upkeep-contract.ts";
import { SubjectClaims } from "./subject-claims.ts";
import { Topology } from "./topology.ts";

/** What a broker says of itself when it joins. */
export interface BrokerProfile {
  id: string;
  name: string;
  tags: string[];
  maxMemoryBytes: number;
  maxStorageBytes: number;
  /** The highest cluster version that it supports; 1 if it names none. */
  version?: number;
}

export interface BrokerRecord extends BrokerProfile {
  location?: BrokerLocation;
  /** It gets no replica and no vote, and gives up those that it has. */
  draining?: true;
  /** It has been away for longer than it is waited for. */
  away?: true;
}

export function profileOf({ id, name, tags, maxMemoryBytes, maxStorageBytes, version }: BrokerRecord): BrokerProfile {
  return { id, name, tags, maxMemoryBytes, maxStorageBytes, version };
}

/** One that has been replaced or removed. */
export type FormerBroker = Pick<BrokerRecord, "id" | "name">;

export interface StopPermit {
  broker: string;
  /** Of the process that may stop. Empty if none was running. */
  run: string;
}

/** The user's word that these volumes are gone for good, with whatever only they had. */
export interface AcceptedLoss {
  id: string;
  brokers: FormerBroker[];
  /** Whether they were the catalog's majority. */
  catalog: boolean;
}

export interface StreamRecord {
  /** Of its group. Never reused, so a delete cannot hit a later stream of the same name. */
  id: string;
  account: string;
  definition: StreamDefinition;
  /** Where its replicas should be. */
  brokers: string[];
  /** Brokers that keep their replicas until the group has other members. */
  leaving: string[];
  epoch: number;
  /** The members with which this epoch begins, the first leader first. None once it has moved. */
  founders: string[];
  /** Names the restore that is filling it. Until that ends, it takes no publishes. */
  restoring?: string;
  /** The brokers that have gone for good with its files since it last had all its replicas. */
  bereftOf?: FormerBroker[];
}

export function holdersOf({ brokers, leaving }: StreamRecord): string[] {
  return [...brokers, ...leaving];
}

export function isSole({ brokers, leaving }: StreamRecord): boolean {
  return brokers.length + leaving.length === 1;
}

export type CatalogChange =
  | TopologyChange
  | { kind: "broker"; broker: BrokerRecord }
  | { kind: "brokerGone"; id: string }
  /** Without a permit, ends the present one. */
  | { kind: "stopPermit"; permit?: StopPermit }
  | { kind: "version"; version: number }
  | { kind: "lossAccepted"; loss: AcceptedLoss }
  | { kind: "stream"; stream: StreamRecord }
  | { kind: "streamDeleted"; id: string }
  /** The brokers that were leaving are no members any more, and should remove their replicas. */
  | { kind: "streamMoved"; id: string }
  /** So should this one, which was no part of the cluster when its replica moved. */
  | { kind: "surplus"; id: string; broker: string }
  /** The broker has done so, after a move or a delete. */
  | { kind: "released"; id: string; broker: string };

export interface SavedCatalog {
  brokers: BrokerRecord[];
  streams: StreamRecord[];
  tombstones: [id: string, brokers: string[]][];
  stopPermit?: StopPermit;
  version?: number;
  acceptedLosses?: AcceptedLoss[];
  topology?: TopologyChange[];
}

/** What is placed on one broker. */
export interface Load {
  replicas: number;
  /** Of how many streams it was chosen as the first leader. */
  leads: number;
  reservedBytes: { file: number; memory: number };
}

interface AccountIndex {
  byName: Map<string, StreamRecord>;
  /** By the name of the partitioned stream, each at its index. */
  partitions: Map<string, (StreamRecord | undefined)[]>;
  claims: SubjectClaims;
}

/** What the cluster intends: its brokers, and which streams exist where. Records are replaced, never edited. */
export class Catalog {
  /** In the order in which they joined. */
  readonly brokers: Map<string, BrokerRecord> = new Map();
  readonly streams: Map<string, StreamRecord> = new Map();
  /** Deleted and moved streams, with the brokers that have yet to remove their data. */
  readonly tombstones: Map<string, string[]> = new Map();
  stopPermit: StopPermit | undefined;
  /** The cluster version, which every broker supports. */
  version = 1;
  acceptedLosses: AcceptedLoss[] = [];
  readonly #accounts = new Map<string, AccountIndex>();
  readonly #topologies = new Map<string, Topology>();
  readonly #loads = new Map<string, Load>();

  static of(saved: SavedCatalog): Catalog {
    const catalog = new Catalog();
    for (const broker of saved.brokers) catalog.apply({ kind: "broker", broker });
    for (const stream of saved.streams) catalog.apply({ kind: "stream", stream });
    for (const [id, brokers] of saved.tombstones) catalog.tombstones.set(id, brokers);
    catalog.stopPermit = saved.stopPermit;
    catalog.version = saved.version ?? 1;
    catalog.acceptedLosses = saved.acceptedLosses ?? [];
    for (const change of saved.topology ?? []) catalog.apply(change);
    return catalog;
  }

  /** For trying changes out. Records are shared, since they are never edited. */
  clone(): Catalog {
    return Catalog.of(this.save());
  }

  save(): SavedCatalog {
    return {
      brokers: [...this.brokers.values()],
      streams: [...this.streams.values()],
      tombstones: [...this.tombstones],
      stopPermit: this.stopPermit,
      version: this.version,
      acceptedLosses: this.acceptedLosses,
      topology: this.topology(),
    };
  }

  /** What would build the exchanges and bindings of all accounts again. */
  topology(): TopologyChange[] {
    return [...this.#topologies.values()].flatMap((topology) => topology.changes());
  }

  topologyOf(account: string): Topology {
    const topology = this.#topologies.get(account) ?? new Topology(account);
    this.#topologies.set(account, topology);
    return topology;
  }

  brokerNamed(name: string): BrokerRecord | undefined {
    return [...this.brokers.values()].find((broker) => broker.name === name);
  }

  find(account: string, name: string): StreamRecord | undefined {
    return this.#accounts.get(account)?.byName.get(name);
  }

  get(account: string, name: string): StreamRecord {
    const stream = this.find(account, name);
    if (stream) return stream;
    const partition = this.partitionsOf(account, name).at(0);
    throw partition ? needsPartition(partition.definition.config, "this request") : new BrokerError("streamNotFound");
  }

  /** Whether a stream has the name, partitioned or not. */
  has(account: string, name: string): boolean {
    const index = this.#accounts.get(account);
    return index !== undefined && (index.byName.has(name) || index.partitions.has(name));
  }

  hasPartitions(account: string): boolean {
    return Boolean(this.#accounts.get(account)?.partitions.size);
  }

  /** In order. Empty unless the name is that of a partitioned stream. */
  partitionsOf(account: string, name: string): StreamRecord[] {
    return (
      this.#accounts
        .get(account)
        ?.partitions.get(name)
        ?.filter((stream) => stream !== undefined) ?? []
    );
  }

  /** The other partitions of the stream that this config is a partition of. */
  siblingsOf(account: string, config: StreamConfig): StreamRecord[] {
    const parent = partitionOf(config)?.parent;
    if (parent === undefined) return [];
    return this.partitionsOf(account, parent).filter(({ definition }) => definition.config.name !== config.name);
  }

  streamsOf(account: string): StreamRecord[] {
    return [...(this.#accounts.get(account)?.byName.values() ?? [])];
  }

  /** The names of the streams that take a subject which overlaps the filter. */
  claimantsOf(account: string, filter: string): Set<string> {
    return this.#accounts.get(account)?.claims.overlapping(filter) ?? new Set();
  }

  loadOf(broker: string): Load {
    const load = this.#loads.get(broker) ?? { replicas: 0, leads: 0, reservedBytes: { file: 0, memory: 0 } };
    this.#loads.set(broker, load);
    return load;
  }

  apply(change: CatalogChange): void {
    switch (change.kind) {
      case "broker":
        return void this.brokers.set(change.broker.id, change.broker);
      case "brokerGone":
        for (const id of this.tombstones.keys()) this.#release(id, change.id);
        for (const stream of [...this.streams.values()].filter(({ leaving }) => leaving.includes(change.id))) {
          this.apply({
            kind: "stream",
            stream: { ...stream, leaving: stream.leaving.filter((id) => id !== change.id) },
          });
        }
        if (this.stopPermit?.broker === change.id) this.stopPermit = undefined;
        return void this.brokers.delete(change.id);
      case "stopPermit":
        return void (this.stopPermit = change.permit);
      case "version":
        return void (this.version = change.version);
      case "lossAccepted":
        return void (this.acceptedLosses = [...this.acceptedLosses, change.loss]);
      case "stream":
        this.#remove(change.stream.id);
        return this.#add(change.stream);
      case "streamDeleted": {
        const stream = this.#remove(change.id);
        return stream && this.#bury(change.id, holdersOf(stream));
      }
      case "streamMoved": {
        const stream = this.#remove(change.id);
        if (stream) this.#add({ ...stream, leaving: [], founders: [], bereftOf: undefined });
        return stream && this.#bury(change.id, stream.leaving);
      }
      case "surplus":
        return this.#bury(change.id, [change.broker]);
      case "released":
        return this.#release(change.id, change.broker);
      case "exchange":
      case "exchangeDeleted":
      case "bound":
      case "unbound":
        return this.topologyOf(change.account).apply(change);
    }
  }

  #add(stream: StreamRecord): void {
    const { config } = stream.definition;
    const account = this.#accounts.get(stream.account) ?? {
      byName: new Map(),
      partitions: new Map(),
      claims: new SubjectClaims(),
    };
    this.#accounts.set(stream.account, account);
    this.streams.set(stream.id, stream);
    account.byName.set(config.name, stream);
    setPartition(account, config, stream);
    for (const subject of ownedSubjects(config)) account.claims.add(subject, publicName(config));
    this.#count(stream, 1);
  }

  #remove(id: string): StreamRecord | undefined {
    const stream = this.streams.get(id);
    const account = stream && this.#accounts.get(stream.account);
    if (!stream || !account) return undefined;
    const { config } = stream.definition;
    this.streams.delete(id);
    account.byName.delete(config.name);
    setPartition(account, config, undefined);
    for (const subject of ownedSubjects(config)) account.claims.remove(subject);
    this.#count(stream, -1);
    return stream;
  }

  #count({ brokers, definition: { config } }: StreamRecord, sign: 1 | -1): void {
    for (const broker of brokers) {
      const load = this.loadOf(broker);
      load.replicas += sign;
      if (broker === brokers[0]) load.leads += sign;
      load.reservedBytes[config.storage] += sign * Math.max(config.maxBytes, 0);
    }
  }

  #bury(id: string, brokers: readonly string[]): void {
    const holders = new Set([...(this.tombstones.get(id) ?? []), ...brokers.filter((each) => this.brokers.has(each))]);
    if (holders.size > 0) this.tombstones.set(id, [...holders]);
  }

  #release(id: string, broker: string): void {
    const holders = this.tombstones.get(id)?.filter((holder) => holder !== broker) ?? [];
    if (holders.length > 0) this.tombstones.set(id, holders);
    else this.tombstones.delete(id);
  }
}

function setPartition({ partitions }: AccountIndex, config: StreamConfig, stream: StreamRecord | undefined): void {
  const partition = partitionOf(config);
  if (!partition) return;
  const streams = partitions.get(partition.parent) ?? [];
  streams[partition.index] = stream;
  if (streams.some((each) => each !== undefined)) partitions.set(partition.parent, streams);
  else partitions.delete(partition.parent);
}
