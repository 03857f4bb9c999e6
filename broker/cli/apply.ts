import type { Command } from "commander";
import { StartupError } from "../model/errors.ts";
import { adminOption, adminTokenOption } from "./admin-options.ts";
import type * as Actions from "./apply-actions.ts";
import { clientCommand } from "./client-options.ts";
import { CommandError } from "./command-error.ts";
import type { ExportFlags } from "./export-action.ts";
import { JSON_FLAG } from "./terminal.ts";

/** As those of `kubectl diff`. */
const DIFF_STATUS = { same: 0, different: 1, trouble: 2 } as const;

// Loaded late, so that a broker never loads what only these commands need.
const actions = (): Promise<typeof Actions> => import("./apply-actions.ts");

export function applyCommand(): Command {
  return manifestCommand("apply")
    .description("create and update what manifests describe, after checking them all")
    .option("--force", "go ahead without asking, even if messages are removed")
    .action(async (flags: Actions.ApplyFlags) => (await actions()).apply(flags));
}

export function diffCommand(): Command {
  return manifestCommand("diff")
    .description("show what apply would change; exits with 0 if nothing, 1 if something, and 2 on trouble")
    .exitOverride(({ exitCode }) => exitCode !== 0 && process.exit(DIFF_STATUS.trouble))
    .action(diff);
}

export function exportCommand(): Command {
  return withAdmin(clientCommand("export"))
    .description("print manifests for what Millrace or nats-server has, and list what they cannot hold")
    .argument("[stream...]", "only these streams and their consumers; a bucket's is KV_NAME or OBJ_NAME")
    .option("--cluster <name>", "the BrokerCluster that the resources are to live on")
    .action(async (streams: string[], flags: ExportFlags) =>
      (await import("./export-action.ts")).exportStreams(streams, flags),
    );
}

function manifestCommand(name: string): Command {
  return withAdmin(clientCommand(name))
    .requiredOption("-f, --manifest <path...>", "files, directories of them, or - for standard input; repeatable")
    .option(...JSON_FLAG);
}

function withAdmin(command: Command): Command {
  return command
    .optionsGroup("For queues and exchanges:")
    .addOption(adminOption())
    .addOption(adminTokenOption())
    .optionsGroup("Options:");
}

async function diff(flags: Actions.PlanFlags): Promise<void> {
  try {
    await (await actions()).diff(flags, (differs) => (process.exitCode = DIFF_STATUS[differs ? "different" : "same"]));
  } catch (error) {
    process.exitCode = DIFF_STATUS.trouble;
    // Uncaught, even a bug would exit with 1 and pass for a difference.
    throw error instanceof CommandError || error instanceof StartupError
      ? error
      : new CommandError((error as Error).stack);
  }
}
