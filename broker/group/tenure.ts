import type { Log } from "../log/log.ts";
import type { ByteWriter } from "../model/byte-writer.ts";
import type { Stopwatch } from "../model/counters.ts";
import type { Journal } from "../model/records.ts";
import type { Leader } from "../raft/leader.ts";
import type { Machine } from "./machine.ts";

/** Past this, a leader takes no more requests until its entries commit. */
const MAX_UNCOMMITTED_BYTES = 8 * 1024 * 1024;

/** A little less than one read of a socket, if its requests are so many that they take about as long as a sync. */
const EARLY_WRITE = { bytes: 56 * 1024, requests: 128 };

/** Outputs that wait for commit. */
export interface Held {
  release(): void;
  /** The leadership has ended first, so what they report may or may not have happened. */
  discard(): void;
}

export type TenureEnding = "deposed" | "quorumLost" | "stopping" | "deleted";

/** What decides for a group during one term of leadership. */
export interface Leadership {
  /** Does the work that waits for the end of a turn. Returns whether there is more. */
  turn(): boolean;
  /** Hands over the outputs that were made since the last call. */
  cut(): Held | undefined;
  /** Takes no more requests from the first call on. Returns whether those that it took are all decided. */
  drain(): boolean;
  close(ending: TenureEnding): void;
}

interface Waiting {
  index: number;
  round: number;
  logBytes: number;
  /** 0 for a pure read. */
  sealedMs: number;
  outputs: Held | undefined;
}

/** One term of leadership as its decider sees it: a journal to write to, and outputs that leave when it is safe. */
export class Tenure<Decider extends Leadership = Leadership> implements Journal {
  readonly consensus: Leader;
  readonly log: Log;
  /** Makes sure that the turn ends with `Leadership.turn`, a seal and a flush. */
  readonly wake: () => void;
  readonly decider: Decider;
  readonly #machine: Machine;
  readonly #stopwatch: Stopwatch;
  readonly #waiting: Waiting[] = [];
  #committedLogBytes: number;
  #openRequests = 0;

  constructor(
    consensus: Leader,
    log: Log,
    machine: Machine,
    stopwatch: Stopwatch,
    wake: () => void,
    lead: (tenure: Tenure) => Decider,
  ) {
    this.consensus = consensus;
    this.log = log;
    this.#machine = machine;
    this.#stopwatch = stopwatch;
    this.wake = wake;
    this.#committedLogBytes = log.appendedBytes;
    this.decider = lead(this);
  }

  get uncommittedBytes(): number {
    return this.log.appendedBytes - this.#committedLogBytes;
  }

  get full(): boolean {
    return this.uncommittedBytes > MAX_UNCOMMITTED_BYTES;
  }

  /** Whether all that was decided is committed, and its outputs have left. */
  get settled(): boolean {
    return this.#waiting.length === 0 && this.log.openBytes === 0 && this.consensus.commitIndex === this.log.lastIndex;
  }

  writer(): ByteWriter {
    return this.log.writer();
  }

  written(at: number): void {
    this.#machine.apply(this.log.written(), at, this.log.lastIndex + 1);
  }

  /**
   * Call after each request. A sole replica starts on a large entry before the turn ends, or a client with a fixed window,
   * the broker and the disk would each wait for the other two. With followers, the smaller batches cost more than they gain.
   */
  sealIfLarge(): void {
    const { log } = this;
    const isLarge = ++this.#openRequests >= EARLY_WRITE.requests && log.openBytes >= EARLY_WRITE.bytes;
    if (isLarge && this.consensus.followers.size === 0) {
      this.seal();
      log.flush();
    } else if (log.blockFull) this.seal();
  }

  /** Ends the open entry. Only between requests, since an entry is what survives a crash as a whole. */
  seal(): void {
    const { log, consensus } = this;
    const outputs = this.decider.cut();
    this.#openRequests = 0;
    const logged = log.openBytes > 0;
    if (!outputs && !logged) return;
    log.seal(consensus.term, this.#machine.lastSequence);
    // The commit of an entry shows that this replica still led after the request came. A pure read has to ask.
    const round = logged ? 0 : consensus.beginRound();
    const sealedMs = logged ? this.#stopwatch.clock.nowMs() : 0;
    this.#waiting.push({ index: log.lastIndex, round, logBytes: log.appendedBytes, sealedMs, outputs });
  }

  release(): void {
    const { consensus } = this;
    const { clock, latencies } = this.#stopwatch;
    const wasFull = this.full;
    for (let next = this.#waiting.at(0); next && next.index <= consensus.commitIndex; next = this.#waiting.at(0)) {
      if (next.round > 0 && next.round > consensus.confirmedRound) break;
      this.#waiting.shift();
      this.#committedLogBytes = next.logBytes;
      if (next.sealedMs > 0) latencies.add(clock.nowMs() - next.sealedMs);
      next.outputs?.release();
    }
    if (wasFull && !this.full) this.wake();
  }

  /** No entry may be open. */
  end(ending: TenureEnding): void {
    for (const { outputs } of this.#waiting.splice(0)) outputs?.discard();
    this.decider.close(ending);
  }
}
