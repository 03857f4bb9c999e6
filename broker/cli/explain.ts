import { Command } from "commander";
import type { ExplainedConsumer } from "../model/api/overview-json.ts";
import { formatCount } from "../model/format.ts";
import type { Finding } from "../model/overview.ts";
import { clientCommand, withClient, type ConnectionFlags } from "./client-options.ts";
import { CommandError } from "./command-error.ts";
import { escapeLine } from "../model/safe-text.ts";
import { JSON_FLAG, print, safeJson, type JsonFlag } from "./terminal.ts";

export function explainCommand(): Command {
  const consumer = clientCommand("consumer")
    .description("say in words why a consumer is not moving, and what to do about it")
    .argument("<stream>")
    .argument("<consumer>")
    .option(...JSON_FLAG)
    .action(explain);
  return new Command("explain")
    .description("find out what is wrong")
    .usage("consumer <stream> <consumer>")
    .addCommand(consumer);
}

function explain(stream: string, name: string, flags: ConnectionFlags & JsonFlag): Promise<void> {
  return withClient(flags, async (client) => {
    if (!client.server.isMillrace)
      throw new CommandError('Only Millrace can explain a consumer; try "millrace consumer info".');
    const { consumers } = await client.api<{ consumers: ExplainedConsumer[] }>("CONSUMER.EXPLAIN", [stream, name]);
    await print(flags.json ? `${safeJson(consumers)}\n` : consumers.map(describe).join("\n"));
  });
}

function describe(consumer: ExplainedConsumer): string {
  const { stream_name: stream, name, state, findings, num_pending: pending, num_ack_pending: unacked = 0 } = consumer;
  const counts =
    pending === undefined ? "" : `: ${formatCount(pending)} not yet delivered, ${formatCount(unacked)} unacked`;
  const lines = [`${name} on ${stream} is ${state.replace("_", " ")}${counts}.`, ...findings.flatMap(linesOf)];
  return lines.map((line) => `${escapeLine(line)}\n`).join("");
}

function linesOf({ text, advice, command }: Finding): string[] {
  return ["", text, ...(advice ? [advice] : []), ...(command ? [`  ${command}`] : [])];
}
