import { setTimeout as delay } from "node:timers/promises";
import { Option, type Command } from "commander";
import type { Client, OutgoingMessage } from "../client/client.ts";
import { clientCommand, withClient, type ConnectionFlags } from "./client-options.ts";
import { flagMs, positiveCount } from "./flag-values.ts";
import { formatAmount } from "./format.ts";
import { BODY_HELP, HEADER_FLAG, readBody, type HeaderFlag } from "./message-input.ts";
import { printLine } from "./terminal.ts";

const COUNTER = /\{\{ *\.?Count *\}\}/g;

interface PubFlags extends ConnectionFlags, HeaderFlag {
  ack?: boolean;
  reply?: string;
  count?: number;
  sleep?: string;
  quiet?: boolean;
}

export function pubCommand(): Command {
  return clientCommand("pub")
    .alias("publish")
    .description("publish a message")
    .argument("<subject>")
    .argument("[body]", BODY_HELP)
    .option(...HEADER_FLAG)
    .option("--ack", "wait until a stream has stored the message")
    .addOption(new Option("-J, --jetstream", "the same as --ack").implies({ ack: true }))
    .addOption(new Option("--reply <subject>", "ask for replies there").conflicts(["ack", "jetstream"]))
    .option("--count <number>", "publish this many, with {{Count}} in the arguments as 1, 2 and so on", positiveCount)
    .option("--sleep <duration>", "wait this long between them")
    .option("-q, --quiet", "print nothing")
    .action(publish);
}

function publish(subject: string, text: string | undefined, flags: PubFlags): Promise<void> {
  const sleepMs = flagMs("--sleep", flags.sleep ?? "0");
  return withClient(flags, async (client) => {
    const body = await readBody(text, client.maxPayloadBytes);
    for (let number = 1; number <= (flags.count ?? 1); number++) {
      if (number > 1 && sleepMs > 0) await delay(sleepMs);
      const filled = (template: string): string => (flags.count ? template.replace(COUNTER, `${number}`) : template);
      const headers = (flags.header ?? []).map(([name, value]) => [name, filled(value)] as const);
      const message = { subject: filled(subject), headers, body: text ? Buffer.from(filled(text)) : body };
      const outcome = await send(client, message, flags);
      if (!flags.quiet) await printLine(outcome);
    }
  });
}

async function send(client: Client, message: OutgoingMessage, { ack, reply }: PubFlags): Promise<string> {
  if (!ack) {
    await client.publish(message, reply);
    return `Published ${formatAmount(message.body.length, "byte")} to ${message.subject}`;
  }
  const { stream, seq, duplicate } = await client.store(message);
  return `${duplicate ? "Already stored" : "Stored"} in ${stream} as sequence ${seq}`;
}
