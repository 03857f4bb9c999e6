import type { SequenceSet } from "../stream/sequence-set.ts";
import type { SegmentSummary } from "./segment.ts";

/** Compaction starts at the first multiple of the live bytes and stops at the second. */
const COMPACT_ABOVE = 1.7;
const COMPACT_DOWN_TO = 1.4;
/** Less than this is not worth closing a segment early for, nor worth compacting. */
const TRIFLE_BYTES = 256 * 1024;
/** Bounds what one checkpoint waits for. */
const SEGMENTS_PER_PLAN = 8;
/** Entries that only a follower needs are kept up to this many segments while it is there. */
const SEGMENTS_FOR_FOLLOWERS = 16;
/** For one that is away, up to this share of what it would otherwise have to fetch. */
const SHARE_FOR_ABSENT = 0.25;

/** What a group's state needs of its log. */
export interface LiveData {
  live: SequenceSet;
  bytes: number;
  compress: boolean;
}

/** How far the slowest followers are; Infinity where there is none. */
export interface Laggards {
  present: number;
  absent: number;
}

export interface UpkeepView<Part> extends LiveData {
  segments: readonly Part[];
  segmentBytes: number;
  laggards: Laggards;
  /** Whether the last segment may be closed before it is full. */
  mayRoll: boolean;
  /** What new files may take. */
  roomBytes: number;
}

export interface Upkeep<Part> {
  dropped: Set<Part>;
  /** Each list becomes one packed segment. */
  packs: Part[][];
  /** Of all the segments that go. */
  bytes: number;
  /** Whether the same log may call for more later on. */
  unfinished: boolean;
}

/** Which segments the next checkpoint does without, and which it has rewritten. */
export function planUpkeep<Part extends SegmentSummary & { damaged: boolean }>(view: UpkeepView<Part>): Upkeep<Part> {
  const { segments, live, segmentBytes } = view;
  const last = segments[segments.length - 1];
  const trifleBytes = Math.min(TRIFLE_BYTES, segmentBytes / 2);
  const heldFrom = firstHeldIndex(view);
  const closed = (segment: Part): boolean => segment !== last || (view.mayRoll && segment.bytes >= trifleBytes);
  const free = segments.filter((segment) => segment.damaged || (closed(segment) && segment.lastIndex < heldFrom));
  const isDead = ({ baseSequence, lastSequence }: Part): boolean =>
    (live.next(baseSequence + 1) || Infinity) > lastSequence;
  const dropped = new Set(free.filter(isDead));
  const needed = free.filter((segment) => !dropped.has(segment));

  const count = (segment: Part): number => live.countBetween(segment.baseSequence + 1, segment.lastSequence);
  const estimate = (segment: Part): number => (count(segment) * view.bytes) / live.size;
  const wanted = needed.filter((segment) => segment.damaged);
  if (view.compress) wanted.push(...needed.filter((segment) => !segment.damaged && !segment.packed));
  let total = sumOf(needed);
  if (total > view.bytes * COMPACT_ABOVE + trifleBytes) {
    const wasteful = needed
      .filter((segment) => !segment.damaged && (segment.packed || !view.compress))
      .map((segment) => ({ segment, messages: count(segment) }))
      .filter(({ segment, messages }) => messages < (segment.packed?.messages ?? Infinity))
      .sort((one, other) => other.segment.bytes / other.messages - one.segment.bytes / one.messages);
    for (const { segment } of wasteful) {
      if (total <= view.bytes * COMPACT_DOWN_TO) break;
      wanted.push(segment);
      total -= segment.bytes - Math.min(segment.bytes, estimate(segment));
    }
  }

  const chosen = new Set<Part>();
  for (const segment of wanted) {
    const bytes = sumOf(chosen) + segment.bytes;
    // Half of the room, because small neighbours are rewritten as well.
    const fits = Math.min(bytes, view.bytes * 2) <= view.roomBytes / 2;
    if (fits && (chosen.size === 0 || bytes <= SEGMENTS_PER_PLAN * segmentBytes)) chosen.add(segment);
  }
  const kept = segments.filter((segment) => !dropped.has(segment));
  const packs = withSmallNeighbours(kept, chosen, estimate, Math.min(segmentBytes, view.roomBytes) / 4);
  const unfinished = chosen.size < wanted.length || heldFrom <= last.lastIndex;
  return { dropped, packs, bytes: sumOf(dropped) + sumOf(packs.flat()), unfinished };
}

/** Joins what will be small to the packed segment before it, so that cold keys do not leave a file each. */
function withSmallNeighbours<Part extends SegmentSummary>(
  segments: readonly Part[],
  chosen: ReadonlySet<Part>,
  bytesOf: (segment: Part) => number,
  smallBytes: number,
): Part[][] {
  const packs: Part[][] = [];
  for (const [position, segment] of segments.entries()) {
    if (!chosen.has(segment)) continue;
    const before = position > 0 ? segments[position - 1] : undefined;
    const open = before && chosen.has(before) ? packs.at(-1) : undefined;
    const joined = [...(open ?? (before?.packed ? [before] : [])), segment];
    if (joined.reduce((sum, part) => sum + bytesOf(part), 0) > smallBytes) packs.push([segment]);
    else if (open) open.push(segment);
    else packs.push(joined);
  }
  return packs;
}

/** Segments that reach this entry stay as they are, for a follower that has yet to get them. */
function firstHeldIndex({ segments, laggards, bytes }: UpkeepView<SegmentSummary>): number {
  let heldBytes = 0;
  let affordable = segments.length - 1;
  while (affordable > 0 && (heldBytes += segments[affordable - 1].bytes) <= bytes * SHARE_FOR_ABSENT) affordable--;
  const generous = Math.min(affordable, Math.max(0, segments.length - SEGMENTS_FOR_FOLLOWERS));
  const absentFrom = laggards.absent + 1 >= segments[affordable].firstIndex ? laggards.absent + 1 : Infinity;
  return Math.min(absentFrom, Math.max(laggards.present + 1, segments[generous].firstIndex));
}

function sumOf(segments: Iterable<SegmentSummary>): number {
  let bytes = 0;
  for (const segment of segments) bytes += segment.bytes;
  return bytes;
}
