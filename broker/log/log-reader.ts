import { entryLength, type EntryRun } from "../model/entry.ts";
import type { SequenceRange } from "../model/info.ts";
import type { MessageRecord } from "../model/records.ts";
import type { BlockCache } from "./block-cache.ts";
import { reaching, type Block, type BlockContent, type Key } from "./block.ts";
import type { Segment } from "./segment.ts";

/** The message was damaged, and no replica has had a good copy so far. */
export class LostError extends Error {
  constructor([first, last]: SequenceRange) {
    super(`no good copy of messages ${first} to ${last} is left; "millrace stream recover" gives them up`);
  }
}

export interface Loaded {
  block: Block;
  content: BlockContent;
}

/** Finds entries and messages. The synchronous methods answer from memory or not at all; `load` fills the gap. */
export class LogReader {
  readonly #segments: readonly Segment[];
  readonly #cache: BlockCache;
  readonly #loadingTables = new Map<Segment, Promise<Block[]>>();
  readonly #loadingBlocks = new Map<Block, Promise<BlockContent>>();
  /** Where the last message was, since the next is usually there too. */
  #current: Block | undefined;

  /** `segments` is the log's own list, which changes. */
  constructor(segments: readonly Segment[], cache: BlockCache) {
    this.#segments = segments;
    this.#cache = cache;
  }

  /** The message must be in the log. Returns false if its block is not in memory. */
  readMessage(sequence: number, into: MessageRecord): boolean {
    let content = this.#current?.content;
    let at = content ? content.find(sequence) : -1;
    if (!content || at < 0) {
      this.#current = this.find("lastSequence", sequence)?.block;
      content = this.#current?.content;
      if (!content) return false;
      at = content.find(sequence);
      if (at < 0 && this.#lostAround(sequence)) return false;
      if (at < 0) throw new Error(`message ${sequence} is not in the block that should hold it`);
    }
    into.read(content.region, at);
    return true;
  }

  /** From one index towards another, as far as one block goes. Undefined if that block is not in memory. */
  entries(firstIndex: number, lastIndex: number): EntryRun | undefined {
    const found = this.find("lastIndex", firstIndex);
    if (!found) return undefined;
    const { block, content } = found;
    const { region, entryOffsets } = content;
    const runLast = Math.min(lastIndex, block.lastIndex);
    const lastOffset = entryOffsets[runLast - block.firstIndex];
    const end = lastOffset + entryLength(region, lastOffset);
    return { region, start: entryOffsets[firstIndex - block.firstIndex], end, lastIndex: runLast };
  }

  /** The first block that reaches `value`, or else the last one, if it is in memory. */
  find(key: Key, value: number): Loaded | undefined {
    const segment = reaching(this.#segments, key, value);
    if (!segment.blocks?.length) return undefined;
    const block = reaching(segment.blocks, key, value);
    if (!block.content) return undefined;
    this.#cache.touch(block);
    this.#cache.touch(segment);
    return { block, content: block.content };
  }

  /** Like `find`, from the disk if need be. The log must not be empty. */
  async load(key: Key, value: number, atRandom: boolean = false): Promise<Loaded> {
    const lost = key === "lastSequence" && this.#lostAround(value);
    if (lost) throw new LostError(lost);
    const segment = reaching(this.#segments, key, value);
    try {
      const blocks =
        segment.blocks ?? (await once(this.#loadingTables, segment, () => this.#loadTable(segment, atRandom)));
      const block = reaching(blocks, key, value);
      const content =
        block.content ?? (await once(this.#loadingBlocks, block, () => this.#loadBlock(segment, block, atRandom)));
      return { block, content };
    } catch (error) {
      if (this.#segments.includes(segment)) throw error;
      // It was packed or dropped meanwhile.
      return this.load(key, value, atRandom);
    }
  }

  /** Resolves when no read is in flight. */
  async settled(): Promise<void> {
    while (this.#loadingTables.size + this.#loadingBlocks.size > 0) {
      await Promise.allSettled([...this.#loadingTables.values(), ...this.#loadingBlocks.values()]);
    }
  }

  #lostAround(sequence: number): SequenceRange | undefined {
    const { packed } = reaching(this.#segments, "lastSequence", sequence);
    return packed?.lost.find(([first, last]) => first <= sequence && sequence <= last);
  }

  async #loadTable(segment: Segment, atRandom: boolean): Promise<Block[]> {
    const blocks = await segment.readBlocks();
    segment.blocks = blocks;
    this.#cache.addLoaded(segment, segment.tableBytes, atRandom);
    return blocks;
  }

  async #loadBlock(segment: Segment, block: Block, atRandom: boolean): Promise<BlockContent> {
    const content = await segment.readContent(block);
    block.content = content;
    this.#cache.touch(segment);
    this.#cache.addLoaded(block, content.length, atRandom);
    return content;
  }
}

function once<Subject, Result>(
  running: Map<Subject, Promise<Result>>,
  subject: Subject,
  run: () => Promise<Result>,
): Promise<Result> {
  const started = running.get(subject) ?? run().finally(() => running.delete(subject));
  running.set(subject, started);
  return started;
}
