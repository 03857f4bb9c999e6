import { isDeepStrictEqual } from "node:util";
import { Option, type Command } from "commander";
import { formatBytes, formatCount, formatDuration } from "../model/format.ts";
import type { Nanos } from "../model/nanos.ts";
import { redactSecrets } from "../model/remote-secrets.ts";
import { addPair, addWords, countLimit, durationLimit, sizeLimit } from "./flag-values.ts";

/** A stream's or a consumer's config, as the JetStream API has it. */
export type ApiConfig = Record<string, unknown>;

/** How a value is read from a flag and shown to a person. Without `read`, the flag is a switch. */
export interface ValueKind {
  read?(this: void, text: string, earlier: never): unknown;
  show(this: void, value: never): string;
  /** The new value, where what is given does not simply replace the current one. */
  combine?(this: void, current: never, given: never): unknown;
}

/** A flag that sets one field of a config. */
export interface Setting {
  flags: string;
  help: string;
  kind: ValueKind;
  /** The field, and the key within it if the field is an object. */
  path: readonly [field: string, key?: string];
  /** In an info, where the flag's own words would not do. */
  label?: string;
  /** It cannot be changed after creation. */
  fixed?: boolean;
}

export const TEXT: ValueKind = { read: (text) => text, show: (text?: string) => text || "none" };
export const WORDS: ValueKind = { read: addWords, show: (words?: string[]) => words?.join(" ") || "none" };
export const SWITCH: ValueKind = { show: (isOn?: boolean) => (isOn ? "on" : "off") };
export const COUNT = { read: countLimit, show: (count = 0): string => (count > 0 ? formatCount(count) : "none") };
export const SIZE = { read: sizeLimit, show: (bytes = 0): string => (bytes > 0 ? formatBytes(bytes) : "none") };
export const DURATION = {
  read: durationLimit,
  show: (nanos: Nanos = 0): string => (nanos > 0 ? formatDuration(Number(nanos)) : "none"),
};

export function readBy(read: ValueKind["read"]): ValueKind {
  return { read, show: (value?: string | number) => String(value ?? "none") };
}

export const DESCRIPTION: Setting = {
  flags: "--description <text>",
  help: "what it is for",
  kind: TEXT,
  path: ["description"],
};

export const METADATA: Setting = {
  flags: "--metadata <key=value>",
  help: "set a key of the metadata, or remove it with an empty value; repeatable",
  kind: { read: addPair, show: showMetadata, combine: merged },
  path: ["metadata"],
};

/** Without secrets, the keys that the broker maintains, and those that have flags of their own. */
function showMetadata(metadata: Record<string, string> = {}): string {
  const isShown = (key: string): boolean => !/^(_nats\.|millrace\.(?!remote|ignore_delays))/.test(key);
  const pairs = Object.entries(redactSecrets(metadata)).filter(([key]) => isShown(key));
  return pairs.map((pair) => pair.join("=")).join(" ") || "none";
}

export function addSettings(command: Command, settings: readonly Setting[]): Command {
  command.optionsGroup("Settings:");
  for (const { flags, help, kind } of settings) {
    if (kind.read) command.addOption(new Option(flags, help).argParser(kind.read as (text: string) => unknown));
    else command.option(flags, help).addOption(new Option(flags.replace("--", "--no-")).hideHelp());
  }
  if (settings.some(({ kind }) => !kind.read)) command.addHelpText("after", "\nA switch is turned off as --no-NAME.");
  return command.optionsGroup("Options:");
}

export function flagOf({ flags }: Setting): string {
  return flags.split(" ")[0];
}

export function givenValue({ flags }: Setting, given: object): unknown {
  return (given as Record<string, unknown>)[new Option(flags).attributeName()];
}

export function valueIn(config: object, { path: [field, key] }: Setting): unknown {
  const value = (config as ApiConfig)[field];
  return key === undefined ? value : (value as ApiConfig | undefined)?.[key];
}

export function showIn(config: object, setting: Setting): string {
  return setting.kind.show(valueIn(config, setting) as never);
}

/** The config with what the flags say, and all else as it was. */
export function withSettings(config: ApiConfig, settings: readonly Setting[], given: object): ApiConfig {
  const result = { ...config };
  for (const setting of settings) {
    const value = givenValue(setting, given);
    const [field, key] = setting.path;
    if (value === undefined) continue;
    if (key !== undefined) result[field] = merged(result[field], { [key]: value });
    else result[field] = setting.kind.combine ? setting.kind.combine(result[field] as never, value as never) : value;
  }
  return result;
}

/** Empty text removes a key, and an object goes with its last key. */
function merged(current: unknown, changes: unknown): ApiConfig | undefined {
  const entries = Object.entries({ ...(current as object), ...(changes as object) }).filter(
    ([, value]) => value !== "",
  );
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** A row for each setting that the flags change: its flag, the old value and the new. */
export function changesBy(given: object, before: ApiConfig, settings: readonly Setting[]): string[][] {
  const after = withSettings(before, settings, given);
  return settings.flatMap((setting) => {
    const [was, is] = [before, after].map((config) => valueIn(config, setting));
    const [wasShown, isShown] = [before, after].map((config) => showIn(config, setting));
    if (wasShown !== isShown) return [[flagOf(setting), wasShown, isShown]];
    if (givenValue(setting, given) === undefined || isDeepStrictEqual(unlessOff(was), unlessOff(is))) return [];
    // What is shown rounds sizes, hides secrets, and has one word for 0 and -1.
    const isNumber = typeof is === "number" || typeof is === "bigint";
    return [[flagOf(setting), ...(isNumber ? [was ?? 0, is].map(String) : [wasShown, isShown])]];
  });
}

/** The API leaves out what is zero, false or empty. */
function unlessOff(value: unknown): unknown {
  return !value || (Array.isArray(value) && value.length === 0) ? undefined : value;
}

/** Rows for an info command, of the settings that are in use. */
export function settingsInUse(config: object, settings: readonly Setting[]): string[][] {
  const switches = settings.filter((setting) => setting.kind === SWITCH && valueIn(config, setting));
  const values = settings.filter((setting) => setting.kind !== SWITCH && showIn(config, setting) !== "none");
  const name = (setting: Setting): string => flagOf(setting).slice("--".length);
  const label = (setting: Setting): string =>
    setting.label ??
    name(setting)
      .replaceAll("-", " ")
      .replace(/\bttl$/, "TTL")
      .replace(/^./, (first) => first.toUpperCase());
  return [
    ...values.map((setting) => [label(setting), showIn(config, setting)]),
    ...(switches.length > 0 ? [["Switched on", switches.map(name).join(" ")]] : []),
  ];
}
