import type { StoredMsg } from "@nats-io/jetstream";
import { Option, type Command } from "commander";
import type { Client } from "../client/client.ts";
import { headerPairs } from "../client/headers.ts";
import { storedMessages } from "../client/stored-messages.ts";
import { clientCommand, withClient, type ConnectionFlags } from "./client-options.ts";
import { CommandError } from "./command-error.ts";
import { ask, canAsk } from "./confirm.ts";
import { moment, nonEmpty, positiveCount } from "./flag-values.ts";
import { printMessage, RAW_FLAG } from "./print-message.ts";
import { print, remark, safeJsonLine, type JsonFlag } from "./terminal.ts";

const PAGE_SIZE = 10;

interface ReadFlags extends ConnectionFlags, JsonFlag {
  raw?: boolean;
}

interface ViewFlags extends ReadFlags {
  id?: number;
  since?: string;
  subject?: string;
}

export function streamViewCommand(): Command {
  const since = new Option("--since <when>", "begin at this time, or this long ago");
  return reading("view", "page through a stream's messages, oldest first, without consuming them")
    .argument("[size]", "messages on a page; without a terminal there is one page", positiveCount, PAGE_SIZE)
    .option("--id <sequence>", "begin at this sequence", positiveCount)
    .addOption(since.argParser((text) => moment(text, "ago")).conflicts("id"))
    .option("--subject <filter>", "only those of these subjects", nonEmpty)
    .action(view);
}

export function streamGetCommand(): Command {
  return reading("get", "print one stored message")
    .argument("[sequence]", "left out with --last-for", positiveCount)
    .option("-S, --last-for <subject>", "the newest message of this subject", nonEmpty)
    .action(get);
}

function reading(name: string, description: string): Command {
  return clientCommand(name)
    .description(description)
    .argument("<stream>")
    .option(...RAW_FLAG)
    .addOption(new Option("-j, --json", "print a line of JSON for a message, its body in base64").conflicts("raw"));
}

function view(stream: string, size: number, flags: ViewFlags): Promise<void> {
  return withClient(flags, async (client) => {
    const { state } = await client.stream(stream);
    const range = { first: await firstToView(client, stream, flags), last: state.last_seq, filter: flags.subject };
    let shown = 0;
    for await (const message of storedMessages(client, stream, range)) {
      if (shown > 0 && shown % size === 0 && !(process.stdout.isTTY && canAsk() && (await ask("Show more?")))) {
        return remark(`There are more; go on with --id ${message.seq}.`);
      }
      await printStored(message, flags);
      shown++;
    }
    if (shown === 0) remark(`${stream} has no ${state.messages > 0 ? "such " : ""}messages.`);
  });
}

async function firstToView(client: Client, stream: string, { id = 1, since }: ViewFlags): Promise<number> {
  if (since === undefined) return id;
  const first = await client.stored(stream, { next_by_subj: ">", start_time: since });
  // Before 2.11, nats-server passes over the time.
  if (first && Date.parse(first.timestamp) < Date.parse(since)) {
    throw new CommandError("This server cannot find a message by its time. Use --id.");
  }
  return first?.seq ?? Infinity;
}

async function get(stream: string, seq: number | undefined, flags: ReadFlags & { lastFor?: string }): Promise<void> {
  if (!seq === !flags.lastFor) throw new CommandError("Give either a sequence or --last-for SUBJECT.");
  await withClient(flags, async (client) => {
    const message = await client.stored(stream, seq ? { seq } : { last_by_subj: flags.lastFor! });
    if (message) return printStored(message, flags);
    const which = seq ? `with sequence ${seq}` : `on ${flags.lastFor}`;
    throw new CommandError(`${stream} has no message ${which}. See what it has with millrace stream view.`);
  });
}

function printStored({ subject, seq, timestamp: time, header, data }: StoredMsg, flags: ReadFlags): Promise<void> {
  if (!flags.json) {
    return printMessage(`sequence ${seq} at ${time}`, { subject, headers: headerPairs(header), body: data }, flags.raw);
  }
  const json = { subject, seq, time, headers: Object.fromEntries(header), data: Buffer.from(data).toString("base64") };
  return print(`${safeJsonLine(json)}\n`);
}
