import { InvalidArgumentError } from "commander";
import { durationMs, size } from "../config/readers.ts";
import { ConfigError } from "../config/value.ts";
import { nanosToMs, type Nanos } from "../model/nanos.ts";
import { parseDuration, parseTimeMicros } from "../model/time-text.ts";

// Readers of what flags and arguments are given. Commander names the flag and the value before their complaints.

const UNLIMITED = "-1";

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(text);
}

export function positiveCount(text: string): number {
  if (!/^[1-9]\d{0,14}$/.test(text)) throw new InvalidArgumentError("It must be a whole number of 1 or more.");
  return Number(text);
}

export function countLimit(text: string): number {
  if (!/^(-1|\d{1,15})$/.test(text)) throw new InvalidArgumentError("It must be a whole number, or -1 for no limit.");
  return Number(text);
}

export function sizeLimit(text: string): number {
  try {
    return text === UNLIMITED ? -1 : size({ kind: "scalar", source: "It", text });
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    throw new InvalidArgumentError("It must be a size such as 512KB or 10Gi, or -1 for no limit.");
  }
}

/** For the flags that take a duration as a config file does, where a bare number is seconds. */
export function flagMs(flag: string, text: string): number {
  return durationMs({ kind: "scalar", source: flag, text });
}

export function duration(text: string): Nanos {
  const nanos = parseDuration(text) ?? -1;
  if (nanos < 0) throw new InvalidArgumentError("It must be a duration with a unit, such as 30s, 1h30m, 7d or 1y.");
  return nanos;
}

/** JetStream's "none" for a duration is 0. */
export function durationLimit(text: string): Nanos {
  return text === UNLIMITED ? 0 : duration(text);
}

/** A time, or a duration that counts from now in the given direction, in RFC 3339. A time without a zone is in UTC. */
export function moment(text: string, direction: "ago" | "ahead"): string {
  const time = text.replace(/^(\S+) (\d\d:\d\d:\d\d)$/, "$1T$2Z");
  if (parseTimeMicros(time) !== undefined) return time;
  const nanos = parseDuration(text) ?? -1;
  if (nanos < 0)
    throw new InvalidArgumentError("It must be a duration such as 1h, or a time such as 2026-01-02T15:04:05Z.");
  return new Date(Date.now() + nanosToMs(nanos) * (direction === "ago" ? -1 : 1)).toISOString();
}

/** For a flag that may be repeated, and whose values may be separated by commas or spaces. */
export function addWords(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(/[,\s]+/).filter(Boolean)];
}

export function addPair(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const equals = text.indexOf("=");
  if (equals < 1) throw new InvalidArgumentError("It must be KEY=VALUE.");
  return { ...earlier, [text.slice(0, equals)]: text.slice(equals + 1) };
}

/** An unset shell variable must not turn "only these" into "all". */
export function nonEmpty(text: string): string {
  if (text === "") throw new InvalidArgumentError("It must not be empty.");
  return text;
}

/** `synonyms` are the other spellings that the nats tool takes. */
export function oneOf(choices: readonly string[], synonyms: Record<string, string> = {}): (text: string) => string {
  return (text) => {
    const choice = Object.hasOwn(synonyms, text) ? synonyms[text] : text;
    if (!choices.includes(choice)) throw new InvalidArgumentError(`It must be one of ${choices.join(", ")}.`);
    return choice;
  };
}
