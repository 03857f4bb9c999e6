import { createReadStream, createWriteStream, existsSync } from "node:fs";
import { mkdir, open, readFile, rm } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { DirectoryStore } from "../backup/directory-store.ts";
import type { Snapshot, SnapshotSummary } from "../client/snapshots.ts";
import { parseJson, writeJson } from "../model/json.ts";
import { CommandError } from "./command-error.ts";

// The two forms of one stream's backup. A directory has the files that the nats tool writes and reads, and the summary
// comes last. In a pipe it is the summary on one line, the snapshot, and an end mark.

const SUMMARY_FILE = "backup.json";
const SNAPSHOT_FILE = "stream.tar.s2";
const END_MARK = Buffer.from("\nEnd of the stream's backup.\n");
const MAX_SUMMARY_BYTES = 16 * 1024 * 1024;

/** `take` is called once the directory is known to be free. A failure leaves nothing in it. */
export async function saveToDirectory(
  directory: string,
  take: () => Promise<Snapshot>,
  signal: AbortSignal,
): Promise<SnapshotSummary> {
  const path = join(directory, SNAPSHOT_FILE);
  if (existsSync(join(directory, SUMMARY_FILE))) {
    throw new CommandError(`${directory} holds a backup already. Choose another directory, or remove that one.`);
  }
  if (existsSync(path)) {
    throw new CommandError(
      `${path} is from a backup that is running or was cut off. Remove it, or choose another directory.`,
    );
  }
  const { summary, chunks } = await take();
  await mkdir(directory, { recursive: true, mode: 0o750 });
  // Of two backups that start together, this lets only one go on.
  await (await open(path, "wx", 0o640)).close();
  try {
    await pipeline(chunks, createWriteStream(path, { flush: true }), { signal });
    const store = new DirectoryStore(dirname(resolve(directory)));
    await store.write(basename(resolve(directory)), SUMMARY_FILE, Buffer.from(`${writeJson(summary, 2)}\n`));
    return summary;
  } catch (error) {
    await rm(path, { force: true });
    throw error;
  }
}

export async function loadFromDirectory(directory: string): Promise<Snapshot & { totalBytes: number }> {
  const text = await readFile(join(directory, SUMMARY_FILE), "utf8").catch((error: NodeJS.ErrnoException) => {
    if (error.code === "ENOTDIR")
      throw new CommandError(`${directory} is a file; use: millrace stream restore - < FILE`);
    if (error.code !== "ENOENT") throw error;
    const isUnfinished = existsSync(join(directory, SNAPSHOT_FILE));
    const problem = isUnfinished ? "holds a backup that was never finished" : "holds no backup of a stream";
    throw new CommandError(`${directory} ${problem}: it has no ${SUMMARY_FILE}.`);
  });
  const summary = readSummary(text, join(directory, SUMMARY_FILE));
  const path = join(directory, SNAPSHOT_FILE);
  // Opened now, so that one that cannot be read is found before the broker is asked.
  const file = await open(path);
  const { size: totalBytes } = await file.stat().finally(() => file.close());
  return { summary, totalBytes, chunks: createReadStream(path, { highWaterMark: 128 * 1024 }) };
}

export async function* pack({ summary, chunks }: Snapshot): AsyncGenerator<Uint8Array> {
  yield Buffer.from(`${writeJson(summary)}\n`);
  yield* chunks;
  yield END_MARK;
}

export async function unpack(input: AsyncIterable<Buffer>): Promise<Snapshot> {
  const rest = input[Symbol.asyncIterator]();
  let held = Buffer.alloc(0);
  while (!held.includes("\n") && held.length < MAX_SUMMARY_BYTES) {
    const next = await rest.next();
    if (next.done) break;
    held = Buffer.concat([held, next.value]);
  }
  if (held.length === 0) throw new CommandError("The input is empty. With kubectl exec, pass -i.");
  const lineEnd = held.indexOf("\n") + 1;
  const summary = readSummary(held.toString("utf8", 0, lineEnd), "The input");
  held = held.subarray(lineEnd);

  async function* chunks(): AsyncGenerator<Uint8Array> {
    for (;;) {
      // The last bytes may turn out to be the mark.
      const passable = Math.max(held.length - END_MARK.length, 0);
      yield held.subarray(0, passable);
      held = held.subarray(passable);
      const next = await rest.next();
      if (next.done) break;
      held = Buffer.concat([held, next.value]);
    }
    if (held.equals(END_MARK)) return;
    throw new CommandError("The backup is cut short. The broker drops what it has of it within seconds.");
  }
  return { summary, chunks: chunks() };
}

function readSummary(text: string, source: string): SnapshotSummary {
  try {
    const { config, state } = parseJson(text) as SnapshotSummary;
    if (typeof config.name === "string") return { config, state };
  } catch {
    // Whatever is wrong with it, the user learns the same.
  }
  throw new CommandError(`${source} is not what millrace stream backup writes.`);
}
