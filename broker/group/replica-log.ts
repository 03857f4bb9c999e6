import { firstCheckpoint, readCheckpoint, checkpointBytes } from "../log/checkpoint.ts";
import type { TermStart } from "../log/history.ts";
import { Log } from "../log/log.ts";
import type { Mark } from "../log/marks.ts";
import type { Slice } from "../model/bytes.ts";
import { entryLength, isIntactEntry, type EntryRun, type Member } from "../model/entry.ts";
import { SectionReader } from "../model/sections.ts";
import type { RaftLog } from "../raft/ports.ts";
import type { GroupEnvironment } from "./environment.ts";
import { applyEntry, type Machine } from "./machine.ts";
import type { ReplicaFiles } from "./replica-files.ts";

/** `sync` waits for the disk before an entry counts, `async` does not, and `memory` has no disk to wait for. */
export type Durability = "sync" | "async" | "memory";

export interface LogSettings<State extends Machine> {
  durability: Durability;
  segmentBytes: number;
  createMachine(): State;
}

export interface LogEvents {
  /** The log is further synced or marked. */
  advanced(): void;
  /** Entries that consensus asked for are in memory now. */
  loaded(): void;
  /** Whether a commit waits for the mark. */
  needsMark(): boolean;
  readFailed(error: Error): void;
}

/** What the latest durable checkpoint covers. */
export interface CheckpointSize {
  index: number;
  bytes: number;
  /** The log's `appendedBytes` at that entry; negative where it lies before the opening of the log. */
  logBytes: number;
}

/** A log, the state that it leads to, and the mark that vouches for its length. It is what consensus runs on. */
export class ReplicaLog<State extends Machine> implements RaftLog {
  log!: Log;
  machine!: State;
  checkpoint!: CheckpointSize;
  events: LogEvents | undefined;
  readonly files: ReplicaFiles<unknown>;
  readonly settings: LogSettings<State>;
  readonly #environment: GroupEnvironment;
  readonly #mark: Mark;
  #loading = false;

  constructor(environment: GroupEnvironment, files: ReplicaFiles<unknown>, mark: Mark, settings: LogSettings<State>) {
    this.#environment = environment;
    this.files = files;
    this.#mark = mark;
    this.settings = settings;
  }

  get firstIndex(): number {
    return this.log.firstIndex;
  }

  get lastIndex(): number {
    return this.log.lastIndex;
  }

  get syncedIndex(): number {
    return this.settings.durability === "sync" ? this.log.syncedIndex : this.log.lastIndex;
  }

  get markedIndex(): number {
    return this.settings.durability === "sync" ? this.#mark.savedIndex : this.log.lastIndex;
  }

  get members(): readonly Member[] {
    return this.log.history.members;
  }

  get membersIndex(): number {
    return this.log.history.membersIndex;
  }

  termStartAt(index: number): TermStart {
    return this.log.history.termStartAt(index);
  }

  entries(firstIndex: number): EntryRun | undefined {
    const run = this.log.reader.entries(firstIndex, this.log.lastIndex);
    if (!run && !this.#loading) void this.#load(firstIndex);
    return run;
  }

  append({ region, start, end }: Slice): void {
    for (let at = start; at < end; at += entryLength(region, at)) {
      if (!isIntactEntry(region, at, end)) throw new RangeError("an entry was damaged on its way from the leader");
    }
    for (let at = start; at < end; at += entryLength(region, at)) this.log.append(region, at);
    // The disk works while the entries are applied.
    this.log.flush();
    for (let at = start; at < end; at += entryLength(region, at)) applyEntry(this.machine, region, at);
  }

  appendMembers(term: number, members: readonly Member[]): void {
    this.log.appendMembers(term, members);
  }

  /** Builds the state from the checkpoint and the entries after it, of which those past `limitIndex` are dropped. */
  async open(limitIndex: number = Infinity): Promise<void> {
    const { disk, logDirectory: directory, identity } = this.files;
    const environment = this.#environment;
    const checkpoint = (await readCheckpoint(disk, directory)) ?? firstCheckpoint(identity.founders);
    const machine = this.settings.createMachine();
    if (checkpoint.state.length > 0) machine.load(new SectionReader(checkpoint.state));
    let replayedBytes = 0;
    this.log = await Log.open(
      {
        disk,
        directory,
        cache: environment.cache,
        segmentBytes: this.settings.segmentBytes,
        listener: { synced: () => this.#synced(), failed: (error) => environment.failed(error) },
      },
      {
        outline: checkpoint.outline,
        markIndex: this.#mark.index,
        limitIndex,
        replay: (region, at) => {
          replayedBytes += entryLength(region, at);
          applyEntry(machine, region, at);
        },
      },
    );
    this.machine = machine;
    this.checkpoint = { index: checkpoint.outline.index, bytes: checkpointBytes(checkpoint), logBytes: -replayedBytes };
    this.#mark.saved = () => this.events?.advanced();
    if (this.#mark.index < this.log.syncedIndex) this.#raiseMark();
  }

  /** Afterwards the mark vouches for no entry past `keptIndex`, so the log may be cut there. */
  async close(keptIndex: number = Infinity): Promise<void> {
    const mark = this.#mark;
    await this.log.close();
    mark.saved = undefined;
    if (mark.index <= keptIndex) return;
    mark.index = keptIndex;
    mark.indexTerm = this.termStartAt(keptIndex).term;
    mark.savedIndex = Math.min(mark.savedIndex, keptIndex);
    await this.#environment.marks.save(mark);
  }

  #synced(): void {
    this.#raiseMark();
    if (this.settings.durability === "sync") this.events?.advanced();
  }

  #raiseMark(): void {
    if (this.settings.durability === "memory") return;
    const mark = this.#mark;
    mark.index = this.log.syncedIndex;
    mark.indexTerm = this.termStartAt(mark.index).term;
    if (this.events?.needsMark()) void this.#environment.marks.save(mark);
    else this.#environment.marks.saveSoon(mark);
  }

  async #load(index: number): Promise<void> {
    this.#loading = true;
    try {
      await this.log.reader.load("lastIndex", index);
      this.#loading = false;
      this.events?.loaded();
    } catch (error) {
      this.#loading = false;
      this.events?.readFailed(error as Error);
    }
  }
}
