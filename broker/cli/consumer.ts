import type { ConsumerInfo } from "@nats-io/jetstream";
import { Command, Option } from "commander";
import type { Client } from "../client/client.ts";
import type { WireOverview } from "../model/api/overview-json.ts";
import { formatCommand, formatCount } from "../model/format.ts";
import { describeUnheard } from "../model/overview.ts";
import { clientCommand, withClient, type ConnectionFlags } from "./client-options.ts";
import { CommandError } from "./command-error.ts";
import {
  adding,
  checkFeatures,
  editing,
  remarkOnOutcome,
  runEdit,
  type Editable,
  type EditFlags,
} from "./configure.ts";
import { confirm, FORCE_FLAG, type ForceFlag } from "./confirm.ts";
import { CONSUMER_COLUMNS, describeConsumer, EXPLAINED_COLUMNS } from "./consumer-report.ts";
import { CONSUMER_SETTINGS, newConsumerConfig, startingPoint, withFilterList } from "./consumer-settings.ts";
import { moment, positiveCount } from "./flag-values.ts";
import { listing, printInfo, printList, type ListFlags } from "./listing.ts";
import { printMessage, RAW_FLAG } from "./print-message.ts";
import type { ApiConfig } from "./settings.ts";
import { JSON_FLAG, printLine, remark, type JsonFlag } from "./terminal.ts";

const NEVER_ASKS = ["-f, --force", "as in the nats tool; this never asks"] as const;

interface AddFlags extends ConnectionFlags, JsonFlag {
  deliver?: ApiConfig;
  target?: string;
}

interface NextFlags extends ConnectionFlags {
  count: number;
  ack?: boolean;
  nak?: boolean;
  term?: boolean;
  raw?: boolean;
}

export function consumerCommand(): Command {
  const deliver = "where to begin: all, new, last, subject (the last of each), a sequence, a time, or a duration ago";
  const add = onConsumer("add", "create a durable consumer")
    .aliases(["create", "new"])
    .optionsGroup("Settings:")
    .addOption(new Option("--pull", "let clients pull, as it does without --target").conflicts("target"))
    .option("--deliver <start>", `${deliver} (default: all)`, startingPoint);
  const edit = editing(onConsumer("edit", "change the settings that are given, and no others"), CONSUMER_SETTINGS)
    .alias("update")
    .action(editConsumer);
  const list = listing(clientCommand("ls").description("list consumers, with how far each is behind and why"))
    .argument("[stream]", "every stream if left out")
    .action(listConsumers);
  const info = onConsumer("info", "show a consumer's settings and position")
    .alias("nfo")
    .option(...JSON_FLAG)
    .action(showConsumer);
  const next = onConsumer("next", "take a pull consumer's next message, print it and acknowledge it")
    .option("--count <number>", "take up to this many", positiveCount, 1)
    .option("--ack", "acknowledge them, as it does by default")
    .option("--no-ack", "leave them to be delivered again")
    .addOption(new Option("--nak", "hand them back, to be delivered again").conflicts(["ack", "term"]))
    .addOption(new Option("--term", "give up on them, which makes dead letters if those are set up").conflicts("ack"))
    .option(...RAW_FLAG)
    .action(takeNext);
  const pause = onConsumer("pause", "stop a consumer's deliveries for a while")
    .argument("[until]", "a time, or a duration from now (default: 1h)", (text) => moment(text, "ahead"))
    .option(...NEVER_ASKS)
    .action(pauseConsumer);
  const resume = onConsumer("resume", "end a pause")
    .option(...NEVER_ASKS)
    .action(resumeConsumer);
  const remove = onConsumer("rm", "delete a consumer")
    .aliases(["delete", "del"])
    .option(...FORCE_FLAG)
    .action(removeConsumer);
  const command = new Command("consumer").aliases(["con", "c"]).description("manage consumers and read through them");
  for (const each of [
    adding(add, CONSUMER_SETTINGS).action(addConsumer),
    edit,
    list,
    info,
    next,
    pause,
    resume,
    remove,
  ]) {
    command.addCommand(each);
  }
  return command;
}

function onConsumer(name: string, description: string): Command {
  return clientCommand(name).description(description).argument("<stream>").argument("<consumer>");
}

function addConsumer(stream: string, name: string, flags: AddFlags): Promise<void> {
  return withClient(flags, async (client) => {
    checkFeatures(client, CONSUMER_SETTINGS, flags);
    const info = await client.putConsumer(stream, name, newConsumerConfig(name, flags), "create");
    await printInfo(info, describeConsumer, flags);
    await remarkOnOutcome(client, withFilterList(info.config), CONSUMER_SETTINGS, flags);
    const added = (await client.overview(stream))?.consumers.find((consumer) => consumer.name === name);
    const [finding] = added?.state === "stuck" ? added.findings : [];
    if (finding?.kind === "filter_matches_nothing") remark(finding.text);
  });
}

function editConsumer(stream: string, name: string, flags: ConnectionFlags & EditFlags): Promise<void> {
  return withClient(flags, (client) => {
    const consumer: Editable<ConsumerInfo> = {
      noun: "consumer",
      name,
      settings: CONSUMER_SETTINGS,
      read: () => client.api("CONSUMER.INFO", [stream, name]),
      configOf: ({ config }) => withFilterList(config),
      write: (config) => client.putConsumer(stream, name, config, "update"),
    };
    return runEdit(client, consumer, flags);
  });
}

function listConsumers(stream: string | undefined, flags: ConnectionFlags & ListFlags): Promise<void> {
  return withClient(flags, async (client) => {
    const overview = flags.json || flags.names ? undefined : await client.overview(stream);
    // It shows nothing of a stream that is missing or hidden, and the plain list says which.
    if (overview?.stream_count) return printByLag(overview);
    const consumers = stream === undefined ? await everyConsumer(client) : await client.consumers(stream);
    await printList(consumers, CONSUMER_COLUMNS, "There are no consumers.", flags);
  });
}

async function printByLag({ streams, consumers, consumer_count: total }: WireOverview): Promise<void> {
  const unheard = describeUnheard(streams);
  await printList(consumers, EXPLAINED_COLUMNS, unheard ? "No consumer is known." : "There are no consumers.", {});
  if (unheard) remark(`${unheard} See millrace cluster status.`);
  if (total > consumers.length)
    remark(`Of ${formatCount(total)} consumers, these are furthest behind. --names and --json list all.`);
  const stuck = consumers.find(({ state }) => state === "stuck");
  if (stuck) remark(`To learn more, run: ${formatCommand("explain", "consumer", stuck.stream_name, stuck.name)}`);
}

async function everyConsumer(client: Client): Promise<ConsumerInfo[]> {
  const { streams, missing } = await client.streamList();
  if (missing.length > 0) remark(`No answer from ${missing.join(", ")}; see millrace cluster status.`);
  const consumers: ConsumerInfo[][] = [];
  for (const { config, state } of streams) {
    if (state.consumer_count > 0) consumers.push(await client.consumers(config.name));
  }
  return consumers.flat();
}

function showConsumer(stream: string, name: string, flags: ConnectionFlags & JsonFlag): Promise<void> {
  return withClient(flags, async (client) => printInfo(await client.consumer(stream, name), describeConsumer, flags));
}

function takeNext(stream: string, consumer: string, flags: NextFlags): Promise<void> {
  const verdict = flags.term ? "+TERM" : flags.nak ? "-NAK" : flags.ack === false ? undefined : "+ACK";
  return withClient(flags, async (client) => {
    let taken = 0;
    for await (const delivery of client.pull(stream, consumer, flags.count, verdict)) {
      const attempt = delivery.deliveryCount > 1 ? `, delivery ${delivery.deliveryCount}` : "";
      await printMessage(`sequence ${delivery.sequence}${attempt}`, delivery, flags.raw);
      await delivery.settle();
      taken++;
    }
    if (taken > 0) return;
    const command = client.server.isMillrace ? ["explain", "consumer"] : ["consumer", "info"];
    const why = `To learn why, run: ${formatCommand(...command, stream, consumer)}`;
    throw new CommandError(`No message arrived for ${consumer} within ${flags.timeout}. ${why}`);
  });
}

async function pauseConsumer(
  stream: string,
  name: string,
  given: string | undefined,
  flags: ConnectionFlags,
): Promise<void> {
  const until = given ?? moment("1h", "ahead");
  // The broker would take it as the end of a pause.
  if (Date.parse(until) <= Date.now()) throw new CommandError(`${until} has passed. Give a later time, or a duration.`);
  await withClient(flags, async (client) => {
    await client.api("CONSUMER.PAUSE", [stream, name], { pause_until: until });
    await printLine(`Paused ${name} until ${until}.`);
  });
}

function resumeConsumer(stream: string, name: string, flags: ConnectionFlags): Promise<void> {
  return withClient(flags, async (client) => {
    await client.api("CONSUMER.PAUSE", [stream, name]);
    await printLine(`Resumed ${name}.`);
  });
}

function removeConsumer(stream: string, name: string, flags: ConnectionFlags & ForceFlag): Promise<void> {
  return withClient(flags, async (client) => {
    // A mistake in the name is told before the question.
    if (!flags.force) await client.consumer(stream, name);
    await confirm(`This deletes the consumer ${name} of ${stream}, and its position.`, flags);
    await client.api("CONSUMER.DELETE", [stream, name]);
    await printLine(`Deleted the consumer ${name}.`);
  });
}
