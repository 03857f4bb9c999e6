import { LRUCache } from "lru-cache";
import type { Region } from "../model/bytes.ts";
import { ENTRY_HEADER_BYTES, EntryKind, entryKind, entryLength } from "../model/entry.ts";
import { messageSequence, recordLength, recordType, RecordType } from "../model/records.ts";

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

  constructor(offset: number, firstIndex: number) {
    this.offset = offset;
    this.firstIndex = firstIndex;
    this.lastIndex = firstIndex - 1;
  }

  evict(): void {
    this.content = undefined;
  }
}

/** A block's bytes with the places of its entries and messages. The last block's content grows. */
export class BlockContent {
  region: Region;
  /** Includes the records of an entry that is still open. */
  length: number;
  readonly entryOffsets: number[] = [];
  readonly #messageOffsets: number[] = [];
  #firstSequence = 0;
  #scannedEntries = 0;
  #scannedTo = 0;

  constructor(region: Region, length: number) {
    this.region = region;
    this.length = length;
  }

  static ofEntries(region: Region): BlockContent {
    const content = new BlockContent(region, region.bytes.length);
    for (let at = 0; at < content.length; at += entryLength(region, at)) content.entryOffsets.push(at);
    return content;
  }

  /** Where the message's record starts, or -1 if it is not in this block. */
  find(sequence: number): number {
    if (this.#scannedTo < this.length) this.#scan();
    const position = sequence - this.#firstSequence;
    return position >= 0 && position < this.#messageOffsets.length ? this.#messageOffsets[position] : -1;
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
        if (this.#messageOffsets.length === 0) this.#firstSequence = messageSequence(region, at);
        this.#messageOffsets.push(at);
      }
      at += recordLength(region, at);
    }
    this.#scannedTo = at;
  }
}

export interface Cached {
  evict(): void;
}

/** Bounds what all of a broker's logs keep in memory beyond their unsynced ends. */
export class BlockCache {
  readonly #cache: LRUCache<Cached, Cached>;
  readonly #maxBytes: number;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
    this.#cache = new LRUCache({ maxSize: maxBytes, dispose: (item) => item.evict(), noDisposeOnSet: true });
  }

  /** Something larger than the whole cache stays until the next arrival. */
  add(item: Cached, bytes: number): void {
    this.#cache.set(item, item, { size: Math.min(Math.max(bytes, 1), this.#maxBytes) });
  }

  touch(item: Cached): void {
    this.#cache.get(item);
  }

  remove(item: Cached): void {
    this.#cache.delete(item);
  }
}
