import { closeSync, openSync, readSync } from "node:fs";
import { ConfigError } from "./value.ts";

/** Of a config with its includes, counting a variable or an alias once for each use. */
export const MAX_CONFIG_BYTES = 1024 * 1024;
/** Of blocks, lists, includes and variables inside each other. */
export const MAX_CONFIG_DEPTH = 32;

export function refuseSize(place: string): never {
  throw new ConfigError(`${place}: the config is larger than 1 MiB, counting includes and each use of a variable.`);
}

export function refuseDepth(place: string): never {
  throw new ConfigError(`${place}: the config nests deeper than ${MAX_CONFIG_DEPTH} levels.`);
}

/** `namedBy` is the flag or the line that asked for the file. Every line break comes back as LF. */
export function readSourceFile(path: string, namedBy: string, ifBinary: string = "save it as UTF-8"): string {
  let bytes: Buffer;
  try {
    bytes = readStart(path, MAX_CONFIG_BYTES + 1);
  } catch (error) {
    throw new ConfigError(`${namedBy}: cannot read ${path} (${(error as Error).message}).`);
  }
  if (bytes.length > MAX_CONFIG_BYTES) refuseSize(path);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch {
    throw new ConfigError(`${path} is not UTF-8 text; ${ifBinary}.`);
  }
}

/** A pipe has no size to ask for, so the limit is applied while reading. */
function readStart(path: string, limitBytes: number): Buffer {
  const buffer = Buffer.allocUnsafe(limitBytes);
  const descriptor = openSync(path, "r");
  try {
    let length = 0;
    for (let read = -1; read !== 0 && length < limitBytes; length += read) {
      read = readSync(descriptor, buffer, length, limitBytes - length, null);
    }
    return buffer.subarray(0, length);
  } finally {
    closeSync(descriptor);
  }
}
