import { inflateRawSync } from "node:zlib";
import { Region } from "../model/bytes.ts";
import {
  ENTRY_HEADER_BYTES,
  entryIndex,
  EntryKind,
  entryKind,
  entryLastSequence,
  entryLength,
} from "../model/entry.ts";
import { messageSequence, recordLength, recordType, RecordType } from "../model/records.ts";
import { firstReaching } from "../model/search.ts";
import type { Cached } from "./block-cache.ts";

/** A block closes at the first entry boundary past this size. */
export const BLOCK_BYTES = 128 * 1024;

/** Consecutive entries of one segment: the unit of reading and caching. */
export class Block implements Cached {
  /** Within the segment file. */
  readonly offset: number;
  readonly firstIndex: number;
  length = 0;
  lastIndex: number;
  lastSequence = 0;
  content: BlockContent | undefined;
  loadedAtBytes: number = -Infinity;

  constructor(offset: number, firstIndex: number) {
    this.offset = offset;
    this.firstIndex = firstIndex;
    this.lastIndex = firstIndex - 1;
  }

  grow(region: Region, at: number): void {
    this.length += entryLength(region, at);
    this.lastIndex = entryIndex(region, at);
    this.lastSequence = entryLastSequence(region, at);
  }

  evict(): void {
    this.content = undefined;
  }
}

/** A table of blocks as it is stored. */
export function fieldsOf(blocks: readonly Block[]): number[] {
  return blocks.flatMap((block) => [block.offset, block.firstIndex, block.length, block.lastIndex, block.lastSequence]);
}

export function blocksOf(fields: ArrayLike<number>): Block[] {
  const blocks: Block[] = [];
  for (let at = 0; at < fields.length;) {
    const block = new Block(fields[at++], fields[at++]);
    block.length = fields[at++];
    block.lastIndex = fields[at++];
    block.lastSequence = fields[at++];
    blocks.push(block);
  }
  return blocks;
}

/** Blocks and segments are both found by the last index or sequence that they hold. */
export type Key = "lastIndex" | "lastSequence";

/** The first part that reaches the value, or else the last one. */
export function reaching<Part extends Record<Key, number>>(parts: readonly Part[], key: Key, value: number): Part {
  return parts[firstReaching(parts.length - 1, (position) => parts[position][key] >= value)];
}

/** A block's bytes with the places of its entries and messages. The last block's content grows. */
export class BlockContent {
  region: Region;
  /** Includes the records of an entry that is still open. */
  length: number;
  readonly entryOffsets: number[] = [];
  readonly #messageOffsets: number[] = [];
  #firstSequence = 0;
  #lastSequence = 0;
  #scannedEntries = 0;
  #scannedTo = 0;

  constructor(region: Region, length: number) {
    this.region = region;
    this.length = length;
  }

  /** Bare records, with no entry around them. */
  static ofRecords(records: Buffer): BlockContent {
    return new BlockContent(new Region(records), records.length);
  }

  static ofEntries(region: Region): BlockContent {
    if (entryKind(region, 0) === EntryKind.deflated) {
      return BlockContent.ofRecords(inflateRawSync(region.bytes.subarray(ENTRY_HEADER_BYTES)));
    }
    const content = new BlockContent(region, region.bytes.length);
    for (let at = 0; at < content.length; at += entryLength(region, at)) content.entryOffsets.push(at);
    return content;
  }

  /** Where the message's record starts, or -1 if it is not in this block. */
  find(sequence: number): number {
    if (this.#scannedTo < this.length) this.#scan();
    if (sequence < this.#firstSequence || sequence > this.#lastSequence) return -1;
    const offsets = this.#messageOffsets;
    const gapless = this.#lastSequence - this.#firstSequence + 1 === offsets.length;
    return gapless ? offsets[sequence - this.#firstSequence] : this.#search(sequence);
  }

  /** Where each message's record starts, in order. */
  get messageOffsets(): readonly number[] {
    if (this.#scannedTo < this.length) this.#scan();
    return this.#messageOffsets;
  }

  /** Of its last message; 0 if it has none. */
  get lastSequence(): number {
    return this.messageOffsets.length === 0 ? 0 : this.#lastSequence;
  }

  #search(sequence: number): number {
    const { region } = this;
    const offsets = this.#messageOffsets;
    const at = offsets[firstReaching(offsets.length, (each) => messageSequence(region, offsets[each]) >= sequence)];
    return messageSequence(region, at) === sequence ? at : -1;
  }

  /** Only blocks that are read pay for this, so a publish alone never does. */
  #scan(): void {
    const { region, entryOffsets } = this;
    let at = this.#scannedTo;
    while (at < this.length) {
      if (this.#scannedEntries < entryOffsets.length && at === entryOffsets[this.#scannedEntries]) {
        this.#scannedEntries++;
        at += entryKind(region, at) === EntryKind.members ? entryLength(region, at) : ENTRY_HEADER_BYTES;
        continue;
      }
      if (recordType(region, at) === RecordType.message) {
        this.#lastSequence = messageSequence(region, at);
        if (this.#messageOffsets.length === 0) this.#firstSequence = this.#lastSequence;
        this.#messageOffsets.push(at);
      }
      at += recordLength(region, at);
    }
    this.#scannedTo = at;
  }
}
