import { randomUUID } from "node:crypto";
import { createReadStream, createWriteStream, lstatSync, statSync } from "node:fs";
import { rename, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { addAbortSignal } from "node:stream";
import { pipeline } from "node:stream/promises";
import { CommandError } from "./command-error.ts";

/** Without a file, it is standard input. */
export async function openInput(
  file: string | undefined,
  signal: AbortSignal,
): Promise<{ chunks: AsyncIterable<Uint8Array>; totalBytes?: number }> {
  if (file === undefined) return { chunks: addAbortSignal(signal, process.stdin) };
  const { size } = await stat(file);
  return { chunks: createReadStream(file, { signal }), totalBytes: size || undefined };
}

/** Of an object's name only the last part counts, so that the name never chooses the directory. */
export function chooseDestination(name: string, output = "."): { path: string; exists: boolean } {
  let path = output;
  if (statSync(output, { throwIfNoEntry: false })?.isDirectory()) {
    const last = name.split(/[/\\]/).at(-1)!;
    if (/^\.{0,2}$|\p{Cc}/u.test(last))
      throw new CommandError(`${name} is no name for a file; give one with --output.`);
    path = join(output, last);
  }
  const found = lstatSync(path, { throwIfNoEntry: false });
  if (!found || found.isFile()) return { path, exists: Boolean(found) };
  throw new CommandError(`${path} is a link, a directory or a device. Give --output a file, or - for standard output.`);
}

/** The file appears, or is replaced, only once all of it is there. */
export async function writeWhole(path: string, chunks: AsyncIterable<Uint8Array>, signal: AbortSignal): Promise<void> {
  const draft = join(dirname(path), `.millrace-${randomUUID()}`);
  // What replaces a private file stays private.
  const mode = lstatSync(path, { throwIfNoEntry: false })?.mode;
  try {
    await pipeline(chunks, createWriteStream(draft, { flags: "wx", mode: mode && mode & 0o777, flush: true }), {
      signal,
    });
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}
