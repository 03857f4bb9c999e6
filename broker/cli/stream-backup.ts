import type { StreamConfig } from "@nats-io/jetstream";
import type { Command } from "commander";
import type { Snapshot, SnapshotSummary } from "../client/snapshots.ts";
import { partitionOf } from "../model/partitions.ts";
import { clientCommand, withClient, type ConnectionFlags } from "./client-options.ts";
import { CommandError } from "./command-error.ts";
import { explainFileFailure } from "./file-failures.ts";
import { nonEmpty } from "./flag-values.ts";
import { formatAmount } from "./format.ts";
import { interruptibly } from "./interruption.ts";
import { NO_PROGRESS_FLAG, withProgress } from "./progress.ts";
import { addSettings, readBy, withSettings, type Setting } from "./settings.ts";
import { loadFromDirectory, pack, saveToDirectory, unpack } from "./stream-archive.ts";
import { REPLICAS, SUBJECTS } from "./stream-settings.ts";
import { print, printLine, remark } from "./terminal.ts";

const PIPE = "-";

const OVERRIDES: readonly Setting[] = [
  { flags: "--name <stream>", help: "another name, which only Millrace takes", kind: readBy(nonEmpty), path: ["name"] },
  SUBJECTS,
  REPLICAS,
];

interface TransferFlags extends ConnectionFlags {
  progress: boolean;
}

export function streamBackupCommand(): Command {
  return clientCommand("backup")
    .alias("snapshot")
    .description("save a stream with its consumers, while it goes on")
    .argument("<stream>")
    .argument("<directory>", "one that holds no backup yet, or - for standard output", nonEmpty)
    .option("--no-consumers", "leave the consumers out")
    .option(...NO_PROGRESS_FLAG)
    .action(backUp);
}

export function streamRestoreCommand(): Command {
  const command = clientCommand("restore")
    .description("make a stream from its backup; the settings replace those that were saved")
    .argument("<directory>", "or - for standard input", nonEmpty)
    .option(...NO_PROGRESS_FLAG);
  return addSettings(command, OVERRIDES).action(restore);
}

async function backUp(stream: string, directory: string, flags: TransferFlags & { consumers: boolean }): Promise<void> {
  if (directory === PIPE && process.stdout.isTTY) {
    throw new CommandError("A backup is not for a terminal. Redirect it to a file, and give kubectl exec no -t.");
  }
  const { takeSnapshot } = await import("../client/snapshots.ts");
  await withClient(flags, async (client) => {
    const take = async (): Promise<Snapshot> => {
      const { summary, chunks } = await takeSnapshot(client, stream, flags.consumers);
      return { summary, chunks: withProgress(chunks, { label: `Saving ${stream}`, progress: flags.progress }) };
    };
    if (directory === PIPE) {
      const snapshot = await take();
      for await (const chunk of pack(snapshot)) await print(chunk);
      return remark(`Saved ${describeContents(snapshot.summary, flags.consumers)}.`);
    }
    const summary = await interruptibly((signal) => saveToDirectory(directory, take, signal)).catch(
      explainFileFailure("Choose another directory, or - for standard output."),
    );
    return printLine(`Saved ${describeContents(summary, flags.consumers)} in ${directory}.`);
  });
}

async function restore(directory: string, flags: TransferFlags): Promise<void> {
  if (directory === PIPE && process.stdin.isTTY) {
    throw new CommandError("Redirect the backup to standard input, and give kubectl exec -i but no -t.");
  }
  const { restoreSnapshot } = await import("../client/snapshots.ts");
  await withClient(flags, async (client) => {
    const saved: Snapshot & { totalBytes?: number } =
      directory === PIPE ? await unpack(process.stdin) : await loadFromDirectory(directory);
    const config = withSettings({ ...saved.summary.config }, OVERRIDES, flags) as unknown as StreamConfig;
    const shown = { label: `Restoring ${config.name}`, totalBytes: saved.totalBytes, progress: flags.progress };
    const snapshot = { summary: { ...saved.summary, config }, chunks: withProgress(saved.chunks, shown) };
    await printLine(`Restored ${describeContents(await restoreSnapshot(client, snapshot), true)}.`);
    const part = partitionOf({ name: config.name, metadata: config.metadata ?? {} });
    if (part) remark(`${part.parent} works once all of its ${part.count} partitions are restored.`);
  })
    .catch(explainFileFailure("The backup must be complete and readable."))
    // Input that is left unread would keep the process alive.
    .finally(() => directory === PIPE && process.stdin.destroy());
}

function describeContents({ config, state }: SnapshotSummary, consumers: boolean): string {
  const withConsumers = consumers ? ` and ${formatAmount(state.consumer_count, "consumer")}` : "";
  return `${config.name} with ${formatAmount(state.messages, "message")}${withConsumers}`;
}
