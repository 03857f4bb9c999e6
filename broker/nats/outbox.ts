import type { Channel, Clock, Timer } from "../host/host.ts";
import { ByteWriter } from "../model/byte-writer.ts";
import { Gate } from "../routing/gate.ts";

/** With this much unsent, streams stop delivering to the connection. */
const CONGESTED_BYTES = 1024 * 1024;
/** Output is cut into pieces of about this size, so that a large backlog is never copied to grow a buffer. */
const PIECE_BYTES = 128 * 1024;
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
    if (this.#due.push(outbox) === 1) this.#clock.atTurnEnd(this.#flushAll);
  }

  readonly #flushAll = (): void => {
    const due = this.#due;
    this.#due = [];
    for (const outbox of due) outbox.flush();
  };
}

export interface OutboxOptions {
  channel: Channel;
  clock: Clock;
  flusher: Flusher;
  maxPendingBytes: number;
  /** Called when more than `maxPendingBytes` are unsent. It must close the outbox. */
  overflowed(): void;
}

/** What waits to be sent to one client. Write to `writer`, then call `written`. */
export class Outbox {
  readonly writer: ByteWriter = new ByteWriter();
  readonly congestion: Gate = new Gate();
  /** Closed for moments while the client is close to being dropped. */
  readonly stall: Gate = new Gate();

  readonly #options: OutboxOptions;
  readonly #congestedBytes: number;
  #pieces: Buffer[] = [];
  #pieceBytes = 0;
  #flushDue = false;
  #stallTimer: Timer | undefined;
  #closed = false;

  constructor(options: OutboxOptions) {
    this.#options = options;
    this.#congestedBytes = Math.min(CONGESTED_BYTES, options.maxPendingBytes / 2);
  }

  written(): void {
    if (!this.#flushDue) {
      this.#flushDue = true;
      this.#options.flusher.add(this);
    }
    if (this.writer.length < PIECE_BYTES) return;
    this.#cutPiece();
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
    if (this.writer.length > 0) this.#cutPiece();
    const pieces = this.#pieces;
    this.#pieces = [];
    this.#pieceBytes = 0;
    this.#options.channel.write(pieces);
    this.#checkBacklog();
    this.drained();
  }

  drained(): void {
    if (this.congestion.closed && this.#pendingBytes() < this.#congestedBytes / 2) this.congestion.open();
  }

  /** Discards what was not flushed. Waiters are released later, since a delivery may be in progress. */
  close(): void {
    this.#closed = true;
    this.#pieces = [];
    this.writer.take();
    this.#stallTimer?.cancel();
    this.#options.clock.atTurnEnd(() => {
      this.congestion.open();
      this.stall.open();
    });
  }

  #cutPiece(): void {
    this.#pieceBytes += this.writer.length;
    this.#pieces.push(this.writer.take());
  }

  #pendingBytes(): number {
    return this.#options.channel.unsentBytes + this.#pieceBytes + this.writer.length;
  }

  #checkBacklog(): void {
    const { maxPendingBytes, clock } = this.#options;
    const pendingBytes = this.#pendingBytes();
    if (pendingBytes > maxPendingBytes) return this.#options.overflowed();
    if (pendingBytes >= this.#congestedBytes) this.congestion.close();
    if (pendingBytes < maxPendingBytes * STALL_SHARE || this.stall.closed) return;
    this.stall.close();
    this.#stallTimer = clock.after(STALL_MS, () => this.stall.open());
  }
}
