import type { StreamInfo, StreamSourceInfo } from "@nats-io/jetstream";
import { Command } from "commander";
import { clientCommand, withClient, type ConnectionFlags } from "./client-options.ts";
import { CommandError } from "./command-error.ts";
import { describeWaiting } from "./dead-letters.ts";
import { formatBytes, formatCount, formatDuration } from "../model/format.ts";
import { formatTable } from "./format.ts";
import { print, safeJson } from "./terminal.ts";

interface StreamFlags extends ConnectionFlags {
  json?: boolean;
}

/** What Millrace adds to JetStream's info. */
interface FullStreamInfo extends StreamInfo {
  schedules?: { count: number; next: string; problem?: string };
  partitions?: { name: string; messages: number; leader?: string }[];
}

const JSON_HELP = "print the JetStream API's JSON";

export function streamCommand(): Command {
  const list = clientCommand("ls").description("list the streams").option("--json", JSON_HELP).action(listStreams);
  const info = clientCommand("info")
    .description("show a stream's settings, state and replicas")
    .argument("<stream>")
    .option("--json", JSON_HELP)
    .action(showStream);
  const recover = clientCommand("recover")
    .description("go on from the best replica that is left, when a majority or some messages are lost for good")
    .argument("<stream>")
    .option("-f, --force", "go ahead")
    .action(recoverStream);
  return new Command("stream")
    .description("look at and recover streams")
    .addCommand(list)
    .addCommand(info)
    .addCommand(recover);
}

async function recoverStream(name: string, flags: ConnectionFlags & { force?: boolean }): Promise<void> {
  if (!flags.force) {
    throw new CommandError("This gives up whatever only the missing replicas have. Add --force to go ahead.");
  }
  await withClient(flags, async (client) => {
    const info = await client.recoverStream(name);
    await print(await formatTable(describe(info)));
    const after = `Messages acknowledged after sequence ${info.state.last_seq} are lost, if there were any.`;
    return print(`${after} Consumers go on from their ack floors.\n`);
  });
}

function listStreams(flags: StreamFlags): Promise<void> {
  return withClient(flags, async (client) => {
    const streams = await client.streams();
    if (flags.json) return print(`${safeJson(streams)}\n`);
    if (streams.length === 0) return print("There are no streams.\n");
    const rows = streams.map(({ config, state }) => [
      config.name,
      (config.subjects ?? []).join(" "),
      config.storage,
      String(config.num_replicas),
      formatCount(state.messages),
      formatBytes(state.bytes),
      formatCount(state.consumer_count),
    ]);
    return print(
      await formatTable([["NAME", "SUBJECTS", "STORAGE", "REPLICAS", "MESSAGES", "SIZE", "CONSUMERS"], ...rows]),
    );
  });
}

function showStream(name: string, flags: StreamFlags): Promise<void> {
  return withClient(flags, async (client) => {
    const info = await client.stream(name);
    return print(flags.json ? `${safeJson(info)}\n` : await formatTable(describe(info)));
  });
}

function describe(info: FullStreamInfo): string[][] {
  const { config, state, cluster } = info;
  const waiting = describeWaiting(info);
  const limit = (amount: number, format: (amount: number) => string): string => (amount > 0 ? format(amount) : "none");
  const lost = (state.lost as { ranges?: number[][] } | undefined)?.ranges ?? [];
  const followers = (cluster?.replicas ?? []).map(({ name, offline, current, lag }) => [
    "Follower",
    `${name} (${offline ? "offline" : current ? "current" : `${formatCount(lag ?? 0)} behind`})`,
  ]);
  return [
    ["Stream", config.name],
    ...(config.description ? [["Description", config.description]] : []),
    ["Subjects", (config.subjects ?? []).join(" ")],
    ...(info.mirror ? [["Mirror of", describeOrigin(info.mirror)]] : []),
    ...(info.sources ?? []).map((source) => ["Source", describeOrigin(source)]),
    ["Storage", config.storage],
    ["Replicas", String(config.num_replicas)],
    ["Retention", `${config.retention}, discarding ${config.discard}`],
    ["Message limit", limit(config.max_msgs, formatCount)],
    ["Limit per subject", limit(config.max_msgs_per_subject, formatCount)],
    ["Size limit", limit(config.max_bytes, formatBytes)],
    ["Age limit", limit(config.max_age, formatDuration)],
    ["Duplicate window", limit(config.duplicate_window, formatDuration)],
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
    ...(cluster?.leader ? [["Leader", cluster.leader]] : []),
    ...followers,
  ];
}

function describeSchedules({ count, next, problem }: NonNullable<FullStreamInfo["schedules"]>): string {
  return `${formatCount(count)}, the next at ${next}${problem ? `; ${problem}` : ""}`;
}

function describeOrigin({ name, lag, active, error }: StreamSourceInfo): string {
  const progress = active < 0 ? "no answer yet" : lag > 0 ? `${formatCount(lag)} behind` : "current";
  const behind = active >= 0 && lag > 0 ? `${progress}, ` : "";
  return `${name} (${error ? `${behind}waiting: ${error.description}` : progress})`;
}
