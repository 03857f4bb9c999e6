import type { ByteString, Slice } from "../model/bytes.ts";
import { BrokerError } from "../model/errors.ts";
import type { Answers, Verdicts } from "./answers.ts";
import type { Context } from "./context.ts";
import { FastBatchReply, Operation } from "./fast-batch-reply.ts";

const MAX_OPEN_BATCHES = 1000;
const MAX_ID_BYTES = 64;
const TIMEOUT_MICROS = 10_000_000;
/** Messages per answer, which a stream's open batches share. */
const SHARED_FLOW = 500;

// Made once, since every later part of a refused batch is refused too.
const DISABLED = new BrokerError("fastBatchDisabled");
const MALFORMED = new BrokerError("fastBatchPatternInvalid");
const ID_TOO_LONG = new BrokerError("fastBatchIdInvalid");
const UNKNOWN = new BrokerError("fastBatchUnknown");
const TOO_MANY = new BrokerError("fastBatchTooMany");

interface Batch {
  readonly id: Slice;
  readonly allowsGaps: boolean;
  readonly maxFlow: number;
  /** Messages per answer. */
  flow: number;
  /** The highest batch sequence that was taken, and the highest that was answered. */
  taken: number;
  answered: number;
  /** The stream's sequence of the last message that the batch stored. */
  lastStored: number;
  dueMicros: number;
}

/**
 * Batches whose messages are stored as they come and answered once in a while (ADR-50). Only the leader knows them.
 * `admit` lets a part through to be stored, and the verdict on it follows before the next.
 */
export class FastBatches implements Verdicts {
  readonly #context: Context;
  readonly #answers: Answers;
  readonly #open = new Map<ByteString, Batch>();
  readonly #part = new FastBatchReply();
  #current: Batch | undefined;

  constructor(context: Context, answers: Answers) {
    this.#context = context;
    this.#answers = answers;
  }

  /** Says whether the message goes on to be stored. If not, it has been answered. */
  admit(reply: Slice): boolean {
    const batch = this.#batchOf(reply);
    if (batch instanceof BrokerError) {
      this.#answers.refused(reply, batch);
      return false;
    }
    const { sequence, operation } = this.#part;
    batch.dueMicros = this.#context.nowMicros + TIMEOUT_MICROS;
    // A ping repeats the sequence of the last part that was sent.
    const next = operation === Operation.ping ? sequence + 1 : sequence;
    if (next > batch.taken + 1) {
      this.#answers.receipt(reply, { kind: "batchGap", expected: batch.taken + 1, received: next });
      if (batch.allowsGaps) batch.taken = next - 1;
    }
    if (operation === Operation.ping && next <= batch.taken + 1) this.#reportProgress(reply, batch);
    else if (next !== batch.taken + 1 || operation === Operation.end) this.#finish(reply, batch);
    else {
      if (operation === Operation.start) this.#reportProgress(reply, batch);
      return true;
    }
    return false;
  }

  stored(reply: Slice, sequence: number, duplicate: boolean): void {
    const batch = this.#current as Batch;
    const commits = this.#part.operation === Operation.commit;
    const alone = commits && this.#part.sequence === 1 && !batch.allowsGaps;
    batch.taken++;
    if (!duplicate || alone) batch.lastStored = sequence;
    if (commits) this.#finish(reply, batch, duplicate && alone);
    else if (batch.taken >= batch.answered + batch.flow) this.#reportProgress(reply, batch);
  }

  counted(reply: Slice, sequence: number): void {
    this.stored(reply, sequence, false);
  }

  refused(reply: Slice, error: BrokerError): void {
    const batch = this.#current as Batch;
    const { sequence, operation } = this.#part;
    if (error.failure === "apiLevelTooLow" || (sequence === 1 && !batch.allowsGaps)) {
      this.#close(batch);
      return this.#answers.refused(reply, error);
    }
    this.#answers.receipt(reply, { kind: "batchError", batchSequence: sequence, error });
    if (!batch.allowsGaps || operation === Operation.commit) return this.#finish(reply, batch);
    // A publisher whose every message is refused would otherwise wait for an answer until it pings.
    if (++batch.taken >= batch.answered + batch.flow) this.#reportProgress(reply, batch);
  }

  #batchOf(reply: Slice): Batch | BrokerError {
    const part = this.#part;
    const { contents, nowMicros } = this.#context;
    if (!contents.config.allowFastBatches) return DISABLED;
    if (!part.read(reply)) return MALFORMED;
    if (part.id.length > MAX_ID_BYTES) return ID_TOO_LONG;
    const batch = this.#current?.id.equals(part.id) ? this.#current : this.#open.get(part.id.byteString());
    if (batch && batch.dueMicros > nowMicros) return (this.#current = batch);
    return part.sequence === 1 ? this.#begin(part) : UNKNOWN;
  }

  /** Nobody is told of a batch that timed out, so it is dropped only when the next one begins. */
  #begin({ id, allowsGaps, flow: maxFlow }: FastBatchReply): Batch | BrokerError {
    for (const batch of this.#open.values()) if (batch.dueMicros <= this.#context.nowMicros) this.#close(batch);
    if (this.#open.size >= MAX_OPEN_BATCHES) return TOO_MANY;
    const flow = this.#open.size === 0 ? Math.min(maxFlow, SHARED_FLOW) : 1;
    const batch = { id: id.clone(), allowsGaps, maxFlow, flow, taken: 0, answered: 0, lastStored: 0, dueMicros: 0 };
    this.#open.set(id.byteString(), batch);
    return (this.#current = batch);
  }

  /** Each full round doubles or halves the flow, towards the batch's share. */
  #reportProgress(reply: Slice, batch: Batch): void {
    const rounds = Math.floor((batch.taken - batch.answered) / batch.flow);
    if (rounds > 0) {
      const share = Math.min(batch.maxFlow, Math.max(1, Math.floor(SHARED_FLOW / this.#open.size)));
      batch.answered += rounds * batch.flow;
      batch.flow = Math.min(Math.max(share, Math.floor(batch.flow / 2)), batch.flow * 2);
    }
    this.#answers.receipt(reply, { kind: "batchProgress", batchSequence: batch.answered, every: batch.flow });
  }

  #finish(reply: Slice, batch: Batch, duplicate: boolean = false): void {
    const { id, lastStored: sequence, taken: count } = batch;
    this.#close(batch);
    this.#answers.receipt(reply, { kind: "batch", sequence, batchId: id.text(), count, duplicate });
  }

  #close(batch: Batch): void {
    this.#open.delete(batch.id.byteString());
    this.#current = undefined;
  }
}
