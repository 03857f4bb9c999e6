import { ADMIN_PATHS, ADMIN_PREFIX } from "./admin-contract.ts";
import type { Binding, Exchange } from "./amqp/topology.ts";
import type { StreamInfo } from "./info.ts";
import type { StreamConfig } from "./stream-config.ts";

/** The time at which a backup began, in UTC down to the millisecond, so that names sort by age. */
export const BACKUP_NAME_PATTERN = /^\d{8}-\d{6}-\d{3}$/;

/** No part starts with a dot, so none leads upwards. */
export const FOLDER_PATTERN = /^\w[-.\w]*(\/\w[-.\w]*)*$/;

export const DEFAULT_BACKUPS_KEPT = 7;

/**
 * A stream that exists while a restore is unfinished, which tells it from a cluster that has its data. It lasts exactly
 * as long as the catalog does, and in an account of its own it meets no client and no restored stream's subjects.
 */
export const RESTORE_MARKER = { account: "$RESTORE", stream: "UNFINISHED" } as const;

export function isRestoreMarker({ account, config }: ListedStream): boolean {
  return account === RESTORE_MARKER.account && config.name === RESTORE_MARKER.stream;
}

const SNAPSHOTS = `${ADMIN_PATHS.stream}/snapshots`;

/**
 * The part of the admin API that backups use. All but the first take POST, and none of those may be repeated.
 *
 * | Path          | Request      | Reply           | Does                                                     |
 * | ------------- | ------------ | --------------- | -------------------------------------------------------- |
 * | catalog       |              | `CatalogList`   |                                                          |
 * | beginSnapshot |              | `SnapshotStart` |                                                          |
 * | readSnapshot  |              | `SnapshotPart`  |                                                          |
 * | holdSnapshot  |              |                 | Keeps its messages readable for five more seconds        |
 * | beginRestore  | StreamDraft  | `{ token }`     | Replaces a half-restored stream, and never another       |
 * | writeRestore  | `{ base64 }` |                 | Only on the broker that began it, like the next          |
 * | endRestore    |              | `StreamInfo`    |                                                          |
 *
 * `restoreTopology` takes a `SavedTopology`, adds what is missing of it, and may be repeated.
 */
export const BACKUP_PATHS = {
  catalog: `${ADMIN_PREFIX}/streams`,
  beginSnapshot: SNAPSHOTS,
  readSnapshot: `${SNAPSHOTS}/:token/read`,
  holdSnapshot: `${SNAPSHOTS}/:token/hold`,
  beginRestore: `${ADMIN_PATHS.stream}/restores`,
  writeRestore: `${ADMIN_PREFIX}/restores/:token/write`,
  endRestore: `${ADMIN_PREFIX}/restores/:token/end`,
  restoreTopology: `${ADMIN_PREFIX}/topology`,
} as const;

export interface ListedStream {
  id: string;
  account: string;
  config: StreamConfig;
  restoring: boolean;
}

/** The exchanges and bindings of all accounts. */
export interface SavedTopology {
  exchanges: { account: string; exchange: Exchange }[];
  bindings: { account: string; binding: Binding }[];
}

export interface CatalogList {
  streams: ListedStream[];
  /** Brokers from before AMQP leave it out. */
  topology?: SavedTopology;
}

export interface SnapshotStart {
  token: string;
  info: StreamInfo;
}

export interface SnapshotPart {
  base64: string;
  last: boolean;
}

/** How a `millrace backup` command ended, as `--report` writes it for the operator. */
export type BackupReport =
  | { outcome: "created"; name: string; streams: number; bytes: number }
  | { outcome: "restored"; name: string; streams: number; succeeds: string }
  | { outcome: "skipped" }
  | { outcome: "failed"; message: string; brokersNeeded?: number };
