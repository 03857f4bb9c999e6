import { ByteWriter } from "../../model/byte-writer.ts";
import { FRAME_HEADER_BYTES } from "./frames.ts";

/** A run is closed at this size, which is how long a control frame may have to wait behind bulk data. */
const RUN_BYTES = 128 * 1024;
/** A shorter part is copied, which is cheaper than one more buffer in the write. */
const COPIED_PART_BYTES = 2048;

/** Whole frames, so that another lane's may go before or after it. */
interface Run {
  parts: Buffer[];
  bytes: number;
}

/** The frames of one lane that wait for the socket. */
export class FrameQueue {
  readonly #writer = new ByteWriter();
  readonly #runs: Run[] = [];
  #runBytes = 0;
  #open: Run = { parts: [], bytes: 0 };
  /** The kind of the frame that takes records, or 0, and where its header is in the writer. */
  #batchKind = 0;
  #batchStart = 0;

  get bytes(): number {
    return this.#runBytes + this.#open.bytes + this.#writer.length;
  }

  add(kind: number, parts: readonly Buffer[]): void {
    this.#beginFrame(
      kind,
      parts.reduce((sum, part) => sum + part.length, 0),
    );
    for (const part of parts) {
      if (part.length < COPIED_PART_BYTES) this.#writer.bytes(part);
      else {
        this.#cutWriter();
        this.#append(part);
      }
    }
  }

  /** Where to write one record. Records of one kind that follow each other share a frame. */
  record(kind: number): ByteWriter {
    if (this.#batchKind !== kind || this.#writer.length >= RUN_BYTES) {
      this.#beginFrame(kind, 0);
      this.#batchKind = kind;
      this.#batchStart = this.#writer.length - FRAME_HEADER_BYTES;
    }
    return this.#writer;
  }

  /** Moves whole frames to `into`, until it has moved `budget` bytes or more. */
  take(budget: number, into: Buffer[]): void {
    if (budget > this.#runBytes) this.#closeRun();
    for (let left = budget; left > 0;) {
      const run = this.#runs.shift();
      if (!run) return;
      for (const part of run.parts) into.push(part);
      this.#runBytes -= run.bytes;
      left -= run.bytes;
    }
  }

  #beginFrame(kind: number, length: number): void {
    this.#closeBatch();
    if (this.#open.bytes + this.#writer.length >= RUN_BYTES) this.#closeRun();
    this.#writer.u32(length);
    this.#writer.u8(kind);
  }

  #closeBatch(): void {
    if (this.#batchKind === 0) return;
    this.#batchKind = 0;
    const length = this.#writer.length - this.#batchStart - FRAME_HEADER_BYTES;
    this.#writer.region.view.setUint32(this.#batchStart, length, true);
  }

  #closeRun(): void {
    this.#closeBatch();
    this.#cutWriter();
    if (this.#open.bytes === 0) return;
    this.#runs.push(this.#open);
    this.#runBytes += this.#open.bytes;
    this.#open = { parts: [], bytes: 0 };
  }

  #cutWriter(): void {
    if (this.#writer.length > 0) this.#append(this.#writer.take());
  }

  #append(part: Buffer): void {
    this.#open.parts.push(part);
    this.#open.bytes += part.length;
  }
}
