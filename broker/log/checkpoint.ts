import { join } from "node:path";
import type { Disk } from "../host/host.ts";
import type { Member } from "../model/entry.ts";
import type { TermStart } from "./history.ts";
import { readSectionFile, writeSectionFile } from "./section-file.ts";
import type { SegmentSummary } from "./segment.ts";

export const CHECKPOINT_FILE = "checkpoint";

/** The log as it stood at a committed entry. */
export interface LogOutline {
  index: number;
  terms: TermStart[];
  members: Member[];
  /** Those still needed, the last one cut at `index`. None before the first entry. */
  segments: SegmentSummary[];
}

export interface Checkpoint {
  outline: LogOutline;
  /** The state after that entry. Empty before the first. */
  state: Buffer[];
}

export function firstCheckpoint(members: Member[]): Checkpoint {
  return { outline: { index: 0, terms: [{ index: 0, term: 0 }], members, segments: [] }, state: [] };
}

export function checkpointBytes(checkpoint: Checkpoint): number {
  return checkpoint.state.reduce((sum, section) => sum + section.length, 0);
}

export function writeCheckpoint(disk: Disk, directory: string, { outline, state }: Checkpoint): Promise<void> {
  return writeSectionFile(disk, join(directory, CHECKPOINT_FILE), "MRCP", [
    Buffer.from(JSON.stringify(outline)),
    ...state,
  ]);
}

export async function readCheckpoint(
  disk: Disk,
  directory: string,
  file: string = CHECKPOINT_FILE,
): Promise<Checkpoint | undefined> {
  const sections = await readSectionFile(disk, join(directory, file), "MRCP");
  return sections && { outline: JSON.parse(sections[0].toString()) as LogOutline, state: sections.slice(1) };
}
