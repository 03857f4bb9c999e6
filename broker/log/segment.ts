import { dirname, join } from "node:path";
import type { Disk } from "../host/host.ts";
import { Region } from "../model/bytes.ts";
import { entryIndex, entryLastSequence, entryLength, isIntactEntry } from "../model/entry.ts";
import type { SequenceRange } from "../model/info.ts";
import { SectionReader, SectionWriter } from "../model/sections.ts";
import type { Cached } from "./block-cache.ts";
import { Block, BLOCK_BYTES, BlockContent, blocksOf, fieldsOf } from "./block.ts";
import { scanEntries, type EntryVisitor } from "./entry-scan.ts";
import { asDamage, DamageError, FILE_HEADER_BYTES, hasFileHeader, isMissing } from "./file-header.ts";
import { readSectionFile, writeSectionFile } from "./section-file.ts";

const TABLE_BYTES_PER_BLOCK = 120;

/** A packed segment holds only messages, in entries of its own that count from 1, one to a block. */
export interface Packing {
  /** Rises with each rewrite, so that the old file stands until a checkpoint names the new one. */
  version: number;
  messages: number;
  /** Messages that should be here, and of which no good copy was found. */
  lost: SequenceRange[];
}

export interface SegmentSummary {
  firstIndex: number;
  lastIndex: number;
  /** The stream's last sequence before this segment. */
  baseSequence: number;
  lastSequence: number;
  /** Of the file. */
  bytes: number;
  packed?: Packing;
}

export function segmentFileName({ firstIndex, packed }: Pick<SegmentSummary, "firstIndex" | "packed">): string {
  return `${String(firstIndex).padStart(16, "0")}${packed ? `-${packed.version}.packed` : ".segment"}`;
}

/** One file of entries. Its table of blocks is a cache: kept in an index file, and rebuilt when that is bad. */
export class Segment implements SegmentSummary, Cached {
  readonly path: string;
  readonly firstIndex: number;
  readonly baseSequence: number;
  readonly packed: Packing | undefined;
  lastIndex: number;
  lastSequence: number;
  bytes: number;
  blocks: Block[] | undefined;
  /** Set by the first read that finds bad bytes. */
  damaged = false;
  loadedAtBytes: number = -Infinity;
  readonly #disk: Disk;

  constructor(disk: Disk, directory: string, summary: SegmentSummary) {
    this.#disk = disk;
    this.path = join(directory, segmentFileName(summary));
    this.firstIndex = summary.firstIndex;
    this.baseSequence = summary.baseSequence;
    this.packed = summary.packed;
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

  /** An empty segment need not have a file. */
  get empty(): boolean {
    return this.bytes === FILE_HEADER_BYTES;
  }

  /** The memory that its table of blocks takes. */
  get tableBytes(): number {
    return (this.blocks?.length ?? 0) * TABLE_BYTES_PER_BLOCK;
  }

  get indexPath(): string {
    return this.path.replace(/\w+$/, "index");
  }

  summary(): SegmentSummary {
    const { firstIndex, lastIndex, baseSequence, lastSequence, bytes, packed } = this;
    return { firstIndex, lastIndex, baseSequence, lastSequence, bytes, packed };
  }

  evict(): void {
    this.blocks = undefined;
  }

  /** Accounts for an entry at the end of this segment and of its last block. */
  grow(block: Block, region: Region, at: number): void {
    block.grow(region, at);
    this.bytes += entryLength(region, at);
    this.lastIndex = entryIndex(region, at);
    this.lastSequence = entryLastSequence(region, at);
  }

  /** Grows over what follows in its file, up to a bad entry or the limit. Returns whether that was all of it. */
  async scan(limitIndex: number, visit: EntryVisitor): Promise<boolean> {
    const blocks = this.blocks as Block[];
    // Only for its refusal of a newer format: each entry vouches for itself.
    hasFileHeader(await this.#disk.read(this.path, 0, FILE_HEADER_BYTES), "MRSG", this.path);
    const range = { position: this.bytes, firstIndex: this.lastIndex + 1, limitIndex };
    return scanEntries(this.#disk, this.path, range, (region, at) => {
      if ((blocks.at(-1)?.length ?? BLOCK_BYTES) >= BLOCK_BYTES) blocks.push(new Block(this.bytes, this.lastIndex + 1));
      this.grow(blocks[blocks.length - 1], region, at);
      visit(region, at);
    });
  }

  /** Reading one block costs no more than reading an index would, so such a segment has none. */
  async writeIndex(blocks: readonly Block[] = this.blocks ?? []): Promise<void> {
    if (blocks.length <= 1) return;
    const writer = new SectionWriter();
    writer.numbers(fieldsOf(blocks));
    await writeSectionFile(this.#disk, this.indexPath, "MRIX", writer.sections);
  }

  /** The table of a segment that no longer grows. */
  async readBlocks(): Promise<Block[]> {
    const indexed = await this.#readIndex();
    if (indexed && endOf(indexed) === this.bytes) return indexed;
    const blocks = await this.#reading(() => this.#findBlocks());
    await this.writeIndex(blocks);
    return blocks;
  }

  readContent(block: Block): Promise<BlockContent> {
    const { offset, length } = block;
    return this.#reading(async () => {
      const region = new Region(await this.#disk.read(this.path, offset, length));
      for (let at = 0, index = block.firstIndex; at < length; at += entryLength(region, at), index++) {
        if (!isIntactEntry(region, at, region.bytes.length) || entryIndex(region, at) !== index) {
          throw new DamageError(this.path, `the entry at byte ${offset + at} is bad`);
        }
      }
      return BlockContent.ofEntries(region);
    });
  }

  /** As much of the file as there is, good or bad. */
  async readWhole(): Promise<Region> {
    const bytes = await this.#disk.read(this.path, 0, this.bytes).catch((error: unknown) => {
      if (!(asDamage(error, this.path) instanceof DamageError)) throw error;
    });
    return new Region(bytes ?? Buffer.alloc(0));
  }

  async remove(): Promise<void> {
    await this.#disk.remove(this.indexPath);
    await this.#disk.remove(this.path);
  }

  /** Keeps the file, if there is one, for whoever wants to look at it. */
  async setAside(): Promise<void> {
    await this.#disk.remove(this.indexPath);
    try {
      await this.#disk.rename(this.path, `${this.path}.damaged`);
      await this.#disk.syncDirectory(dirname(this.path));
    } catch (error) {
      if (!isMissing(error)) throw error;
    }
  }

  async #reading<Result>(read: () => Promise<Result>): Promise<Result> {
    try {
      return await read();
    } catch (error) {
      const cause = asDamage(error, this.path);
      this.damaged ||= cause instanceof DamageError;
      throw cause;
    }
  }

  async #findBlocks(): Promise<Block[]> {
    const blocks: Block[] = [];
    if (this.empty) return blocks;
    const indexes = this.packed
      ? { firstIndex: 1, limitIndex: Infinity }
      : { firstIndex: this.firstIndex, limitIndex: this.lastIndex };
    await scanEntries(this.#disk, this.path, { position: FILE_HEADER_BYTES, ...indexes }, (region, at) => {
      if (this.packed || (blocks.at(-1)?.length ?? BLOCK_BYTES) >= BLOCK_BYTES) {
        blocks.push(new Block(endOf(blocks), entryIndex(region, at)));
      }
      blocks[blocks.length - 1].grow(region, at);
    });
    if (endOf(blocks) !== this.bytes) throw new DamageError(this.path, `the entry at byte ${endOf(blocks)} is bad`);
    return blocks;
  }

  async #readIndex(): Promise<Block[] | undefined> {
    const sections = await readSectionFile(this.#disk, this.indexPath, "MRIX").catch((error: unknown) => {
      if (!(error instanceof DamageError)) throw error;
    });
    return sections ? blocksOf(new SectionReader(sections).numbers()) : undefined;
  }
}

function endOf(blocks: readonly Block[]): number {
  const last = blocks.at(-1);
  return last ? last.offset + last.length : FILE_HEADER_BYTES;
}
