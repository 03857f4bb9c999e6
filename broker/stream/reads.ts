import type { Slice } from "../model/bytes.ts";
import { BrokerError } from "../model/errors.ts";
import { MessageRecord } from "../model/records.ts";
import type { DirectQuery, MessageCopy, MessageQuery } from "../model/requests.ts";
import { load, STEPS_PER_TURN, type Context, type Work } from "./context.ts";
import type { Lookups } from "./lookups.ts";
import { findMatches, matchAfter } from "./matches.ts";
import { SubjectFilter } from "./subject-filter.ts";

const MAX_LAST_OF_EACH = 1024;
/** A batch that names no smaller limit ends here, and the client asks for the rest. */
const MAX_BATCH_BYTES = 16 * 1024 * 1024;
const SENT_PER_TURN = 1024;

type Query<Kind extends DirectQuery["kind"]> = Extract<DirectQuery, { kind: Kind }>;

/** Answers requests for stored messages. */
export class Reads {
  readonly #context: Context;
  readonly #lookups: Lookups;
  readonly #message = new MessageRecord();

  constructor(context: Context, lookups: Lookups) {
    this.#context = context;
    this.#lookups = lookups;
  }

  *copyOf(query: MessageQuery): Work<MessageCopy> {
    const found = yield* this.#find(query);
    if (found === 0) throw new BrokerError("messageNotFound");
    const { subject, sequence, timeMicros, payload, headerLength } = yield* load(this.#context, found, this.#message);
    const bytes = payload.buffer();
    return {
      subject: subject.text(),
      sequence,
      timeMicros,
      headersBase64: bytes.toString("base64", 0, headerLength),
      bodyBase64: bytes.toString("base64", headerLength),
    };
  }

  /**
   * Answers a direct get for a subject without wildcards, and returns 0. Otherwise it returns the sequence that it waits
   * for, or -1 if it takes `direct` to tell.
   */
  sendLast(subject: Slice, reply: Slice): number {
    const context = this.#context;
    const { config, subjects, live } = context.contents;
    const row = config.allowDirect ? subjects.find(subject) : -1;
    const sequence = row < 0 ? 0 : subjects.last(row);
    if (!live.has(sequence)) return -1;
    if (!context.read(sequence, this.#message)) return sequence;
    context.outputs.found(reply, this.#message, false, -1, 0);
    return 0;
  }

  *direct(query: DirectQuery, reply: Slice, bodyOnly: boolean, forOrigin: boolean = false): Work {
    const { outputs, contents } = this.#context;
    if (!(forOrigin ? contents.config.mirrorDirect : contents.config.allowDirect))
      return outputs.notice(reply, { kind: "noResponders" });
    if (query.kind === "batch") return yield* this.#batch(query, reply, bodyOnly);
    if (query.kind === "lastOfEach") return yield* this.#lastOfEach(query, reply, bodyOnly);
    const sequence = yield* this.#find(query);
    if (sequence === 0) outputs.notice(reply, { kind: "messageNotFound" });
    else outputs.found(reply, yield* load(this.#context, sequence, this.#message), bodyOnly, -1, 0);
  }

  *#find(query: MessageQuery): Work<number> {
    if (query.kind === "sequence") return this.#context.contents.live.has(query.sequence) ? query.sequence : 0;
    const filter = new SubjectFilter([query.filter]);
    if (query.kind === "last") return yield* this.#lookups.last(filter);
    return yield* this.#lookups.next(filter, yield* this.#start(query));
  }

  *#start({ fromSequence, fromTimeMicros }: Query<"next" | "batch">): Work<number> {
    return Math.max(1, fromSequence, fromTimeMicros > 0 ? yield* this.#lookups.atTime(fromTimeMicros) : 0);
  }

  *#batch(query: Query<"batch">, reply: Slice, bodyOnly: boolean): Work {
    const filter = new SubjectFilter([query.filter]);
    const matches = yield* findMatches(this.#context, this.#lookups, filter, yield* this.#start(query));
    if (matches.count === 0) return this.#context.outputs.notice(reply, { kind: "messageNotFound" });
    const next = (previous: number): Work<number> => matchAfter(this.#context, filter, matches, previous);
    yield* this.#send(query, reply, bodyOnly, matches.count, 0, next);
  }

  *#lastOfEach(query: Query<"lastOfEach">, reply: Slice, bodyOnly: boolean): Work {
    const { outputs, contents } = this.#context;
    const upTo =
      query.upToTimeMicros > 0
        ? (yield* this.#lookups.atTime(query.upToTimeMicros)) - 1
        : query.upToSequence || contents.lastSequence;
    const sequences: number[] = [];
    for (const [step, row] of (yield* this.#lookups.rowsMatching(new SubjectFilter(query.filters))).entries()) {
      if (step % STEPS_PER_TURN === STEPS_PER_TURN - 1) yield 0;
      const sequence = yield* this.#lookups.lastUpTo(row, upTo);
      if (sequence !== 0 && sequences.push(sequence) > MAX_LAST_OF_EACH)
        return outputs.notice(reply, { kind: "tooManyResults" });
    }
    if (sequences.length === 0) return outputs.notice(reply, { kind: "noResults" });
    const wanted = sequences.filter((sequence) => sequence >= query.fromSequence).sort((left, right) => right - left);
    yield* this.#send(query, reply, bodyOnly, wanted.length, upTo, () => wanted.pop() as number);
  }

  *#send(
    limits: { batch: number; maxBytes: number },
    reply: Slice,
    bodyOnly: boolean,
    count: number,
    upToSequence: number,
    after: (previous: number) => number | Work<number>,
  ): Work {
    const { outputs } = this.#context;
    let bytesLeft = Math.min(limits.maxBytes || Infinity, MAX_BATCH_BYTES);
    let pending = count;
    let lastSequence = 0;
    for (let left = limits.batch || Infinity; left > 0 && pending > 0 && bytesLeft > 0; left--) {
      const next = after(lastSequence);
      const message = yield* load(this.#context, typeof next === "number" ? next : yield* next, this.#message);
      outputs.found(reply, message, bodyOnly, --pending, lastSequence);
      lastSequence = message.sequence;
      if (pending % SENT_PER_TURN === 0 && pending > 0) yield 0;
      bytesLeft -= message.subject.length + message.payload.length;
    }
    outputs.notice(reply, { kind: "endOfBatch", pending, lastSequence, upToSequence });
  }
}
