import { Command } from "commander";
import { print, remark } from "./terminal.ts";

export function importCommand(): Command {
  return new Command("import")
    .description("print a RabbitMQ definitions file as manifests, and list what they cannot hold")
    .argument("<file>", "the JSON of rabbitmqctl export_definitions")
    .option("--cluster <name>", "the BrokerCluster that the resources live on")
    .option("--vhost <name>", "take only this virtual host, into the default account")
    .action(run);
}

async function run(file: string, flags: { cluster?: string; vhost?: string }): Promise<void> {
  const { importDefinitions } = await import("../../crds/rabbitmq/import.ts");
  const { yaml, notices } = await importDefinitions(file, flags);
  notices.forEach(remark);
  await print(yaml);
}
