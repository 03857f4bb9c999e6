import type { Disk } from "../host/host.ts";
import { Region } from "../model/bytes.ts";
import { ENTRY_HEADER_BYTES, entryIndex, entryLength, isIntactEntry } from "../model/entry.ts";
import { FILE_HEADER_BYTES } from "./file-header.ts";

export type EntryVisitor = (region: Region, at: number) => void;

/** A scan reads this much at a time, and the event loop runs in between. */
const SCAN_BYTES = 1024 * 1024;

export interface ScanRange {
  position: number;
  firstIndex: number;
  limitIndex: number;
}

/** Visits consecutive entries up to the first bad one, or the limit. Returns whether that was the rest of the file. */
export async function scanEntries(disk: Disk, path: string, range: ScanRange, visit: EntryVisitor): Promise<boolean> {
  const size = await disk.size(path);
  let { position, firstIndex: index } = range;
  for (let wanted = SCAN_BYTES; position < size;) {
    const region = new Region(await disk.read(path, position, Math.min(wanted, size - position)));
    const limit = region.bytes.length;
    let at = 0;
    for (; index <= range.limitIndex && isIntactEntry(region, at, limit); at += entryLength(region, at)) {
      if (entryIndex(region, at) !== index++) return false;
      visit(region, at);
    }
    position += at;
    const nextLength = at + ENTRY_HEADER_BYTES <= limit ? entryLength(region, at) : 0;
    if ((at === 0 && nextLength <= wanted) || nextLength > size - position) return false;
    wanted = Math.max(SCAN_BYTES, nextLength);
  }
  return position === size;
}

/** One intact entry, or bytes that are none. */
export interface Span {
  at: number;
  length: number;
  intact: boolean;
}

/** Divides a whole file after its header, picking the entries up again behind any damage. */
export function* spansOf(file: Region, firstIndex: number): Generator<Span> {
  const end = file.bytes.length;
  for (let at = FILE_HEADER_BYTES, index = firstIndex; at < end;) {
    const intact = isIntactEntry(file, at, end) && entryIndex(file, at) >= index;
    const next = intact ? at + entryLength(file, at) : nextIntact(file, at, index);
    if (intact) index = entryIndex(file, at) + 1;
    yield { at, length: next - at, intact };
    at = next;
  }
}

/** A message's body may hold what looks like an entry, so the bad one's own length is believed first. */
function nextIntact(file: Region, badAt: number, badIndex: number): number {
  const end = file.bytes.length;
  const resumes = (at: number): boolean => {
    if (at + ENTRY_HEADER_BYTES > end) return false;
    const skipped = entryIndex(file, at) - badIndex;
    return skipped >= 1 && skipped <= (at - badAt) / ENTRY_HEADER_BYTES && isIntactEntry(file, at, end);
  };
  const stated = badAt + ENTRY_HEADER_BYTES <= end ? badAt + entryLength(file, badAt) : end;
  if (resumes(stated) && entryIndex(file, stated) === badIndex + 1) return stated;
  let at = badAt + ENTRY_HEADER_BYTES;
  while (at < end && !resumes(at)) at++;
  return Math.min(at, end);
}
