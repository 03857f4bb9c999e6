import { dirname, join } from "node:path";
import type { Disk } from "../host/host.ts";
import { Region } from "../model/bytes.ts";
import { ENTRY_HEADER_BYTES, entryIndex, entryLastSequence, entryLength, isIntactEntry } from "../model/entry.ts";
import { SectionReader, SectionWriter } from "../model/sections.ts";
import { Block, BLOCK_BYTES, BlockContent, type Cached } from "./block.ts";
import { DamageError, FILE_HEADER_BYTES, hasFileHeader } from "./file-header.ts";
import { readSectionFile, writeSectionFile } from "./section-file.ts";

export interface SegmentSummary {
  firstIndex: number;
  lastIndex: number;
  /** The stream's last sequence before this segment. */
  baseSequence: number;
  lastSequence: number;
  /** Of the file. */
  bytes: number;
}

export type EntryVisitor = (region: Region, at: number) => void;

const INDEX_FIELDS = 5;
/** A scan reads this much at a time, and the event loop runs in between. */
const SCAN_BYTES = 1024 * 1024;

export function segmentFileName(firstIndex: number): string {
  return `${String(firstIndex).padStart(16, "0")}.segment`;
}

/** One file of entries. Its table of blocks is a cache: kept in an index file, and rebuilt when that is bad. */
export class Segment implements SegmentSummary, Cached {
  readonly path: string;
  readonly firstIndex: number;
  readonly baseSequence: number;
  lastIndex: number;
  lastSequence: number;
  bytes: number;
  blocks: Block[] | undefined;
  readonly #disk: Disk;

  constructor(disk: Disk, directory: string, summary: SegmentSummary) {
    this.#disk = disk;
    this.path = join(directory, segmentFileName(summary.firstIndex));
    this.firstIndex = summary.firstIndex;
    this.baseSequence = summary.baseSequence;
    this.lastIndex = summary.lastIndex;
    this.lastSequence = summary.lastSequence;
    this.bytes = summary.bytes;
  }

  /** The empty segment that follows a position in the log. */
  static after(disk: Disk, directory: string, lastIndex: number, lastSequence: number): Segment {
    const segment = new Segment(disk, directory, {
      firstIndex: lastIndex + 1,
      lastIndex,
      baseSequence: lastSequence,
      lastSequence,
      bytes: FILE_HEADER_BYTES,
    });
    segment.blocks = [];
    return segment;
  }

  get indexPath(): string {
    return this.path.replace(/segment$/, "index");
  }

  summary(): SegmentSummary {
    const { firstIndex, lastIndex, baseSequence, lastSequence, bytes } = this;
    return { firstIndex, lastIndex, baseSequence, lastSequence, bytes };
  }

  evict(): void {
    this.blocks = undefined;
  }

  /** Accounts for an entry at the end of this segment and of its last block. */
  grow(block: Block, region: Region, at: number): void {
    const length = entryLength(region, at);
    block.length += length;
    this.bytes += length;
    this.lastIndex = block.lastIndex = entryIndex(region, at);
    this.lastSequence = block.lastSequence = entryLastSequence(region, at);
  }

  /**
   * Grows an empty segment over its file's entries, up to the first bad one and no further than `limitIndex`.
   * Returns whether that was the whole file.
   */
  async scan(limitIndex: number, visit?: EntryVisitor): Promise<boolean> {
    const size = await this.#disk.size(this.path);
    if (!hasFileHeader(await this.#disk.read(this.path, 0, FILE_HEADER_BYTES), "MRSG", this.path)) return false;
    const blocks: Block[] = (this.blocks = []);
    for (let wanted = SCAN_BYTES; this.bytes < size;) {
      const region = new Region(await this.#disk.read(this.path, this.bytes, Math.min(wanted, size - this.bytes)));
      const limit = region.bytes.length;
      let at = 0;
      for (; this.lastIndex < limitIndex && isIntactEntry(region, at, limit); at += entryLength(region, at)) {
        if (entryIndex(region, at) !== this.lastIndex + 1) return false;
        if ((blocks.at(-1)?.length ?? BLOCK_BYTES) >= BLOCK_BYTES)
          blocks.push(new Block(this.bytes, this.lastIndex + 1));
        this.grow(blocks[blocks.length - 1], region, at);
        visit?.(region, at);
      }
      const nextLength = at + ENTRY_HEADER_BYTES <= limit ? entryLength(region, at) : 0;
      if (at === 0 && nextLength <= wanted) return false;
      if (nextLength > size - this.bytes) return false;
      wanted = Math.max(SCAN_BYTES, nextLength);
    }
    return true;
  }

  async writeIndex(): Promise<void> {
    const writer = new SectionWriter();
    const blocks = this.blocks ?? [];
    writer.numbers(
      blocks.flatMap((block) => [block.offset, block.firstIndex, block.length, block.lastIndex, block.lastSequence]),
    );
    await writeSectionFile(this.#disk, this.indexPath, "MRIX", writer.sections);
  }

  /** The table of a segment that no longer grows. */
  async readBlocks(): Promise<Block[]> {
    const indexed = await this.#readIndex();
    const last = indexed?.at(-1);
    if (indexed && last?.lastIndex === this.lastIndex && last.offset + last.length === this.bytes) return indexed;
    const rebuilt = Segment.after(this.#disk, dirname(this.path), this.firstIndex - 1, this.baseSequence);
    await rebuilt.scan(this.lastIndex);
    if (rebuilt.lastIndex < this.lastIndex)
      throw new DamageError(this.path, `the entry at byte ${rebuilt.bytes} is bad`);
    return rebuilt.blocks ?? [];
  }

  async readContent(block: Block): Promise<BlockContent> {
    const region = new Region(await this.#disk.read(this.path, block.offset, block.length));
    for (let at = 0, index = block.firstIndex; at < block.length; at += entryLength(region, at), index++) {
      if (!isIntactEntry(region, at, region.bytes.length) || entryIndex(region, at) !== index) {
        throw new DamageError(this.path, `the entry at byte ${block.offset + at} is bad`);
      }
    }
    return BlockContent.ofEntries(region);
  }

  async remove(): Promise<void> {
    await this.#disk.remove(this.indexPath);
    await this.#disk.remove(this.path);
  }

  async #readIndex(): Promise<Block[] | undefined> {
    const sections = await readSectionFile(this.#disk, this.indexPath, "MRIX").catch((error: unknown) => {
      if (!(error instanceof DamageError)) throw error;
    });
    if (!sections) return undefined;
    const fields = new SectionReader(sections).numbers();
    const blocks: Block[] = [];
    for (let at = 0; at < fields.length; at += INDEX_FIELDS) {
      const block = new Block(fields[at], fields[at + 1]);
      [block.length, block.lastIndex, block.lastSequence] = fields.subarray(at + 2);
      blocks.push(block);
    }
    return blocks;
  }
}
