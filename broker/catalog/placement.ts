import { BrokerError } from "../model/errors.ts";
import type { StreamConfig } from "../model/stream-config.ts";
import type { BrokerRecord, Catalog, StreamRecord } from "./catalog.ts";
import { crowding, pickCheapest } from "./spread.ts";

/** Who is there and who leads, as one broker sees it at one moment. */
export interface Presence {
  isOnline(broker: string): boolean;
  leaderOf(stream: string): string | undefined;
}

/** The cluster as the catalog's leader sees it. */
export interface ClusterView extends Presence {
  /** Empty on a lone broker. */
  clusterName: string;
  /** Whether a connected broker has yet to become what the catalog wants it to be. */
  growing: boolean;
}

/** What is known of where a stream is. */
export interface Whereabouts {
  /** Brokers that have its data, the best to keep first. */
  holders: readonly string[];
  barred?: string;
  /** The other partitions of its stream, which it should not share a leader with. */
  siblings?: readonly StreamRecord[];
}

/** An odd number where it can be, since a fourth voter only raises the quorum. */
export function catalogPlacement(catalog: Catalog): { voters: string[]; learners: string[]; leaving: [] } {
  const brokers = [...catalog.brokers.keys()];
  const staying = brokers.filter((id) => !catalog.brokers.get(id)?.draining);
  // The last broker that was to stay may have been removed since.
  const eligible = staying.length > 0 ? staying : brokers;
  const voters = pickCheapest(eligible, eligible.length >= 5 ? 5 : 3, (id, picked) => [
    Number(catalog.brokers.get(id)?.away ?? false),
    crowding(catalog, id, picked),
  ]);
  return { voters, learners: brokers.filter((id) => !voters.includes(id)), leaving: [] };
}

/** The brokers that suit a stream: those that have it, the furthest apart, the least loaded. Its first leader is first. */
export function placeStream(
  catalog: Catalog,
  config: StreamConfig,
  view: ClusterView,
  { holders, barred, siblings = [] }: Whereabouts = { holders: [] },
): string[] {
  const { replicas, placement } = config;
  if (view.clusterName === "") {
    // As with nats-server, an update may ask for more replicas, and the stream keeps its one.
    if (replicas > 1 && holders.length === 0) throw new BrokerError("replicasNeedCluster");
    const lone = [...catalog.brokers.values()].filter(({ id }) => view.isOnline(id));
    if (lone.length === 0) throw new BrokerError("unavailable");
    if (holders.length === 0) checkRoom(catalog, lone[0], config, 0);
    return [lone[0].id];
  }
  if (placement?.cluster && placement.cluster !== view.clusterName) throw noPlacement("");
  const staying = [...catalog.brokers.values()].filter(({ draining }) => !draining);
  const tagged = staying.filter((broker) => broker.id !== barred && hasTags(broker, config));
  const roomy = tagged.filter((broker) => holders.includes(broker.id) || hasRoom(catalog, broker, config, 0));
  const offline = (id: string): number => (view.isOnline(id) ? Number(id === catalog.stopPermit?.broker) : 2);
  const candidates = roomy.map(({ id }) => id);
  const siblingsLed = (id: string): number => siblings.filter(({ brokers }) => brokers[0] === id).length;
  const chosen = pickCheapest(candidates, replicas, (id, picked) => [
    Number(!holders.includes(id)),
    offline(id),
    crowding(catalog, id, picked),
    holders.indexOf(id),
    picked.length === 0 ? siblingsLed(id) : 0,
    siblings.filter(({ brokers }) => brokers.includes(id)).length,
    catalog.loadOf(id).replicas,
  ]);
  // A minority may be away, as during a roll: it catches up when it returns.
  const enough = chosen.length === replicas && chosen.filter((id) => view.isOnline(id)).length > replicas / 2;
  if (view.growing && (!enough || replicas > 1)) throw new BrokerError("unavailable");
  if (enough && holders.length > 0) return chosen;
  if (enough) {
    return chosen.sort(
      (one, other) =>
        offline(one) - offline(other) ||
        siblingsLed(one) - siblingsLed(other) ||
        catalog.loadOf(one).leads - catalog.loadOf(other).leads,
    );
  }
  if (placement?.tags.length && tagged.length < Math.min(replicas, staying.length)) {
    throw noPlacement(`, tags not matched [${placement.tags.map((tag) => `'${tag.toLowerCase()}'`).join(", ")}]`);
  }
  if (roomy.length < Math.min(replicas, tagged.length)) throw noPlacement(", insufficient storage");
  throw noPlacement(chosen.length === replicas ? ", peer offline" : "");
}

export function suits(catalog: Catalog, broker: BrokerRecord, config: StreamConfig): boolean {
  return !broker.draining && hasTags(broker, config) && hasRoom(catalog, broker, config, 0);
}

/** `heldBytes` is what the stream has reserved there already. */
export function checkRoom(catalog: Catalog, broker: BrokerRecord, config: StreamConfig, heldBytes: number): void {
  if (hasRoom(catalog, broker, config, heldBytes)) return;
  throw new BrokerError(config.storage === "file" ? "insufficientStorage" : "insufficientMemory");
}

export function hasTags({ tags, location }: BrokerRecord, { placement }: StreamConfig): boolean {
  if (!placement?.tags.length) return true;
  const owned = [...tags, ...Object.entries(location ?? {}).map(([kind, name]) => `${kind}:${name}`)];
  return placement.tags.every((tag) => owned.some((own) => own.toLowerCase() === tag.toLowerCase()));
}

function hasRoom(
  catalog: Catalog,
  broker: BrokerRecord,
  { storage, maxBytes }: StreamConfig,
  heldBytes: number,
): boolean {
  const limit = storage === "file" ? broker.maxStorageBytes : broker.maxMemoryBytes;
  return maxBytes <= heldBytes || catalog.loadOf(broker.id).reservedBytes[storage] - heldBytes + maxBytes <= limit;
}

function noPlacement(why: string): BrokerError {
  return new BrokerError("noPlacement", `no suitable peers for placement${why}`);
}
