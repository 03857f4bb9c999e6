import { basename, join } from "node:path";
import type { Disk } from "../host/host.ts";
import { isBehind, type LogPosition, type Member } from "../model/entry.ts";
import { blocksOf } from "./block.ts";
import type { LogOutline } from "./checkpoint.ts";
import type { EntryVisitor } from "./entry-scan.ts";
import { DamageError } from "./file-header.ts";
import { History } from "./history.ts";
import { Segment } from "./segment.ts";

export interface Recovery {
  outline: LogOutline;
  /** The log is known to have reached this entry. */
  mark: LogPosition;
  /** Later entries are dropped, which is how a log is truncated. */
  limitIndex: number;
  /** Gets each entry after the checkpoint. */
  replay: EntryVisitor;
  /** Hears that the log falls short of its mark, before any file is changed. It throws if no other member can help. */
  short(damage: DamageError, members: readonly Member[]): void;
}

export interface RecoveredLog {
  /** Never empty. Those from the checkpoint's last one on have their tables of blocks. */
  segments: Segment[];
  history: History;
}

/** Reads what follows a checkpoint, up to the first bad bytes. Above the mark they are a torn write, below it damage. */
export async function recoverLog(disk: Disk, directory: string, recovery: Recovery): Promise<RecoveredLog> {
  const { outline, mark } = recovery;
  const names = new Set(await disk.list(directory));
  const exists = (segment: Segment): boolean => names.has(basename(segment.path));
  const history = new History(outline.terms, outline.index, outline.members);
  const segments = outline.segments.map((summary) => new Segment(disk, directory, summary));
  let last = segments.pop() ?? Segment.after(disk, directory, 0, 0);
  last.blocks = blocksOf(outline.lastBlocks);
  const roll = (): void => {
    segments.push(last);
    last = Segment.after(disk, directory, last.lastIndex, last.lastSequence);
  };
  if (!last.empty && (!exists(last) || (await disk.size(last.path)) < last.bytes)) roll();
  for (const segment of segments) segment.damaged = !segment.empty && !exists(segment);

  const tail: Segment[] = [];
  while (exists(last)) {
    const whole = await last.scan(recovery.limitIndex, (region, at) => {
      history.add(region, at);
      recovery.replay(region, at);
    });
    if (last.empty) break;
    tail.push(last);
    if (!whole || !exists(Segment.after(disk, directory, last.lastIndex, 0))) break;
    roll();
  }
  segments.push(last);

  const short = isBehind({ term: history.termStartAt(last.lastIndex).term, index: last.lastIndex }, mark);
  if (short) {
    const problem = `the log is good only to byte ${last.bytes}, entry ${last.lastIndex} of ${mark.index}`;
    recovery.short(new DamageError(last.path, problem), history.members);
  }

  const wanted = new Set(segments.flatMap((segment) => (segment.empty ? [] : [segment.path, segment.indexPath])));
  wanted.delete(last.indexPath);
  const unwanted = [...names]
    .map((name) => join(directory, name))
    .filter((path) => /\.(segment|packed|index|draft)$/.test(path) && !wanted.has(path));
  for (const path of unwanted) await disk.remove(path);
  // What a killed process wrote may be readable and still not be on the disk.
  for (const segment of tail) {
    const file = await disk.open(segment.path);
    await file.truncate(segment.bytes).finally(() => file.close());
  }
  if (tail.length + unwanted.length > 0) await disk.syncDirectory(directory);
  return { segments, history };
}
