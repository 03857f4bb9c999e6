import { StartupError } from "../model/errors.ts";
import { checkStore, type CheckReport } from "../service/offline/check.ts";
import { storedReplicas } from "../service/offline/data-directory.ts";
import { dumpReplica } from "../service/offline/dump.ts";
import { leaveCluster, recoverCatalog, type RecoveredCatalog } from "../service/offline/recover.ts";
import { lockDataDirectory } from "./data-directory.ts";
import { explainFiles } from "./file-errors.ts";
import { systemHost } from "./system-host.ts";

export async function withLock(directory: string, work: () => Promise<void>): Promise<void> {
  const unlock = await lockDataDirectory(directory);
  await work().catch(explainFiles).finally(unlock);
}

export function check(directory: string): Promise<CheckReport> {
  return checkStore(systemHost.disk, directory);
}

export async function* dump(directory: string, stream: string | undefined): AsyncGenerator<object[]> {
  let found = false;
  for await (const replica of storedReplicas(systemHost.disk, directory)) {
    if (replica.name !== (stream ?? replica.name)) continue;
    found = true;
    yield* dumpReplica(systemHost.disk, replica);
  }
  if (stream !== undefined && !found) throw new StartupError(`${directory} holds no stream called ${stream}.`);
}

export function recover(directory: string): Promise<RecoveredCatalog> {
  return recoverCatalog(systemHost, directory);
}

export function leave(directory: string): Promise<void> {
  return leaveCluster(systemHost, directory);
}
