import { setTimeout } from "node:timers/promises";
import { Command, Option } from "commander";
import type { Client } from "../client/client.ts";
import { heldLetters, planSearch, type HeldLetter, type LetterSearch } from "../client/dead-letters.ts";
import { CAUSES_OF_DEATH, MAX_REDRIVEN } from "../model/dead-letter.ts";
import { clientCommand, withClient, type ConnectionFlags } from "./client-options.ts";
import { CommandError } from "./command-error.ts";
import { formatBytes, formatCount } from "../model/format.ts";
import { positiveCount } from "./flag-values.ts";
import { formatAmount } from "./format.ts";
import { printList, type Columns } from "./listing.ts";
import { describeWaiting, type FullStreamInfo } from "./stream-report.ts";
import { JSON_FLAG, printLine, remark } from "./terminal.ts";

const LISTED_BY_DEFAULT = 100;
const RETRY_MS = 100;

interface LetterFlags extends ConnectionFlags {
  reason?: string;
  consumer?: string;
  sequence?: number[];
  count?: number;
  json?: boolean;
}

const COLUMNS: Columns<HeldLetter> = {
  HOLDER: ({ holder }) => holder,
  SEQUENCE: ({ sequence }) => String(sequence),
  TIME: ({ time }) => time,
  REASON: ({ reason }) => reason,
  STREAM: ({ origin }) => origin.stream,
  SUBJECT: ({ origin }) => origin.subject,
  CONSUMER: ({ origin }) => origin.consumer || "-",
  DELIVERIES: ({ origin }) => String(origin.deliveries),
  SIZE: ({ bytes }) => formatBytes(bytes),
};

export function deadLettersCommand(): Command {
  const list = choosing("ls")
    .description("list dead letters, oldest first")
    .option("--count <number>", "list up to this many", positiveCount, LISTED_BY_DEFAULT)
    .option(...JSON_FLAG)
    .action(listLetters);
  const redrive = choosing("redrive")
    .description("move dead letters back to the streams and subjects where they died")
    .option("--count <number>", "send back up to this many", positiveCount)
    .action(redriveLetters);
  return new Command("dead-letters")
    .description("show dead letters and send them back")
    .addCommand(list)
    .addCommand(redrive);
}

function choosing(name: string): Command {
  const addSequence = (text: string, others: number[] = []): number[] => [...others, positiveCount(text)];
  return clientCommand(name)
    .argument("[stream]", "where they died, or the stream that holds them; every stream if left out")
    .addOption(new Option("--reason <reason>", "only those that died of this").choices(CAUSES_OF_DEATH))
    .option("--consumer <name>", "only those that this consumer was to settle")
    .option("--sequence <number>", "only the one with this sequence in its holder; repeatable", addSequence);
}

async function* chosenLetters(client: Client, search: LetterSearch, flags: LetterFlags): AsyncGenerator<HeldLetter> {
  const { reason, consumer, sequence } = flags;
  for await (const letter of heldLetters(client, search)) {
    if (reason !== undefined && letter.reason !== reason) continue;
    if (consumer !== undefined && letter.origin.consumer !== consumer) continue;
    if (sequence === undefined || sequence.includes(letter.sequence)) yield letter;
  }
}

function listLetters(stream: string | undefined, flags: LetterFlags): Promise<void> {
  return withClient(flags, async (client) => {
    const search = await planSearch(client, stream);
    const letters: HeldLetter[] = [];
    for await (const letter of chosenLetters(client, search, flags)) {
      if (letters.length === flags.count) {
        remark("There are more; see --count.");
        break;
      }
      letters.push(letter);
    }
    for (const sender of search.senders) {
      const waiting = describeWaiting(sender);
      if (waiting) remark(`${sender.config.name} has ${waiting}.`);
    }
    await printList(letters, COLUMNS, "There are no dead letters.", flags);
  });
}

function redriveLetters(stream: string | undefined, flags: LetterFlags): Promise<void> {
  return withClient(flags, async (client) => {
    const totals = { sent: 0, skipped: 0 };
    const letters = chosenLetters(client, await planSearch(client, stream), flags);
    try {
      for await (const batch of batchesOf(letters, flags.count ?? Infinity)) await sendBack(client, batch, totals);
    } finally {
      await printLine(`Sent back ${formatAmount(totals.sent, "dead letter")}.`);
    }
    if (totals.skipped === 0) return;
    const why = "their streams no longer take their subjects, or you may not publish there";
    throw new CommandError(`Left ${formatCount(totals.skipped)}: ${why}.`);
  });
}

/** Each has letters of one holder and one origin, in their order. */
async function* batchesOf(letters: AsyncIterable<HeldLetter>, most: number): AsyncGenerator<HeldLetter[]> {
  const open = new Map<string, HeldLetter[]>();
  let taken = 0;
  for await (const letter of letters) {
    const key = `${letter.holder} ${letter.origin.stream}`;
    const batch = open.get(key) ?? [];
    open.set(key, batch);
    if (batch.push(letter) === MAX_REDRIVEN) yield batch.splice(0);
    if (++taken === most) break;
  }
  yield* [...open.values()].filter((batch) => batch.length > 0);
}

/** A full outbox is waited for while it empties. */
async function sendBack(client: Client, batch: HeldLetter[], totals: { sent: number; skipped: number }): Promise<void> {
  const [{ holder, origin }] = batch;
  const sequences = batch.map(({ sequence }) => sequence);
  for (;;) {
    const { redriven, skipped, refusal } = await client.redrive(holder, origin.stream, sequences);
    totals.sent += redriven;
    if (refusal === undefined) return void (totals.skipped += skipped.length);
    const { dead_letters: waiting }: FullStreamInfo = await client.stream(holder);
    if (waiting?.problem) throw new CommandError(`Cannot redrive more of ${holder}: ${waiting.problem}.`);
    await setTimeout(RETRY_MS);
  }
}
