import { isRestoreMarker, type BackupReport, type ListedStream } from "../model/backup-contract.ts";
import { abandoned, nameAt, ownerOf, removeBackup, superseded, survey } from "./archive.ts";
import { BackupError } from "./failures.ts";
import { encodeManifest, MANIFEST_FILE, sizeOf, type SavedStream } from "./manifest.ts";
import { saveStream } from "./save-stream.ts";
import type { Surroundings } from "./surroundings.ts";
import { topologyAround } from "./topology.ts";

export interface CreateOptions {
  keep: number;
  /** Ids of other clusters, whose backups this one's may follow. */
  succeeds: readonly string[];
}

export async function createBackup(
  around: Surroundings,
  { keep, succeeds }: CreateOptions,
): Promise<BackupReport & { outcome: "created" }> {
  const { brokers, store, retry, note } = around;
  const { streams, topology: listed } = await retry(() => brokers.catalog());
  const { clusterId } = await retry(() => brokers.cluster());
  if (streams.some(isRestoreMarker)) {
    throw new BackupError("The cluster's restore is unfinished. Run it again, or `millrace backup abandon-restore`.");
  }

  const earlier = await survey(store);
  const owner = await ownerOf(store, earlier);
  if (owner !== undefined && owner !== clusterId && !succeeds.includes(owner)) {
    throw new BackupError(
      `${store.location} holds the backups of another cluster, ${owner}, which new ones would push out. ` +
        "Restore from them, use another folder, or name that cluster in `succeeds`.",
    );
  }
  // Before the new one, which may need their room.
  for (const name of abandoned(earlier, Date.now())) {
    await removeBackup(store, name);
    note(`Removed the unfinished backup ${name}.`);
  }

  const name = nameAt(new Date());
  let saved: SavedStream[];
  try {
    saved = await saveStreams(around, name, streams);
    const topology = listed && topologyAround(saved, listed);
    if (topology) note(`Saved ${topology.exchanges.length} exchanges and ${topology.bindings.length} bindings.`);
    await store.write(
      name,
      MANIFEST_FILE,
      encodeManifest({ clusterId, streams: saved, ...(topology && { topology }) }),
    );
  } catch (error) {
    await removeBackup(store, name).catch(({ message }: Error) => note(message));
    throw error;
  }
  for (const old of superseded(earlier, keep)) {
    await removeBackup(store, old).catch(({ message }: Error) => {
      throw new BackupError(`Backup ${name} is complete, but the old backup ${old} remains. ${message}`);
    });
    note(`Removed the old backup ${old}.`);
  }
  return { outcome: "created", name, streams: saved.length, bytes: sizeOf(saved) };
}

async function saveStreams(around: Surroundings, name: string, streams: ListedStream[]): Promise<SavedStream[]> {
  const { store, retry, note } = around;
  const saved: SavedStream[] = [];
  for (const [position, stream] of streams.entries()) {
    const one = stream.restoring ? undefined : await retry(() => saveStream(around, name, position + 1, stream));
    if (one) saved.push(one);
    const why = stream.restoring ? "is being restored" : "has been deleted";
    note(one ? `Saved stream ${one.config.name}.` : `Left out stream ${stream.config.name}, which ${why}.`);
  }
  // After a long stall, another run may have taken this one for abandoned.
  const present = new Set((await store.files(name)).map((file) => file.name));
  const missing = saved.flatMap(({ files }) => files).find((file) => !present.has(file.name));
  if (missing) throw new BackupError(`The file ${missing.name} of backup ${name} has vanished from ${store.location}.`);
  return saved;
}
