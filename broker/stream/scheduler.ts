import { LRUCache } from "lru-cache";
import { Slice, type ByteString } from "../model/bytes.ts";
import { BrokerError } from "../model/errors.ts";
import type { ScheduleStatus } from "../model/info.ts";
import { MessageRecord, RemovalReason } from "../model/records.ts";
import { compileTiming, PURGE, ScheduleHeader, type Timing } from "../model/schedule.ts";
import { isPublishable } from "../model/subjects.ts";
import { formatTimeMicros } from "../model/time-text.ts";
import type { Admission } from "./admission.ts";
import { Candidate } from "./candidate.ts";
import type { Changes } from "./changes.ts";
import { load, type Context, type Work } from "./context.ts";
import { Headers, headersOf } from "./headers.ts";
import type { Lookups } from "./lookups.ts";
import type { Appointment } from "./timetable.ts";
import { settleTtl } from "./ttl.ts";

/** After this much, requests get their turn. */
const FIRINGS_PER_TURN = 128;
const BYTES_PER_TURN = 256 * 1024;
/** While the stream has no room, every schedule waits, and none is lost. */
const FULL_RETRY_MICROS = 1e6;
/** One that cannot fire for a reason of its own is put off, so that it holds up no other. */
const FAULT_RETRY_MICROS = 60e6;
const MAX_CACHED_TIMINGS = 256;

/** What was meant for the publish that the content comes from. */
const NOT_PASSED_ON = /^Nats-(Schedule|Expected-|Batch-|Msg-Id:|TTL:|Rollup:)/;

/** Fires a stream's schedules. A fired message and its schedule's next time are in one entry, so each fires once. */
export class Scheduler {
  readonly #context: Context;
  readonly #changes: Changes;
  readonly #lookups: Lookups;
  readonly #admission: Admission;
  #timings: LRUCache<string, Timing> | undefined;
  #pausedUntilMicros = 0;
  /** Why a firing was held up, and when it will have been tried again. */
  #trouble: { problem: string; untilMicros: number } | undefined;

  constructor(context: Context, changes: Changes, lookups: Lookups, admission: Admission) {
    this.#context = context;
    this.#changes = changes;
    this.#lookups = lookups;
    this.#admission = admission;
  }

  get dueMicros(): number {
    const { config, timetable } = this.#context.contents;
    if (!config.allowSchedules || config.sealed) return Infinity;
    return Math.max(timetable.first?.dueMicros ?? Infinity, this.#pausedUntilMicros);
  }

  /** Undefined without schedules. */
  status(): ScheduleStatus | undefined {
    const { timetable } = this.#context.contents;
    const { first, size: count } = timetable;
    const problem =
      this.#trouble && this.#trouble.untilMicros > this.#context.nowMicros ? this.#trouble.problem : undefined;
    return first && { count, nextMicros: first.dueMicros, problem };
  }

  /** Fires some of those that are due, the earliest first. */
  *run(): Work {
    const context = this.#context;
    for (let count = 0, bytes = 0; count < FIRINGS_PER_TURN && bytes < BYTES_PER_TURN; count++) {
      if (this.dueMicros > context.nowMicros) return;
      bytes += yield* this.#fire(context.contents.timetable.first as Appointment);
    }
  }

  /** Returns how many bytes it stored. */
  *#fire({ sequence, dueMicros }: Appointment): Work<number> {
    const context = this.#context;
    let schedule: MessageRecord;
    let nextMicros: number | undefined;
    let fired: Candidate;
    try {
      schedule = yield* load(context, sequence, new MessageRecord());
      const headers = headersOf(schedule);
      const content = (yield* this.#lastOn(headers.get(ScheduleHeader.source))) ?? schedule;
      nextMicros = this.#timingOf(headers).next(dueMicros, context.nowMicros);
      fired = this.#compose(schedule.subject, headers, content, nextMicros);
    } catch (error) {
      this.#changes.schedule({ sequence, dueMicros: this.#retryTime(error, sequence, FAULT_RETRY_MICROS) });
      return 0;
    }
    let removals: Work;
    try {
      removals = this.#admission.admitFired(fired);
    } catch (error) {
      this.#pausedUntilMicros = this.#retryTime(error, sequence, FULL_RETRY_MICROS);
      return 0;
    }
    if (nextMicros === undefined) this.#changes.remove(schedule, RemovalReason.purged);
    else this.#changes.schedule({ sequence, dueMicros: nextMicros });
    yield* removals;
    return fired.headers.block.length + fired.body.length;
  }

  *#lastOn(subject: ByteString): Work<MessageRecord | undefined> {
    return subject === "" ? undefined : yield* this.#lookups.lastMessageOn(Slice.ofByteString(subject));
  }

  #timingOf(headers: Headers): Timing {
    const [pattern, timeZone] = [headers.get(ScheduleHeader.pattern), headers.get(ScheduleHeader.timeZone)];
    if (pattern.startsWith("@at ")) return compileTiming(pattern, timeZone);
    const timings = (this.#timings ??= new LRUCache({ max: MAX_CACHED_TIMINGS }));
    const key = `${timeZone}\r\n${pattern}`;
    if (!timings.has(key)) timings.set(key, compileTiming(pattern, timeZone));
    return timings.get(key) as Timing;
  }

  #compose(scheduler: Slice, schedule: Headers, content: MessageRecord, nextMicros: number | undefined): Candidate {
    const target = schedule.get(ScheduleHeader.target);
    if (!isPublishable(target)) throw new BrokerError("scheduleTargetInvalid");
    const kept = headersOf(content).lines.filter((line) => !NOT_PASSED_ON.test(line));
    const headers = new Headers(["NATS/1.0", ...kept, "", ""].join("\r\n"));
    headers.set(ScheduleHeader.scheduler, scheduler.byteString());
    headers.set(ScheduleHeader.next, nextMicros === undefined ? PURGE : formatTimeMicros(nextMicros));
    headers.set("Nats-TTL", schedule.get(ScheduleHeader.ttl));
    headers.set("Nats-Rollup", schedule.get(ScheduleHeader.rollup) && "sub");
    const body = content.payload.buffer().subarray(content.headerLength);
    const subject = this.#admission.storedSubject(Slice.ofByteString(target));
    const { payload, headerLength } = MessageRecord.of(subject, headers.block, body);
    const fired = new Candidate(subject, { reply: new Slice(), payload, headerLength });
    settleTtl(this.#context.contents.config, fired);
    return fired;
  }

  #retryTime(error: unknown, sequence: number, afterMicros: number): number {
    if (!(error instanceof BrokerError)) throw error;
    const retryMicros = this.#context.nowMicros + afterMicros;
    const problem = `the schedule at sequence ${sequence} waits: ${error.message}`;
    this.#trouble = { problem, untilMicros: retryMicros + FULL_RETRY_MICROS };
    return retryMicros;
  }
}
