import { Command } from "commander";
import { print, remark } from "./terminal.ts";

export function convertCommand(): Command {
  return new Command("convert")
    .description("print NACK's manifests as Millrace's, with the defaults that differ spelled out")
    .argument("<path...>", "files, or directories of them")
    .option("--cluster <name>", "the BrokerCluster that the resources live on")
    .action(convert);
}

async function convert(paths: string[], flags: { cluster?: string }): Promise<void> {
  const { convertManifests } = await import("../../crds/convert.ts");
  const { yaml, notices } = await convertManifests(paths, flags.cluster);
  notices.forEach(remark);
  await print(yaml);
}
