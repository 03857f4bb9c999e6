import { join } from "node:path";
import { CATALOG_DIRECTORY } from "../../cluster/catalog-seat.ts";
import type { StreamLabel } from "../../cluster/local-stream.ts";
import { STREAMS_DIRECTORY } from "../../cluster/stream-shelf.ts";
import { currentLogOf, REPLICA_FILE, type ReplicaIdentity } from "../../group/replica-files.ts";
import type { Disk } from "../../host/host.ts";
import { surveyLog, type Survey } from "../../log/survey.ts";
import { compareTwins } from "../../log/twin-file.ts";
import { parseJson } from "../../model/json.ts";

export const CATALOG_NAME = "$catalog";

/** A replica as a stopped broker has left it. */
export interface StoredReplica {
  /** The stream's, or else that of its directory. */
  name: string;
  directory: string;
  /** Undefined if no copy of it is good. The catalog has no label. */
  identity: ReplicaIdentity<StreamLabel | null> | undefined;
  logDirectory: string | undefined;
  survey: Survey;
}

/** The catalog comes first. Nothing is changed. */
export async function* storedReplicas(disk: Disk, root: string): AsyncGenerator<StoredReplica> {
  const names = await disk.list(root);
  if (names.includes(CATALOG_DIRECTORY)) yield await storedReplica(disk, join(root, CATALOG_DIRECTORY), CATALOG_NAME);
  const ids = names.includes(STREAMS_DIRECTORY) ? await disk.list(join(root, STREAMS_DIRECTORY)) : [];
  for (const id of ids.filter((name) => !name.includes(".")).sort()) {
    yield await storedReplica(disk, join(root, STREAMS_DIRECTORY, id), id);
  }
}

async function storedReplica(disk: Disk, directory: string, name: string): Promise<StoredReplica> {
  const { sections } = await compareTwins(disk, join(directory, REPLICA_FILE), "MRRP");
  const identity = sections && (parseJson(sections[0].toString()) as ReplicaIdentity<StreamLabel | null>);
  const logDirectory = await currentLogOf(disk, directory, identity?.generation);
  const survey = await surveyLog(disk, logDirectory);
  return { name: identity?.label?.definition.config.name ?? name, directory, identity, logDirectory, survey };
}
