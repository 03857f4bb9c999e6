import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rm, symlink } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { StartupError } from "../model/errors.ts";

/** The path of a Unix socket may be 103 bytes long on macOS, and 107 on Linux. */
const MAX_SOCKET_PATH_BYTES = 103;
const UNWRITABLE = new Set(["EACCES", "EPERM", "EROFS", "ENOENT"]);

/**
 * Creates the directory and keeps other brokers out of it. Resolves with the function that lets them in again.
 *
 * Node has no file locks, so the holder listens on a Unix socket in `lock/`. The kernel ends that with the process, and
 * unlike a process id it means the same in every container. Each contender listens before it looks for others, so two
 * that start together cannot both miss each other.
 */
export async function lockDataDirectory(directory: string): Promise<() => Promise<void>> {
  const lockDirectory = resolve(directory, "lock");
  const ownName = randomBytes(6).toString("hex");
  const server = createServer((socket) => socket.destroy());
  const unlock = async (): Promise<void> => {
    server.close();
    await rm(join(lockDirectory, ownName), { force: true });
  };

  let held: boolean;
  try {
    await makeDirectories(lockDirectory);
    held = await withShortPath(lockDirectory, ownName, async (path) => {
      await once(server.listen(join(path, ownName)), "listening");
      const others = (await readdir(path)).filter((name) => name !== ownName);
      return (await Promise.all(others.map((name) => answersOrIsRemoved(join(path, name))))).includes(true);
    });
  } catch (error) {
    server.close();
    throw new StartupError(explain(directory, error as NodeJS.ErrnoException));
  }
  if (!held) return unlock;
  await unlock();
  throw new StartupError(`The data directory ${directory} is held by another broker.`);
}

/** Node's recursive `mkdir` never returns where a parent exists and takes no entries, as under /proc. */
async function makeDirectories(path: string): Promise<void> {
  if (existsSync(path)) return;
  await makeDirectories(dirname(path));
  await mkdir(path, { mode: 0o700 }).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "EEXIST") throw error;
  });
}

async function answersOrIsRemoved(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, "connect");
    return true;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code !== "ECONNREFUSED" && code !== "ENOENT") throw error;
    await rm(path, { force: true });
    return false;
  } finally {
    socket.destroy();
  }
}

async function withShortPath<Result>(
  directory: string,
  name: string,
  use: (path: string) => Promise<Result>,
): Promise<Result> {
  if (Buffer.byteLength(join(directory, name)) <= MAX_SOCKET_PATH_BYTES) return use(directory);
  const scratch = await mkdtemp(join(tmpdir(), "millrace-"));
  try {
    await symlink(directory, join(scratch, "l"));
    return await use(join(scratch, "l"));
  } finally {
    await rm(scratch, { recursive: true });
  }
}

function explain(directory: string, { code, message }: NodeJS.ErrnoException): string {
  if (code === "ENOTDIR") return `The storage directory is not a directory: ${directory}.`;
  if (code && UNWRITABLE.has(code)) return `The data directory ${directory} is not writable (${code}).`;
  return `The data directory ${directory} cannot be locked: ${message}.`;
}
