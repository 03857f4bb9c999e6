import { readdir, readFile, rm, stat, truncate, writeFile } from "node:fs/promises";
import { dirname, extname, join, relative } from "node:path";
import type { Dice } from "../../differential/dice.ts";

/** Harms the data directory of a stopped broker, and says how. */
export type Damage = (directory: string, dice: Dice) => Promise<string>;

export const flipBit: Damage = async (directory, dice) => {
  const path = await pickFile(directory, dice);
  const bytes = await readFile(path);
  const offset = dice.between(0, bytes.length - 1);
  bytes[offset] ^= 1 << dice.between(0, 7);
  await writeFile(path, bytes);
  return `flipped a bit at ${offset} of ${bytes.length} in ${relative(directory, path)}`;
};

export const truncateFile: Damage = async (directory, dice) => {
  const path = await pickFile(directory, dice);
  const { size } = await stat(path);
  const length = dice.between(0, size - 1);
  await truncate(path, length);
  return `cut ${relative(directory, path)} from ${size} to ${length} bytes`;
};

export const wipeVolume: Damage = async (directory) => {
  await rm(directory, { recursive: true });
  return "wiped the volume";
};

/** Half of the time by size, as rot strikes. Otherwise by kind, or the small files that matter most would seldom be hit. */
async function pickFile(directory: string, dice: Dice): Promise<string> {
  const kinds = new Map<string, string[]>();
  const bySize: [bytes: number, path: string][] = [];
  for (const name of (await readdir(directory, { recursive: true })).sort()) {
    const path = join(directory, name);
    const file = await stat(path);
    // A broker never reads its ballast, or what it has set aside as damaged.
    if (!file.isFile() || file.size === 0 || /\.damaged|^ballast$/.test(name)) continue;
    const kind = join(dirname(name), extname(name) || name.replace(/\d+/g, ""));
    kinds.set(kind, [...(kinds.get(kind) ?? []), path]);
    bySize.push([file.size, path]);
  }
  return dice.fraction() < 0.5 ? dice.weighted(bySize) : dice.pick(...dice.pick(...kinds.values()));
}
