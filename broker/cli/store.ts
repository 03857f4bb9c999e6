import { existsSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { CommandError } from "./command-error.ts";
import { formatBytes, formatCount } from "../model/format.ts";
import { print, printJson, printLines, safeJsonLine } from "./terminal.ts";

const DIRECTORY_HELP = "a stopped broker's store directory";

export function storeCommand(): Command {
  const check = new Command("check")
    .description("read every file and say what is damaged; exits with 1 if anything is")
    .argument("<directory>", DIRECTORY_HELP)
    .option("--json", "print JSON")
    .action(checkStore);
  const dump = new Command("dump")
    .description("print the stored records, one line of JSON each")
    .argument("<directory>", DIRECTORY_HELP)
    .option("--stream <name>", "only this stream's, or $catalog")
    .action(dumpStore);
  const recover = new Command("recover")
    .description("found a new cluster from this broker, when its catalog or most of its peers are lost for good")
    .argument("<directory>", DIRECTORY_HELP)
    .option("--join", "prepare it to join the cluster that another survivor founds instead")
    .option("-f, --force", "go ahead")
    .action(recoverStore);
  return new Command("store")
    .description("work on a stopped broker's files")
    .addCommand(check)
    .addCommand(dump)
    .addCommand(recover);
}

type Tools = typeof import("../server/store-tools.ts");

/** Holds the directory's lock meanwhile, since a running broker's files change under a reader. */
async function withStore(directory: string, use: (tools: Tools) => Promise<void>): Promise<void> {
  const holdsStore = ["broker", "marks.0", "streams"].some((name) => existsSync(join(directory, name)));
  if (!holdsStore) throw new CommandError(`${directory} holds no Millrace store.`);
  const tools = await import("../server/store-tools.ts");
  await tools.withLock(directory, () => use(tools));
}

function checkStore(directory: string, flags: { json?: boolean }): Promise<void> {
  return withStore(directory, async (tools) => {
    const report = await tools.check(directory);
    const { damage, replicas, bytes } = report;
    if (damage.length > 0) process.exitCode = 1;
    if (flags.json) return printJson(report);
    const lines = damage.map(({ stream, path, problem }) => `${stream ? `${stream}: ` : ""}${path}: ${problem}`);
    const verdict =
      damage.length === 0
        ? "no damage"
        : `damage in ${formatCount(new Set(damage.map(({ path }) => path)).size)} places`;
    lines.push(`Checked ${formatCount(replicas)} replicas with ${formatBytes(bytes)} of entries: ${verdict}.`);
    return printLines(lines);
  });
}

function dumpStore(directory: string, { stream }: { stream?: string }): Promise<void> {
  return withStore(directory, async (tools) => {
    for await (const records of tools.dump(directory, stream)) {
      await print(records.map((record) => `${safeJsonLine(record)}\n`).join(""));
    }
  });
}

function recoverStore(directory: string, flags: { join?: boolean; force?: boolean }): Promise<void> {
  return withStore(directory, async (tools) => {
    if (!flags.force) {
      throw new CommandError(
        "This takes the broker out of its cluster for good. Stop all brokers, and add --force to go ahead.",
      );
    }
    if (flags.join) {
      await tools.leave(directory);
      return print("The broker keeps its streams, and will join the cluster that its routes lead to.\n");
    }
    const { clusterId, streams, relisted } = await tools.recover(directory);
    const lines = [
      `Founded cluster ${clusterId} with these streams: ${streams.join(", ") || "none"}.`,
      ...(relisted.length > 0 ? [`Found on the disk and listed again: ${relisted.join(", ")}.`] : []),
      "Streams that were created, changed or deleted while this broker was behind are as it last knew them.",
      'Start it, and run "millrace stream recover" for each stream that gets no leader.',
    ];
    return printLines(lines);
  });
}
