import { ADMIN_PREFIX } from "./admin-contract.ts";

/**
 * The part of the admin API through which brokers are stopped, drained and given up. A broker goes by its name. Every
 * request may be repeated, and any broker takes it.
 *
 * | Path                          | Method      | Request           | Reply           |
 * | ----------------------------- | ----------- | ----------------- | --------------- |
 * | /cluster/health               | GET         |                   | `ClusterHealth` |
 * | /cluster/loss                 | GET         |                   | `LossReport`    |
 * | /cluster/recovery             | PUT         | `RecoveryRequest` |                 |
 * | /brokers/:broker              | DELETE      |                   |                 |
 * | /brokers/:broker/location     | PUT         | `BrokerLocation`  |                 |
 * | /brokers/:broker/stop-permit  | PUT, DELETE |                   | `Permission`    |
 * | /brokers/:broker/drain        | PUT, DELETE |                   | `Permission`    |
 */
export const UPKEEP_PATHS = {
  health: `${ADMIN_PREFIX}/cluster/health`,
  loss: `${ADMIN_PREFIX}/cluster/loss`,
  recovery: `${ADMIN_PREFIX}/cluster/recovery`,
  broker: `${ADMIN_PREFIX}/brokers/:broker`,
  location: `${ADMIN_PREFIX}/brokers/:broker/location`,
  stopPermit: `${ADMIN_PREFIX}/brokers/:broker/stop-permit`,
  drain: `${ADMIN_PREFIX}/brokers/:broker/drain`,
} as const;

/** Replicas of one stream are spread over zones first, and then over nodes. */
export interface BrokerLocation {
  node: string;
  zone?: string;
}

/** A refusal's reason is a sentence without its full stop, for a status. */
export type Permission = { granted: true } | { granted: false; reason: string };

export interface BrokerHealth {
  id: string;
  name: string;
  online: boolean;
  location?: BrokerLocation;
  /** `done` once it holds no replica and no vote, so that it can stop for good. */
  drain?: "moving" | "done";
  /** Those placed on it, and those that it keeps until they have moved. */
  replicas: number;
  leaders: number;
  /** Why its disk must not be given up: the others lack a majority, or the only copy, of some group. */
  neededFor?: string;
}

/** Stands for the catalog among the ids and the names of streams, which have no spaces. */
export const CATALOG_GROUP = "the catalog";

/** Lists of streams have at most `MAX_NAMED_STREAMS` names. */
export interface ClusterHealth {
  brokers: BrokerHealth[];
  /** The cluster version, which every broker supports. */
  version?: number;
  /** The broker that may stop now, until it has come back and caught up. */
  stopPermit?: string;
  /** Streams of three or more replicas, and the catalog, that have a member away or behind, or no leader. */
  degraded: string[];
  /** Streams of any number of replicas, and the catalog, that serve nothing now. */
  leaderless?: string[];
  /** Streams whose replicas are being added, moved or removed. */
  moving: string[];
  /** Of every stream, whoever made it; one entry for each distinct kind of stream. */
  demands: { replicas: number; storage: "file" | "memory"; maxBytes: number; streams: number }[];
}

export const MAX_NAMED_STREAMS = 20;

/** Answered without a quorum. A broker that is only away is no loss: it takes an empty one in its name. */
export interface LossReport {
  loss?: {
    /** Short, the same on every broker while the loss lasts, and never that of another loss. */
    id: string;
    /** The brokers whose volumes are gone. */
    brokers: string[];
    catalog: boolean;
    /** Those that can never elect a leader again, or have lost their only copy. */
    streams: string[];
  };
}

/** Accepts that loss, and no other: each group goes on from its best remaining replica. */
export interface RecoveryRequest {
  id: string;
}
