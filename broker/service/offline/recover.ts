import { join } from "node:path";
import type { Catalog } from "../../catalog/catalog.ts";
import { CATALOG_DIRECTORY } from "../../cluster/catalog-seat.ts";
import { setAside } from "../../cluster/replica-homes.ts";
import { CatalogMachine } from "../../group/catalog-machine.ts";
import { applyEntry } from "../../group/machine.ts";
import { Remains } from "../../group/remains.ts";
import { foundingMembers, ReplicaFiles } from "../../group/replica-files.ts";
import type { Disk, Host } from "../../host/host.ts";
import { writeCheckpoint } from "../../log/checkpoint.ts";
import { spansOf } from "../../log/entry-scan.ts";
import { Marks } from "../../log/marks.ts";
import { Segment } from "../../log/segment.ts";
import { readSegmentFile, type Survey } from "../../log/survey.ts";
import { entryIndex } from "../../model/entry.ts";
import { SectionReader, SectionWriter } from "../../model/sections.ts";
import { loadBrokerId } from "../broker-id.ts";
import { CATALOG_NAME, storedReplicas, type StoredReplica } from "./data-directory.ts";

type LocalHost = Omit<Host, "network">;

export interface RecoveredCatalog {
  clusterId: string;
  streams: string[];
  /** Streams that have files here and were missing from the catalog. */
  relisted: string[];
}

/**
 * Makes a stopped broker the only member of a new cluster, with what its catalog and its streams' files still show.
 * The new id keeps the old cluster's brokers out, should they come back.
 */
export async function recoverCatalog(host: LocalHost, root: string): Promise<RecoveredCatalog> {
  const { disk, random, clock } = host;
  const broker = await loadBrokerId(disk, random, root, () => {});
  const machine = new CatalogMachine();
  const relisted: string[] = [];
  for await (const replica of storedReplicas(disk, root)) {
    if (replica.name === CATALOG_NAME) await replay(disk, replica.survey, machine);
    else if (await relist(disk, replica, machine.latest, broker)) relisted.push(replica.name);
  }

  const address = { group: random.id(), epoch: 1 };
  const founders = foundingMembers(address, [broker]);
  const draft = join(root, `${CATALOG_DIRECTORY}.rebuilding`);
  await disk.remove(draft);
  const identity = { ...address, replica: founders[0].replica, broker, founders, generation: 1, label: null };
  const { logDirectory } = await ReplicaFiles.create(disk, draft, identity);
  const state = new SectionWriter();
  machine.save(state);
  const segments = [Segment.after(disk, logDirectory, 1, 0).summary()];
  const outline = { index: 1, terms: [{ index: 1, term: 1 }], members: founders, segments, lastBlocks: [] };
  await writeCheckpoint(disk, logDirectory, { outline, state: state.sections });
  await new Promise<void>((resolve, reject) => {
    const mark = async (marks: Marks): Promise<void> => {
      await marks.reset(address.group, address.epoch);
      await marks.close();
    };
    Marks.open(disk, clock, root, reject).then(mark).then(resolve, reject);
  });
  await leaveCluster(host, root);
  await disk.rename(draft, join(root, CATALOG_DIRECTORY));
  await disk.syncDirectory(root);
  const streams = [...machine.latest.streams.values()].map(({ definition }) => definition.config.name);
  return { clusterId: address.group, streams: streams.sort(), relisted };
}

/** Sets the catalog aside, so that the broker takes its streams into whichever cluster its routes lead to. */
export async function leaveCluster(host: LocalHost, root: string): Promise<void> {
  if ((await host.disk.list(root)).includes(CATALOG_DIRECTORY)) await setAside(host, join(root, CATALOG_DIRECTORY));
}

/** Each change of the catalog stands by itself, so a gap does not spoil those behind it. */
async function replay(disk: Disk, { checkpoint, files }: Survey, machine: CatalogMachine): Promise<void> {
  const known = typeof checkpoint === "object" ? checkpoint : undefined;
  if (known) machine.load(new SectionReader(known.state));
  for (const file of files) {
    const region = await readSegmentFile(disk, file);
    for (const { at, intact } of spansOf(region, file.firstIndex)) {
      if (intact && entryIndex(region, at) > (known?.outline.index ?? 0)) applyEntry(machine, region, at);
    }
  }
}

async function relist(
  disk: Disk,
  { identity, survey }: StoredReplica,
  catalog: Catalog,
  broker: string,
): Promise<boolean> {
  if (!identity?.label) return false;
  const { group: id, epoch, label } = identity;
  const taken = catalog.find(label.account, label.definition.config.name);
  if (taken || catalog.tombstones.has(id)) return false;
  const definition = (await Remains.of(disk, survey)).definition ?? label.definition;
  const stream = { id, account: label.account, definition, brokers: [broker], leaving: [], epoch, founders: [] };
  catalog.apply({ kind: "stream", stream });
  return true;
}
