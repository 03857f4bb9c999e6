import { join } from "node:path";
import type { Disk } from "../host/host.ts";
import { Region } from "../model/bytes.ts";
import { checkpointOf, CHECKPOINT_FILE, type Checkpoint } from "./checkpoint.ts";
import { hasFileHeader } from "./file-header.ts";
import { segmentFileName } from "./segment.ts";
import { compareTwins } from "./twin-file.ts";

export interface SegmentFile {
  path: string;
  packed: boolean;
  /** Of the first entry in the file. */
  firstIndex: number;
}

/** What is in a log's directory, found without trusting or changing any of it. */
export interface Survey {
  /** `damaged` where there is one and no copy of it is good. */
  checkpoint: Checkpoint | "none" | "damaged";
  /** In order, and without those that the checkpoint has replaced. */
  files: SegmentFile[];
}

export async function surveyLog(disk: Disk, directory: string | undefined): Promise<Survey> {
  if (directory === undefined) return { checkpoint: "none", files: [] };
  const { sections, damage } = await compareTwins(disk, join(directory, CHECKPOINT_FILE), "MRCP");
  const checkpoint = sections && checkpointOf(sections);
  const listed = new Set(checkpoint?.outline.segments.map(segmentFileName));
  const files = (await disk.list(directory))
    .filter((name) => /\.(segment|packed)$/.test(name))
    .filter((name) => !checkpoint || listed.has(name) || Number.parseInt(name) > checkpoint.outline.index)
    .sort()
    .map((name) => segmentFileAt(directory, name));
  return { checkpoint: checkpoint ?? (damage.length > 0 ? "damaged" : "none"), files };
}

function segmentFileAt(directory: string, name: string): SegmentFile {
  const packed = name.includes(".packed");
  return { path: join(directory, name), packed, firstIndex: packed ? 1 : Number.parseInt(name) };
}

export async function readSegmentFile(disk: Disk, { path }: SegmentFile): Promise<Region> {
  const bytes = await disk.read(path, 0, await disk.size(path));
  // Only for its refusal of a newer format.
  hasFileHeader(bytes, "MRSG", path);
  return new Region(bytes);
}
