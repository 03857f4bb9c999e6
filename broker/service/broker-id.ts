import { join } from "node:path";
import type { Disk, Random } from "../host/host.ts";
import { DamageError } from "../log/file-header.ts";
import { readTwinFile, writeTwinFile } from "../log/twin-file.ts";
import { storedReplicas } from "./offline/data-directory.ts";

export const BROKER_FILE = "broker";

/** The id belongs to the data directory, and is minted with it. Each replica records it too, as a last resort. */
export async function loadBrokerId(
  disk: Disk,
  random: Random,
  directory: string,
  mended: (damage: Error) => void,
): Promise<string> {
  const path = join(directory, BROKER_FILE);
  const saved = await readTwinFile(disk, path, "MRID", mended).catch((error: unknown) => {
    if (!(error instanceof DamageError)) throw error;
    mended(error);
  });
  if (saved) return saved[0].toString();
  const id = (await recordedId(disk, directory)) ?? random.id();
  await writeTwinFile(disk, path, "MRID", [Buffer.from(id)]);
  return id;
}

async function recordedId(disk: Disk, directory: string): Promise<string | undefined> {
  for await (const { identity } of storedReplicas(disk, directory)) if (identity) return identity.broker;
  return undefined;
}
