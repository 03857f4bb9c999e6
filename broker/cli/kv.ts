import type { KV, KvEntry } from "@nats-io/kv";
import { Command, InvalidArgumentError, Option } from "commander";
import { readOnce } from "../client/bucket-reads.ts";
import type { Client } from "../client/client.ts";
import type { KeyChange } from "../client/key-watch.ts";
import { formatBytes } from "../model/format.ts";
import { formatGoDuration } from "../model/time-text.ts";
import { isValidFilter } from "../model/subjects.ts";
import { addBucketCommand, BUCKET_SETTINGS, bucketName, findBucket, listBuckets, onBucket } from "./buckets.ts";
import { removeBucket, reword, showBucket, type BucketKind } from "./buckets.ts";
import { clientCommand, withClient, type ConnectionFlags } from "./client-options.ts";
import { CommandError } from "./command-error.ts";
import { confirm, FORCE_FLAG, type ForceFlag } from "./confirm.ts";
import { duration, positiveCount } from "./flag-values.ts";
import { listing, printList, type Columns, type ListFlags } from "./listing.ts";
import { BODY_HELP, readBody } from "./message-input.ts";
import { printMessage } from "./print-message.ts";
import { DURATION, readBy, SIZE } from "./settings.ts";
import { JSON_FLAG, print, printable, printLine, remark, safeJsonLine, type JsonFlag } from "./terminal.ts";

const MAX_HISTORY = 64;
const TTL_HELP = "remove it after this long; the bucket needs --marker-ttl";

/** The stream that ADR-8 of NATS specifies. */
// prettier-ignore
const KEY_VALUE: BucketKind = {
  command: "kv",
  streamPrefix: "KV_",
  settings: [
    { flags: "--history <number>", path: ["max_msgs_per_subject"], kind: readBy(historyLength),
      help: `how many values of a key are kept, up to ${MAX_HISTORY} (default: 1)` },
    { flags: "--max-value-size <size>", path: ["max_msg_size"], kind: SIZE, help: "the largest value" },
    { flags: "--marker-ttl <duration>", path: ["subject_delete_marker_ttl"], kind: DURATION,
      help: "allow a TTL for each key, and mark an expired key for this long" },
    ...BUCKET_SETTINGS,
  ],
  config: (bucket, { markerTtl }: { markerTtl?: number }) => ({
    subjects: [`$KV.${bucket}.>`],
    max_msgs_per_subject: 1,
    deny_delete: true,
    allow_msg_ttl: markerTtl ? true : undefined,
  }),
};

/** An entry as `--json` has it, with the value in base64. */
interface Entry extends Pick<KvEntry, "bucket" | "key" | "revision" | "operation"> {
  created: string;
  bytes: number;
  value?: string;
}

const KEY_COLUMNS: Columns<Entry> = {
  KEY: ({ key }) => key,
  REVISION: ({ revision }) => String(revision),
  TIME: ({ created }) => created,
  SIZE: ({ bytes }) => formatBytes(bytes),
};

const HISTORY_COLUMNS: Columns<Entry> = {
  ...KEY_COLUMNS,
  OPERATION: ({ operation }) => operation,
  VALUE: ({ value = "" }) =>
    Buffer.from(value, "base64")
      .toString()
      .replace(/(?<=^.{60}).+/su, "…"),
};

type Flags<Own = object> = ConnectionFlags & Own;
type WatchFlags = Flags<JsonFlag & { history?: boolean; updates?: boolean; deletes: boolean; revision?: number }>;

export function kvCommand(): Command {
  const put = onKey("put", "set a key").argument("[value]", BODY_HELP).action(putValue);
  const get = onKey("get", "print a key's value")
    .option("--revision <number>", "as it was at this revision", positiveCount)
    .addOption(new Option("-r, --raw", "print only the value").conflicts("json"))
    .option(...JSON_FLAG)
    .action(getValue);
  const create = onKey("create", "set a key that has no value")
    .argument("[value]", BODY_HELP)
    .option("--ttl <duration>", TTL_HELP, goDuration)
    .action(createValue);
  const update = onKey("update", "set a key that nobody has changed since a revision")
    .argument("<value>")
    .argument("<revision>", "", positiveCount)
    .action(updateValue);
  const remove = onBucket("del", "delete a key and keep its history, or delete the bucket")
    .alias("rm")
    .argument("[key]", "the whole bucket if left out", keyName)
    .option(...FORCE_FLAG)
    .action(deleteKeyOrBucket);
  const purge = onKey("purge", "delete a key with its history, and leave a marker")
    .option("--ttl <duration>", TTL_HELP.replace("it", "the marker"), goDuration)
    .option(...FORCE_FLAG)
    .action(purgeKey);
  const list = listing(clientCommand("ls").description("list the buckets, or a bucket's keys"))
    .argument("[bucket]", "", bucketName)
    .argument("[keys]", "may have the wildcards * and >", keyFilter)
    .action(listKeysOrBuckets);
  const history = onKey("history", "list the values that are kept of a key")
    .option(...JSON_FLAG)
    .action(listHistory);
  const watch = onBucket("watch", "print the keys' values, and then every change")
    .argument("[keys]", "may have the wildcards * and >", keyFilter)
    .addOption(new Option("--history", "begin with all values that are kept").conflicts(["updates", "revision"]))
    .addOption(new Option("--updates", "print only changes").conflicts("revision"))
    .option("--revision <number>", "begin at this revision", positiveCount)
    .option("--no-deletes", "leave out deletions")
    .option("-j, --json", "print a line of JSON for each")
    .action(watchKeys);
  const info = onBucket("info", "show a bucket's settings and size")
    .aliases(["status", "view"])
    .option(...JSON_FLAG)
    .action((bucket: string, flags: Flags<JsonFlag>) =>
      withClient(flags, (client) => showBucket(client, KEY_VALUE, bucket, flags)),
    );
  const command = new Command("kv").description("manage key-value buckets and their keys");
  for (const each of [
    addBucketCommand(KEY_VALUE),
    put,
    get,
    create,
    update,
    remove,
    purge,
    list,
    history,
    watch,
    info,
  ]) {
    command.addCommand(each);
  }
  return command;
}

function onKey(name: string, description: string): Command {
  return onBucket(name, description).argument("<key>", "", keyName);
}

function keyName(text: string): string {
  if (/^[-/=.\w]+$/.test(text) && isValidFilter(text)) return text;
  throw new InvalidArgumentError("A key has only letters, digits, - / = _ and dots between those.");
}

function keyFilter(text: string): string {
  if (!isValidFilter(text)) throw new InvalidArgumentError("It has an empty token, a space, or tokens after >.");
  keyName(text.replace(/(?<=^|\.)[*>](?=\.|$)/g, "_"));
  return text;
}

function historyLength(text: string): number {
  if (positiveCount(text) > MAX_HISTORY) throw new InvalidArgumentError(`It must be at most ${MAX_HISTORY}.`);
  return Number(text);
}

/** A header knows no days. */
function goDuration(text: string): string {
  return formatGoDuration(duration(text));
}

/** Reads go to the leader, so that a command sees what the one before it wrote. */
async function withBucket(
  bucket: string,
  flags: Flags<{ ttl?: string }>,
  use: (keys: KV, client: Client) => Promise<void>,
): Promise<void> {
  const { Kvm } = await import("@nats-io/kv");
  await withClient(flags, async (client) => {
    const { config } = await findBucket(client, KEY_VALUE, bucket);
    // Before 2.11, nats-server would keep the key for ever without a word.
    if (flags.ttl && !config.allow_msg_ttl)
      throw new CommandError("--ttl needs a bucket that was added with --marker-ttl.");
    await use(await new Kvm(client.jetStream).open(bucket, { allow_direct: false }), client);
  });
}

function putValue(bucket: string, key: string, text: string | undefined, flags: Flags): Promise<void> {
  return withBucket(bucket, flags, async (keys, client) =>
    printStored(key, await keys.put(key, await readBody(text, client.maxPayloadBytes))),
  );
}

function createValue(
  bucket: string,
  key: string,
  text: string | undefined,
  flags: Flags<{ ttl?: string }>,
): Promise<void> {
  const taken = reword("wrongLastSequence", `${key} has a value already; millrace kv put replaces it.`);
  return withBucket(bucket, flags, async (keys, client) =>
    printStored(key, await keys.create(key, await readBody(text, client.maxPayloadBytes), flags.ttl).catch(taken)),
  );
}

function updateValue(bucket: string, key: string, text: string, revision: number, flags: Flags): Promise<void> {
  const changed = reword(
    "wrongLastSequence",
    `${key} is not at revision ${revision}; millrace kv get shows where it is.`,
  );
  return withBucket(bucket, flags, async (keys) =>
    printStored(key, await keys.update(key, text, revision).catch(changed)),
  );
}

function printStored(key: string, revision: number): Promise<void> {
  return printLine(`Stored ${key} as revision ${revision}`);
}

function getValue(
  bucket: string,
  key: string,
  flags: Flags<JsonFlag & { revision?: number; raw?: boolean }>,
): Promise<void> {
  const { revision } = flags;
  return withBucket(bucket, flags, async (keys) => {
    const entry = await keys.get(key, revision ? { revision } : undefined);
    if (entry?.operation !== "PUT") {
      const which = revision ? ` at revision ${revision}; millrace kv history` : "; millrace kv ls";
      throw new CommandError(`${bucket} has no value for ${key}${which} lists those that it has.`);
    }
    await (flags.raw ? print(printable(entry.value)) : printEntry(entry, flags));
  });
}

function deleteKeyOrBucket(bucket: string, key: string | undefined, flags: Flags<ForceFlag>): Promise<void> {
  if (key === undefined) return withClient(flags, (client) => removeBucket(client, KEY_VALUE, bucket, flags));
  return withBucket(bucket, flags, async (keys) => {
    await confirm(`This deletes the key ${key} from ${bucket}.`, flags);
    await keys.delete(key);
    await printLine(`Deleted ${key}.`);
  });
}

function purgeKey(bucket: string, key: string, flags: Flags<ForceFlag & { ttl?: string }>): Promise<void> {
  return withBucket(bucket, flags, async (keys) => {
    await confirm(`This deletes the key ${key} from ${bucket}, with its history.`, flags);
    await keys.purge(key, { ttl: flags.ttl });
    await printLine(`Purged ${key}.`);
  });
}

function listKeysOrBuckets(
  bucket: string | undefined,
  filter: string | undefined,
  flags: Flags<ListFlags>,
): Promise<void> {
  if (bucket === undefined) return withClient(flags, (client) => listBuckets(client, KEY_VALUE, flags));
  return withBucket(bucket, flags, async (keys) => {
    const live = new Map<string, Entry>();
    for await (const entry of readOnce(await keys.history({ key: filter, headers_only: true } as { key?: string }))) {
      if (entry.operation === "PUT") live.set(entry.key, { ...entryOf(entry), value: undefined });
      else live.delete(entry.key);
    }
    const entries = [...live.keys()].sort().map((key) => live.get(key)!);
    await printList(entries, KEY_COLUMNS, `${bucket} has no ${filter ? "such " : ""}keys.`, flags);
  });
}

function listHistory(bucket: string, key: string, flags: Flags<JsonFlag>): Promise<void> {
  return withBucket(bucket, flags, async (keys) => {
    const entries: Entry[] = [];
    for await (const entry of readOnce(await keys.history({ key }))) entries.push(entryOf(entry));
    await printList(entries, HISTORY_COLUMNS, `${bucket} has no history of ${key}.`, flags);
  });
}

async function watchKeys(bucket: string, filter: string | undefined, flags: WatchFlags): Promise<void> {
  const { watchBucket } = await import("../client/key-watch.ts");
  await withClient(flags, async (client) => {
    const { state } = await findBucket(client, KEY_VALUE, bucket);
    const revision = flags.history ? 1 : flags.updates ? state.last_seq + 1 : flags.revision;
    const changes = await watchBucket(client, bucket, filter ?? ">", revision);
    remark(`Watching ${bucket}`);
    for await (const entry of changes) if (flags.deletes || entry.operation === "PUT") await printEntry(entry, flags);
    throw new CommandError(`The watch of ${bucket} has ended, since the bucket or the broker is gone.`);
  });
}

function printEntry(entry: KeyChange, { json }: JsonFlag): Promise<void> {
  if (json) return print(`${safeJsonLine(entryOf(entry))}\n`);
  const label = `${entry.operation} revision ${entry.revision} at ${entry.created.toISOString()}`;
  return printMessage(label, { subject: entry.key, headers: [], body: entry.value }, false);
}

function entryOf({ bucket, key, revision, created, operation, length, value }: KeyChange): Entry {
  const base64 = Buffer.from(value).toString("base64");
  return { bucket, key, revision, created: created.toISOString(), operation, bytes: length, value: base64 };
}
