import { Slice } from "../model/bytes.ts";
import { BrokerError } from "../model/errors.ts";
import { MessageRecord, RemovalReason } from "../model/records.ts";
import type { PurgeRequest } from "../model/requests.ts";
import type { Changes } from "./changes.ts";
import type { Contents, Duties } from "./contents.ts";
import { load, repeat, STEPS_PER_TURN, type Context, type Work } from "./context.ts";
import type { Lookups } from "./lookups.ts";
import { findMatches, matchAfter } from "./matches.ts";
import { SubjectFilter } from "./subject-filter.ts";

/** A lowered limit may push out any number of messages. Past this load of the outbox, the rest waits its turn. */
const MAX_TRIMMING_LOAD = 2;

/** Decides which messages go because of limits, rollups, lost interest and requests. */
export class Retention {
  readonly #context: Context;
  readonly #contents: Contents;
  readonly #changes: Changes;
  readonly #lookups: Lookups;
  readonly #message = new MessageRecord();

  constructor(context: Context, changes: Changes, lookups: Lookups) {
    this.#context = context;
    this.#contents = context.contents;
    this.#changes = changes;
    this.#lookups = lookups;
  }

  /**
   * Drops the oldest messages until the stream is within its limits. One that discards new messages stays above a
   * lowered limit instead. Returns the sequence that it waits for, or 0.
   */
  trimOldest(): number {
    const contents = this.#contents;
    const { maxMessages, maxBytes, discard } = contents.config;
    if (discard === "new") return 0;
    while ((maxMessages > 0 && contents.live.size > maxMessages) || (maxBytes > 0 && contents.bytes > maxBytes)) {
      if (contents.outbox.load >= MAX_TRIMMING_LOAD) break;
      const sequence = contents.live.next(0);
      if (!this.#context.read(sequence, this.#message)) return sequence;
      this.#changes.remove(this.#message, RemovalReason.streamLimit);
    }
    return 0;
  }

  *trimSubject(row: number): Work {
    const { subjects, config } = this.#contents;
    while (config.maxMessagesPerSubject > 0 && subjects.count(row) > config.maxMessagesPerSubject) {
      yield* this.#remove(yield* this.#lookups.firstOf(row), RemovalReason.subjectLimit);
    }
  }

  /** The subject's message at `below` stays, if it has one there. */
  *rollUp(subject: Slice, below: number): Work {
    const { subjects } = this.#contents;
    const row = subjects.find(subject);
    if (row < 0 || (subjects.count(row) === 1 && subjects.last(row) === below)) return;
    const staying = Number(subjects.last(row) >= below);
    for (let sequence = yield* this.#lookups.lastUpTo(row, below - 1); sequence !== 0;) {
      const earlier = subjects.count(row) > staying + 1 ? yield* this.#lookups.before(row, sequence) : 0;
      yield* this.#remove(sequence, RemovalReason.rolledUp);
      sequence = earlier;
    }
  }

  /** After a change of the stream's config. */
  *sweep(): Work {
    const { subjects, config } = this.#contents;
    for (let row = 0; config.maxMessagesPerSubject > 0 && row < subjects.rowLimit; row++) {
      if (subjects.count(row) > config.maxMessagesPerSubject) yield* this.trimSubject(row);
      if (row % STEPS_PER_TURN === STEPS_PER_TURN - 1) yield 0;
    }
    yield* repeat(() => this.trimOldest());
  }

  /** Finishes what an earlier leader began. */
  *fulfil({ rollups = [], sweep, release }: Duties): Work {
    for (const [subject, below] of rollups) yield* this.rollUp(Slice.ofByteString(subject), below);
    if (sweep) yield* this.sweep();
    if (release) yield* this.removeUnwanted();
    yield* repeat(() => this.trimOldest());
  }

  *deleteMessage(sequence: number): Work {
    const { config, live } = this.#contents;
    if (config.sealed) throw new BrokerError("streamSealed");
    if (config.denyDelete) throw new BrokerError("deleteFailed", "message delete not permitted");
    if (sequence > this.#contents.lastSequence) throw new BrokerError("deleteFailed", "stream store EOF");
    if (!live.has(sequence)) throw new BrokerError("sequenceNotFound", sequence);
    yield* this.#remove(sequence, RemovalReason.deleted);
  }

  /** Returns how many messages went. */
  *purge({ filter: pattern = "", belowSequence = 0, keep = 0 }: PurgeRequest): Work<number> {
    const { config, live, lastSequence } = this.#contents;
    if (config.sealed) throw new BrokerError("streamSealed");
    if (config.denyPurge) throw new BrokerError("purgeFailed", "stream purge not permitted");
    const filter = new SubjectFilter([pattern]);
    const below = belowSequence || Infinity;
    const before = live.size;
    if (filter.takesAll && keep === 0 && below > lastSequence) {
      this.#changes.removeAll(RemovalReason.purged);
      return before;
    }
    const matches = yield* findMatches(this.#context, this.#lookups, filter, 0);
    for (let left = matches.count - keep, sequence = 0; left > 0; left--) {
      sequence = yield* matchAfter(this.#context, filter, matches, sequence);
      if (sequence >= below) break;
      yield* this.#remove(sequence, RemovalReason.purged);
    }
    return before - live.size;
  }

  *removeUnwanted(): Work {
    const { live } = this.#contents;
    for (let sequence = live.next(0); sequence !== 0; sequence = live.next(sequence + 1)) {
      const message = yield* load(this.#context, sequence, this.#message);
      if (!this.#context.isNeeded(sequence, message.subject)) this.#changes.remove(message, RemovalReason.unwanted);
    }
  }

  *#remove(sequence: number, reason: RemovalReason): Work {
    this.#changes.remove(yield* load(this.#context, sequence, this.#message), reason);
  }
}
