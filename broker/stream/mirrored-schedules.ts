import { Slice } from "../model/bytes.ts";
import { DeadHeader } from "../model/dead-letter.ts";
import { BrokerError } from "../model/errors.ts";
import { filtersOf, SOURCE_HEADER } from "../model/origins.ts";
import { MessageRecord, RemovalReason } from "../model/records.ts";
import { compileTiming, PURGE, ScheduleHeader } from "../model/schedule.ts";
import type { StreamConfig } from "../model/stream-config.ts";
import { parseTimeMicros } from "../model/time-text.ts";
import type { Changes } from "./changes.ts";
import { load, type Context, type Work } from "./context.ts";
import type { Headers } from "./headers.ts";

/** With one of these, a message came to the origin through a link, and was no schedule there. */
const SECOND_HAND = [SOURCE_HEADER, DeadHeader.reason];

/**
 * Keeps a mirror's timetable as its origin's is, by the headers that come along. A mirror fires nothing, but once it
 * is promoted it can go on where the origin was.
 */
export class MirroredSchedules {
  readonly #context: Context;
  readonly #changes: Changes;

  constructor(context: Context, changes: Changes) {
    this.#context = context;
    this.#changes = changes;
  }

  /** Comes before a copy is stored. Returns what is to follow in the copy's entry, if anything. */
  *prepare(copy: MessageRecord, headers: Headers): Work<(() => void) | undefined> {
    const { config, subjects, timetable } = this.#context.contents;
    if (!seesEveryFiring(config) || SECOND_HAND.some((name) => headers.get(name) !== "")) return undefined;
    const [pattern, scheduler] = [headers.get(ScheduleHeader.pattern), headers.get(ScheduleHeader.scheduler)];
    if (pattern === "" && scheduler === "") return undefined;
    const row = subjects.find(Slice.ofByteString(scheduler));
    const inForce = row >= 0 && timetable.dueOf(subjects.last(row)) > 0;
    const fired = inForce ? yield* load(this.#context, subjects.last(row), new MessageRecord()) : undefined;
    return () => {
      if (fired) this.#advance(fired, headers.get(ScheduleHeader.next));
      if (pattern !== "") this.#begin(copy, headers);
    };
  }

  #begin({ sequence, timeMicros }: MessageRecord, headers: Headers): void {
    if (!this.#context.contents.live.has(sequence)) return;
    try {
      const timing = compileTiming(headers.get(ScheduleHeader.pattern), headers.get(ScheduleHeader.timeZone));
      this.#changes.schedule({ sequence, dueMicros: timing.first(timeMicros) });
    } catch (error) {
      // The origin has accepted the message, so a pattern that this broker cannot read is only text.
      if (!(error instanceof BrokerError)) throw error;
    }
  }

  #advance(schedule: MessageRecord, next: string): void {
    const { config, timetable } = this.#context.contents;
    const { sequence } = schedule;
    if (timetable.dueOf(sequence) === 0) return;
    if (next === PURGE && config.allowRollup) return this.#changes.remove(schedule, RemovalReason.purged);
    const dueMicros = parseTimeMicros(next) ?? 0;
    this.#changes.schedule({ sequence, dueMicros: Number.isSafeInteger(dueMicros) ? Math.max(dueMicros, 0) : 0 });
  }
}

/** One that missed a firing would repeat it. */
function seesEveryFiring({ mirror, subjectTransform }: StreamConfig): boolean {
  return mirror !== undefined && filtersOf(mirror).length + mirror.transforms.length === 0 && !subjectTransform;
}
