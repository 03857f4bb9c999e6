import { hashBytes, type ByteString, type Region, type Slice } from "./bytes.ts";
import { MatchMemo } from "./match-memo.ts";
import { endOfToken } from "./subjects.ts";

const DOT = 0x2e;
const STAR = 0x2a;
const TAIL = 0x3e;

/** Values under filters with wildcards, found by subject. Filters must be valid; subjects may be any bytes. */
export class SubjectTree<T> {
  readonly #seed: number;
  readonly #root: Level<T> = new Level<T>(undefined);
  #size = 0;
  /** Made at the first match, since most trees stay empty. */
  #memo: MatchMemo<T> | undefined;
  /** During a match: the end of the last token that has been looked up. */
  #literalEnd = 0;

  /** Clients choose the tokens, so `seed` must be a random 32-bit integer. */
  constructor(seed: number) {
    this.#seed = seed | 0;
  }

  /** How many insertions have not been removed. */
  get size(): number {
    return this.#size;
  }

  insert(filter: Slice, value: T): void {
    let level = this.#root;
    for (let start = filter.start; start <= filter.end;) {
      const end = endOfToken(filter.region.bytes, start, filter.end);
      level = this.#child(level, filter.region, start, end) ?? this.#addChild(level, filter.region, start, end);
      start = end + 1;
    }
    level.values.push(value);
    this.#size++;
    this.#memo?.forget();
  }

  /** Undoes one insertion of the value under the filter, and says whether there was one. */
  remove(filter: Slice, value: T): boolean {
    let level = this.#root;
    for (let start = filter.start; start <= filter.end;) {
      const end = endOfToken(filter.region.bytes, start, filter.end);
      const child = this.#child(level, filter.region, start, end);
      if (!child) return false;
      level = child;
      start = end + 1;
    }
    const position = level.values.lastIndexOf(value);
    if (position === -1) return false;
    level.values[position] = level.values[level.values.length - 1];
    level.values.pop();
    this.#size--;
    this.#memo?.forget();
    for (; level.parent && level.unused; level = level.parent) level.parent.detach(level);
    return true;
  }

  /**
   * Writes the values of every matching filter to `into`, from 0 and in no set order, and returns their count.
   * Wildcards in the subject are literals, and a subject with an empty token matches nothing.
   */
  match(subject: Slice, into: T[]): number {
    if (this.#size === 0) return 0;
    const count = this.#memo ? this.#memo.recall(subject, into) : -1;
    return count >= 0 ? count : this.#search(subject, into);
  }

  #search(subject: Slice, into: T[]): number {
    this.#literalEnd = subject.start;
    const count = this.#collect(this.#root, subject.region, subject.start, subject.end, into, 0);
    (this.#memo ??= new MatchMemo()).remember(subject, this.#literalEnd, into, count);
    return count;
  }

  #collect(from: Level<T>, region: Region, firstStart: number, limit: number, into: T[], filled: number): number {
    const bytes = region.bytes;
    let level = from;
    let count = filled;
    for (let start = firstStart; start <= limit;) {
      if (level.tail && !hasEmptyToken(bytes, start, limit)) count = append(level.tail.values, into, count);
      if (level.literalCount === 0 && !level.star) return count;
      const end = endOfToken(bytes, start, limit);
      if (end === start) return count;
      if (level.literalCount > 0 && end > this.#literalEnd) this.#literalEnd = end;
      const literal = level.literalCount === 0 ? undefined : level.find(region, start, end, this.#seed);
      if (literal && level.star) count = this.#collect(level.star, region, end + 1, limit, into, count);
      const next = literal ?? level.star;
      if (!next) return count;
      level = next;
      start = end + 1;
    }
    return append(level.values, into, count);
  }

  #child(level: Level<T>, region: Region, start: number, end: number): Level<T> | undefined {
    const wildcard = end - start === 1 ? region.bytes[start] : 0;
    if (wildcard === STAR) return level.star;
    if (wildcard === TAIL) return level.tail;
    return level.literalCount === 0 ? undefined : level.find(region, start, end, this.#seed);
  }

  #addChild(level: Level<T>, region: Region, start: number, end: number): Level<T> {
    const child = new Level(level);
    const wildcard = end - start === 1 ? region.bytes[start] : 0;
    if (wildcard === STAR) level.star = child;
    else if (wildcard === TAIL) level.tail = child;
    else {
      child.token = region.bytes.toString("latin1", start, end);
      child.hash = hashBytes(region, start, end, this.#seed);
      level.addLiteral(child);
    }
    return child;
  }
}

/** Where one more token leads. Literal children sit in a chained hash table. */
class Level<T> {
  readonly parent: Level<T> | undefined;
  readonly values: T[] = [];
  /** Empty at the root and under a wildcard. As a string it is one object, where bytes would be three. */
  token: ByteString = "";
  hash = 0;
  star: Level<T> | undefined = undefined;
  tail: Level<T> | undefined = undefined;
  literalCount = 0;
  #nextInBucket: Level<T> | undefined = undefined;
  /** A power of two long, or empty. */
  #buckets: (Level<T> | undefined)[] = [];

  constructor(parent: Level<T> | undefined) {
    this.parent = parent;
  }

  get unused(): boolean {
    return this.values.length === 0 && this.literalCount === 0 && !this.star && !this.tail;
  }

  /** Needs at least one literal child. */
  find(region: Region, start: number, end: number, seed: number): Level<T> | undefined {
    const buckets = this.#buckets;
    if (buckets.length === 1)
      return buckets[0] && spells(region.bytes, start, end, buckets[0].token) ? buckets[0] : undefined;
    const hash = hashBytes(region, start, end, seed);
    for (let child = buckets[hash & (buckets.length - 1)]; child; child = child.#nextInBucket) {
      if (child.hash === hash && spells(region.bytes, start, end, child.token)) return child;
    }
    return undefined;
  }

  addLiteral(child: Level<T>): void {
    if (this.literalCount === this.#buckets.length) this.#resize(Math.max(1, this.literalCount * 2));
    this.#link(child);
    this.literalCount++;
  }

  detach(child: Level<T>): void {
    if (child === this.star) this.star = undefined;
    else if (child === this.tail) this.tail = undefined;
    else this.#removeLiteral(child);
  }

  #removeLiteral(child: Level<T>): void {
    const bucket = child.hash & (this.#buckets.length - 1);
    if (this.#buckets[bucket] === child) this.#buckets[bucket] = child.#nextInBucket;
    for (let other = this.#buckets[bucket]; other; other = other.#nextInBucket) {
      if (other.#nextInBucket === child) other.#nextInBucket = child.#nextInBucket;
    }
    this.literalCount--;
    if (this.literalCount * 8 <= this.#buckets.length && this.#buckets.length >= 8) {
      this.#resize(this.#buckets.length / 4);
    }
  }

  #link(child: Level<T>): void {
    const bucket = child.hash & (this.#buckets.length - 1);
    child.#nextInBucket = this.#buckets[bucket];
    this.#buckets[bucket] = child;
  }

  #resize(length: number): void {
    const old = this.#buckets;
    this.#buckets = Array.from({ length }, () => undefined);
    for (let child of old) {
      while (child) {
        const next: Level<T> | undefined = child.#nextInBucket;
        this.#link(child);
        child = next;
      }
    }
  }
}

function spells(bytes: Buffer, start: number, end: number, token: ByteString): boolean {
  if (token.length !== end - start) return false;
  for (let at = start; at < end; at++) if (bytes[at] !== token.charCodeAt(at - start)) return false;
  return true;
}

function hasEmptyToken(bytes: Buffer, start: number, limit: number): boolean {
  if (start === limit || bytes[start] === DOT || bytes[limit - 1] === DOT) return true;
  // Of two dots in a row, one is at an even distance from the start.
  for (let at = start + 2; at < limit - 1; at += 2) {
    if (bytes[at] === DOT && (bytes[at - 1] === DOT || bytes[at + 1] === DOT)) return true;
  }
  return false;
}

function append<T>(values: T[], into: T[], filled: number): number {
  for (let position = 0; position < values.length; position++) into[filled + position] = values[position];
  return filled + values.length;
}
