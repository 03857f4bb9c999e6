import type { ObjectInfo } from "@nats-io/obj";
import { Command } from "commander";
import { formatBytes } from "../model/format.ts";
import { addBucketCommand, BUCKET_SETTINGS, bucketName, findBucket, listBuckets, onBucket } from "./buckets.ts";
import { removeBucket, showBucket, type BucketKind } from "./buckets.ts";
import { clientCommand, withClient, type ConnectionFlags } from "./client-options.ts";
import { CommandError } from "./command-error.ts";
import { confirm, FORCE_FLAG, type ForceFlag } from "./confirm.ts";
import { explainFileFailure } from "./file-failures.ts";
import { nonEmpty } from "./flag-values.ts";
import { interruptibly } from "./interruption.ts";
import { listing, printInfo, printList, type Columns, type ListFlags } from "./listing.ts";
import { HEADER_FLAG, type HeaderFlag } from "./message-input.ts";
import { chooseDestination, openInput, writeWhole } from "./object-files.ts";
import { NO_PROGRESS_FLAG, withProgress } from "./progress.ts";
import { JSON_FLAG, print, printable, printLine, type JsonFlag } from "./terminal.ts";
import type { Client } from "../client/client.ts";
import type * as Objects from "../client/objects.ts";

/** The stream that ADR-20 of NATS specifies. */
const OBJECT_STORE: BucketKind = {
  command: "object",
  streamPrefix: "OBJ_",
  settings: BUCKET_SETTINGS,
  config: (bucket) => ({ subjects: [`$O.${bucket}.C.>`, `$O.${bucket}.M.>`] }),
};

const OBJECT_COLUMNS: Columns<ObjectInfo> = {
  NAME: ({ name }) => name,
  SIZE: ({ size }) => formatBytes(size ?? 0),
  TIME: ({ mtime }) => mtime ?? "",
  DESCRIPTION: ({ description }) => description ?? "",
};

interface TransferFlags extends ConnectionFlags, ForceFlag {
  progress: boolean;
}

interface PutFlags extends TransferFlags, HeaderFlag {
  name?: string;
  description?: string;
}

export function objectCommand(): Command {
  const put = onBucket("put", "store a file")
    .argument("[file]", "standard input when left out, or -", nonEmpty)
    .option("--name <name>", "the object's name (default: the file's path as given)", nonEmpty)
    .option("--description <text>", "what it is")
    .option(...HEADER_FLAG)
    .option("-f, --force", "replace an object without asking")
    .option(...NO_PROGRESS_FLAG)
    .action(putObject);
  const get = onBucket("get", "write an object to a file")
    .argument("<name>", "", nonEmpty)
    .option("-O, --output <path>", "a file, a directory, or - for standard output (default: this directory)", nonEmpty)
    .option("-f, --force", "replace a file without asking")
    .option(...NO_PROGRESS_FLAG)
    .action(getObject);
  const remove = onBucket("del", "delete an object, or the bucket")
    .alias("rm")
    .argument("[name]", "the whole bucket if left out", nonEmpty)
    .option(...FORCE_FLAG)
    .action(deleteObjectOrBucket);
  const list = listing(clientCommand("ls").description("list the buckets, or a bucket's objects"))
    .argument("[bucket]", "", bucketName)
    .action(listObjectsOrBuckets);
  const info = onBucket("info", "show a bucket or an object")
    .aliases(["show", "i"])
    .argument("[name]", "the bucket if left out", nonEmpty)
    .option(...JSON_FLAG)
    .action(showObjectOrBucket);
  const command = new Command("object").alias("obj").description("manage object stores and their files");
  for (const each of [addBucketCommand(OBJECT_STORE), put, get, remove, list, info]) command.addCommand(each);
  return command;
}

async function withBucket(
  bucket: string,
  flags: ConnectionFlags,
  use: (client: Client, objects: typeof Objects) => Promise<void>,
): Promise<void> {
  const objects = await import("../client/objects.ts");
  await withClient(flags, async (client) => {
    await findBucket(client, OBJECT_STORE, bucket);
    await use(client, objects);
  });
}

async function putObject(bucket: string, given: string | undefined, flags: PutFlags): Promise<void> {
  const file = given === "-" ? undefined : given;
  const name = flags.name ?? file;
  if (name === undefined) throw new CommandError("An object from standard input needs --name.");
  await withBucket(bucket, flags, async (client, { lookUp, writeObject }) => {
    if ((await lookUp(client, bucket, name)).record) await confirm(`This replaces ${name} in ${bucket}.`, flags);
    const { size } = await interruptibly(async (signal) => {
      const { chunks, totalBytes } = await openInput(file, signal);
      const shown = withProgress(chunks, { label: `Storing ${name}`, totalBytes, progress: flags.progress });
      return writeObject(client, bucket, { name, description: flags.description, headers: flags.header ?? [] }, shown);
    });
    await printLine(`Stored ${name} in ${bucket}: ${formatBytes(size)}.`);
  }).catch(explainFileFailure("Name a file that you may read."));
}

function getObject(bucket: string, name: string, flags: TransferFlags & { output?: string }): Promise<void> {
  return withBucket(bucket, flags, async (client, { findObject, followLink, readObject }) => {
    const info = await followLink(client, await findObject(client, bucket, name));
    const progress = flags.progress && !(flags.output === "-" && process.stdout.isTTY);
    const chunks = withProgress(readObject(client, info), {
      label: `Reading ${name}`,
      totalBytes: info.size,
      progress,
    });
    if (flags.output === "-") {
      for await (const chunk of chunks) await print(printable(chunk));
      return;
    }
    const { path, exists } = chooseDestination(name, flags.output);
    if (exists) await confirm(`This replaces the file ${path}.`, flags);
    await interruptibly((signal) => writeWhole(path, chunks, signal));
    await printLine(`Wrote ${formatBytes(info.size)} to ${path}.`);
  }).catch(explainFileFailure("Choose another place with --output, or - for standard output."));
}

function deleteObjectOrBucket(
  bucket: string,
  name: string | undefined,
  flags: ConnectionFlags & ForceFlag,
): Promise<void> {
  if (name === undefined) return withClient(flags, (client) => removeBucket(client, OBJECT_STORE, bucket, flags));
  return withBucket(bucket, flags, async (client, { deleteObject, findObject }) => {
    await findObject(client, bucket, name);
    await confirm(`This deletes ${name} from ${bucket}.`, flags);
    await deleteObject(client, bucket, name);
    await printLine(`Deleted ${name}.`);
  });
}

function listObjectsOrBuckets(bucket: string | undefined, flags: ConnectionFlags & ListFlags): Promise<void> {
  if (bucket === undefined) return withClient(flags, (client) => listBuckets(client, OBJECT_STORE, flags));
  return withBucket(bucket, flags, async (client, { listObjects }) => {
    await printList(await listObjects(client, bucket), OBJECT_COLUMNS, `${bucket} has no objects.`, flags);
  });
}

function showObjectOrBucket(
  bucket: string,
  name: string | undefined,
  flags: ConnectionFlags & JsonFlag,
): Promise<void> {
  if (name === undefined) return withClient(flags, (client) => showBucket(client, OBJECT_STORE, bucket, flags));
  return withBucket(bucket, flags, async (client, { findObject }) => {
    await printInfo(await findObject(client, bucket, name), describeObject, flags);
  });
}

function describeObject({
  name,
  bucket,
  description,
  size,
  mtime,
  digest,
  headers,
  options,
}: Objects.ObjectRecord): string[][] {
  const link = options?.link;
  return [
    ["Object", name],
    ["Bucket", bucket],
    ...(description ? [["Description", description]] : []),
    ...(link
      ? [["Link to", `${link.bucket} ${link.name ?? ""}`]]
      : [
          ["Size", formatBytes(size)],
          ["Time", mtime],
          ["Digest", digest],
        ]),
    ...Object.entries(headers ?? {}).flatMap(([key, values]) => values.map((value) => ["Header", `${key}: ${value}`])),
  ];
}
