import type { StreamInfo } from "@nats-io/jetstream";
import { InvalidArgumentError, type Command } from "commander";
import type { Client } from "../client/client.ts";
import { reports, type Failure } from "../model/errors.ts";
import { formatBytes, formatCount } from "../model/format.ts";
import { clientCommand, withClient, type ConnectionFlags } from "./client-options.ts";
import { CommandError } from "./command-error.ts";
import { adding, checkFeatures, remarkOnOutcome } from "./configure.ts";
import { confirm, type ForceFlag } from "./confirm.ts";
import { printInfo, printList, type Columns, type ListFlags } from "./listing.ts";
import { DESCRIPTION, DURATION, METADATA, settingsInUse, SIZE, SWITCH, withSettings } from "./settings.ts";
import type { ApiConfig, Setting } from "./settings.ts";
import { describeGroup } from "./stream-report.ts";
import { REPLICAS, STORAGE } from "./stream-settings.ts";
import { printLine, type JsonFlag } from "./terminal.ts";

// What key-value buckets and object stores have in common: each is a stream with a prefix to its name.

export interface BucketKind {
  /** As in `millrace kv`. */
  command: string;
  streamPrefix: string;
  settings: readonly Setting[];
  /** What makes a stream a bucket of this kind. */
  config(bucket: string, flags: object): ApiConfig;
}

export const BUCKET_SETTINGS: readonly Setting[] = [
  DESCRIPTION,
  STORAGE,
  REPLICAS,
  { flags: "--ttl <duration>", help: "how long an entry is kept", kind: DURATION, path: ["max_age"] },
  { flags: "--max-bucket-size <size>", help: "most bytes in all", kind: SIZE, path: ["max_bytes"] },
  METADATA,
];

export function bucketName(text: string): string {
  if (!/^[-\w]+$/.test(text)) throw new InvalidArgumentError("A bucket's name has only letters, digits, - and _.");
  return text;
}

export function onBucket(name: string, description: string): Command {
  return clientCommand(name).description(description).argument("<bucket>", "", bucketName);
}

export function addBucketCommand(kind: BucketKind): Command {
  const compress: Setting = { flags: "--compress", help: "compress it", kind: SWITCH, path: ["compression"] };
  const settings = [...kind.settings, compress];
  return adding(onBucket("add", "create a bucket").alias("new"), settings).action(
    (bucket: string, flags: ConnectionFlags & JsonFlag & { compress?: boolean }) =>
      withClient(flags, async (client) => {
        checkFeatures(client, settings, flags);
        const name = kind.streamPrefix + bucket;
        const shared = { name, discard: "new", allow_rollup_hdrs: true, allow_direct: true };
        const own = { ...shared, ...kind.config(bucket, flags), compression: flags.compress ? "s2" : undefined };
        const info = await client
          .api<StreamInfo>("STREAM.CREATE", [name], withSettings(own, kind.settings, flags))
          .catch(
            reword(
              "streamNameInUse",
              `${bucket} exists with other settings; millrace stream edit ${name} changes them.`,
            ),
          );
        await printInfo(info, () => describeBucket(kind, info), flags);
        await remarkOnOutcome(client, info.config, settings, flags);
      }),
  );
}

export function findBucket(client: Client, kind: BucketKind, bucket: string): Promise<StreamInfo> {
  const advice = `List them with millrace ${kind.command} ls, or make it with millrace ${kind.command} add.`;
  return client
    .stream(kind.streamPrefix + bucket)
    .catch(reword("streamNotFound", `There is no bucket ${bucket}. ${advice}`));
}

export async function showBucket(client: Client, kind: BucketKind, bucket: string, flags: JsonFlag): Promise<void> {
  await printInfo(await findBucket(client, kind, bucket), (info) => describeBucket(kind, info), flags);
}

export async function listBuckets(client: Client, { streamPrefix }: BucketKind, flags: ListFlags): Promise<void> {
  const columns: Columns<StreamInfo> = {
    BUCKET: ({ config }) => config.name.slice(streamPrefix.length),
    STORAGE: ({ config }) => config.storage,
    REPLICAS: ({ config }) => String(config.num_replicas),
    SIZE: ({ state }) => formatBytes(state.bytes),
    DESCRIPTION: ({ config }) => config.description ?? "",
  };
  const buckets = (await client.streams()).filter(({ config }) => config.name.startsWith(streamPrefix));
  await printList(buckets, columns, "There are no buckets.", flags);
}

export async function removeBucket(client: Client, kind: BucketKind, bucket: string, flags: ForceFlag): Promise<void> {
  const { config, state } = await findBucket(client, kind, bucket);
  await confirm(`This deletes the whole bucket ${bucket}, which holds ${formatBytes(state.bytes)}.`, flags);
  await client.api("STREAM.DELETE", [config.name]);
  await printLine(`Deleted the bucket ${bucket}.`);
}

/** For `catch`: puts one of JetStream's refusals in a bucket's terms. */
export function reword(failure: Failure, sentence: string): (error: unknown) => never {
  return (error) => {
    throw reports(error, failure) ? new CommandError(sentence) : error;
  };
}

function describeBucket({ streamPrefix, settings }: BucketKind, { config, state, cluster }: StreamInfo): string[][] {
  return [
    ["Bucket", config.name.slice(streamPrefix.length)],
    ["Stream", config.name],
    ...settingsInUse(config, settings),
    ...(config.compression && config.compression !== "none" ? [["Compression", config.compression]] : []),
    ["Messages", formatCount(state.messages)],
    ["Size", formatBytes(state.bytes)],
    ...describeGroup(cluster),
  ];
}
