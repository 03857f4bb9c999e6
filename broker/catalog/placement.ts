import { BrokerError } from "../model/errors.ts";
import type { StreamConfig } from "../model/stream-config.ts";
import type { BrokerRecord, Catalog } from "./catalog.ts";

/** The cluster as the catalog's leader sees it at one moment. */
export interface ClusterView {
  /** Empty on a lone broker. */
  clusterName: string;
  isOnline(broker: string): boolean;
  leaderOf(stream: string): string | undefined;
  /** Whether a connected broker has yet to become what the catalog wants it to be. */
  growing: boolean;
}

/** For a stream that is placed already. */
export interface Whereabouts {
  /** Brokers that have its data, the best to keep first. */
  holders: readonly string[];
  barred?: string;
}

/** An odd number where it can be, since a fourth voter only raises the quorum. */
export function catalogPlacement(catalog: Catalog): { voters: string[]; learners: string[]; leaving: [] } {
  const brokers = [...catalog.brokers.keys()];
  const voters = brokers.length >= 5 ? 5 : 3;
  return { voters: brokers.slice(0, voters), learners: brokers.slice(voters), leaving: [] };
}

/** The brokers that suit a stream: those that have it, and then the least loaded. Its first leader comes first. */
export function placeStream(
  catalog: Catalog,
  config: StreamConfig,
  view: ClusterView,
  { holders, barred }: Whereabouts = { holders: [] },
): string[] {
  const { replicas, placement } = config;
  if (view.clusterName === "") {
    if (replicas > 1) throw new BrokerError("replicasNeedCluster");
    const lone = [...catalog.brokers.values()].filter(({ id }) => view.isOnline(id));
    if (lone.length === 0) throw new BrokerError("unavailable");
    if (holders.length === 0) checkRoom(catalog, lone[0], config, 0);
    return [lone[0].id];
  }
  if (placement?.cluster && placement.cluster !== view.clusterName) throw noPlacement("");
  const tagged = [...catalog.brokers.values()].filter((broker) => broker.id !== barred && hasTags(broker, config));
  const roomy = tagged.filter((broker) => holders.includes(broker.id) || hasRoom(catalog, broker, config, 0));
  const offline = (id: string): number => Number(!view.isOnline(id));
  const rank = (id: string): number => (holders.includes(id) ? holders.indexOf(id) : holders.length);
  const load = (id: string): number => catalog.loadOf(id).replicas;
  const chosen = roomy
    .map(({ id }) => id)
    .sort((one, other) => rank(one) - rank(other) || offline(one) - offline(other) || load(one) - load(other))
    .slice(0, replicas);
  // A minority may be away, as during a roll: it catches up when it returns.
  const enough = chosen.length === replicas && chosen.filter((id) => view.isOnline(id)).length > replicas / 2;
  if (view.growing && (!enough || replicas > 1)) throw new BrokerError("unavailable");
  if (enough && holders.length > 0) return chosen;
  if (enough) {
    return chosen.sort(
      (one, other) => offline(one) - offline(other) || catalog.loadOf(one).leads - catalog.loadOf(other).leads,
    );
  }
  if (placement?.tags.length && tagged.length < Math.min(replicas, catalog.brokers.size)) {
    throw noPlacement(`, tags not matched [${placement.tags.map((tag) => `'${tag.toLowerCase()}'`).join(", ")}]`);
  }
  if (roomy.length < Math.min(replicas, tagged.length)) throw noPlacement(", insufficient storage");
  throw noPlacement(chosen.length === replicas ? ", peer offline" : "");
}

export function suits(catalog: Catalog, broker: BrokerRecord, config: StreamConfig): boolean {
  return hasTags(broker, config) && hasRoom(catalog, broker, config, 0);
}

/** `heldBytes` is what the stream has reserved there already. */
export function checkRoom(catalog: Catalog, broker: BrokerRecord, config: StreamConfig, heldBytes: number): void {
  if (hasRoom(catalog, broker, config, heldBytes)) return;
  throw new BrokerError(config.storage === "file" ? "insufficientStorage" : "insufficientMemory");
}

function hasTags({ tags }: BrokerRecord, { placement }: StreamConfig): boolean {
  return (placement?.tags ?? []).every((tag) => tags.some((own) => own.toLowerCase() === tag.toLowerCase()));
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
