import { basename, join } from "node:path";
import type { Disk } from "../host/host.ts";
import { CHECKPOINT_FILE, readCheckpoint, type Checkpoint } from "../log/checkpoint.ts";
import { DamageError } from "../log/file-header.ts";
import { Segment } from "../log/segment.ts";
import type { ChunkRequest } from "./environment.ts";
import type { ReplicaFiles } from "./replica-files.ts";

/** One chunk is on its way while the one before it is written, which leaves the connection room for other groups. */
const CHUNK_BYTES = 1024 * 1024;

/** The transfer has ended without harm to this replica, and will be tried again. */
export class TransferError extends Error {
  /** The leader's file that it failed on. */
  readonly file: string;

  constructor(file: string, cause: Error) {
    super(cause.message);
    this.file = file;
  }
}

export type ChunkSource = (file: string, position: number) => Promise<Buffer>;

export function readChunk(files: ReplicaFiles<unknown>, { file, position }: ChunkRequest): Promise<Buffer> {
  return files.disk.read(join(files.logDirectory, basename(file)), position, CHUNK_BYTES);
}

/** Copies a leader's checkpoint and its segments to the replica's next log, and checks them. Returns its index. */
export async function fetchLog(files: ReplicaFiles<unknown>, source: ChunkSource): Promise<number> {
  const { disk } = files;
  const directory = await files.prepareNextLog();
  await copyFile(disk, join(directory, CHECKPOINT_FILE), Infinity, source);
  const { outline } = (await checked(
    CHECKPOINT_FILE,
    readCheckpoint(disk, directory, () => {}),
  )) as Checkpoint;
  for (const segment of outline.segments.map((summary) => new Segment(disk, directory, summary))) {
    if (segment.empty) continue;
    await copyFile(disk, segment.path, segment.bytes, source);
    await checked(basename(segment.path), segment.readBlocks());
  }
  await disk.syncDirectory(directory);
  return outline.index;
}

async function copyFile(disk: Disk, path: string, bytes: number, source: ChunkSource): Promise<void> {
  const name = basename(path);
  const file = await disk.open(path);
  let writing: Promise<void> | undefined;
  try {
    for (let position = 0, more = true; more; position += CHUNK_BYTES) {
      const fetching = source(name, position).catch((error: Error) => Promise.reject(new TransferError(name, error)));
      const [chunk] = await Promise.all([fetching, writing]);
      writing = file.write(position, [chunk.subarray(0, Math.min(chunk.length, bytes - position))]);
      more = chunk.length === CHUNK_BYTES && position + CHUNK_BYTES < bytes;
    }
  } finally {
    await writing;
    await file.close();
  }
}

function checked<Result>(file: string, reading: Promise<Result>): Promise<Result> {
  return reading.catch((error: Error) =>
    Promise.reject(error instanceof DamageError ? new TransferError(file, error) : error),
  );
}
