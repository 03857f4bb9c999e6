import { join } from "node:path";
import type { Disk } from "../host/host.ts";
import { CHECKPOINT_FILE, readCheckpoint, type Checkpoint } from "../log/checkpoint.ts";
import { Segment, segmentFileName } from "../log/segment.ts";
import type { ChunkRequest } from "./environment.ts";
import type { ReplicaFiles } from "./replica-files.ts";

/** One chunk is on its way while the one before it is written, which leaves the connection room for other groups. */
const CHUNK_BYTES = 1024 * 1024;

/** The transfer has ended without harm to this replica, and will be tried again. */
export class TransferError extends Error {}

export type ChunkSource = (firstIndex: number | undefined, position: number) => Promise<Buffer>;

export function readChunk(files: ReplicaFiles<unknown>, { firstIndex, position }: ChunkRequest): Promise<Buffer> {
  const name = firstIndex === undefined ? CHECKPOINT_FILE : segmentFileName(firstIndex);
  return files.disk.read(join(files.logDirectory, name), position, CHUNK_BYTES);
}

/** Copies a leader's checkpoint and its segments to the replica's next log, and checks them. Returns its index. */
export async function fetchLog(files: ReplicaFiles<unknown>, source: ChunkSource): Promise<number> {
  const { disk } = files;
  const directory = await files.prepareNextLog();
  await copyFile(disk, join(directory, CHECKPOINT_FILE), Infinity, (position) => source(undefined, position));
  const { outline } = (await readCheckpoint(disk, directory).catch(asTransferError)) as Checkpoint;
  for (const { firstIndex, baseSequence, lastIndex, bytes } of outline.segments) {
    const segment = Segment.after(disk, directory, firstIndex - 1, baseSequence);
    await copyFile(disk, segment.path, bytes, (position) => source(firstIndex, position));
    await segment.scan(lastIndex);
    if (segment.lastIndex < lastIndex) throw new TransferError(`the leader's entry ${segment.lastIndex + 1} is bad`);
    await segment.writeIndex();
  }
  await disk.syncDirectory(directory);
  return outline.index;
}

async function copyFile(
  disk: Disk,
  path: string,
  bytes: number,
  chunkAt: (position: number) => Promise<Buffer>,
): Promise<void> {
  const file = await disk.open(path);
  let writing: Promise<void> | undefined;
  try {
    for (let position = 0, more = true; more; position += CHUNK_BYTES) {
      const [chunk] = await Promise.all([chunkAt(position).catch(asTransferError), writing]);
      writing = file.write(position, [chunk.subarray(0, Math.min(chunk.length, bytes - position))]);
      more = chunk.length === CHUNK_BYTES && position + CHUNK_BYTES < bytes;
    }
  } finally {
    await writing;
    await file.close();
  }
}

function asTransferError(error: Error): never {
  throw new TransferError(error.message);
}
