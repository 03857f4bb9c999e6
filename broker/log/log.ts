import type { Disk } from "../host/host.ts";
import { ByteWriter } from "../model/byte-writer.ts";
import type { Region } from "../model/bytes.ts";
import type { Stopwatch } from "../model/counters.ts";
import { ENTRY_HEADER_BYTES, EntryKind, entryLength, finishEntry, type Member } from "../model/entry.ts";
import type { BlockCache } from "./block-cache.ts";
import { Block, BLOCK_BYTES, BlockContent, fieldsOf } from "./block.ts";
import type { LogOutline } from "./checkpoint.ts";
import type { History } from "./history.ts";
import { LogReader } from "./log-reader.ts";
import { recoverLog, type RecoveredLog, type Recovery } from "./recovery.ts";
import { SegmentWriter, type WriteListener } from "./segment-writer.ts";
import { Segment, type SegmentSummary } from "./segment.ts";

export interface LogOptions {
  disk: Disk;
  directory: string;
  cache: BlockCache;
  segmentBytes: number;
  listener: WriteListener;
  /** Times each sync. */
  stopwatch?: Stopwatch;
}

/** The block that still grows. */
interface Tail {
  block: Block;
  content: BlockContent;
  writer: ByteWriter;
}

/** Room for the record that crosses the end of a block. */
const BUSY_BLOCK_CAPACITY = BLOCK_BYTES + 20 * 1024;
const QUIET_BLOCK_CAPACITY = 1024;
/** Smaller blocks stay open while the log rests, or a slow stream would have one per message. */
const RESTING_BLOCK_BYTES = 16 * 1024;

/** One replica's entries. It only grows: to truncate it, close it and open it again with a limit. */
export class Log {
  readonly history: History;
  readonly reader: LogReader;
  /** Entries are consecutive from here on. Older segments are kept only for their messages. */
  firstIndex = 1;
  lastIndex: number;
  syncedIndex: number;
  /** Of all entries added since the log was opened. */
  appendedBytes = 0;
  readonly #options: LogOptions;
  readonly #segments: Segment[];
  readonly #files: SegmentWriter;
  #tail: Tail | undefined;
  #busy = false;
  /** Where the open entry starts in the tail, or -1. */
  #openAt = -1;
  /** These may leave memory only once they are on the disk. */
  readonly #unsyncedBlocks: Block[] = [];
  readonly #unsyncedSegments: Segment[] = [];
  #chores: Promise<void> = Promise.resolve();

  private constructor(options: LogOptions, { segments, history }: RecoveredLog) {
    this.#options = options;
    this.#segments = segments;
    this.history = history;
    this.reader = new LogReader(segments, options.cache);
    this.lastIndex = this.syncedIndex = this.#lastSegment.lastIndex;
    this.firstIndex = firstConsecutiveIndex(segments);
    this.#files = new SegmentWriter(
      options.disk,
      { synced: (index) => this.#synced(index), failed: (error) => options.listener.failed(error) },
      options.stopwatch,
    );
    for (const segment of segments.slice(0, -1)) if (segment.blocks) this.#index(segment);
  }

  static async open(options: LogOptions, recovery: Recovery): Promise<Log> {
    return new Log(options, await recoverLog(options.disk, options.directory, recovery));
  }

  get syncsTotal(): number {
    return this.#files.syncsTotal;
  }

  get segments(): readonly Segment[] {
    return this.#segments;
  }

  /** Of the open entry; 0 when there is none. */
  get openBytes(): number {
    return this.#tail && this.#openAt >= 0 ? this.#tail.writer.length - this.#openAt : 0;
  }

  /** Whether the open entry should be sealed before it takes more. */
  get blockFull(): boolean {
    return this.#tail !== undefined && this.#tail.writer.length >= BLOCK_BYTES;
  }

  /** The open entry, which this call opens if need be. Records are written straight into the block. */
  writer(): ByteWriter {
    const tail = this.#tail ?? this.#openBlock();
    if (this.#openAt < 0) {
      this.#openAt = tail.writer.claim(ENTRY_HEADER_BYTES);
      tail.writer.region.bytes.fill(0, this.#openAt, this.#openAt + ENTRY_HEADER_BYTES);
      tail.content.entryOffsets.push(this.#openAt);
    }
    return tail.writer;
  }

  /** Makes what was written to the open entry readable, and returns where it is. */
  written(): Region {
    const { content, writer } = this.#tail as Tail;
    content.length = writer.length;
    if (content.region !== writer.region) content.region = writer.region;
    return writer.region;
  }

  seal(term: number, lastSequence: number, kind: EntryKind = EntryKind.records): void {
    if (!this.#tail || this.#openAt < 0) return;
    const at = this.#openAt;
    this.#openAt = -1;
    finishEntry(this.written(), at, this.#tail.writer.length, { index: this.lastIndex + 1, term, kind }, lastSequence);
    this.#added(this.#tail, at);
  }

  /** No entry may be open. */
  appendMembers(term: number, members: readonly Member[]): void {
    this.writer().bytes(Buffer.from(JSON.stringify(members)));
    this.seal(term, this.#lastSegment.lastSequence, EntryKind.members);
  }

  /** Copies the next entry from the leader's log. No entry may be open. */
  append(region: Region, at: number): void {
    const tail = this.#tail ?? this.#openBlock();
    const start = tail.writer.length;
    tail.writer.copy(region, at, at + entryLength(region, at));
    tail.content.entryOffsets.push(start);
    this.written();
    this.#added(tail, start);
  }

  /** Starts writing what was added. The listener hears when it is synced. */
  flush(): void {
    this.#files.start();
  }

  /** Gives up the memory that a busy log holds on to. No entry may be open. */
  rest(): void {
    if (this.#tail && this.#tail.writer.region.bytes.length >= RESTING_BLOCK_BYTES) this.#closeBlock(this.#tail);
    this.#busy = false;
  }

  /** Closes the last segment, unless it is empty. No entry may be open. */
  roll(): void {
    const segment = this.#lastSegment;
    if (segment.empty) return;
    const { disk, directory } = this.#options;
    this.#unsyncedSegments.push(segment);
    this.#segments.push(Segment.after(disk, directory, segment.lastIndex, segment.lastSequence));
    if (this.#tail) this.#closeBlock(this.#tail);
    else this.#letGo();
  }

  /** The log as it stands. No entry may be open. */
  outline(): LogOutline {
    return {
      index: this.lastIndex,
      terms: this.history.termsFrom(this.firstIndex - 1),
      members: this.history.members,
      segments: this.#segments.map((segment) => segment.summary()),
      lastBlocks: fieldsOf(this.#lastSegment.blocks as Block[]),
    };
  }

  /** Follows a durable checkpoint that does without some segments, and has packed ones for others. */
  exchange(gone: ReadonlySet<Segment>, packed: readonly Segment[]): void {
    if (gone.size === 0) return;
    const kept = [...this.#segments.filter((segment) => !gone.has(segment)), ...packed];
    // The reader shares this list.
    this.#segments.length = 0;
    for (const segment of kept.sort((one, other) => one.firstIndex - other.firstIndex)) this.#segments.push(segment);
    this.firstIndex = firstConsecutiveIndex(this.#segments);
    const evidence = packed.some((segment) => segment.packed?.lost.length);
    this.#chore(async () => {
      await this.reader.settled();
      for (const segment of gone) {
        this.#uncache(segment);
        await this.#files.release(segment.path);
        await (evidence && segment.damaged ? segment.setAside() : segment.remove());
      }
    });
  }

  /** Waits for what was sealed to be synced. */
  async close(): Promise<void> {
    await this.#files.close();
    await this.#chores;
    await this.reader.settled();
    for (const segment of this.#segments) this.#uncache(segment);
  }

  get #lastSegment(): Segment {
    return this.#segments[this.#segments.length - 1];
  }

  #openBlock(): Tail {
    if (this.#lastSegment.bytes >= this.#options.segmentBytes) this.roll();
    const segment = this.#lastSegment;
    const writer = new ByteWriter(this.#busy ? BUSY_BLOCK_CAPACITY : QUIET_BLOCK_CAPACITY);
    const block = new Block(segment.bytes, this.lastIndex + 1);
    block.content = new BlockContent(writer.region, 0);
    (segment.blocks as Block[]).push(block);
    return (this.#tail = { block, content: block.content, writer });
  }

  #added(tail: Tail, at: number): void {
    const { block, writer } = tail;
    const segment = this.#lastSegment;
    segment.grow(block, writer.region, at);
    this.history.add(writer.region, at);
    this.lastIndex = block.lastIndex;
    this.appendedBytes += writer.length - at;
    this.#files.add(segment.path, block.offset + at, writer.region.bytes.subarray(at, writer.length), this.lastIndex);
    if (writer.length >= BLOCK_BYTES) this.#busy = true;
    if (writer.length >= BLOCK_BYTES || segment.bytes >= this.#options.segmentBytes) this.#closeBlock(tail);
  }

  #closeBlock({ block }: Tail): void {
    this.#tail = undefined;
    this.#unsyncedBlocks.push(block);
    this.#letGo();
  }

  #synced(index: number): void {
    this.syncedIndex = index;
    this.#letGo();
    this.#options.listener.synced(index);
  }

  #letGo(): void {
    const blocks = this.#unsyncedBlocks;
    for (; blocks.length > 0 && blocks[0].lastIndex <= this.syncedIndex; blocks.shift()) {
      this.#options.cache.addWritten(blocks[0], blocks[0].content?.region.bytes.length ?? 0);
    }
    const segments = this.#unsyncedSegments;
    for (; segments.length > 0 && segments[0].lastIndex <= this.syncedIndex; segments.shift()) this.#index(segments[0]);
  }

  #index(segment: Segment): void {
    this.#chore(async () => {
      await segment.writeIndex();
      this.#options.cache.addWritten(segment, segment.tableBytes);
    });
  }

  #uncache(segment: Segment): void {
    for (const block of segment.blocks ?? []) this.#options.cache.remove(block);
    this.#options.cache.remove(segment);
  }

  #chore(run: () => Promise<void>): void {
    this.#chores = this.#chores.then(run).catch((error: Error) => this.#options.listener.failed(error));
  }
}

function firstConsecutiveIndex(segments: readonly SegmentSummary[]): number {
  let first = segments.length - 1;
  const leadsTo = ({ packed, lastIndex }: SegmentSummary, next: SegmentSummary): boolean =>
    !packed && lastIndex + 1 === next.firstIndex;
  while (first > 0 && leadsTo(segments[first - 1], segments[first])) first--;
  return segments[first].firstIndex;
}
