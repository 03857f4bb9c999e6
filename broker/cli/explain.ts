import { Command } from "commander";
import type { ExplainedConsumer } from "../client/explain.ts";
import { formatCount } from "../model/format.ts";
import type { Finding } from "../model/overview.ts";
import { clientCommand, withClient, type ConnectionFlags } from "./client-options.ts";
import { escapeLine, print, safeJson } from "./terminal.ts";

export function explainCommand(): Command {
  const consumer = clientCommand("consumer")
    .description("say in words why a consumer is not moving, and what to do about it")
    .argument("<stream>")
    .argument("<consumer>")
    .option("-j, --json", "print JSON")
    .action(explain);
  return new Command("explain").description("find out what is wrong").addCommand(consumer);
}

function explain(stream: string, name: string, flags: ConnectionFlags & { json?: boolean }): Promise<void> {
  return withClient(flags, async (client) => {
    const { explainConsumer } = await import("../client/explain.ts");
    const consumers = await explainConsumer(client, stream, name);
    await print(flags.json ? `${safeJson(consumers)}\n` : consumers.map(describe).join("\n"));
  });
}

function describe(consumer: ExplainedConsumer): string {
  const { stream_name: stream, name, state, findings, num_pending: pending, num_ack_pending: unacked = 0 } = consumer;
  const counts = pending === undefined ? "" : `: ${formatCount(pending)} not yet delivered, ${formatCount(unacked)} unacked`;
  const lines = [`${name} on ${stream} is ${state.replace("_", " ")}${counts}.`, ...findings.flatMap(linesOf)];
  return lines.map((line) => `${escapeLine(line)}\n`).join("");
}

function linesOf({ text, advice, command }: Finding): string[] {
  return ["", text, ...(advice ? [advice] : []), ...(command ? [`  ${command}`] : [])];
}
