import { Slice, textOfBytes, type ByteString } from "../model/bytes.ts";
import { BrokerError, refuseIf } from "../model/errors.ts";
import { partitioningOf } from "../model/partitions.ts";
import { compileTiming, PURGE, ScheduleHeader } from "../model/schedule.ts";
import type { StreamConfig } from "../model/stream-config.ts";
import { filterContains, isPublishable } from "../model/subjects.ts";
import type { Candidate } from "./candidate.ts";
import type { Context, Work } from "./context.ts";
import { headersOf } from "./headers.ts";
import type { Lookups } from "./lookups.ts";
import { haveOneKey } from "./partition-conditions.ts";
import { parseTtlSeconds } from "./ttl.ts";

const { pattern: PATTERN, target: TARGET, source: SOURCE, ttl: TTL, timeZone: TIME_ZONE } = ScheduleHeader;

/** Checks a publish that sets a schedule, and gives it its timing and its rollup. Throws the refusal. */
export function checkSchedule(context: Context, candidate: Candidate): void {
  const { config, lastSequence } = context.contents;
  const { headers, subject } = candidate;
  if (headers.get(PATTERN) === "") {
    // It would be stored as an ordinary message, and its publisher would wait in vain.
    return refuseIf(config.allowSchedules === true && headers.get(TARGET) !== "", "schedulePatternInvalid");
  }
  refuseIf(!config.allowSchedules, "schedulesDisabled");
  // Adding a header tidies the block, after which a malformed one would not read as it did when it was judged.
  refuseIf(!headers.block.startsWith("NATS/1.0"), "badRequest");
  const timing = compileTiming(headers.get(PATTERN), headers.get(TIME_ZONE));
  const [ttl, target, source] = [TTL, TARGET, SOURCE].map((name) => headers.get(name));
  refuseIf(ttl !== "" && parseTtlSeconds(ttl) === undefined, "scheduleTtlInvalid");
  refuseIf(!["", "sub"].includes(headers.get(ScheduleHeader.rollup)), "scheduleRollupInvalid");
  refuseIf(ttl !== "" && !config.allowMessageTtl, "ttlDisabled");
  const isTaken = (other: ByteString): boolean =>
    isOtherSubject(other, subject) && config.subjects.some((filter) => filterContains(filter, textOfBytes(other)));
  refuseIf(!isTaken(target), "scheduleTargetInvalid");
  refuseIf(source !== "" && (source === target || !isTaken(source)), "scheduleSourceInvalid");
  refuseIf(!["", "sub"].includes(candidate.rollup), "scheduleRollupInvalid");
  checkKeys(config, candidate, [TARGET, SOURCE]);
  if (config.retention === "interest" && !context.isNeeded(lastSequence + 1, subject))
    throw new BrokerError("storeRefused", "an interest stream keeps a schedule only for a consumer of its subject");
  if (candidate.rollup === "") headers.set("Nats-Rollup", "sub");
  candidate.timing = timing;
}

/** Checks a publish that cancels a schedule. `earlier` has the latest message of its batch on each subject. */
export function* checkCancellation(
  context: Context,
  lookups: Lookups,
  candidate: Candidate,
  earlier: ReadonlyMap<ByteString, Candidate>,
): Work {
  const { config } = context.contents;
  const [next, scheduler] = [ScheduleHeader.next, ScheduleHeader.scheduler].map((name) => candidate.headers.get(name));
  refuseIf(next !== PURGE || !isOtherSubject(scheduler, candidate.subject), "schedulerInvalid");
  refuseIf(!config.allowSchedules, "schedulesDisabled");
  checkKeys(config, candidate, [ScheduleHeader.scheduler]);
  // Only a schedule may be removed in this way. One that has gone already is no fault.
  const stored = earlier.has(scheduler) ? undefined : yield* lookups.lastMessageOn(Slice.ofByteString(scheduler));
  const headers = stored ? headersOf(stored) : earlier.get(scheduler)?.headers;
  refuseIf(headers?.get(PATTERN) === "", "schedulerInvalid");
  candidate.cancels = scheduler;
}

function checkKeys(config: StreamConfig, { headers, subject }: Candidate, names: readonly string[]): void {
  const key = partitioningOf(config)?.key;
  if (key === undefined) return;
  const stray = names.find(
    (name) => headers.get(name) && !haveOneKey(key, subject, Slice.ofByteString(headers.get(name))),
  );
  if (stray) throw new BrokerError("partitioned", `${stray} must have the message's own partition key (${key})`);
}

function isOtherSubject(text: ByteString, subject: Slice): boolean {
  return isPublishable(text) && text !== subject.byteString();
}
