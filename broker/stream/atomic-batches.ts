import { BrokerError } from "../model/errors.ts";
import type { StreamEvent } from "../model/outputs.ts";
import type { Candidate } from "./candidate.ts";
import type { Context } from "./context.ts";
import { ExpectedHeader } from "./headers.ts";

const MAX_BATCH_MESSAGES = 1000;
const MAX_OPEN_BATCHES = 50;
/** For all of a stream's open batches together. A batch is one entry of the log. */
const MAX_STAGED_BYTES = 32 * 1024 * 1024;
const MAX_ID_BYTES = 64;
const TIMEOUT_MICROS = 10_000_000;

interface Batch {
  candidates: Candidate[];
  bytes: number;
  dueMicros: number;
}

type Reason = Extract<StreamEvent, { kind: "batchAbandoned" }>["reason"];

/** Keeps the parts of atomic batches in the leader's memory until their last part comes. */
export class AtomicBatches {
  readonly #context: Context;
  readonly #open = new Map<string, Batch>();
  #stagedBytes = 0;

  constructor(context: Context) {
    this.#context = context;
  }

  get dueMicros(): number {
    let due = Infinity;
    if (this.#open.size > 0) for (const batch of this.#open.values()) due = Math.min(due, batch.dueMicros);
    return due;
  }

  abandonOverdue(): void {
    for (const [id, batch] of this.#open) if (batch.dueMicros <= this.#context.nowMicros) this.#close(id, "timeout");
  }

  /** Returns the whole batch if this part commits it. Throws the refusal. */
  add(id: string, candidate: Candidate): Candidate[] | undefined {
    const { headers } = candidate;
    const sequence = headers.sequence("Nats-Batch-Sequence");
    const commit = headers.get("Nats-Batch-Commit");
    // With "eob" the part only ends the batch, and is not stored.
    const stored = commit !== "eob";
    const { config } = this.#context.contents;
    const bytes = headers.block.length + candidate.body.length;
    if (config.sealed) throw new BrokerError("streamSealed");
    if (config.maxMessageBytes > 0 && bytes > config.maxMessageBytes) throw new BrokerError("messageTooLarge");
    if (!config.allowAtomicBatches) throw new BrokerError("atomicDisabled");
    if (id.length > MAX_ID_BYTES) throw new BrokerError("atomicIdInvalid");
    if (sequence === undefined) throw new BrokerError("atomicSequenceMissing");
    if (sequence - Number(!stored) > MAX_BATCH_MESSAGES)
      this.#refuse(id, new BrokerError("atomicTooLarge", MAX_BATCH_MESSAGES), "large");
    const batch = this.#open.get(id) ?? this.#begin(id, sequence);
    if (!["", "1", "eob"].includes(commit)) this.#refuse(id, new BrokerError("atomicCommitInvalid"));
    try {
      candidate.checkApiLevel();
    } catch (error) {
      this.#refuse(id, error as BrokerError, "unsupported");
    }
    if (sequence !== batch.candidates.length + 1 || (sequence === 1 && !stored)) {
      this.#refuse(id, new BrokerError("atomicIncomplete"), "incomplete");
    }
    batch.bytes += bytes;
    this.#stagedBytes += bytes;
    if (this.#stagedBytes > MAX_STAGED_BYTES)
      this.#refuse(id, new BrokerError("atomicTooLarge", `${MAX_STAGED_BYTES} bytes`), "large");
    batch.dueMicros = this.#context.nowMicros + TIMEOUT_MICROS;
    if (stored) batch.candidates.push(candidate);
    if (commit === "") return undefined;
    this.#close(id);
    if (!stored) batch.candidates[batch.candidates.length - 1].headers.set("Nats-Batch-Commit", "1");
    const unsupported = ExpectedHeader.id;
    if (batch.candidates.some((part) => part.headers.get(unsupported) !== ""))
      throw new BrokerError("atomicUnsupportedHeader", unsupported);
    return batch.candidates;
  }

  #begin(id: string, sequence: number): Batch {
    if (sequence !== 1) throw new BrokerError("atomicIncomplete");
    if (this.#open.size >= MAX_OPEN_BATCHES) throw new BrokerError("atomicTooMany");
    const batch = { candidates: [], bytes: 0, dueMicros: Infinity };
    this.#open.set(id, batch);
    return batch;
  }

  #refuse(id: string, error: BrokerError, reason?: Reason): never {
    this.#close(id, reason);
    throw error;
  }

  #close(batchId: string, reason?: Reason): void {
    this.#stagedBytes -= this.#open.get(batchId)?.bytes ?? 0;
    if (this.#open.delete(batchId) && reason) this.#context.outputs.event({ kind: "batchAbandoned", batchId, reason });
  }
}
