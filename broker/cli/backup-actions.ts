import { writeFile } from "node:fs/promises";
import { readManifest, survey, type Folder } from "../backup/archive.ts";
import { Brokers } from "../backup/brokers.ts";
import { createBackup } from "../backup/create.ts";
import { DirectoryStore } from "../backup/directory-store.ts";
import { BackupError, retrying, TooFewBrokers } from "../backup/failures.ts";
import { DamagedBackup, sizeOf } from "../backup/manifest.ts";
import { abandonRestore, restoreBackup, type RestoreOptions } from "../backup/restore.ts";
import type { Store } from "../backup/store.ts";
import type { Surroundings } from "../backup/surroundings.ts";
import type { BackupReport } from "../model/backup-contract.ts";
import { accessByFlags } from "./admin-access.ts";
import type { AdminFlags } from "./admin-options.ts";
import { CommandError } from "./command-error.ts";
import { formatBytes, formatCount } from "../model/format.ts";
import { formatAmount } from "./format.ts";
import { escapeLine } from "../model/safe-text.ts";
import { printList, type Columns } from "./listing.ts";
import { print, remark as note } from "./terminal.ts";

interface PlaceFlags {
  s3Endpoint?: URL;
  s3Region?: string;
  retries: number;
}

export interface BrokerFlags extends AdminFlags {
  adminToken: string;
  retries: number;
}

type TransferFlags = PlaceFlags & BrokerFlags & { report?: string };

export type CreateFlags = TransferFlags & { keep: number; succeeds?: string };
export type RestoreFlags = TransferFlags & RestoreOptions & { ifEmpty?: boolean };
export type ListFlags = PlaceFlags & { json?: boolean };

interface Listed {
  name: string;
  state: "complete" | "unfinished" | "damaged";
  clusterId?: string;
  streams?: number;
  messages?: number;
  bytes?: number;
}

const COLUMNS: Columns<Listed> = {
  NAME: ({ name }) => name,
  STATE: ({ state }) => state,
  STREAMS: ({ streams }) => (streams === undefined ? "" : formatCount(streams)),
  MESSAGES: ({ messages }) => (messages === undefined ? "" : formatCount(messages)),
  SIZE: ({ bytes }) => (bytes === undefined ? "" : formatBytes(bytes)),
  CLUSTER: ({ clusterId = "" }) => clusterId,
};

/** Kubernetes keeps 4 KiB of a report. */
const MAX_REPORTED_CHARACTERS = 1000;

export async function create(place: string, flags: CreateFlags): Promise<void> {
  const options = { keep: flags.keep, succeeds: flags.succeeds?.split(",") ?? [] };
  const { name, streams, bytes } = await reporting(place, flags, (around) => createBackup(around, options));
  await print(`Made backup ${name}: ${formatAmount(streams, "stream")}, ${formatBytes(bytes)}.\n`);
}

export async function restore(place: string, flags: RestoreFlags): Promise<void> {
  const refusal = "The cluster has streams already, so nothing was restored.";
  const report = await reporting(place, flags, async (around) => {
    const result = await restoreBackup(around, flags);
    if (result.outcome === "skipped" && !flags.ifEmpty) throw new BackupError(refusal);
    return result;
  });
  if (report.outcome === "skipped") return print(`${refusal}\n`);
  const next = `To go on with backups in the same place, pass --succeeds ${escapeLine(report.succeeds)}.`;
  await print(`Restored backup ${report.name}: ${formatAmount(report.streams, "stream")}. ${next}\n`);
}

export async function abandon(flags: BrokerFlags): Promise<void> {
  const brokers = new Brokers(accessByFlags(flags, flags.adminToken));
  const found = await abandonRestore(brokers, retrying(flags.retries, note)).catch((error: Error) => {
    throw forUser(error);
  });
  await print(found ? "Gave up the restore.\n" : "No restore is unfinished.\n");
}

export async function list(place: string, flags: ListFlags): Promise<void> {
  const backups: Listed[] = [];
  try {
    const store = await openStore(place, flags);
    for (const folder of await survey(store)) backups.push(await describe(store, folder));
  } catch (error) {
    throw forUser(error);
  }
  await printList(backups, COLUMNS, "There are no backups.", flags);
}

async function describe(store: Store, { name, finished }: Folder): Promise<Listed> {
  if (!finished) return { name, state: "unfinished" };
  try {
    const { clusterId, streams } = await readManifest(store, name);
    const messages = streams.reduce((sum, stream) => sum + stream.messages, 0);
    return { name, state: "complete", clusterId, streams: streams.length, messages, bytes: sizeOf(streams) };
  } catch (error) {
    if (error instanceof DamagedBackup) return { name, state: "damaged" };
    throw error;
  }
}

async function reporting<Report extends BackupReport>(
  place: string,
  flags: TransferFlags,
  run: (around: Surroundings) => Promise<Report>,
): Promise<Report> {
  // As a container's first process it would otherwise ignore the signal. Both commands may end at any point.
  process.once("SIGTERM", () => process.exit(143));
  const write = async (report: BackupReport): Promise<void> => {
    if (flags.report === undefined) return;
    await writeFile(flags.report, JSON.stringify(report)).catch(({ message }: Error) => {
      throw new CommandError(`Cannot write the report: ${message}. It would be: ${JSON.stringify(report)}`);
    });
  };
  let report: Report;
  try {
    const [brokers, store] = [new Brokers(accessByFlags(flags, flags.adminToken)), await openStore(place, flags)];
    report = await run({ brokers, store, retry: retrying(flags.retries, note), note });
  } catch (error) {
    const message = (error as Error).message.slice(0, MAX_REPORTED_CHARACTERS);
    await write({
      outcome: "failed",
      message,
      brokersNeeded: error instanceof TooFewBrokers ? error.needed : undefined,
    });
    throw forUser(error);
  }
  await write(report);
  return report;
}

async function openStore(place: string, { s3Endpoint, s3Region, retries }: PlaceFlags): Promise<Store> {
  const [, scheme, bucket, path] = /^(\w+):\/\/([^/]*)(.*)$/s.exec(place) ?? [];
  if (!scheme) {
    if (s3Endpoint ?? s3Region) throw new BackupError("The S3 flags are for a place that starts with s3://.");
    return new DirectoryStore(place);
  }
  if (scheme.toLowerCase() !== "s3" || !bucket)
    throw new BackupError(`${place} is neither a directory nor s3://BUCKET/FOLDER.`);
  if (!s3Endpoint) throw new BackupError("Name the S3 server with --s3-endpoint.");
  // A Secret that was made from a file ends in a line break.
  const [accessKey, secretKey] = [process.env.AWS_ACCESS_KEY_ID?.trim(), process.env.AWS_SECRET_ACCESS_KEY?.trim()];
  if (!accessKey || !secretKey) throw new BackupError("Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.");
  const { S3Store } = await import("../backup/s3-store.ts");
  const folder = path.split("/").filter(Boolean).join("/");
  const region = s3Region ?? "us-east-1";
  return new S3Store({ endpoint: s3Endpoint, region, bucket, folder, accessKey, secretKey }, retrying(retries, note));
}

function forUser(error: unknown): unknown {
  return error instanceof BackupError ? new CommandError(error.message) : error;
}
