import { dirname, join } from "node:path";
import { reportMended, type GroupAddress, type GroupEnvironment } from "../group/environment.ts";
import { foundingMembers, ReplicaFiles } from "../group/replica-files.ts";
import type { Host } from "../host/host.ts";
import { MemoryDisk } from "../host/memory-disk.ts";
import { DamageError, isMissing } from "../log/file-header.ts";
import { Mark } from "../log/marks.ts";

/** What a replica opens from. */
export interface Home<Label> {
  files: ReplicaFiles<Label>;
  mark: Mark;
}

export interface NewReplica<Label> extends GroupAddress {
  directory: string;
  label: Label;
  inMemory: boolean;
  /** Empty to join under a new id. */
  founders: readonly string[];
}

/** The mark is written last. It says that the replica has existed, and so that its founding id is used up. */
export async function createHome<Label>(environment: GroupEnvironment, plan: NewReplica<Label>): Promise<Home<Label>> {
  const { host, broker, marks } = environment;
  const { group, epoch, directory, label, inMemory } = plan;
  const disk = inMemory ? new MemoryDisk(host.clock) : host.disk;
  const founders = foundingMembers(plan, plan.founders);
  const replica = founders.find((member) => member.broker === broker)?.replica ?? host.random.id();
  // An earlier replica's mark would take the new, empty log for a damaged one.
  if (!inMemory && marks.find(group)) await marks.reset(group, epoch);
  await disk.remove(directory);
  const files = await ReplicaFiles.create(disk, directory, {
    group,
    epoch,
    replica,
    broker,
    founders,
    generation: 1,
    label,
  });
  const mark = await marks.reset(group, epoch);
  return { files, mark: inMemory ? new Mark(-1) : mark };
}

/** Undefined if no replica was ever completed there. `alone` says that no other replica shares its votes. */
export async function openHome<Label>(
  { host, marks, logger, counters }: GroupEnvironment,
  directory: string,
  alone: boolean,
): Promise<Home<Label> | undefined> {
  const files = await ReplicaFiles.open<Label>(host.disk, directory, reportMended(logger, counters));
  if (!files) {
    const names = await host.disk
      .list(directory)
      .catch((error: unknown) => (isMissing(error) ? [] : Promise.reject(error)));
    for (const name of names.filter((entry) => entry.startsWith("log-"))) {
      if ((await host.disk.list(join(directory, name))).length > 0)
        throw new DamageError(directory, "its replica file is missing");
    }
    return undefined;
  }
  const { group, epoch } = files.identity;
  const mark = marks.find(group);
  if (mark) return { files, mark };
  const used = (await host.disk.list(files.logDirectory)).length > 0;
  // Without a good mark, an empty log may be one that has been lost, and its replica may have voted.
  if ((used || marks.incomplete) && !alone)
    throw new DamageError(directory, "its votes and its length are in no marks file");
  return { files, mark: await marks.reset(group, epoch) };
}

/** Keeps damaged files for whoever wants to look at them, out of the way of a new replica. Returns where. */
export async function setAside(host: Pick<Host, "clock" | "disk">, directory: string): Promise<string> {
  const aside = `${directory}.damaged-${Math.floor(host.clock.nowMs())}`;
  await host.disk.rename(directory, aside);
  await host.disk.syncDirectory(dirname(directory));
  return aside;
}
