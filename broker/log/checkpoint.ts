import { join } from "node:path";
import type { Disk } from "../host/host.ts";
import type { Member } from "../model/entry.ts";
import type { DamageError } from "./file-header.ts";
import type { TermStart } from "./history.ts";
import type { SegmentSummary } from "./segment.ts";
import { readTwinFile, writeTwinFile } from "./twin-file.ts";

export const CHECKPOINT_FILE = "checkpoint";

/** The log as it stood at a committed entry. */
export interface LogOutline {
  index: number;
  terms: TermStart[];
  members: Member[];
  /** Those still needed. The last is cut at `index`, is never packed, and may be empty. */
  segments: SegmentSummary[];
  /** The last segment's table, so that recovery reads nothing before `index`. */
  lastBlocks: number[];
}

export interface Checkpoint {
  outline: LogOutline;
  /** The state after that entry. Empty before the first. */
  state: Buffer[];
}

export function firstCheckpoint(members: Member[]): Checkpoint {
  return { outline: { index: 0, terms: [{ index: 0, term: 0 }], members, segments: [], lastBlocks: [] }, state: [] };
}

export function checkpointOf([outline, ...state]: readonly Buffer[]): Checkpoint {
  return { outline: JSON.parse(outline.toString()) as LogOutline, state };
}

export function checkpointBytes(checkpoint: Checkpoint): number {
  return checkpoint.state.reduce((sum, section) => sum + section.length, 0);
}

export function writeCheckpoint(disk: Disk, directory: string, { outline, state }: Checkpoint): Promise<void> {
  const sections = [Buffer.from(JSON.stringify(outline)), ...state];
  return writeTwinFile(disk, join(directory, CHECKPOINT_FILE), "MRCP", sections);
}

export async function readCheckpoint(
  disk: Disk,
  directory: string,
  mended: (damage: DamageError) => void,
): Promise<Checkpoint | undefined> {
  const sections = await readTwinFile(disk, join(directory, CHECKPOINT_FILE), "MRCP", mended);
  return sections && checkpointOf(sections);
}
