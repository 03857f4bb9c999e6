import { Command } from "commander";
import { applyCommand, diffCommand, exportCommand } from "./apply.ts";
import { backupCommand } from "./backup.ts";
import { benchCommand } from "./bench.ts";
import { clusterCommand } from "./cluster.ts";
import { consumerCommand } from "./consumer.ts";
import { convertCommand } from "./convert.ts";
import { deadLettersCommand } from "./dead-letters.ts";
import { explainCommand } from "./explain.ts";
import { importCommand } from "./import.ts";
import { kvCommand } from "./kv.ts";
import { migrateCommand } from "./migrate.ts";
import { objectCommand } from "./object.ts";
import { MILLRACE } from "./persona.ts";
import { pubCommand } from "./pub.ts";
import { replyCommand, requestCommand } from "./request.ts";
import { serveCommand } from "./serve.ts";
import { storeCommand } from "./store.ts";
import { streamCommand } from "./stream.ts";
import { subCommand } from "./sub.ts";

export function millraceProgram(): Command {
  const program = new Command(MILLRACE.name)
    .description("A replicated message broker for NATS JetStream clients.")
    .version(MILLRACE.version, "-v, --version")
    .enablePositionalOptions()
    .addCommand(serveCommand(MILLRACE))
    .addCommand(pubCommand())
    .addCommand(subCommand())
    .addCommand(requestCommand())
    .addCommand(replyCommand())
    .addCommand(streamCommand())
    .addCommand(consumerCommand())
    .addCommand(deadLettersCommand())
    .addCommand(explainCommand())
    .addCommand(kvCommand())
    .addCommand(objectCommand())
    .addCommand(clusterCommand())
    .addCommand(applyCommand())
    .addCommand(diffCommand())
    .addCommand(exportCommand())
    .addCommand(benchCommand())
    .addCommand(storeCommand())
    .addCommand(backupCommand())
    .addCommand(migrateCommand())
    .addCommand(convertCommand())
    .addCommand(importCommand());
  program.commands.forEach(showUsageAfterErrors);
  return program;
}

function showUsageAfterErrors(command: Command): void {
  command.showHelpAfterError(`Usage: ${command.createHelp().commandUsage(command)}; --help says more.`);
  command.commands.forEach(showUsageAfterErrors);
}
