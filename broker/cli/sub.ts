import type { Command } from "commander";
import { clientCommand, withClient, type ConnectionFlags } from "./client-options.ts";
import { positiveCount } from "./flag-values.ts";
import { printMessage, RAW_FLAG } from "./print-message.ts";
import { remark } from "./terminal.ts";

interface SubFlags extends ConnectionFlags {
  queue?: string;
  count?: number;
  raw?: boolean;
}

export function subCommand(): Command {
  return clientCommand("sub")
    .alias("subscribe")
    .description("print the messages published to a subject")
    .argument("<subject>", "may have the wildcards * and >")
    .option("--queue <group>", "share the messages with a queue group")
    .option("--count <number>", "exit after this many", positiveCount)
    .option(...RAW_FLAG)
    .action(subscribe);
}

function subscribe(subject: string, flags: SubFlags): Promise<void> {
  return withClient(flags, async (client) => {
    const messages = await client.subscribe(subject, { queue: flags.queue, max: flags.count });
    remark(`Listening on ${subject}`);
    let received = 0;
    for await (const message of messages) await printMessage(`#${++received}`, message, flags.raw);
  });
}
