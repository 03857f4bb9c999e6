import { Slice, textOfBytes, type ByteString } from "../model/bytes.ts";
import { BrokerError } from "../model/errors.ts";
import type { LinkedBatch } from "../model/link-contract.ts";
import type { Message } from "../model/message.ts";
import { MessageRecord, RemovalReason } from "../model/records.ts";
import { compileTransform, type SubjectTransform } from "../model/subject-transform.ts";
import { Answers, type Verdicts } from "./answers.ts";
import { AtomicBatches } from "./atomic-batches.ts";
import { Candidate } from "./candidate.ts";
import { MAX_HEADER_BYTES, NOTHING_STAGED, refusalOf } from "./capacity.ts";
import type { Changes } from "./changes.ts";
import { Conditions } from "./conditions.ts";
import type { Contents } from "./contents.ts";
import { load, repeat, type Context, type Work } from "./context.ts";
import { DelayHeader } from "./delay-header.ts";
import { isFastBatchReply } from "./fast-batch-reply.ts";
import { FastBatches } from "./fast-batches.ts";
import { scanHeaders } from "./headers.ts";
import type { Lookups } from "./lookups.ts";
import type { Retention } from "./retention.ts";

/** A message of a mirror or a source. */
export interface Copy {
  /** That of a mirror has its sequence and time. */
  record: MessageRecord;
  /** As the origin has it. */
  original: MessageRecord;
  ttlSeconds: number;
  rollup: string;
}

/** Decides on publishes. One with no header but an id or a delay makes no object, unless a limit needs old messages read. */
export class Admission {
  readonly batches: AtomicBatches;
  readonly #context: Context;
  readonly #contents: Contents;
  readonly #changes: Changes;
  readonly #lookups: Lookups;
  readonly #retention: Retention;
  readonly #answers: Answers;
  readonly #fastBatches: FastBatches;
  readonly #record = new MessageRecord();
  readonly #delay = new DelayHeader();
  #transform: SubjectTransform | undefined;
  #republishTo: SubjectTransform | undefined;

  constructor(context: Context, changes: Changes, lookups: Lookups, retention: Retention) {
    this.#context = context;
    this.#contents = context.contents;
    this.#changes = changes;
    this.#lookups = lookups;
    this.#retention = retention;
    this.batches = new AtomicBatches(context);
    this.#answers = new Answers(context);
    this.#fastBatches = new FastBatches(context, this.#answers);
  }

  configChanged(): void {
    const { subjectTransform, republish } = this.#contents.config;
    this.#transform = subjectTransform && compileTransform(subjectTransform);
    this.#republishTo = republish && compileTransform(republish);
  }

  /** Returns what is left to do, if anything. */
  publish(message: Message): Work | undefined {
    const contents = this.#contents;
    const { config, subjects } = contents;
    const { payload, headerLength, reply } = message;
    const fast = isFastBatchReply(reply);
    if (fast && !this.#fastBatches.admit(reply)) return undefined;
    const verdicts: Verdicts = fast ? this.#fastBatches : this.#answers;
    const subject = this.#transform?.(message.subject) ?? message.subject;
    const record = this.#record;
    if (scanHeaders(payload, headerLength, record.id, this.#delay.value) || config.allowCounters)
      return this.#decide(new Candidate(subject, message), verdicts);

    const original = config.sealed ? 0 : this.originalOf(record.id);
    if (original !== 0) {
      verdicts.stored(reply, original, true);
      return undefined;
    }
    record.subject.pointAt(subject);
    record.payload.pointAt(payload);
    record.headerLength = headerLength;
    record.dueMicros = this.#delay.value.length === 0 ? 0 : this.#delay.dueMicros(this.#changes.nextTimeMicros, reply);
    if (record.dueMicros < 0) {
      verdicts.refused(reply, new BrokerError("delayInvalid"));
      return undefined;
    }
    const row = subjects.find(subject);
    const overflows = this.#isFull(row);
    const replacedBytes = overflows && subjects.count(row) === 1 ? subjects.lastBytes(row) : 0;
    const refusal = refusalOf(this.#context, record, row, NOTHING_STAGED, replacedBytes, false);
    // It may fit after all, which only the subject's oldest message can tell.
    if (refusal && overflows && replacedBytes === 0) return this.#decide(new Candidate(subject, message), verdicts);
    if (refusal) {
      this.#buryRefused(record, row, refusal);
      verdicts.refused(reply, refusal);
      return undefined;
    }

    const kept = this.#store(record, row);
    verdicts.stored(reply, record.sequence, false);
    if (kept && replacedBytes > 0) {
      this.#changes.removeUnread(record.previousSequence, 0, subject, replacedBytes, RemovalReason.subjectLimit);
    } else if (overflows) {
      return this.#tidy([row], []);
    }
    return this.#retention.trimOldest() === 0 ? undefined : this.#tidy([], []);
  }

  /** Stores a message that another stream has judged already, so only this one's limits apply. Throws the refusal. */
  *admitJudged(record: MessageRecord, { kind, outboxLoad, dropsIfFull }: LinkedBatch, taken: () => void): Work {
    const { subjects, config } = this.#contents;
    if (config.allowCounters) throw new BrokerError("incrementMissing");
    if (config.mirror) throw new BrokerError("storeRefused", "a mirror takes messages only from its origin");
    if (config.queue && kind === "redrive") throw new BrokerError("storeRefused", "the stream is now an AMQP queue");
    // A message that comes back has been through the transform.
    const subject = (kind === "redrive" ? undefined : this.#transform?.(record.subject)) ?? record.subject;
    record.subject.pointAt(subject);
    const row = subjects.find(subject);
    const overflows = this.#isFull(row);
    const displacedBytes = yield* this.#displacedBytes(row);
    // The headers that a link adds must not make a message unfit for good.
    const { payload, headerLength } = record;
    const sized = {
      subject,
      payload,
      headerLength: Math.min(headerLength, MAX_HEADER_BYTES),
      sequence: 0,
      timeMicros: 0,
    };
    const refusal = refusalOf(this.#context, sized, row, NOTHING_STAGED, displacedBytes, false, outboxLoad);
    if (refusal && dropsIfFull && this.#context.queue?.isFull(refusal)) {
      this.#buryRefused(record, row, refusal);
      return taken();
    }
    if (refusal) throw refusal;
    this.#store(record, row);
    taken();
    yield* this.#tidy(overflows ? [row] : [], []);
  }

  /** Limits on a message's size judge the original, so that the header of a source makes none unfit. Throws the refusal. */
  *admitCopy({ record, original, ttlSeconds, rollup }: Copy, taken: () => void): Work {
    const contents = this.#contents;
    const { subjects, config } = contents;
    const row = subjects.find(record.subject);
    const displacedBytes = yield* this.#displacedBytes(row);
    const staged = { ...NOTHING_STAGED, bytes: contents.sizeOf(record) };
    const { payload, headerLength } = original;
    const sized = { subject: record.subject, payload, headerLength, sequence: 0, timeMicros: 0 };
    staged.bytes -= contents.sizeOf(sized);
    const refusal = refusalOf(this.#context, sized, row, staged, displacedBytes, rollup !== "");
    if (refusal) throw refusal;
    if (rollup === "all") this.#changes.removeAll(RemovalReason.rolledUp);
    const overflows = rollup !== "all" && this.#isFull(row);
    const replacedBytes = overflows && subjects.count(row) === 1 ? subjects.lastBytes(row) : 0;
    const timeMicros = config.mirror ? record.timeMicros : this.#changes.nextTimeMicros;
    record.expiresMicros = ttlSeconds > 0 ? timeMicros + ttlSeconds * 1e6 : 0;
    const kept = this.#store(record, rollup === "all" ? -1 : row);
    taken();
    const { previousSequence, subject, sequence } = record;
    if (kept && rollup === "sub") return yield* this.#tidy([], [[subject.byteString(), sequence]]);
    if (kept && replacedBytes > 0)
      this.#changes.removeUnread(previousSequence, 0, subject, replacedBytes, RemovalReason.subjectLimit);
    else if (overflows) return yield* this.#tidy([row], []);
    if (this.#retention.trimOldest() !== 0) yield* this.#tidy([], []);
  }

  /** The message that has had this id within the duplicate window, or 0. */
  originalOf(id: Slice): number {
    const { ids, duplicateWindowMicros } = this.#contents;
    return id.length === 0 ? 0 : ids.find(id, this.#changes.nextTimeMicros - duplicateWindowMicros);
  }

  /** Stores what a schedule fires, without waiting, and returns the removals that follow. Throws the refusal. */
  admitFired(candidate: Candidate): Work {
    const record = candidate.toRecord();
    const { subject, payload } = record;
    // Its content was accepted once, and the headers that it has gained must not make it unfit for good.
    const { maxMessageBytes } = this.#contents.config;
    const end = maxMessageBytes > 0 ? Math.min(payload.end, payload.start + maxMessageBytes) : payload.end;
    const counted = new Slice(payload.region, payload.start, end);
    const sized = { subject, payload: counted, headerLength: 1, sequence: 0, timeMicros: 0 };
    const refusal = refusalOf(this.#context, sized, -1, NOTHING_STAGED, 0, false);
    if (refusal) throw refusal;
    return this.#storeAll([candidate], [record]);
  }

  /** It is lent until the next publish. */
  storedSubject(published: Slice): Slice {
    return this.#transform?.(published) ?? published;
  }

  *#decide(candidate: Candidate, verdicts: Verdicts): Work {
    const { reply, headers } = candidate;
    const fast = verdicts === this.#fastBatches;
    const batchId = fast ? "" : textOfBytes(headers.get("Nats-Batch-Id"));
    const original = batchId === "" && !this.#contents.config.sealed ? this.originalOf(candidate.id) : 0;
    if (original !== 0) return verdicts.stored(reply, original, true);
    let rest: Work;
    try {
      if (fast) candidate.checkApiLevel();
      const candidates = batchId === "" ? [candidate] : this.batches.add(batchId, candidate);
      if (!candidates) return this.#answers.confirmed(reply);
      rest = this.#storeAll(candidates, yield* this.#check(candidates));
      const sequence = this.#contents.lastSequence;
      const { length: count } = candidates;
      const { count: value } = candidates[count - 1];
      if (batchId !== "") this.#answers.receipt(reply, { kind: "batch", sequence, batchId, count });
      else if (value === undefined) verdicts.stored(reply, sequence, false);
      else verdicts.counted(reply, sequence, value);
    } catch (error) {
      if (!(error instanceof BrokerError)) throw error;
      return verdicts.refused(reply, error);
    }
    yield* rest;
  }

  *#check(candidates: readonly Candidate[]): Work<MessageRecord[]> {
    const contents = this.#contents;
    if (contents.config.sealed) throw new BrokerError("streamSealed");
    const conditions = new Conditions(this.#context, this.#lookups);
    const ids = new Set<ByteString>();
    const onSubjects = new Map<ByteString, number>();
    const records: MessageRecord[] = [];
    let bytes = 0;
    for (const candidate of candidates) {
      const { id, subject } = candidate;
      if (ids.has(id.byteString()) || this.originalOf(id) !== 0) throw new BrokerError("atomicDuplicate");
      if (id.length > 0) ids.add(id.byteString());
      yield* conditions.check(candidate);
      const record = candidate.toRecord();
      if (this.#delay.dueMicrosOf(record, 0, candidate.reply) < 0) throw new BrokerError("delayInvalid");
      const onSubject = onSubjects.get(subject.byteString()) ?? 0;
      const row = contents.subjects.find(subject);
      const staged = { messages: records.length, bytes, onSubject };
      const displacedBytes = onSubject === 0 ? yield* this.#displacedBytes(row) : 0;
      const refusal = refusalOf(this.#context, record, row, staged, displacedBytes, candidate.rollup !== "");
      if (refusal) throw refusal;
      onSubjects.set(subject.byteString(), onSubject + 1);
      bytes += contents.sizeOf(record);
      records.push(record);
    }
    return records;
  }

  #buryRefused(record: MessageRecord, row: number, refusal: BrokerError): void {
    const { queue } = this.#context;
    if (queue?.buries(refusal) && this.#store(record, row)) queue.bury(record);
  }

  #isFull(row: number): boolean {
    const { config, subjects } = this.#contents;
    return row >= 0 && config.maxMessagesPerSubject > 0 && subjects.count(row) >= config.maxMessagesPerSubject;
  }

  *#displacedBytes(row: number): Work<number> {
    const { discard, maxBytes } = this.#contents.config;
    if (discard === "old" || maxBytes <= 0 || !this.#isFull(row)) return 0;
    return this.#contents.sizeOf(yield* load(this.#context, yield* this.#lookups.firstOf(row), new MessageRecord()));
  }

  /** Stores without waiting in between, so that all land in one entry. Returns the removals that follow. */
  #storeAll(candidates: readonly Candidate[], records: readonly MessageRecord[]): Work {
    const contents = this.#contents;
    const rollups: [ByteString, number][] = [];
    for (const [position, record] of records.entries()) {
      const { rollup, ttlSeconds, reply, timing, cancels } = candidates[position];
      if (rollup === "all") this.#changes.removeAll(RemovalReason.rolledUp);
      if (ttlSeconds > 0) record.expiresMicros = this.#changes.nextTimeMicros + ttlSeconds * 1e6;
      record.dueMicros = Math.max(this.#delay.dueMicrosOf(record, this.#changes.nextTimeMicros, reply), 0);
      const kept = this.#store(record, contents.subjects.find(record.subject));
      if (kept && rollup === "sub") rollups.push([record.subject.byteString(), record.sequence]);
      if (kept && timing)
        this.#changes.schedule({ sequence: record.sequence, dueMicros: timing.first(record.timeMicros) });
      if (cancels !== undefined) rollups.push([cancels, record.sequence]);
    }
    const rows = records.map((record) => contents.subjects.find(record.subject));
    return this.#tidy(
      rows.filter((row) => row >= 0),
      rollups,
    );
  }

  /** Returns whether the message stays. */
  #store(record: MessageRecord, row: number): boolean {
    const { config } = this.#contents;
    if (config.mirror) this.#changes.storeNumbered(record, row);
    else this.#changes.store(record, row);
    this.#context.queue?.stored(record);
    if (config.retention === "interest" && !this.#context.isNeeded(record.sequence, record.subject)) {
      this.#changes.remove(record, RemovalReason.unwanted);
      return false;
    }
    const target = this.#republishTo?.(record.subject);
    if (target)
      this.#context.outputs.republished(
        target,
        record,
        record.previousSequence,
        config.republish?.headersOnly ?? false,
      );
    return true;
  }

  #tidy(rows: readonly number[], rollups: [ByteString, number][]): Work {
    return this.#changes.owing({ sweep: rows.length > 0, rollups }, this.#removeSuperseded(rows, rollups));
  }

  *#removeSuperseded(rows: readonly number[], rollups: readonly [ByteString, number][]): Work {
    for (const [subject, below] of rollups) yield* this.#retention.rollUp(Slice.ofByteString(subject), below);
    for (const row of rows) yield* this.#retention.trimSubject(row);
    yield* repeat(() => this.#retention.trimOldest());
  }
}
