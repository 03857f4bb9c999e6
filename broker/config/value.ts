import { StartupError } from "../model/errors.ts";

/**
 * What a file, a variable or a flag gave, before its meaning is known. Scalars stay text, so a password of digits keeps
 * its zeros and `2m` can be a size or a duration. `source` starts a sentence: "js.conf:3: port", "--port".
 */
export type Value =
  | { kind: "scalar"; source: string; text: string; quoted?: boolean }
  | { kind: "list"; source: string; items: Value[] }
  | { kind: "map"; source: string; entries: Entry[] };

export interface Entry {
  key: string;
  value: Value;
  /** Whether a `$key` refers to it, which makes an unknown key a variable and not a mistake. */
  referenced?: boolean;
}

export class ConfigError extends StartupError {}

export function refuse(value: Pick<Value, "source">, problem: string): never {
  throw new ConfigError(`${value.source} ${problem}.`);
}
