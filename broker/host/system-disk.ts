import { constants } from "node:fs";
import { mkdir, open, readdir, rename, rm, stat, statfs, type FileHandle } from "node:fs/promises";
import type { Disk, DiskFile } from "./host.ts";

/** With O_DSYNC a write is its own sync, which saves a second trip through the thread pool. */
const SYNCED_WRITES = constants.O_WRONLY | constants.O_CREAT | constants.O_DSYNC;

export const systemDisk: Disk = {
  open: async (path) => syncedFile(await open(path, SYNCED_WRITES, 0o600)),
  read: (path, position, length) =>
    withFile(path, async (handle) => {
      const bytes = Buffer.allocUnsafeSlow(length);
      let filled = 0;
      while (filled < length) {
        const { bytesRead } = await handle.read(bytes, filled, length - filled, position + filled);
        if (bytesRead === 0) break;
        filled += bytesRead;
      }
      return bytes.subarray(0, filled);
    }),
  size: async (path) => (await stat(path)).size,
  list: (directory) => readdir(directory),
  async space(directory) {
    const { bavail, blocks, bsize } = await statfs(directory);
    return { freeBytes: bavail * bsize, totalBytes: blocks * bsize };
  },
  async makeDirectory(path) {
    await mkdir(path, { recursive: true, mode: 0o700 });
  },
  syncDirectory: (path) => withFile(path, (handle) => handle.sync()),
  rename,
  remove: (path) => rm(path, { recursive: true, force: true }),
};

function syncedFile(handle: FileHandle): DiskFile {
  return {
    async write(position, parts) {
      const { bytesWritten } = await handle.writev(parts, position);
      const length = parts.reduce((sum, part) => sum + part.length, 0);
      // libuv carries on after a partial write by itself, so a short count means that an error stopped it.
      if (bytesWritten === length) return;
      // The error itself is lost, and it may have been a failed sync. Only a write from the start proves anything.
      const bytes = Buffer.concat(parts);
      for (let at = 0; at < length;) at += (await handle.write(bytes, at, length - at, position + at)).bytesWritten;
    },
    async truncate(length) {
      await handle.truncate(length);
      await handle.datasync();
    },
    close: () => handle.close(),
  };
}

async function withFile<Result>(path: string, use: (handle: FileHandle) => Promise<Result>): Promise<Result> {
  const handle = await open(path, "r");
  try {
    return await use(handle);
  } finally {
    await handle.close();
  }
}
