import { crc32 } from "node:zlib";
import type { Region } from "./bytes.ts";

/**
 * An entry of a group's log, the same on disk and between brokers: checksum of all that follows (u32), whole length
 * (u32), index (f64), term (u32), kind (u32), and the stream's last sequence after it (f64), by which the log finds
 * a message without reading records.
 */
export const ENTRY_HEADER_BYTES = 32;

/** A `members` entry holds the group's members as JSON. Only a packed segment has `deflated` records. */
export const EntryKind = { records: 0, members: 1, deflated: 2 } as const;
export type EntryKind = (typeof EntryKind)[keyof typeof EntryKind];

export interface Member {
  /** Minted with the replica's files and never reused. */
  replica: string;
  broker: string;
  voter: boolean;
}

export interface LogPosition {
  term: number;
  index: number;
}

/** The order in which an election compares the ends of logs. */
export function isBehind(one: LogPosition, other: LogPosition): boolean {
  return one.term < other.term || (one.term === other.term && one.index < other.index);
}

/** Whole, consecutive entries. */
export interface EntryRun {
  region: Region;
  start: number;
  end: number;
  lastIndex: number;
}

export const entryLength = (region: Region, at: number): number => region.view.getUint32(at + 4, true);
export const entryIndex = (region: Region, at: number): number => region.view.getFloat64(at + 8, true);
export const entryTerm = (region: Region, at: number): number => region.view.getUint32(at + 16, true);
export const entryKind = (region: Region, at: number): number => region.view.getUint32(at + 20, true);
export const entryLastSequence = (region: Region, at: number): number => region.view.getFloat64(at + 24, true);

export function entryMembers(region: Region, at: number): Member[] {
  return JSON.parse(region.bytes.toString("utf8", at + ENTRY_HEADER_BYTES, at + entryLength(region, at))) as Member[];
}

/** Fills in the header that was left blank at `at`. */
export function finishEntry(
  region: Region,
  at: number,
  end: number,
  header: { index: number; term: number; kind: EntryKind },
  lastSequence: number,
): void {
  const view = region.view;
  view.setUint32(at + 4, end - at, true);
  view.setFloat64(at + 8, header.index, true);
  view.setUint32(at + 16, header.term, true);
  view.setUint32(at + 20, header.kind, true);
  view.setFloat64(at + 24, lastSequence, true);
  view.setUint32(at, crc32(region.bytes.subarray(at + 4, end)), true);
}

/** Whether a whole entry with a good checksum starts at `at` and ends by `limit`. */
export function isIntactEntry(region: Region, at: number, limit: number): boolean {
  if (at + ENTRY_HEADER_BYTES > limit) return false;
  const end = at + entryLength(region, at);
  if (end < at + ENTRY_HEADER_BYTES || end > limit) return false;
  return region.view.getUint32(at, true) === crc32(region.bytes.subarray(at + 4, end));
}
