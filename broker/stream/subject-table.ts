import type { RemovalRecord } from "../model/records.ts";
import type { Slice } from "../model/bytes.ts";
import type { SectionReader, SectionWriter } from "../model/sections.ts";
import { ByteTable } from "./byte-table.ts";
import { TokenPrints } from "./token-prints.ts";

const COUNT = 0;
const FIRST = 1;
const LAST = 2;
const LAST_BYTES = 3;
const WIDTH = 4;

/**
 * The subjects that have messages. `first` and `last` are bounds: each names a message that the subject once had, and
 * is exact if that message is still there. `Lookups` finds the exact ones.
 */
export class SubjectTable extends ByteTable {
  readonly prints: TokenPrints = new TokenPrints();

  constructor(seed: number) {
    super(WIDTH, seed);
  }

  count(row: number): number {
    return this.values[row * WIDTH + COUNT];
  }

  first(row: number): number {
    return this.values[row * WIDTH + FIRST];
  }

  last(row: number): number {
    return this.values[row * WIDTH + LAST];
  }

  /** The size of the last message; 0 unless `last` is exact and its size is known. */
  lastBytes(row: number): number {
    return this.values[row * WIDTH + LAST_BYTES];
  }

  foundFirst(row: number, sequence: number): void {
    this.values[row * WIDTH + FIRST] = sequence;
  }

  foundLast(row: number, sequence: number): void {
    this.values[row * WIDTH + LAST] = sequence;
  }

  stored(subject: Slice, sequence: number, bytes: number): void {
    const row = this.findOrAdd(subject);
    const at = row * WIDTH;
    const values = this.values;
    if (values[at + COUNT]++ === 0) {
      values[at + FIRST] = sequence;
      this.prints.set(row, subject);
    }
    values[at + LAST] = sequence;
    values[at + LAST_BYTES] = bytes;
  }

  removed({ subject, sequence, previousSequence }: RemovalRecord): void {
    const row = this.find(subject);
    const at = row * WIDTH;
    const values = this.values;
    if (--values[at + COUNT] === 0) {
      this.remove(row);
    } else if (sequence === values[at + LAST]) {
      values[at + LAST] = previousSequence || sequence;
      values[at + LAST_BYTES] = 0;
    } else if (values[at + COUNT] === 1 && values[at + LAST_BYTES] > 0) {
      values[at + FIRST] = values[at + LAST];
    }
  }

  override save(writer: SectionWriter): void {
    super.save(writer);
    this.prints.save(writer, this.rowLimit);
  }

  override load(reader: SectionReader): void {
    super.load(reader);
    this.prints.load(reader);
  }
}
