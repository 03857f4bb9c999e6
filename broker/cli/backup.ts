import { Command, Option } from "commander";
import { DEFAULT_BACKUPS_KEPT } from "../model/backup-contract.ts";
import { adminOption, adminTokenOption, serverUrl } from "./admin-options.ts";
import { nonEmpty, positiveCount } from "./flag-values.ts";
import type * as Actions from "./backup-actions.ts";
import { wholeNumber } from "./flag-values.ts";
import { JSON_FLAG } from "./terminal.ts";

/** With pauses that double from a quarter of a second, this outlasts a broker's restart. */
const DEFAULT_RETRIES = 7;

// Loaded late, so that a broker never loads what only these commands need.
const actions = (): Promise<typeof Actions> => import("./backup-actions.ts");

export function backupCommand(): Command {
  const create = transferCommand("create")
    .description("back up every stream with its consumers, and remove the oldest backups")
    .option("--keep <count>", "how many backups stay", positiveCount, DEFAULT_BACKUPS_KEPT)
    .option("--succeeds <ids>", "other clusters, separated by commas, whose backups these may push out")
    .action(async (place: string, flags: Actions.CreateFlags) => (await actions()).create(place, flags));
  const list = placeCommand("ls")
    .description("list the backups, newest first")
    .option(...JSON_FLAG)
    .action(async (place: string, flags: Actions.ListFlags) => (await actions()).list(place, flags));
  const restore = transferCommand("restore")
    .description("fill a cluster that has no streams from a backup, or finish doing so")
    .option("--name <backup>", "the backup, if not the latest")
    .option("--max-replicas <count>", "give no stream more replicas than this", positiveCount)
    .option("--if-empty", "succeed without doing anything if the cluster has streams")
    .option("--leave-unfinished", "restore everything, but let another run report it again, as the operator needs")
    .action(async (place: string, flags: Actions.RestoreFlags) => (await actions()).restore(place, flags));
  const abandon = withBrokers(new Command("abandon-restore"))
    .description("give up an unfinished restore, and keep the streams that it has completed")
    .addOption(retriesOption())
    .action(async (flags: Actions.BrokerFlags) => (await actions()).abandon(flags));
  return new Command("backup")
    .description("back up and restore a whole cluster")
    .addCommand(create)
    .addCommand(list)
    .addCommand(restore)
    .addCommand(abandon);
}

function placeCommand(name: string): Command {
  return new Command(name)
    .argument(
      "<place>",
      "a directory, or s3://BUCKET/FOLDER with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY set",
      nonEmpty,
    )
    .option("--s3-endpoint <url>", "the S3 server", serverUrl)
    .option("--s3-region <region>", "its region (default: us-east-1)")
    .addOption(retriesOption());
}

function retriesOption(): Option {
  const meaning = "how often a step is repeated after a failure that may pass";
  return new Option("--retries <count>", meaning).argParser(wholeNumber).default(DEFAULT_RETRIES);
}

function transferCommand(name: string): Command {
  return withBrokers(placeCommand(name)).option("--report <file>", "also write the outcome there, as JSON");
}

function withBrokers(command: Command): Command {
  return command
    .addOption(adminOption())
    .addOption(adminTokenOption().makeOptionMandatory())
    .option("--tlsca <file>", "authorities that sign their certificates");
}
