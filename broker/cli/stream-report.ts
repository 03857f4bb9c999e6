import type { ClusterInfo, StreamInfo, StreamSourceInfo } from "@nats-io/jetstream";
import type { DeadLetterStatus } from "../model/dead-letter.ts";
import { formatBytes, formatCount } from "../model/format.ts";
import type { Columns } from "./listing.ts";
import { COUNT, DURATION, settingsInUse, SIZE } from "./settings.ts";
import { FURTHER_STREAM_SETTINGS } from "./stream-settings.ts";

/** What Millrace adds to JetStream's info. */
export interface FullStreamInfo extends StreamInfo {
  dead_letters?: DeadLetterStatus;
  schedules?: { count: number; next: string; problem?: string };
  partitions?: { name: string; messages: number; leader?: string }[];
}

export const STREAM_COLUMNS: Columns<StreamInfo> = {
  NAME: ({ config }) => config.name,
  SUBJECTS: ({ config }) => (config.subjects ?? []).join(" "),
  STORAGE: ({ config }) => config.storage,
  REPLICAS: ({ config }) => String(config.num_replicas),
  MESSAGES: ({ state }) => formatCount(state.messages),
  SIZE: ({ state }) => formatBytes(state.bytes),
  CONSUMERS: ({ state }) => formatCount(state.consumer_count),
};

export function describeStream(info: FullStreamInfo): string[][] {
  const { config, state, cluster } = info;
  const waiting = describeWaiting(info);
  const lost = (state.lost as { ranges?: number[][] } | undefined)?.ranges ?? [];
  return [
    ["Stream", config.name],
    ...(config.description ? [["Description", config.description]] : []),
    ["Subjects", (config.subjects ?? []).join(" ")],
    ...(info.mirror ? [["Mirror of", describeOrigin(info.mirror)]] : []),
    ...(info.sources ?? []).map((source) => ["Source", describeOrigin(source)]),
    ["Storage", config.storage],
    ["Replicas", String(config.num_replicas)],
    ["Retention", `${config.retention}, discarding ${config.discard}`],
    ["Message limit", COUNT.show(config.max_msgs)],
    ["Limit per subject", COUNT.show(config.max_msgs_per_subject)],
    ["Size limit", SIZE.show(config.max_bytes)],
    ["Age limit", DURATION.show(config.max_age)],
    ["Duplicate window", DURATION.show(config.duplicate_window)],
    ...settingsInUse(config, FURTHER_STREAM_SETTINGS),
    ["Messages", formatCount(state.messages)],
    ["Size", formatBytes(state.bytes)],
    ["First sequence", state.messages > 0 ? `${state.first_seq} at ${state.first_ts}` : String(state.first_seq)],
    ["Last sequence", state.messages > 0 ? `${state.last_seq} at ${state.last_ts}` : String(state.last_seq)],
    ...(lost.length > 0 ? [["Lost to damage", lost.map(([first, last]) => `${first}-${last}`).join(" ")]] : []),
    ...(waiting ? [["Dead letters", waiting]] : []),
    ...(info.schedules ? [["Schedules", describeSchedules(info.schedules)]] : []),
    ["Consumers", formatCount(state.consumer_count)],
    ...(info.partitions ?? []).map(({ name, messages, leader }) => [
      "Partition",
      `${name} (${formatCount(messages)} stored${leader ? `, led by ${leader}` : ""})`,
    ]),
    ...describeGroup(cluster),
  ];
}

/** Undefined if no dead letter waits to leave the stream. */
export function describeWaiting(info: FullStreamInfo): string | undefined {
  const status = info.dead_letters;
  return status && `${formatCount(status.waiting)} waiting to leave${status.problem ? `: ${status.problem}` : ""}`;
}

export function describeGroup(cluster: ClusterInfo | undefined): string[][] {
  const followers = (cluster?.replicas ?? []).map(({ name, offline, current, lag }) => [
    "Follower",
    `${name} (${offline ? "offline" : current ? "current" : `${formatCount(lag ?? 0)} behind`})`,
  ]);
  return [...(cluster?.leader ? [["Leader", cluster.leader]] : []), ...followers];
}

function describeSchedules({ count, next, problem }: NonNullable<FullStreamInfo["schedules"]>): string {
  return `${formatCount(count)}, the next at ${next}${problem ? `; ${problem}` : ""}`;
}

function describeOrigin({ name, lag, active, error }: StreamSourceInfo): string {
  const progress = active < 0 ? "no answer yet" : lag > 0 ? `${formatCount(lag)} behind` : "current";
  const behind = active >= 0 && lag > 0 ? `${progress}, ` : "";
  return `${name} (${error ? `${behind}waiting: ${error.description}` : progress})`;
}
