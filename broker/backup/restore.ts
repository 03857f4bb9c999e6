import { ADMIN_PATHS, MAX_ADMIN_BODY_BYTES } from "../model/admin-contract.ts";
import { BACKUP_PATHS, isRestoreMarker, type BackupReport, type ListedStream } from "../model/backup-contract.ts";
import type { ClusterStatus, StreamInfo } from "../model/info.ts";
import { brokersNeededFor } from "../model/replicas.ts";
import { ownerOf, readManifest, survey } from "./archive.ts";
import type { Brokers } from "./brokers.ts";
import { BackupError, TooFewBrokers, type Retry } from "./failures.ts";
import { DamagedBackup, sha256, type SavedStream } from "./manifest.ts";
import { clearMarker, markedBackup, setMarker } from "./marker.ts";
import type { Surroundings } from "./surroundings.ts";
import { restoreTopology } from "./topology.ts";

/** Fits a request in base64. */
const CHUNK_BYTES = MAX_ADMIN_BODY_BYTES / 2;

export interface RestoreOptions {
  /** Otherwise the one that an unfinished restore began with, or the latest. */
  name?: string;
  maxReplicas?: number;
  /** For a caller that first records the outcome, and then removes the marker itself. */
  leaveUnfinished?: boolean;
}

/** Fills a cluster that has no streams. After an interruption it goes on with the stream that it was at. */
export async function restoreBackup(
  around: Surroundings,
  options: RestoreOptions,
): Promise<BackupReport & { outcome: "restored" | "skipped" }> {
  const { brokers, store, retry, note } = around;
  const list = (): Promise<ListedStream[]> => retry(() => brokers.streams());
  const existing = await list();
  const begun = markedBackup(existing);
  if (begun === undefined && existing.length > 0) return { outcome: "skipped" };

  const folders = await survey(store);
  const finished = folders.filter((folder) => folder.finished).map((folder) => folder.name);
  const name = options.name ?? begun ?? finished.at(0);
  if (name === undefined) throw new BackupError(`${store.location} holds no finished backup.`);
  if (!finished.includes(name)) {
    const latest = finished.length > 0 ? ` Its latest is ${finished[0]}.` : "";
    throw new BackupError(`${store.location} holds no finished backup named ${name}.${latest}`);
  }
  const changed = begun !== undefined && begun !== name;
  if (changed && existing.some((stream) => !stream.restoring && !isRestoreMarker(stream))) {
    throw new BackupError(
      `The cluster has streams from an unfinished restore of ${begun}. Finish that, or restore ${name} to a new cluster.`,
    );
  }
  const manifest = await readManifest(store, name);
  const succeeds = (await ownerOf(store, folders)) ?? manifest.clusterId;
  const streams = manifest.streams.map((stream) => withAtMost(options.maxReplicas ?? Infinity, stream));
  insistOnBrokers(streams, await retry(() => brokers.cluster()));

  if (changed) await retry(() => deleteHalfRestored(brokers));
  if (begun !== name) await retry(() => setMarker(brokers, name));
  const doneBefore = wholeAmong(existing);
  for (const stream of streams) {
    let attempts = 0;
    await retry(async () => {
      // An attempt may have succeeded although its last answer was lost.
      const done = attempts++ === 0 ? doneBefore : wholeAmong(await brokers.streams());
      await (done.has(keyOf(stream)) ? insistOnRestored(brokers, stream) : fill(around, name, stream));
    });
    note(`Restored stream ${stream.config.name}.`);
  }
  const whole = wholeAmong(await list());
  const undone = streams.find((stream) => !whole.has(keyOf(stream)));
  if (undone) throw new BackupError(`Stream ${undone.config.name} was deleted during the restore. Run it again.`);
  if (manifest.topology) await restoreTopology(around, manifest.topology);
  if (!options.leaveUnfinished) await retry(() => clearMarker(brokers));
  return { outcome: "restored", name, streams: streams.length, succeeds };
}

/** Keeps the streams that are whole. Resolves to whether a restore was unfinished. */
export async function abandonRestore(brokers: Brokers, retry: Retry): Promise<boolean> {
  if (markedBackup(await retry(() => brokers.streams())) === undefined) return false;
  await retry(() => deleteHalfRestored(brokers));
  await retry(() => clearMarker(brokers));
  return true;
}

async function deleteHalfRestored(brokers: Brokers): Promise<void> {
  for (const { account, config, restoring } of await brokers.streams()) {
    if (restoring) await brokers.deleteStream(account, config.name);
  }
}

function wholeAmong(streams: readonly ListedStream[]): Set<string> {
  return new Set(streams.filter(({ restoring }) => !restoring).map(keyOf));
}

function keyOf({ account, config }: ListedStream | SavedStream): string {
  return JSON.stringify([account, config.name]);
}

function withAtMost(replicas: number, stream: SavedStream): SavedStream {
  return { ...stream, config: { ...stream.config, replicas: Math.min(stream.config.replicas, replicas) } };
}

function insistOnBrokers(streams: readonly SavedStream[], cluster: ClusterStatus): void {
  const replicas = streams.reduce((most, { config }) => Math.max(most, config.replicas), 1);
  const needed = brokersNeededFor(replicas);
  const online = cluster.brokers.filter((broker) => broker.online).length;
  if (online < needed) throw new TooFewBrokers(needed, online);
}

async function insistOnRestored(brokers: Brokers, saved: SavedStream): Promise<void> {
  const names = { account: saved.account, stream: saved.config.name };
  const { state } = await brokers.call<StreamInfo>("GET", ADMIN_PATHS.stream, names);
  if (state.lastSequence >= saved.lastSequence) return;
  throw new BackupError(`Something else has created stream ${names.stream}. Delete it, and the restore can go on.`);
}

async function fill({ brokers, store }: Surroundings, backup: string, saved: SavedStream): Promise<void> {
  const stream = { account: saved.account, stream: saved.config.name };
  const { token } = await brokers.call<{ token: string }>("POST", BACKUP_PATHS.beginRestore, stream, saved.config);
  const restore = { ...stream, token };
  for (const file of saved.files) {
    const content = await store.read(backup, file.name);
    if (!content || sha256(content) !== file.sha256) {
      const fault = content ? "does not match its checksum" : "is missing";
      throw new DamagedBackup(backup, `the file ${file.name} of stream ${stream.stream} ${fault}`);
    }
    for (let at = 0; at < content.length; at += CHUNK_BYTES) {
      const base64 = content.toString("base64", at, at + CHUNK_BYTES);
      await brokers.call("POST", BACKUP_PATHS.writeRestore, restore, { base64 });
    }
  }
  await brokers.call("POST", BACKUP_PATHS.endRestore, restore);
}
