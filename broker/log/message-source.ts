import { entryLength } from "../model/entry.ts";
import { Region } from "../model/bytes.ts";
import { BlockContent, reaching, type Block } from "./block.ts";
import { spansOf } from "./entry-scan.ts";
import { DamageError } from "./file-header.ts";
import type { Segment } from "./segment.ts";

/** Gives a block with the first message that it has from this sequence on. It is asked in rising order. */
export type MessageSource = (sequence: number) => Promise<BlockContent | undefined>;

/** Reads past the cache. Once it meets damage, it goes on with whatever entries of the file are intact. */
export function segmentSource(segment: Segment): MessageSource {
  let blocks: Block[] | undefined;
  let intact: Iterator<BlockContent, undefined> | undefined;
  return async (sequence) => {
    try {
      if (!intact && !segment.empty) {
        blocks ??= segment.blocks ?? (await segment.readBlocks());
        const block = reaching(blocks, "lastSequence", sequence);
        return block.lastSequence < sequence ? undefined : await segment.readContent(block);
      }
    } catch (error) {
      if (!(error instanceof DamageError)) throw error;
      intact = intactEntries(await segment.readWhole(), segment.packed ? 1 : segment.firstIndex);
    }
    let content = intact?.next().value;
    while (content && content.lastSequence < sequence) content = intact?.next().value;
    return content;
  };
}

export function* intactEntries(file: Region, firstIndex: number): Generator<BlockContent, undefined> {
  for (const { at, intact } of spansOf(file, firstIndex)) {
    if (intact) yield contentAt(file, at);
  }
}

export function contentAt(file: Region, entryAt: number): BlockContent {
  return BlockContent.ofEntries(new Region(file.bytes.subarray(entryAt, entryAt + entryLength(file, entryAt))));
}

/** Where a source stands. */
export class SourceCursor {
  content: BlockContent | undefined;
  /** Nothing up to this sequence is to be had from the source, other than in `content`. */
  reach = 0;
  readonly #source: MessageSource;

  constructor(source: MessageSource) {
    this.#source = source;
  }

  async advance(sequence: number): Promise<void> {
    this.content = await this.#source(sequence);
    this.reach = this.content ? Math.max(this.content.lastSequence, sequence) : Infinity;
  }
}
