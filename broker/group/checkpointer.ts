import { checkpointBytes, writeCheckpoint, type Checkpoint } from "../log/checkpoint.ts";
import type { SegmentSummary } from "../log/segment.ts";
import { SectionWriter } from "../model/sections.ts";
import type { Machine } from "./machine.ts";
import type { ReplicaLog } from "./replica-log.ts";

/** A leader keeps this many segments for the sake of a follower alone. One further behind gets a checkpoint. */
const SEGMENTS_FOR_FOLLOWERS = 16;
const REVIEW_TICKS = 10;
/** A follower that is fetching the checkpoint keeps it in place for this long after each request. */
const PIN_TICKS = 50;

/** Takes a replica's checkpoints, and removes the segments that they make unnecessary. */
export class Checkpointer {
  readonly #store: ReplicaLog<Machine>;
  /** Whether every change is worth a checkpoint as soon as the group rests. */
  readonly #eager: boolean;
  readonly #failed: (error: Error) => void;
  #captured: { checkpoint: Checkpoint; logBytes: number } | undefined;
  #writing: Promise<void> | undefined;
  #pinnedTicks = 0;
  #ticks = 0;
  #indexAtLastTick = 0;

  constructor(store: ReplicaLog<Machine>, eager: boolean, failed: (error: Error) => void) {
    this.#store = store;
    this.#eager = eager;
    this.#failed = failed;
  }

  /** No entry may be open. `followedIndex` is how far the slowest follower is, or Infinity. */
  tick(commitIndex: number, followedIndex: number): void {
    if (this.#pinnedTicks > 0) this.#pinnedTicks--;
    if (this.#pinnedTicks > 0 || this.#writing) return;
    if (!this.#captured && this.#isDue(followedIndex)) this.#capture(followedIndex);
    this.#indexAtLastTick = this.#store.lastIndex;
    this.#install(commitIndex);
  }

  /** Resolves once the checkpoint file and its segments stay as they are. */
  async pin(): Promise<void> {
    this.#pinnedTicks = PIN_TICKS;
    await this.#writing;
  }

  /** Forgets a checkpoint that is not committed yet, and waits for one that is being written. */
  async abandon(): Promise<void> {
    this.#captured = undefined;
    await this.#writing;
  }

  /** Before a clean stop, so that the next start has nothing to replay. */
  async finish(commitIndex: number): Promise<void> {
    await this.abandon();
    const { checkpoint, settings } = this.#store;
    if (settings.durability === "memory" || this.#tailBytes === 0) return;
    if (!this.#eager && this.#tailBytes < Math.max(checkpoint.bytes, settings.segmentBytes / 32)) return;
    this.#capture(0);
    this.#install(commitIndex);
    await this.#writing;
  }

  get #tailBytes(): number {
    return this.#store.log.appendedBytes - this.#store.checkpoint.logBytes;
  }

  #isDue(followedIndex: number): boolean {
    const { checkpoint, settings, lastIndex, log } = this.#store;
    if (this.#tailBytes > Math.max(settings.segmentBytes, checkpoint.bytes)) return true;
    if (this.#eager && this.#tailBytes > 0 && lastIndex === this.#indexAtLastTick) return true;
    if (++this.#ticks % REVIEW_TICKS !== 0 || log.segments.length === 1) return false;
    const needed = this.#neededWith(followedIndex);
    const deadBytes = log.segments
      .slice(0, -1)
      .reduce((sum, segment) => sum + (needed(segment) ? 0 : segment.bytes), 0);
    return deadBytes > checkpoint.bytes;
  }

  #neededWith(followedIndex: number): (segment: SegmentSummary) => boolean {
    const { log, machine } = this.#store;
    const keptFrom = Math.max(followedIndex + 1, log.segments.at(-SEGMENTS_FOR_FOLLOWERS)?.firstIndex ?? 0);
    return (segment) => segment.lastIndex >= keptFrom || machine.needs(segment);
  }

  #capture(followedIndex: number): void {
    const { log, machine } = this.#store;
    const writer = new SectionWriter();
    machine.save(writer);
    const outline = log.outline(this.#neededWith(followedIndex));
    this.#captured = { checkpoint: { outline, state: writer.sections }, logBytes: log.appendedBytes };
  }

  #install(commitIndex: number): void {
    const store = this.#store;
    if (!this.#captured) return;
    const { checkpoint, logBytes } = this.#captured;
    const { index } = checkpoint.outline;
    if (index > Math.min(commitIndex, store.log.syncedIndex)) return;
    this.#captured = undefined;
    this.#writing = writeCheckpoint(store.files.disk, store.files.logDirectory, checkpoint).then(() => {
      store.checkpoint = { index, bytes: checkpointBytes(checkpoint), logBytes };
      store.log.dropOutside(checkpoint.outline);
      this.#writing = undefined;
    }, this.#failed);
  }
}
