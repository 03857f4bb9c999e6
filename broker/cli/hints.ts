import type { Desired } from "../apply/desired.ts";
import type { Config } from "../config/config.ts";
import { FeatureKey } from "../model/features.ts";
import { formatCommand } from "../model/format.ts";
import { admitsAnyone } from "../model/permissions.ts";
import type { Broker } from "../server/start-broker.ts";
import { DEFAULT_SERVER } from "./client-options.ts";
import { dashboardUrl, localUrl } from "./run-files.ts";
import { escapeLines } from "../model/safe-text.ts";

type Addresses = Pick<Broker, "clientAddress" | "adminAddress">;

/** Commands that work against this broker from another terminal in the same checkout. */
export function hintsFor(
  { clientAddress, adminAddress }: Addresses,
  config: Config,
  desired: readonly Desired[],
): string {
  const url = localUrl(config.clients.tls?.required ? "tls" : "nats", clientAddress);
  const server = url === DEFAULT_SERVER ? [] : ["--server", url];
  const commands = examples(desired).map((words) => `  npx ${formatCommand(...words, ...server)}`);
  const login = admitsAnyone(config.clients) ? "" : ", with NATS_USER and NATS_PASSWORD or NATS_TOKEN set";
  const dashboard = adminAddress ? `, and its dashboard at ${dashboardUrl(config, adminAddress)}` : "";
  return escapeLines(
    `\nMillrace is serving ${url}${dashboard}\nIn another terminal${login}, try:\n\n${commands.join("\n")}\n\n`,
  );
}

function examples(desired: readonly Desired[]): string[][] {
  const stream = desired.find((item) => item.kind === "stream")?.draft;
  if (!stream)
    return [
      ["sub", "greetings"],
      ["pub", "greetings", "hello"],
    ];
  const info = ["stream", "info", stream.name];
  if (stream.mirror || (stream.sources?.length && !stream.subjects?.length)) return [info];
  const consumer = desired
    .filter((item) => item.kind === "consumer")
    .find((item) => item.stream === stream.name && !item.draft.deliverSubject)?.draft;
  const filter = consumer?.filters?.[0] ?? stream.subjects?.[0] ?? stream.name;
  const subject = filter.replace(/(?<=^|\.)[*>](?=\.|$)/g, "example");
  // Its messages are read from a partition, which the ack names.
  const partitioned = stream.metadata?.[FeatureKey.partitions] !== undefined;
  return [
    ["pub", subject, "hello", "--ack"],
    info,
    ...(consumer && !partitioned ? [["consumer", "next", stream.name, consumer.name]] : []),
  ];
}
