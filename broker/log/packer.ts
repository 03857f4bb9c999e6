import { dirname } from "node:path";
import { deflateRawSync } from "node:zlib";
import type { Disk, DiskFile } from "../host/host.ts";
import { ByteWriter } from "../model/byte-writer.ts";
import type { Region } from "../model/bytes.ts";
import { ENTRY_HEADER_BYTES, EntryKind, finishEntry } from "../model/entry.ts";
import { recordLength } from "../model/records.ts";
import type { SequenceSet } from "../stream/sequence-set.ts";
import { Block, BLOCK_BYTES } from "./block.ts";
import { FILE_HEADER_BYTES, fileHeader } from "./file-header.ts";
import { segmentSource, SourceCursor, type MessageSource } from "./message-source.ts";
import { Segment, type Packing } from "./segment.ts";

const WRITE_BYTES = 1024 * 1024;

export interface PackingJob {
  disk: Disk;
  /** What a committed state holds. All else is left out. */
  live: SequenceSet;
  compress: boolean;
  /** Other replicas, for the messages that cannot be read here. */
  peers(): MessageSource[];
  cancelled(): boolean;
}

/**
 * Writes the live messages of neighbouring segments to one new file, which is compaction, compression and repair in
 * one. Undefined if the job was cancelled.
 */
export async function packSegments(job: PackingJob, sources: readonly Segment[]): Promise<Segment | undefined> {
  const { disk, live } = job;
  const { firstIndex, baseSequence, path } = sources[0];
  const { lastIndex, lastSequence } = sources[sources.length - 1];
  const packed: Packing = { version: (sources[0].packed?.version ?? 0) + 1, messages: 0, lost: [] };
  const summary = { firstIndex, lastIndex, baseSequence, lastSequence, bytes: FILE_HEADER_BYTES, packed };
  const segment = new Segment(disk, dirname(path), summary);
  await segment.remove();
  const output = new PackedOutput(await disk.open(segment.path), segment, job.compress);
  try {
    let previous = 0;
    for (const source of sources) {
      const cursors = [segmentSource(source), ...job.peers()].map((each) => new SourceCursor(each));
      let sequence = live.next(source.baseSequence + 1);
      for (; sequence !== 0 && sequence <= source.lastSequence; sequence = live.next(sequence + 1)) {
        let found = false;
        for (let position = 0; position < cursors.length && !found; position++) {
          const cursor = cursors[position];
          if (cursor.reach < sequence) {
            if (job.cancelled()) return undefined;
            await cursor.advance(sequence);
          }
          const at = cursor.content?.find(sequence) ?? -1;
          found = at >= 0;
          if (cursor.content && found) output.add(cursor.content.region, at, sequence);
        }
        const range = packed.lost.at(-1);
        if (found) packed.messages++;
        else if (range?.[1] === previous) range[1] = sequence;
        else packed.lost.push([sequence, sequence]);
        previous = sequence;
        if (output.unwrittenBytes >= WRITE_BYTES) await output.write();
      }
    }
    output.closeBlock();
    await output.write();
  } finally {
    await output.file.close();
  }
  await segment.writeIndex(output.blocks);
  await disk.syncDirectory(dirname(path));
  return segment;
}

class PackedOutput {
  readonly file: DiskFile;
  readonly blocks: Block[] = [];
  readonly #segment: Segment;
  readonly #compress: boolean;
  readonly #records = new ByteWriter();
  readonly #unwritten = new ByteWriter();
  #lastSequence = 0;

  constructor(file: DiskFile, segment: Segment, compress: boolean) {
    this.file = file;
    this.#segment = segment;
    this.#compress = compress;
    this.#unwritten.bytes(fileHeader("MRSG"));
  }

  get unwrittenBytes(): number {
    return this.#unwritten.length;
  }

  add(region: Region, at: number, sequence: number): void {
    this.#records.copy(region, at, at + recordLength(region, at));
    this.#lastSequence = sequence;
    if (this.#records.length >= BLOCK_BYTES) this.closeBlock();
  }

  closeBlock(): void {
    const records = this.#records.region.bytes.subarray(0, this.#records.length);
    if (records.length === 0) return;
    const deflated = this.#compress ? deflateRawSync(records, { level: 1 }) : records;
    const kind = deflated.length < records.length ? EntryKind.deflated : EntryKind.records;
    const unwritten = this.#unwritten;
    const block = new Block(this.#segment.bytes, this.blocks.length + 1);
    const at = unwritten.claim(ENTRY_HEADER_BYTES);
    unwritten.bytes(kind === EntryKind.deflated ? deflated : records);
    finishEntry(unwritten.region, at, unwritten.length, { index: block.firstIndex, term: 0, kind }, this.#lastSequence);
    block.grow(unwritten.region, at);
    this.blocks.push(block);
    this.#segment.bytes += block.length;
    this.#records.reset();
  }

  async write(): Promise<void> {
    const bytes = this.#unwritten.take();
    await this.file.write(this.#segment.bytes - bytes.length, [bytes]);
  }
}
