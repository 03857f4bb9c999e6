import type { Logger } from "pino";
import { firstCheckpoint, readCheckpoint, checkpointBytes } from "../log/checkpoint.ts";
import type { TermStart } from "../log/history.ts";
import { Log } from "../log/log.ts";
import type { Mark } from "../log/marks.ts";
import type { Slice } from "../model/bytes.ts";
import { entryLength, isBehind, isIntactEntry, type EntryRun, type LogPosition, type Member } from "../model/entry.ts";
import { SectionReader } from "../model/sections.ts";
import type { RaftLog } from "../raft/ports.ts";
import { reportMended, type GroupEnvironment } from "./environment.ts";
import { applyEntry, type Machine } from "./machine.ts";
import type { ReplicaFiles } from "./replica-files.ts";

/** `sync` waits for the disk before an entry counts, `async` does not, and `memory` has no disk to wait for. */
export type Durability = "sync" | "async" | "memory";

export interface LogSettings<State extends Machine> {
  logger: Logger;
  durability: Durability;
  segmentBytes: number;
  createMachine(): State;
  /** The machine has caught up with the log, so what it applies from here on is new. */
  recovered?(machine: State): void;
}

export interface LogEvents {
  /** The log is further synced or marked. */
  advanced(): void;
  /** Entries that consensus asked for are in memory now. */
  loaded(): void;
  /** Work on its files has been asked for, which goes by ticks. */
  needsTicks(): void;
  /** Whether a commit waits for the mark. */
  needsMark(): boolean;
  /** Resolves when it is worth reading that entry again. */
  readFailed(error: Error, index: number): Promise<void>;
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
  shortOf: LogPosition | undefined;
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
    if (this.settings.durability !== "sync") return this.log.lastIndex;
    return this.shortOf ? 0 : this.#mark.savedIndex;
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
    const { counters, host } = environment;
    const { logger, durability } = this.settings;
    const checkpoint =
      (await readCheckpoint(disk, directory, reportMended(logger, counters))) ?? firstCheckpoint(identity.founders);
    const mark = { term: this.#mark.indexTerm, index: this.#mark.index };
    let shortOf: LogPosition | undefined;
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
        stopwatch: durability === "memory" ? undefined : { clock: host.clock, latencies: counters.syncs },
      },
      {
        outline: checkpoint.outline,
        mark,
        limitIndex,
        replay: (region, at) => {
          replayedBytes += entryLength(region, at);
          applyEntry(machine, region, at);
        },
        short: (damage, members) => {
          if (members.length > 0 && members.every(({ replica }) => replica === identity.replica)) throw damage;
          shortOf = mark;
          if (this.shortOf) return;
          logger.error(`${damage.message}. The rest will be fetched from the other replicas`);
          counters.damageFound++;
        },
      },
    );
    this.machine = machine;
    this.settings.recovered?.(machine);
    if (this.shortOf && !shortOf) this.#madeWhole();
    this.shortOf = shortOf;
    this.checkpoint = { index: checkpoint.outline.index, bytes: checkpointBytes(checkpoint), logBytes: -replayedBytes };
    this.#mark.saved = () => this.events?.advanced();
    // The log may have gone on in a later term, below the index of a mark that it once fell short of.
    if (this.#mark.index > this.log.syncedIndex) this.#mark.savedIndex = 0;
    if (this.#mark.index !== this.log.syncedIndex || this.#mark.savedIndex !== this.#mark.index) this.#raiseMark();
  }

  /** Afterwards the mark vouches for no entry past `keptIndex`, so the log may be cut there. */
  async close(keptIndex: number = Infinity): Promise<void> {
    const mark = this.#mark;
    await this.log.close();
    mark.saved = undefined;
    if (mark.index <= keptIndex || this.shortOf) return;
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
    const synced = { term: this.termStartAt(this.log.syncedIndex).term, index: this.log.syncedIndex };
    if (this.shortOf) {
      if (isBehind(synced, this.shortOf)) return;
      this.shortOf = undefined;
      this.#madeWhole();
    }
    mark.index = synced.index;
    mark.indexTerm = synced.term;
    mark.lastSequence = this.machine.lastSequence;
    if (this.events?.needsMark()) void this.#environment.marks.save(mark);
    else this.#environment.marks.saveSoon(mark);
  }

  #madeWhole(): void {
    this.#mark.savedIndex = 0;
    this.#environment.counters.repairs++;
    this.settings.logger.info("The log is whole again");
  }

  async #load(index: number): Promise<void> {
    this.#loading = true;
    try {
      await this.log.reader.load("lastIndex", index);
    } catch (error) {
      await this.events?.readFailed(error as Error, index);
    }
    this.#loading = false;
    this.events?.loaded();
  }
}
