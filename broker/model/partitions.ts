import { Slice } from "./bytes.ts";
import { BrokerError, invalidIf } from "./errors.ts";
import { FeatureKey, streamFeatures } from "./features.ts";
import { compileMessageKey, type MessageKey } from "./message-key.ts";
import type { StreamConfig } from "./stream-config.ts";
import { bucketOf } from "./subject-transform.ts";

// A partitioned stream is nothing but its partitions: ordinary streams that share one config, each marked with its
// index. The first owns the subjects, under the name of the whole.

type Labelled = Pick<StreamConfig, "name" | "metadata">;

export interface Partitioning {
  count: number;
  key: string;
}

export interface Partition extends Partitioning {
  /** The name of the partitioned stream. */
  parent: string;
  index: number;
}

/** Gives the index of a message's partition. */
export type Partitioner = (message: Parameters<MessageKey>[0]) => number;

export function partitionName(parent: string, index: number): string {
  return `${parent}-${index}`;
}

/** Empty for a stream that is not partitioned. */
export function partitionNames(config: Labelled): string[] {
  const parent = partitionOf(config)?.parent ?? config.name;
  return Array.from({ length: partitioningOf(config)?.count ?? 0 }, (_, index) => partitionName(parent, index));
}

/** Of a partitioned stream, or of one of its partitions. */
export function partitioningOf({ metadata }: Labelled): Partitioning | undefined {
  if (!Object.hasOwn(metadata, FeatureKey.partitions)) return undefined;
  return { count: Number(metadata[FeatureKey.partitions]), key: metadata[FeatureKey.partitionBy] ?? "subject" };
}

export function partitionOf(config: Labelled): Partition | undefined {
  const { name, metadata } = config;
  const partitioning = partitioningOf(config);
  if (!partitioning || !Object.hasOwn(metadata, FeatureKey.partition)) return undefined;
  const parent = name.slice(0, name.lastIndexOf("-"));
  return { ...partitioning, parent, index: Number(metadata[FeatureKey.partition]) };
}

/** The name that clients gave to the stream, or to the one that it is a partition of. */
export function publicName(config: Labelled): string {
  return partitionOf(config)?.parent ?? config.name;
}

/** The subjects that the stream's record claims and captures. */
export function ownedSubjects(config: StreamConfig): string[] {
  return partitionOf(config)?.index ? [] : config.subjects;
}

export function partitionConfig(parent: StreamConfig, index: number): StreamConfig {
  const metadata = { ...parent.metadata, [FeatureKey.partition]: String(index) };
  return { ...parent, name: partitionName(parent.name, index), metadata };
}

export function parentConfig(partition: StreamConfig): StreamConfig {
  const { [FeatureKey.partition]: _, ...metadata } = partition.metadata;
  return { ...partition, name: publicName(partition), metadata };
}

export function compilePartitioner({ count, key }: Partitioning): Partitioner {
  const findKey = compileMessageKey(key);
  const found = new Slice();
  return (message) => bucketOf(findKey(message, found), count);
}

/** Whether all that is stored on one subject is in one partition. */
export function keepsSubjectsWhole(config: StreamConfig): boolean {
  return !partitioningOf(config)?.key.startsWith("header:") && !config.subjectTransform;
}

/** The refusal of a request that only a single partition can answer. */
export function needsPartition(config: Labelled, what: string): BrokerError {
  const names = partitionNames(config);
  const choice = names.length === 1 ? names[0] : `${names[0]} to ${names.at(-1)}`;
  return new BrokerError("partitioned", `${publicName(config)} is partitioned: ${what} needs a partition (${choice})`);
}

export function checkPartitions(config: StreamConfig): void {
  const { partitions, partitionBy, partition } = streamFeatures(config.metadata);
  if (partitions === undefined) {
    invalidIf(partitionBy !== undefined, `${FeatureKey.partitionBy} needs ${FeatureKey.partitions}`);
    return invalidIf(partition !== undefined, `${FeatureKey.partition} needs ${FeatureKey.partitions}`);
  }
  invalidIf(
    partition !== undefined && (partition >= partitions || !config.name.slice(1).endsWith(`-${partition}`)),
    `${FeatureKey.partition} must be below ${FeatureKey.partitions}, and end the stream's name`,
  );
  const excludes = (used: boolean, what: string): void => invalidIf(used, `${FeatureKey.partitions} excludes ${what}`);
  excludes(config.mirror !== undefined, "a mirror");
  excludes((config.sources ?? []).length > 0, "sources");
  excludes(config.allowFastBatches, "fast batches (allow_batched)");
  excludes(config.allowCounters && !keepsSubjectsWhole(config), "counters with a header key or a subject transform");
}

export function checkPartitionsKept(current: StreamConfig, next: StreamConfig): void {
  const [before, after] = [partitioningOf(current), partitioningOf(next)];
  invalidIf(before?.count !== after?.count, `stream configuration update can not change ${FeatureKey.partitions}`);
  invalidIf(before?.key !== after?.key, `stream configuration update can not change ${FeatureKey.partitionBy}`);
}
