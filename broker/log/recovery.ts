import { basename, join } from "node:path";
import type { Disk } from "../host/host.ts";
import { entryIndex } from "../model/entry.ts";
import type { LogOutline } from "./checkpoint.ts";
import { DamageError } from "./file-header.ts";
import { History } from "./history.ts";
import { Segment, type EntryVisitor } from "./segment.ts";

export interface Recovery {
  outline: LogOutline;
  /** The log is known to have reached this entry. */
  markIndex: number;
  /** Later entries are dropped, which is how a log is truncated. */
  limitIndex: number;
  /** Gets each entry after the checkpoint. */
  replay: EntryVisitor;
}

export interface RecoveredLog {
  /** Never empty. Those from the checkpoint's last one on have their tables of blocks. */
  segments: Segment[];
  history: History;
}

/**
 * Reads what follows a checkpoint. Bad bytes above the mark are a torn write, and are dropped. Below it they are
 * damage: nothing is changed, and the log does not open.
 */
export async function recoverLog(disk: Disk, directory: string, recovery: Recovery): Promise<RecoveredLog> {
  const { outline } = recovery;
  const names = new Set(await disk.list(directory));
  const history = new History(outline.terms, outline.index, outline.members);
  const segments = outline.segments.slice(0, -1).map((summary) => new Segment(disk, directory, summary));
  const missing = segments.find((segment) => !names.has(basename(segment.path)));
  if (missing) throw new DamageError(missing.path, "it is missing");

  const start = outline.segments.at(-1);
  const tail: Segment[] = [];
  let next = Segment.after(disk, directory, (start?.firstIndex ?? 1) - 1, start?.baseSequence ?? 0);
  while (names.has(basename(next.path))) {
    const whole = await next.scan(recovery.limitIndex, (region, at) => {
      if (entryIndex(region, at) <= outline.index) return;
      history.add(region, at);
      recovery.replay(region, at);
    });
    if (next.lastIndex < next.firstIndex) break;
    tail.push(next);
    if (!whole) break;
    next = Segment.after(disk, directory, next.lastIndex, next.lastSequence);
  }

  const last = tail.at(-1) ?? next;
  const vouchedIndex = Math.max(recovery.markIndex, outline.index);
  if (last.lastIndex < vouchedIndex) {
    throw new DamageError(
      last.path,
      `the log is good only to byte ${last.bytes}, entry ${last.lastIndex} of ${vouchedIndex}`,
    );
  }

  segments.push(...tail);
  const wanted = new Set(segments.flatMap((segment) => [segment.path, segment.indexPath]));
  wanted.delete(last.indexPath);
  const unwanted = [...names].filter(
    (name) => /\.(segment|index|draft)$/.test(name) && !wanted.has(join(directory, name)),
  );
  for (const name of unwanted) await disk.remove(join(directory, name));
  // What a killed process wrote may be readable and still not be on the disk.
  for (const segment of tail) {
    const file = await disk.open(segment.path);
    await file.truncate(segment.bytes).finally(() => file.close());
  }
  if (tail.length + unwanted.length > 0) await disk.syncDirectory(directory);
  return { segments: tail.length > 0 ? segments : [next], history };
}
