import type { Command } from "commander";
import type { Client } from "../client/client.ts";
import { CommandError } from "./command-error.ts";
import { confirm, FORCE_FLAG, type ForceFlag } from "./confirm.ts";
import { formatTable } from "./format.ts";
import { addSettings, changesBetween, flagOf, givenValue, showIn, valueIn, withSettings } from "./settings.ts";
import type { ApiConfig, Setting } from "./settings.ts";
import { DEAD_LETTER_SUBJECT } from "./stream-settings.ts";
import { JSON_FLAG, print, remark, type JsonFlag } from "./terminal.ts";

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

/** Shows what the flags change, and resolves to the new config if it is to be sent. */
export async function agreeOnEdit(
  title: string,
  current: ApiConfig,
  settings: readonly Setting[],
  flags: EditFlags,
): Promise<ApiConfig | undefined> {
  if (settings.every((setting) => givenValue(setting, flags) === undefined)) {
    throw new CommandError("Say what to change; --help lists the settings.");
  }
  const wanted = withSettings(current, settings, flags);
  const changes = changesBetween(current, wanted, settings);
  if (changes.length === 0) {
    remark(`Nothing changes in ${title}.`);
    return undefined;
  }
  const table = await formatTable([["SETTING", "NOW", "NEW"], ...changes]);
  if (flags.json) process.stderr.write(table);
  else await print(table);
  if (flags.dryRun) return undefined;
  await confirm(`This changes ${title}.`, flags);
  return wanted;
}

/** nats-server would store these as metadata, and do nothing about them. */
export function checkFeatures(client: Client, settings: readonly Setting[], flags: object): void {
  const own = settings.find((setting) => setting.path[1]?.startsWith("millrace.") && givenValue(setting, flags));
  if (own && !client.server.isMillrace) {
    throw new CommandError(`${flagOf(own)} needs Millrace, and ${client.address} is another NATS server.`);
  }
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
  remark(`Dead letters will wait until a stream takes their subject: millrace stream add NAME --subjects ${subject}`);
}
