import { Slice } from "../model/bytes.ts";
import { MessageRecord } from "../model/records.ts";
import type { Contents } from "./contents.ts";
import { load, STEPS_PER_TURN, visit, type Context, type Work } from "./context.ts";
import { SequenceSet } from "./sequence-set.ts";
import type { SubjectFilter } from "./subject-filter.ts";
import { rowsMatching } from "./subject-search.ts";

/** A subject with no more messages than this is searched along its chain, and a busier one along the stream. */
const MAX_CHAIN_WALK = 128;
/** A match is usually near. Past this many messages, the table of subjects says where to look. */
const NEARBY_MESSAGES = 256;
/** Each may go to the disk, while the stream waits. */
const MAX_LISTING_READS = 512;
/** A megabyte. */
const MAX_LISTING_PAGES = 2048;

/** Finds messages by subject and by time. Subjects go by their rows in the table, and 0 means no message. */
export class Lookups {
  readonly #context: Context;
  readonly #contents: Contents;
  readonly #message = new MessageRecord();

  constructor(context: Context) {
    this.#context = context;
    this.#contents = context.contents;
  }

  rowsMatching(filter: SubjectFilter): Work<number[]> {
    return rowsMatching(this.#contents.subjects, filter);
  }

  *lastOf(row: number): Work<number> {
    const { subjects, live } = this.#contents;
    if (!live.has(subjects.last(row))) subjects.foundLast(row, yield* this.#searchBack(row, subjects.last(row)));
    return subjects.last(row);
  }

  *firstOf(row: number): Work<number> {
    const { subjects, live } = this.#contents;
    if (!live.has(subjects.first(row))) subjects.foundFirst(row, yield* this.#nextOf(row, subjects.first(row)));
    return subjects.first(row);
  }

  /** The subject's message before this one of its messages. */
  *before(row: number, sequence: number): Work<number> {
    const { subjects, live } = this.#contents;
    if (sequence <= subjects.first(row)) return 0;
    const { previousSequence } = yield* load(this.#context, sequence, this.#message);
    if (live.has(previousSequence)) return previousSequence;
    return yield* this.#searchBack(row, previousSequence || sequence - 1);
  }

  *lastUpTo(row: number, upTo: number): Work<number> {
    if (this.#contents.subjects.first(row) > upTo) return 0;
    let sequence = yield* this.lastOf(row);
    while (sequence > upTo) sequence = yield* this.before(row, sequence);
    return sequence;
  }

  /** A subject's newest message, read into a record of its own. */
  *lastMessageOn(subject: Slice): Work<MessageRecord | undefined> {
    const row = this.#contents.subjects.find(subject);
    return row < 0 ? undefined : yield* load(this.#context, yield* this.lastOf(row), new MessageRecord());
  }

  *last(filter: SubjectFilter): Work<number> {
    const { subjects, live, lastSequence } = this.#contents;
    if (filter.takesAll) return live.previous(lastSequence);
    // The newest message often matches a broad filter, which then needs no search.
    const newest = filter.wildcards.length > 0 ? live.previous(lastSequence) : 0;
    if (newest !== 0 && filter.matches((yield* load(this.#context, newest, this.#message)).subject)) return newest;
    let last = 0;
    for (const [step, row] of (yield* this.rowsMatching(filter)).entries()) {
      if (subjects.last(row) > last) last = Math.max(last, yield* this.lastOf(row));
      if (step % STEPS_PER_TURN === STEPS_PER_TURN - 1) yield 0;
    }
    return last;
  }

  /** The first match at or after a sequence. */
  *next(filter: SubjectFilter, from: number): Work<number> {
    const { subjects, live } = this.#contents;
    if (filter.takesAll) return live.next(from);
    if (filter.literals.length === 1 && filter.wildcards.length === 0) {
      const row = subjects.find(filter.patterns[0]);
      if (row < 0) return 0;
      return from <= subjects.first(row) ? yield* this.firstOf(row) : yield* this.#nextOf(row, from);
    }
    for (let sequence = live.next(from), steps = 1; sequence !== 0; steps++) {
      if (filter.matches((yield* load(this.#context, sequence, this.#message)).subject)) return sequence;
      const rows = steps === NEARBY_MESSAGES ? yield* this.rowsMatching(filter) : undefined;
      const listed = rows && (yield* this.list(rows, sequence + 1));
      if (listed) return listed.next(0);
      sequence = live.next(rows ? yield* this.lowerBound(rows, sequence + 1) : sequence + 1);
    }
    return 0;
  }

  /** These subjects' messages at or after a sequence, unless listing them takes many reads or much memory. */
  *list(rows: readonly number[], from: number): Work<SequenceSet | undefined> {
    const { subjects } = this.#contents;
    const later: number[] = [];
    let reads = 0;
    yield* visit(rows, (row) => {
      if (subjects.last(row) < from) return;
      later.push(row);
      reads += subjects.count(row) - 1;
    });
    if (reads > MAX_LISTING_READS) return undefined;
    const listed = new SequenceSet();
    for (const [step, row] of later.entries()) {
      let left = subjects.count(row);
      for (let sequence = yield* this.lastOf(row); sequence >= from; sequence = yield* this.before(row, sequence)) {
        listed.add(sequence);
        if (--left === 0) break;
      }
      if (listed.pageCount > MAX_LISTING_PAGES) return undefined;
      if (step % STEPS_PER_TURN === STEPS_PER_TURN - 1) yield 0;
    }
    return listed;
  }

  /** These subjects have no message between `from` and the result. */
  *lowerBound(rows: readonly number[], from: number): Work<number> {
    const { subjects, lastSequence } = this.#contents;
    let bound = lastSequence + 1;
    yield* visit(rows, (row) => {
      if (subjects.last(row) >= from) bound = Math.min(bound, subjects.first(row));
    });
    return Math.max(bound, from);
  }

  /** A sequence that divides the messages before a time from the others. */
  *atTime(timeMicros: number): Work<number> {
    const { live, lastSequence } = this.#contents;
    let low = this.#contents.firstSequence;
    let high = lastSequence + 1;
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      const sequence = live.next(middle);
      const early = sequence !== 0 && (yield* load(this.#context, sequence, this.#message)).timeMicros < timeMicros;
      if (early) low = sequence + 1;
      else high = middle;
    }
    return live.next(low) || lastSequence + 1;
  }

  *#nextOf(row: number, from: number): Work<number> {
    const { subjects, live } = this.#contents;
    if (subjects.count(row) <= MAX_CHAIN_WALK) {
      let found = 0;
      let sequence = yield* this.lastOf(row);
      for (let left = subjects.count(row) - 1; sequence >= from; left--) {
        found = sequence;
        sequence = left === 0 ? 0 : yield* this.before(row, sequence);
      }
      return found;
    }
    const subject = subjects.key(row, new Slice());
    const last = subjects.last(row);
    for (let sequence = live.next(from); sequence !== 0 && sequence <= last; sequence = live.next(sequence + 1)) {
      while (!this.#context.read(sequence, this.#message)) yield sequence;
      if (this.#message.subject.equals(subject)) return sequence;
    }
    return 0;
  }

  *#searchBack(row: number, from: number): Work<number> {
    const { subjects, live } = this.#contents;
    const subject = subjects.key(row, new Slice());
    const first = subjects.first(row);
    if (subjects.count(row) === 1 && live.has(first)) return first <= from ? first : 0;
    for (let sequence = live.previous(from); sequence >= first; sequence = live.previous(sequence - 1)) {
      while (!this.#context.read(sequence, this.#message)) yield sequence;
      if (this.#message.subject.equals(subject)) return sequence;
    }
    return 0;
  }
}
