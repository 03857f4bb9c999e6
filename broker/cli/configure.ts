import { isDeepStrictEqual } from "node:util";
import type { Command } from "commander";
import type { Client } from "../client/client.ts";
import { formatCommand } from "../model/format.ts";
import { CommandError } from "./command-error.ts";
import { confirm, FORCE_FLAG, type ForceFlag } from "./confirm.ts";
import { formatTable } from "./format.ts";
import { addSettings, changesBy, flagOf, givenValue, METADATA, showIn, valueIn, withSettings } from "./settings.ts";
import type { ApiConfig, Setting } from "./settings.ts";
import { DEAD_LETTER_SUBJECT } from "./stream-settings.ts";
import { JSON_FLAG, outliveReader, print, printJson, printLine, remark, type JsonFlag } from "./terminal.ts";

// What adding and editing have in common, for streams, consumers and buckets.

export interface EditFlags extends ForceFlag, JsonFlag {
  dryRun?: boolean;
}

export function adding(command: Command, settings: readonly Setting[]): Command {
  return addSettings(command, settings)
    .option("--defaults", "as in the nats tool; what is not given always takes its default")
    .option(...JSON_FLAG);
}

export function editing(command: Command, settings: readonly Setting[]): Command {
  const changeable = settings.filter(({ fixed }) => !fixed);
  return addSettings(command, changeable)
    .option(...FORCE_FLAG)
    .option("--dry-run", "only show the change")
    .option(...JSON_FLAG);
}

/** A stream or a consumer. */
export interface Editable<Info> {
  noun: string;
  name: string;
  settings: readonly Setting[];
  read(): Promise<Info>;
  configOf(info: Info): ApiConfig;
  write(config: ApiConfig): Promise<Info>;
}

/** Shows what the flags change, and makes the change once the user agrees. */
export async function runEdit<Info>(client: Client, target: Editable<Info>, flags: EditFlags): Promise<void> {
  const { settings } = target;
  const title = `the ${target.noun} ${target.name}`;
  checkFeatures(client, settings, flags);
  let info = await target.read();
  const current = target.configOf(info);
  if (settings.every((setting) => givenValue(setting, flags) === undefined)) {
    throw new CommandError("Say what to change; --help lists the settings.");
  }
  outliveReader();
  const changes = changesBy(flags, current, settings);
  const table = await formatTable([["SETTING", "NOW", "NEW"], ...changes]);
  if (changes.length === 0) remark(`Nothing changes in ${title}.`);
  else if (flags.json) process.stderr.write(table);
  else await print(table);

  if (changes.length > 0 && !flags.dryRun) {
    await confirm(`This changes ${title}.`, flags);
    // An update replaces the whole config, and would undo what someone else did while the question waited.
    if (!flags.force && !isDeepStrictEqual(target.configOf(await target.read()), current)) {
      throw new CommandError(`Someone has changed ${title} meanwhile, so this edit was not made. Run it again.`);
    }
    info = await target.write(withSettings(current, settings, flags));
    await remarkOnOutcome(client, target.configOf(info), settings, flags);
    if (!flags.json) await printLine(`Changed ${target.name}.`);
  }
  if (flags.json) await printJson(info);
}

/** nats-server would store these as metadata, do nothing about them, and show a remote's password to every client. */
export function checkFeatures(client: Client, settings: readonly Setting[], flags: object): void {
  if (client.server.isMillrace) return;
  for (const setting of settings) {
    const key = ownKeyIn(withSettings({}, [setting], flags).metadata as object | undefined);
    if (!key) continue;
    const what = setting === METADATA ? key : flagOf(setting);
    throw new CommandError(`${what} needs Millrace, and ${client.address} is another NATS server.`);
  }
}

/** The first key of the metadata that only Millrace acts on. */
export function ownKeyIn(metadata: object = {}): string | undefined {
  return Object.keys(metadata).find((key) => key.startsWith("millrace."));
}

/** Tells of flags that were accepted, and yet do not have their effect. */
export async function remarkOnOutcome(
  client: Client,
  config: object,
  settings: readonly Setting[],
  flags: object,
): Promise<void> {
  for (const setting of settings) {
    const asksForSomething = !["none", "off"].includes(showIn(withSettings({}, [setting], flags), setting));
    if (asksForSomething && valueIn(config, setting) === undefined) {
      remark(`The server left out ${flagOf(setting)}; it may be too old for it.`);
    }
  }
  const subject = givenValue(DEAD_LETTER_SUBJECT, flags) as string | undefined;
  // A user who may not list streams goes without the hint.
  if (!subject || (await client.streamList(subject).catch(() => undefined))?.streams.length !== 0) return;
  const command = formatCommand("stream", "add", "NAME", "--subjects", subject);
  remark(`Dead letters will wait until a stream takes their subject: ${command}`);
}
