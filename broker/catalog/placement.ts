import { BrokerError } from "../model/errors.ts";
import type { StreamConfig } from "../model/stream-config.ts";
import type { BrokerRecord, Catalog } from "./catalog.ts";

/** The cluster as the catalog's leader sees it at one moment. */
export interface ClusterView {
  /** Empty on a lone broker. */
  clusterName: string;
  isOnline(broker: string): boolean;
  /** Whether a connected broker has yet to become what the catalog wants it to be. */
  growing: boolean;
}

/** An odd number where it can be, since a fourth voter only raises the quorum. */
export function catalogPlacement(catalog: Catalog): { voters: string[]; learners: string[] } {
  const brokers = [...catalog.brokers.keys()];
  const voters = brokers.length >= 5 ? 5 : 3;
  return { voters: brokers.slice(0, voters), learners: brokers.slice(voters) };
}

/** The least loaded brokers that suit a new stream, its first leader first. */
export function placeStream(catalog: Catalog, config: StreamConfig, view: ClusterView): string[] {
  const { replicas, placement } = config;
  if (view.clusterName === "") {
    if (replicas > 1) throw new BrokerError("replicasNeedCluster");
    const lone = [...catalog.brokers.values()].filter(({ id }) => view.isOnline(id));
    if (lone.length === 0) throw new BrokerError("unavailable");
    checkRoom(catalog, lone[0], config, 0);
    return [lone[0].id];
  }
  if (placement?.cluster && placement.cluster !== view.clusterName) throw noPlacement("");
  const wanted = placement?.tags.map((tag) => tag.toLowerCase()) ?? [];
  const tagged = [...catalog.brokers.values()].filter(({ tags }) =>
    wanted.every((tag) => tags.some((own) => own.toLowerCase() === tag)),
  );
  const roomy = tagged.filter((broker) => hasRoom(catalog, broker, config, 0));
  const offline = (id: string): number => Number(!view.isOnline(id));
  const chosen = roomy
    .map(({ id }) => id)
    .sort(
      (one, other) => offline(one) - offline(other) || catalog.loadOf(one).replicas - catalog.loadOf(other).replicas,
    )
    .slice(0, replicas);
  // A minority may be away, as during a roll: it catches up when it returns.
  const enough = chosen.length === replicas && chosen.filter((id) => view.isOnline(id)).length > replicas / 2;
  if (view.growing && (!enough || replicas > 1)) throw new BrokerError("unavailable");
  if (enough) {
    return chosen.sort(
      (one, other) => offline(one) - offline(other) || catalog.loadOf(one).leads - catalog.loadOf(other).leads,
    );
  }
  if (tagged.length < Math.min(replicas, catalog.brokers.size)) {
    throw noPlacement(`, tags not matched [${wanted.map((tag) => `'${tag}'`).join(", ")}]`);
  }
  if (roomy.length < Math.min(replicas, tagged.length)) throw noPlacement(", insufficient storage");
  throw noPlacement(chosen.length === replicas ? ", peer offline" : "");
}

/** `heldBytes` is what the stream has reserved there already. */
export function checkRoom(catalog: Catalog, broker: BrokerRecord, config: StreamConfig, heldBytes: number): void {
  if (hasRoom(catalog, broker, config, heldBytes)) return;
  throw new BrokerError(config.storage === "file" ? "insufficientStorage" : "insufficientMemory");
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
