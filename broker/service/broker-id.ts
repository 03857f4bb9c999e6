import { join } from "node:path";
import type { Disk, Random } from "../host/host.ts";
import { readSectionFile, writeSectionFile } from "../log/section-file.ts";

/** The id belongs to the data directory, and is minted with it. */
export async function loadBrokerId(disk: Disk, random: Random, directory: string): Promise<string> {
  const path = join(directory, "broker");
  const saved = await readSectionFile(disk, path, "MRID");
  if (saved) return saved[0].toString();
  const id = random.id();
  await writeSectionFile(disk, path, "MRID", [Buffer.from(id)]);
  return id;
}
