import { join } from "node:path";
import { crc32 } from "node:zlib";
import type { Clock, Disk, DiskFile, Timer } from "../host/host.ts";
import { FILE_HEADER_BYTES, fileHeader, hasFileHeader } from "./file-header.ts";

/**
 * After the file's header, padded to one slot, each slot has: a checksum of the rest (u32), epoch (u32), version (f64),
 * mark index (f64), term (u32), mark term (u32), last sequence (f64), and the group and the vote, each padded with
 * zeros to 44 bytes.
 */
const SLOT_BYTES = 128;
const ID_BYTES = 44;
const GROUP_AT = 40;
const VOTE_AT = GROUP_AT + ID_BYTES;
export const MARKS_FILES = ["marks.0", "marks.1"];
/** How long a mark that no commit waits for may stay unwritten. */
const LAZY_MS = 50;

/** What a broker must remember of a group apart from its log. */
export class Mark {
  readonly position: number;
  /** Empty in a free slot. */
  group = "";
  epoch = 0;
  term = 0;
  vote = "";
  /** The log is synced at least this far. */
  index = 0;
  indexTerm = 0;
  /** No message up to `index` has a higher sequence, so a salvage knows what it lacks. */
  lastSequence = 0;
  /** The `index` that both copies hold. */
  savedIndex = 0;
  version = 0;
  /** Its slot as last written, for a write that only passes over it. */
  encoded: Buffer | undefined;
  /** Called after each write of this mark. */
  saved: (() => void) | undefined;

  constructor(position: number) {
    this.position = position;
  }
}

/** The marks of all groups, in two files that are written one after the other, so that a torn write spoils only one. */
export class Marks {
  /** Set if a slot was bad in both copies, so that the absence of a mark proves nothing. */
  incomplete = false;
  readonly #clock: Clock;
  readonly #files: DiskFile[];
  readonly #slots: Mark[];
  readonly #failed: (error: Error) => void;
  readonly #byGroup = new Map<string, Mark>();
  readonly #free: Mark[] = [];
  #changed = new Set<Mark>();
  #waiters: (() => void)[] = [];
  #timer: Timer | undefined;
  #writing = false;

  private constructor(clock: Clock, files: DiskFile[], slots: Mark[], failed: (error: Error) => void) {
    this.#clock = clock;
    this.#files = files;
    this.#slots = slots;
    this.#failed = failed;
    for (const mark of slots) {
      if (mark.group === "") this.#free.push(mark);
      else this.#byGroup.set(mark.group, mark);
    }
  }

  static async open(disk: Disk, clock: Clock, directory: string, failed: (error: Error) => void): Promise<Marks> {
    const paths = MARKS_FILES.map((name) => join(directory, name));
    const files: DiskFile[] = [];
    const copies: Buffer[] = [];
    for (const path of paths) {
      files.push(await disk.open(path));
      copies.push(await disk.read(path, 0, await disk.size(path)));
      // Only for its refusal of a newer format: each slot vouches for itself.
      hasFileHeader(copies[copies.length - 1], "MRMK", path);
    }
    const read = readSlots(copies);
    const slots = read.map((mark, position) => mark ?? new Mark(position));
    const whole = Buffer.concat([
      fileHeader("MRMK"),
      Buffer.alloc(SLOT_BYTES - FILE_HEADER_BYTES),
      ...slots.map(encode),
    ]);
    // Slot by slot where the copies differ, since each may hold the only good version of another slot.
    for (const [copy, file] of files.entries()) {
      for (let at = 0; at < whole.length; at += SLOT_BYTES) {
        const slot = whole.subarray(at, at + SLOT_BYTES);
        if (!slot.equals(copies[copy].subarray(at, at + SLOT_BYTES))) await file.write(at, [slot]);
      }
      await file.truncate(whole.length);
    }
    await disk.syncDirectory(directory);
    return Object.assign(new Marks(clock, files, slots, failed), { incomplete: read.includes(undefined) });
  }

  get groups(): string[] {
    return [...this.#byGroup.keys()];
  }

  find(group: string): Mark | undefined {
    return this.#byGroup.get(group);
  }

  /** Gives the group a blank mark, in place of any that it had. */
  async reset(group: string, epoch: number): Promise<Mark> {
    const mark = this.#byGroup.get(group) ?? this.#free.pop() ?? new Mark(this.#slots.length);
    this.#slots[mark.position] = mark;
    this.#byGroup.set(
      group,
      Object.assign(mark, { group, epoch, term: 0, vote: "", index: 0, indexTerm: 0, savedIndex: 0, lastSequence: 0 }),
    );
    await this.save(mark);
    return mark;
  }

  async release(group: string): Promise<void> {
    const mark = this.#byGroup.get(group);
    if (!mark) return;
    this.#byGroup.delete(group);
    mark.group = "";
    await this.save(mark);
    this.#free.push(mark);
  }

  save(mark: Mark): Promise<void> {
    this.#changed.add(mark);
    return this.#flush();
  }

  saveSoon(mark: Mark): void {
    this.#changed.add(mark);
    this.#timer ??= this.#clock.after(LAZY_MS, () => void this.#flush());
  }

  async close(): Promise<void> {
    await this.#flush();
    for (const file of this.#files) await file.close();
  }

  #flush(): Promise<void> {
    this.#timer?.cancel();
    this.#timer = undefined;
    const done = new Promise<void>((resolve) => this.#waiters.push(resolve));
    if (!this.#writing) this.#write().catch(this.#failed);
    return done;
  }

  async #write(): Promise<void> {
    this.#writing = true;
    // Lets the changes of one burst, such as an election of many groups, share a write.
    await Promise.resolve();
    while (this.#waiters.length > 0) {
      const waiters = this.#waiters;
      const changed = [...this.#changed].sort((left, right) => left.position - right.position);
      this.#waiters = [];
      this.#changed = new Set();
      if (changed.length > 0) await this.#writeSlots(changed);
      for (const waiter of waiters) waiter();
    }
    this.#writing = false;
  }

  async #writeSlots(changed: readonly Mark[]): Promise<void> {
    const written = changed.map(({ index, indexTerm }) => ({ index, indexTerm }));
    for (const mark of changed) {
      mark.version++;
      mark.encoded = encode(mark);
    }
    const first = changed[0].position;
    const span = this.#slots.slice(first, changed[changed.length - 1].position + 1);
    const bytes = Buffer.concat(span.map((mark) => (mark.encoded ??= encode(mark))));
    for (const file of this.#files) await file.write((first + 1) * SLOT_BYTES, [bytes]);
    for (const [position, mark] of changed.entries()) {
      // An index under another term may name another entry. The write that has the new term is still to come.
      const { index, indexTerm } = written[position];
      if (indexTerm === mark.indexTerm) mark.savedIndex = Math.min(index, mark.index);
      mark.saved?.();
    }
  }
}

/** Undefined stands for a slot that is bad in both copies. */
export function readSlots(copies: readonly Buffer[]): (Mark | undefined)[] {
  const count = Math.floor(Math.max(...copies.map((copy) => copy.length)) / SLOT_BYTES) - 1;
  return Array.from({ length: Math.max(count, 0) }, (_, position) => {
    const versions = copies.map((copy) => copy.subarray((position + 1) * SLOT_BYTES, (position + 2) * SLOT_BYTES));
    const good = versions.filter(
      (slot) => slot.length === SLOT_BYTES && slot.readUInt32LE(0) === crc32(slot.subarray(4)),
    );
    // A slot that never reached the second copy was never relied on.
    if (good.length === 0 && versions[1].length > 0) return undefined;
    const marks = good.map((slot) => decode(slot, position)).sort((left, right) => right.version - left.version);
    return marks[0] ?? new Mark(position);
  });
}

function encode(mark: Mark): Buffer {
  const slot = Buffer.alloc(SLOT_BYTES);
  slot.writeUInt32LE(mark.epoch, 4);
  slot.writeDoubleLE(mark.version, 8);
  slot.writeDoubleLE(mark.index, 16);
  slot.writeUInt32LE(mark.term, 24);
  slot.writeUInt32LE(mark.indexTerm, 28);
  slot.writeDoubleLE(mark.lastSequence, 32);
  slot.write(mark.group, GROUP_AT, ID_BYTES);
  slot.write(mark.vote, VOTE_AT, ID_BYTES);
  slot.writeUInt32LE(crc32(slot.subarray(4)), 0);
  return slot;
}

function decode(slot: Buffer, position: number): Mark {
  const id = (at: number): string => slot.toString("utf8", at, at + ID_BYTES).replaceAll("\0", "");
  const mark = new Mark(position);
  mark.epoch = slot.readUInt32LE(4);
  mark.version = slot.readDoubleLE(8);
  mark.index = mark.savedIndex = slot.readDoubleLE(16);
  mark.term = slot.readUInt32LE(24);
  mark.indexTerm = slot.readUInt32LE(28);
  mark.lastSequence = slot.readDoubleLE(32);
  mark.group = id(GROUP_AT);
  mark.vote = id(VOTE_AT);
  return mark;
}
