import type { Disk } from "../host/host.ts";
import { DamageError, type Magic } from "./file-header.ts";
import { readSectionFile, writeSectionFile } from "./section-file.ts";

/** What cannot be rebuilt from other files is kept twice. The first copy counts, if it is good. */
export function twinPaths(path: string): [string, string] {
  return [path, `${path}.copy`];
}

export async function writeTwinFile(
  disk: Disk,
  path: string,
  magic: Magic,
  sections: readonly Buffer[],
): Promise<void> {
  await Promise.all(twinPaths(path).map((copy) => writeSectionFile(disk, copy, magic, sections)));
}

export interface Twins {
  /** Undefined if no copy is good. */
  sections: Buffer[] | undefined;
  /** The copy that is bad, missing or from another write. */
  odd: string | undefined;
  damage: DamageError[];
}

export async function compareTwins(disk: Disk, path: string, magic: Magic): Promise<Twins> {
  const damage: DamageError[] = [];
  const paths = twinPaths(path);
  const read = (copy: string): Promise<Buffer[] | undefined> =>
    readSectionFile(disk, copy, magic).catch((error: unknown) => {
      if (!(error instanceof DamageError)) throw error;
      return void damage.push(error);
    });
  const [first, second] = await Promise.all(paths.map(read));
  if (!first) return { sections: second, odd: paths[0], damage };
  const same = second?.length === first.length && first.every((section, position) => section.equals(second[position]));
  return { sections: first, odd: same ? undefined : paths[1], damage };
}

/** Undefined if neither copy exists. Makes the copies equal, so that a later loss of one cannot go back in time. */
export async function readTwinFile(
  disk: Disk,
  path: string,
  magic: Magic,
  mended: (damage: DamageError) => void,
): Promise<Buffer[] | undefined> {
  const { sections, odd, damage } = await compareTwins(disk, path, magic);
  if (!sections && damage.length > 0) throw new DamageError(path, "neither it nor its copy is good");
  if (sections && odd) await writeSectionFile(disk, odd, magic, sections);
  damage.forEach(mended);
  return sections;
}
