import type { Channel, Clock, Timer } from "../host/host.ts";
import { ByteWriter } from "../model/byte-writer.ts";
import { Gate } from "../routing/gate.ts";
import { Holding, type BufferBudget } from "./buffer-budget.ts";

/** With this much unsent, streams stop delivering to the connection. */
const CONGESTED_BYTES = 1024 * 1024;
/** Output is cut into pieces of about this size, so that a large backlog is never copied to grow a buffer. */
const PIECE_BYTES = 128 * 1024;
/** Limits are checked each time that this much has been written, since one read can fan out to many connections. */
const CHECK_BYTES = 16 * 1024;
/** The channel is given this much at a time, so that a slow reader's progress shows before its whole backlog is sent. */
const WINDOW_BYTES = 512 * 1024;
/** Past this share of the limit, publishers are paused again and again, to let the subscriber catch up. */
const STALL_SHARE = 0.75;
/** Short, because a stuck subscriber must not hold up publishers for long. */
const STALL_MS = 2;

/** Flushes every outbox that was written to, once per turn of the event loop. */
export class Flusher {
  readonly #clock: Clock;
  #due: Outbox[] = [];

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  add(outbox: Outbox): void {
    if (this.#due.push(outbox) === 1) this.#clock.atTurnEnd(this.#flushEach);
  }

  readonly #flushEach = (): void => {
    const due = this.#due;
    this.#due = [];
    for (const outbox of due) outbox.flush();
  };
}

export interface OutboxOptions {
  channel: Channel;
  clock: Clock;
  flusher: Flusher;
  buffers: BufferBudget;
  /** Read at each use, so a reload reaches open connections. */
  limits: { maxPendingBytes: number; writeDeadlineMs: number };
  /** Called when the client is past one of the limits. It must close the outbox. */
  tooSlow(exceeded: "Pending Bytes" | "Write Deadline" | "Broker's Buffers"): void;
}

/** What waits to be sent to one client. Write to `writer`, then call `written`. */
export class Outbox {
  readonly writer: ByteWriter = new ByteWriter();
  readonly congestion: Gate = new Gate();
  /** Closed for moments while the client is close to being dropped. */
  readonly stall: Gate = new Gate();
  lastFlushMs = 0;

  readonly #options: OutboxOptions;
  readonly #holding = new Holding(() => this.#options.tooSlow("Broker's Buffers"));
  #pieces: Buffer[] = [];
  #pieceBytes = 0;
  #checkAtLength = CHECK_BYTES;
  #handedOverBytes = 0;
  #flushDue = false;
  #deadline: Timer | undefined;
  #stallTimer: Timer | undefined;
  #closed = false;

  constructor(options: OutboxOptions) {
    this.#options = options;
  }

  get pendingBytes(): number {
    return this.#options.channel.unsentBytes + this.#pieceBytes + this.writer.length;
  }

  written(): void {
    if (!this.#flushDue) {
      this.#flushDue = true;
      this.#options.flusher.add(this);
    }
    if (this.writer.length < this.#checkAtLength) return;
    this.#checkAtLength = this.writer.length + CHECK_BYTES;
    if (this.writer.length >= PIECE_BYTES) this.#cutPiece();
    this.#checkBacklog();
  }

  line(text: string): void {
    if (this.#closed) return;
    this.writer.bytes(Buffer.from(`${text}\r\n`));
    this.written();
  }

  flush(): void {
    this.#flushDue = false;
    if (this.#closed) return;
    const { channel, clock } = this.#options;
    this.lastFlushMs = clock.nowMs();
    do {
      // Behind a backlog, small pieces would each cost more memory than their bytes. They wait for `drained`.
      if (this.writer.length > 0 && channel.unsentBytes === 0) this.#cutPiece();
      this.#handOver(WINDOW_BYTES - channel.unsentBytes);
    } while (this.#pieceBytes + this.writer.length > 0 && channel.unsentBytes === 0);
    if (!this.#deadline && channel.unsentBytes > 0) this.#watchProgress();
    this.#checkBacklog();
    if (this.congestion.closed && this.pendingBytes < this.#congestedBytes() / 2) this.congestion.open();
  }

  /** Gives the channel all that is pending, as the last thing before closing. */
  flushAll(): void {
    if (this.writer.length > 0) this.#cutPiece();
    this.#handOver(Infinity);
  }

  /** Discards what was not flushed. Waiters are released later, since a delivery may be in progress. */
  close(): void {
    this.#closed = true;
    this.#pieces = [];
    this.#pieceBytes = 0;
    this.writer.take();
    this.#options.buffers.set(this.#holding, 0);
    this.#deadline?.cancel();
    this.#stallTimer?.cancel();
    this.#options.clock.atTurnEnd(() => {
      this.congestion.open();
      this.stall.open();
    });
  }

  #cutPiece(): void {
    this.#pieceBytes += this.writer.length;
    this.#pieces.push(this.writer.take());
    this.#checkAtLength = CHECK_BYTES;
  }

  #handOver(budget: number): void {
    let count = 0;
    let bytes = 0;
    while (count < this.#pieces.length && bytes < budget) bytes += this.#pieces[count++].length;
    if (count === 0) return;
    this.#pieceBytes -= bytes;
    this.#handedOverBytes += bytes;
    this.#options.channel.write(this.#pieces.splice(0, count));
  }

  #watchProgress(): void {
    const { channel, clock, limits } = this.#options;
    const sentBefore = this.#handedOverBytes - channel.unsentBytes;
    // Judged at the turn's end, because after a pause of this process timers run before finished writes are seen.
    const judge = (): void => {
      this.#deadline = undefined;
      if (this.#closed || channel.unsentBytes === 0) return;
      if (this.#handedOverBytes - channel.unsentBytes > sentBefore) this.#watchProgress();
      else this.#options.tooSlow("Write Deadline");
    };
    this.#deadline = clock.after(limits.writeDeadlineMs, () => clock.atTurnEnd(judge));
  }

  #congestedBytes(): number {
    return Math.min(CONGESTED_BYTES, this.#options.limits.maxPendingBytes / 2);
  }

  #checkBacklog(): void {
    const { limits, clock, buffers } = this.#options;
    const { maxPendingBytes } = limits;
    const pendingBytes = this.pendingBytes;
    if (pendingBytes > maxPendingBytes) return this.#options.tooSlow("Pending Bytes");
    buffers.set(this.#holding, pendingBytes);
    if (this.#closed) return;
    if (pendingBytes >= this.#congestedBytes()) this.congestion.close();
    if (pendingBytes < maxPendingBytes * STALL_SHARE || this.stall.closed) return;
    this.stall.close();
    this.#stallTimer = clock.after(STALL_MS, () => this.stall.open());
  }
}
