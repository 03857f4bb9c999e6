import { checkpointBytes, writeCheckpoint, type Checkpoint } from "../log/checkpoint.ts";
import type { MessageSource } from "../log/message-source.ts";
import { packSegments } from "../log/packer.ts";
import type { Segment } from "../log/segment.ts";
import { planUpkeep, type Laggards, type LiveData, type Upkeep } from "../log/upkeep.ts";
import { SectionWriter } from "../model/sections.ts";
import type { GroupEnvironment } from "./environment.ts";
import type { Machine } from "./machine.ts";
import type { ReplicaLog } from "./replica-log.ts";

const REVIEW_TICKS = 10;
/** It is written twice, and should not take more of the disk's time than the entries that it covers. */
const CHECKPOINT_COPIES = 2;
/** Whoever reads the checkpoint or its segments keeps them in place for this long after each request. */
const PIN_TICKS = 50;
const NO_LAGGARDS: Laggards = { present: Infinity, absent: Infinity };

interface Capture {
  checkpoint: Checkpoint;
  logBytes: number;
  upkeep: Pick<Upkeep<Segment>, "dropped" | "packs">;
  data: LiveData;
  /** Those who asked for it. */
  waiters: (() => void)[];
}

/** Takes a replica's checkpoints. With each, it drops the segments that are dead and packs those that call for it. */
export class Checkpointer {
  readonly #environment: GroupEnvironment;
  readonly #store: ReplicaLog<Machine>;
  /** Whether every change is worth a checkpoint as soon as the group rests. */
  readonly #eager: boolean;
  readonly #peers: () => MessageSource[];
  #captured: Capture | undefined;
  #writing: Promise<void> | undefined;
  #cancelled = false;
  #waiters: (() => void)[] = [];
  #pinnedTicks = 0;
  #ticks = 0;
  #indexAtLastTick = 0;
  #indexAtLastReview = 0;
  /** Nothing is left to do for a log that ends here. */
  #tidyAtIndex = 0;

  constructor(environment: GroupEnvironment, store: ReplicaLog<Machine>, eager: boolean, peers: () => MessageSource[]) {
    this.#environment = environment;
    this.#store = store;
    this.#eager = eager;
    this.#peers = peers;
  }

  get busy(): boolean {
    return this.#writing !== undefined;
  }

  /** Whether nothing is left to do for the log as it is. */
  get idle(): boolean {
    const wanted = this.#captured !== undefined || this.#waiters.length > 0 || this.#pinnedTicks > 0;
    return !wanted && !this.busy && this.#tidyAtIndex === this.#store.lastIndex;
  }

  /** No entry may be open. */
  tick(commitIndex: number, laggards: Laggards): void {
    if (this.#pinnedTicks > 0) this.#pinnedTicks--;
    const demanded = this.#waiters.length > 0 || Boolean(this.#captured?.waiters.length);
    if (this.#writing || (this.#pinnedTicks > 0 && !demanded)) return;
    if (!this.#captured) this.#consider(laggards);
    this.#indexAtLastTick = this.#store.lastIndex;
    this.#install(commitIndex);
  }

  /** Resolves after a new checkpoint, which rewrites the damaged segments, or when that is abandoned. */
  demand(): Promise<void> {
    this.#store.events?.needsTicks();
    return new Promise((resolve) => this.#waiters.push(resolve));
  }

  /** Resolves once the checkpoint file and its segments stay as they are, repairs apart. */
  async pin(): Promise<void> {
    this.#pinnedTicks = PIN_TICKS;
    this.#store.events?.needsTicks();
    await this.#writing;
  }

  /** Forgets a checkpoint that is not committed yet, and waits for one that is being written. */
  async abandon(): Promise<void> {
    const waiters = [...(this.#captured?.waiters ?? []), ...this.#waiters.splice(0)];
    this.#captured = undefined;
    this.#tidyAtIndex = 0;
    this.#cancelled = true;
    await this.#writing;
    this.#cancelled = false;
    for (const waiter of waiters) waiter();
  }

  /** Before a clean stop, so that the next start has nothing to replay. */
  async finish(commitIndex: number): Promise<void> {
    await this.abandon();
    const { checkpoint, settings } = this.#store;
    if (settings.durability === "memory" || this.#tailBytes === 0) return;
    if (!this.#eager && this.#tailBytes < Math.max(checkpoint.bytes, settings.segmentBytes / 32)) return;
    this.#capture({ dropped: new Set(), packs: [] });
    this.#install(commitIndex);
    await this.#writing;
  }

  get #tailBytes(): number {
    return this.#store.log.appendedBytes - this.#store.checkpoint.logBytes;
  }

  #consider(laggards: Laggards): void {
    const { checkpoint, settings, lastIndex, log, machine } = this.#store;
    const due =
      this.#waiters.length > 0 ||
      this.#tailBytes > Math.max(settings.segmentBytes, checkpoint.bytes * CHECKPOINT_COPIES) ||
      (this.#eager && this.#tailBytes > 0 && lastIndex === this.#indexAtLastTick);
    if (!due && (++this.#ticks % REVIEW_TICKS !== 0 || lastIndex === this.#tidyAtIndex)) return;
    const { space } = this.#environment;
    const onDisk = settings.durability !== "memory";
    const tight = onDisk && space.tight;
    const mayRoll = !due && (tight || lastIndex === this.#indexAtLastReview);
    if (!due) this.#indexAtLastReview = lastIndex;
    const upkeep = planUpkeep({
      ...machine.liveData(),
      segments: log.segments,
      segmentBytes: settings.segmentBytes,
      laggards: tight ? { ...NO_LAGGARDS, present: laggards.present } : laggards,
      mayRoll,
      roomBytes: onDisk ? space.freeBytes : Infinity,
    });
    if (due || upkeep.bytes > checkpoint.bytes) this.#capture(upkeep);
    else if (mayRoll && !upkeep.unfinished) this.#tidyAtIndex = lastIndex;
  }

  #capture(upkeep: Capture["upkeep"]): void {
    const { log, machine } = this.#store;
    const last = log.segments[log.segments.length - 1];
    if (upkeep.dropped.has(last) || upkeep.packs.at(-1)?.at(-1) === last) log.roll();
    const writer = new SectionWriter();
    machine.save(writer);
    const data = machine.liveData();
    this.#captured = {
      checkpoint: { outline: log.outline(), state: writer.sections },
      logBytes: log.appendedBytes,
      upkeep,
      data: upkeep.packs.length > 0 ? { ...data, live: data.live.clone() } : data,
      waiters: this.#waiters.splice(0),
    };
  }

  #install(commitIndex: number): void {
    const captured = this.#captured;
    if (!captured || captured.checkpoint.outline.index > Math.min(commitIndex, this.#store.log.syncedIndex)) return;
    this.#captured = undefined;
    this.#writing = this.#write(captured).then(() => {
      this.#writing = undefined;
      for (const waiter of captured.waiters) waiter();
    }, this.#environment.failed);
  }

  async #write({ checkpoint: { outline, state }, logBytes, upkeep, data }: Capture): Promise<void> {
    const store = this.#store;
    const { disk, logDirectory } = store.files;
    const job = { ...data, disk, peers: this.#peers, cancelled: () => this.#cancelled };
    const gone = new Set(upkeep.dropped);
    const packed: Segment[] = [];
    for (const sources of upkeep.packs) {
      const segment = await packSegments(job, sources);
      if (!segment) return;
      packed.push(segment);
      for (const source of sources) gone.add(source);
    }
    const goneIndexes = new Set([...gone].map(({ firstIndex }) => firstIndex));
    const segments = [
      ...outline.segments.filter(({ firstIndex }) => !goneIndexes.has(firstIndex)),
      ...packed.map((segment) => segment.summary()),
    ].sort((one, other) => one.firstIndex - other.firstIndex);
    const checkpoint = { outline: { ...outline, segments }, state };
    await writeCheckpoint(disk, logDirectory, checkpoint);
    store.checkpoint = { index: outline.index, bytes: checkpointBytes(checkpoint), logBytes };
    store.log.exchange(gone, packed);
  }
}
