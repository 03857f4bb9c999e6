import { textOfBytes, type ByteString, type Slice } from "../model/bytes.ts";
import { BrokerError } from "../model/errors.ts";
import { partitionOf } from "../model/partitions.ts";
import { ScheduleHeader } from "../model/schedule.ts";
import type { Candidate } from "./candidate.ts";
import type { Context, Work } from "./context.ts";
import { countBody, COUNTER_SOURCES, Counters } from "./counters.ts";
import { ExpectedHeader } from "./headers.ts";
import type { Lookups } from "./lookups.ts";
import { checkWithinPartition } from "./partition-conditions.ts";
import { checkCancellation, checkSchedule } from "./schedule-conditions.ts";
import { SubjectFilter } from "./subject-filter.ts";
import { settleTtl } from "./ttl.ts";

const NOT_WITH_COUNTERS = ["Nats-Rollup", ...Object.values(ExpectedHeader)];
/** Converting digits costs more than their number, so a counter is bounded. */
const WHOLE_NUMBER = /^[+-]?\d{1,4096}$/;

/** Checks what a publish's headers demand, for one publish or for those of a batch in turn. Throws the refusal. */
export class Conditions {
  readonly #context: Context;
  readonly #lookups: Lookups;
  /** The latest message of the batch on each subject. */
  readonly #earlier = new Map<ByteString, Candidate>();
  #checked = 0;

  constructor(context: Context, lookups: Lookups) {
    this.#context = context;
    this.#lookups = lookups;
  }

  *check(candidate: Candidate): Work {
    const { headers } = candidate;
    const { config } = this.#context.contents;
    if (headers.get("Nats-Incr") !== "") yield* this.#count(candidate);
    this.#checkStream(candidate);
    settleTtl(config, candidate);
    checkSchedule(this.#context, candidate);
    if (headers.get(ScheduleHeader.next) !== "" || headers.get(ScheduleHeader.scheduler) !== "")
      yield* checkCancellation(this.#context, this.#lookups, candidate, this.#earlier);
    yield* this.#checkLastOfSubject(candidate);
    this.#checkLast(candidate);
    this.#checkRollup(candidate);
    if (config.allowCounters && candidate.count === undefined) throw new BrokerError("incrementMissing");
    this.#earlier.set(candidate.subject.byteString(), candidate);
    this.#checked++;
  }

  #checkStream(candidate: Candidate): void {
    const { config } = this.#context.contents;
    const expected = candidate.headers.get(ExpectedHeader.stream);
    const name = expected && textOfBytes(expected);
    if (name === config.name) return;
    const partition = partitionOf(config);
    if (name !== "" && name !== partition?.parent) throw new BrokerError("wrongStream");
    if (partition) checkWithinPartition(config, partition, candidate);
  }

  #checkLast({ headers }: Candidate): void {
    const { lastSequence, lastId } = this.#context.contents;
    const sequence = headers.sequence(ExpectedHeader.sequence);
    const last = lastSequence + this.#checked;
    if (sequence !== undefined && sequence !== last) throw new BrokerError("wrongLastSequence", last);
    if (sequence !== undefined && this.#checked > 0) throw new BrokerError("wrongLastSequenceInBatch");
    const id = headers.get(ExpectedHeader.id);
    if (id !== "" && id !== lastId.byteString()) throw new BrokerError("wrongLastMessageId", lastId.text());
  }

  *#checkLastOfSubject({ headers, subject }: Candidate): Work {
    const expected = headers.sequence(ExpectedHeader.subjectSequence);
    const other = headers.get(ExpectedHeader.subject);
    if (expected === undefined && other !== "") throw new BrokerError("expectedSequenceMissing");
    if (expected === undefined) return;
    if (this.#earlier.has(other || subject.byteString())) throw new BrokerError("wrongLastSequenceInBatch");
    const last =
      other === "" ? yield* this.#lastOf(subject) : yield* this.#lookups.last(new SubjectFilter([textOfBytes(other)]));
    if (last !== expected) throw new BrokerError("wrongLastSequence", last);
  }

  #checkRollup({ rollup, subject }: Candidate): void {
    if (rollup === "") return;
    if (!this.#context.contents.config.allowRollup) throw new BrokerError("rollupFailed", "rollup not permitted");
    if (rollup !== "sub" && rollup !== "all")
      throw new BrokerError("rollupFailed", `rollup value invalid: ${JSON.stringify(rollup)}`);
    const undoesBatch = rollup === "all" ? this.#earlier.size > 0 : this.#earlier.has(subject.byteString());
    if (undoesBatch) throw new BrokerError("rollupFailed", `batch rollup ${rollup} invalid`);
  }

  *#count(candidate: Candidate): Work {
    const { headers, subject } = candidate;
    const increment = headers.get("Nats-Incr");
    if (!WHOLE_NUMBER.test(increment)) throw new BrokerError("incrementInvalid");
    if (!this.#context.contents.config.allowCounters) throw new BrokerError("countersDisabled");
    if (candidate.body.length > 0) throw new BrokerError("counterHasPayload");
    if (NOT_WITH_COUNTERS.some((name) => headers.get(name) !== "")) throw new BrokerError("incrementInvalid");
    const earlier = this.#earlier.get(subject.byteString());
    const { value, sources } = earlier
      ? { value: earlier.count as string, sources: earlier.headers.get(COUNTER_SOURCES) }
      : yield* new Counters(this.#lookups).stored(subject);
    if (sources !== headers.get(COUNTER_SOURCES)) headers.set(COUNTER_SOURCES, sources);
    candidate.count = String(BigInt(value) + BigInt(increment));
    candidate.body = countBody(candidate.count);
  }

  *#lastOf(subject: Slice): Work<number> {
    const row = this.#context.contents.subjects.find(subject);
    return row < 0 ? 0 : yield* this.#lookups.lastOf(row);
  }
}
