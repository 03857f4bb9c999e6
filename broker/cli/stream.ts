import type { StreamInfo } from "@nats-io/jetstream";
import { Command, Option } from "commander";
import { clientCommand, withClient, type ConnectionFlags } from "./client-options.ts";
import {
  adding,
  checkFeatures,
  editing,
  remarkOnOutcome,
  runEdit,
  type Editable,
  type EditFlags,
} from "./configure.ts";
import { confirm, FORCE_FLAG, type ForceFlag } from "./confirm.ts";
import { nonEmpty, positiveCount } from "./flag-values.ts";
import { formatCommand } from "../model/format.ts";
import { formatAmount } from "./format.ts";
import { listing, printInfo, printList, type ListFlags } from "./listing.ts";
import { withSettings } from "./settings.ts";
import { streamBackupCommand, streamRestoreCommand } from "./stream-backup.ts";
import { streamGetCommand, streamViewCommand } from "./stream-messages.ts";
import { describeStream, STREAM_COLUMNS } from "./stream-report.ts";
import { STREAM_SETTINGS } from "./stream-settings.ts";
import { JSON_FLAG, print, printJson, printLine, remark, type JsonFlag } from "./terminal.ts";

interface PurgeFlags extends ConnectionFlags, ForceFlag, JsonFlag {
  subject?: string;
  seq?: number;
  keep?: number;
}

export function streamCommand(): Command {
  const add = adding(onStream("add", "create a stream"), STREAM_SETTINGS).aliases(["create", "new"]).action(addStream);
  const edit = editing(onStream("edit", "change the settings that are given, and no others"), STREAM_SETTINGS)
    .alias("update")
    .action(editStream);
  const list = listing(clientCommand("ls").description("list the streams"))
    .option("--subject <subject>", "only those that take this subject", nonEmpty)
    .option("-a, --all", "as in the nats tool; the streams of buckets are always listed")
    .action(listStreams);
  const info = onStream("info", "show a stream's settings, state and replicas")
    .aliases(["nfo", "i"])
    .option(...JSON_FLAG)
    .action(showStream);
  const purge = onStream("purge", "delete a stream's messages")
    .option("--subject <filter>", "only those of these subjects", nonEmpty)
    .option("--seq <sequence>", "only those before this sequence", positiveCount)
    .addOption(new Option("--keep <number>", "all but the newest so many").argParser(positiveCount).conflicts("seq"))
    .option(...FORCE_FLAG)
    .option(...JSON_FLAG)
    .action(purgeStream);
  const remove = onStream("rm", "delete a stream with its messages and consumers")
    .aliases(["delete", "del"])
    .option(...FORCE_FLAG)
    .action(removeStream);
  const recover = onStream(
    "recover",
    "go on from the best replica that is left, when a majority or some messages are lost for good",
  )
    .option(...FORCE_FLAG)
    .action(recoverStream);
  const command = new Command("stream").aliases(["str", "s"]).description("manage streams and read their messages");
  const reading = [list, info, streamViewCommand(), streamGetCommand()];
  for (const each of [add, edit, ...reading, purge, remove, streamBackupCommand(), streamRestoreCommand(), recover]) {
    command.addCommand(each);
  }
  return command;
}

function onStream(name: string, description: string): Command {
  return clientCommand(name).description(description).argument("<stream>");
}

function addStream(name: string, flags: ConnectionFlags & JsonFlag): Promise<void> {
  return withClient(flags, async (client) => {
    checkFeatures(client, STREAM_SETTINGS, flags);
    const config = withSettings({ name, allow_direct: true }, STREAM_SETTINGS, flags);
    const info = await client.api<StreamInfo>("STREAM.CREATE", [name], config);
    await printInfo(info, describeStream, flags);
    await remarkOnOutcome(client, info.config, STREAM_SETTINGS, flags);
    if (client.server.clustered && !("num_replicas" in config))
      remark(
        `It has one replica, and stops with its broker. For three: ${formatCommand("stream", "edit", name, "--replicas", "3")}`,
      );
  });
}

function editStream(name: string, flags: ConnectionFlags & EditFlags): Promise<void> {
  return withClient(flags, (client) => {
    const stream: Editable<StreamInfo> = {
      noun: "stream",
      name,
      settings: STREAM_SETTINGS,
      read: () => client.api("STREAM.INFO", [name]),
      configOf: ({ config }) => ({ ...config }),
      write: (config) => client.api("STREAM.UPDATE", [name], config),
    };
    return runEdit(client, stream, flags);
  });
}

function listStreams(flags: ConnectionFlags & ListFlags & { subject?: string }): Promise<void> {
  return withClient(flags, async (client) => {
    const { streams, missing } = await client.streamList(flags.subject);
    const none = flags.subject ? `No stream takes ${flags.subject}.` : "There are no streams.";
    await printList(streams, STREAM_COLUMNS, missing.length > 0 ? "No stream answers." : none, flags);
    if (missing.length > 0) remark(`No answer from ${missing.join(", ")}; see millrace cluster status.`);
  });
}

function showStream(name: string, flags: ConnectionFlags & JsonFlag): Promise<void> {
  return withClient(flags, async (client) => printInfo(await client.stream(name), describeStream, flags));
}

function purgeStream(name: string, flags: PurgeFlags): Promise<void> {
  const { subject: filter, seq, keep } = flags;
  return withClient(flags, async (client) => {
    const { state } = await client.stream(name);
    const bounds = [filter && ` on ${filter}`, seq && ` before sequence ${seq}`, keep && `, except the newest ${keep}`];
    const which = bounds.filter(Boolean).join("");
    await confirm(`${name} has ${formatAmount(state.messages, "message")}. This deletes all${which}.`, flags);
    // Nothing comes before sequence 1, but an older nats-server takes that bound for none, and purges all.
    const { purged } =
      seq === 1 ? { purged: 0 } : await client.api<{ purged: number }>("STREAM.PURGE", [name], { filter, seq, keep });
    if (flags.json) await printJson({ ...(await client.stream(name)), purged });
    else await printLine(`Purged ${formatAmount(purged, "message")} from ${name}.`);
  });
}

function removeStream(name: string, flags: ConnectionFlags & ForceFlag): Promise<void> {
  return withClient(flags, async (client) => {
    // A stream without a leader has no info, and can still be deleted.
    if (!flags.force) {
      const { state } = await client.stream(name);
      const contents = `${formatAmount(state.messages, "message")} and ${formatAmount(state.consumer_count, "consumer")}`;
      await confirm(`This deletes the stream ${name} with ${contents}.`, flags);
    }
    await client.api("STREAM.DELETE", [name]);
    await printLine(`Deleted the stream ${name}.`);
  });
}

async function recoverStream(name: string, flags: ConnectionFlags & ForceFlag): Promise<void> {
  await confirm("This gives up whatever only the missing replicas have.", flags);
  await withClient(flags, async (client) => {
    const info = await client.recoverStream(name);
    await printInfo(info, describeStream, {});
    const after = `Messages acknowledged after sequence ${info.state.last_seq} are lost, if there were any.`;
    return print(`${after} Consumers go on from their ack floors.\n`);
  });
}
