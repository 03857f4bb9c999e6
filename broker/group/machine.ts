import type { LiveData } from "../log/upkeep.ts";
import type { Region } from "../model/bytes.ts";
import { ENTRY_HEADER_BYTES, entryIndex, EntryKind, entryKind, entryLength } from "../model/entry.ts";
import { recordLength } from "../model/records.ts";
import type { SectionReader, SectionWriter } from "../model/sections.ts";

/** A group's replicated state. It always reflects the whole log, committed or not. */
export interface Machine {
  readonly lastSequence: number;
  /** The one way in which it changes: on leaders, on followers and in recovery. `index` is the record's entry's. */
  apply(region: Region, at: number, index: number): void;
  /** The messages that may still be read. */
  liveData(): LiveData;
  save(writer: SectionWriter): void;
  load(reader: SectionReader): void;
}

export function applyEntry(machine: Machine, region: Region, entryAt: number): void {
  if (entryKind(region, entryAt) !== EntryKind.records) return;
  const index = entryIndex(region, entryAt);
  const end = entryAt + entryLength(region, entryAt);
  for (let at = entryAt + ENTRY_HEADER_BYTES; at < end; at += recordLength(region, at)) {
    machine.apply(region, at, index);
  }
}
