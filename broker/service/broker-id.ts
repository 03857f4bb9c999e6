import { join } from "node:path";
import type { Disk, Random } from "../host/host.ts";
import { DamageError } from "../log/file-header.ts";
import { readTwinFile, writeTwinFile } from "../log/twin-file.ts";

export const BROKER_FILE = "broker";

/** The id belongs to the data directory, and is minted with it. */
export async function loadBrokerId(
  disk: Disk,
  random: Random,
  directory: string,
  mended: (damage: Error) => void,
): Promise<string> {
  const path = join(directory, BROKER_FILE);
  const saved = await readTwinFile(disk, path, "MRID", mended);
  if (saved) return saved[0].toString();
  if ((await disk.list(directory)).includes("marks.0")) throw new DamageError(path, "it and its copy are missing");
  const id = random.id();
  await writeTwinFile(disk, path, "MRID", [Buffer.from(id)]);
  return id;
}
