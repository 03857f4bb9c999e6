import { mayCapture } from "../consumer/audience.ts";
import type { ConsumerSet } from "../consumer/consumer-set.ts";
import type { ConsumerContext } from "../consumer/context.ts";
import { Deaths } from "../consumer/deaths.ts";
import type { Queue } from "../consumer/queue/queue.ts";
import type { Host } from "../host/host.ts";
import { ByteWriter } from "../model/byte-writer.ts";
import type { Slice } from "../model/bytes.ts";
import type { BrokerError } from "../model/errors.ts";
import type { GroupInfo, SequenceRange } from "../model/info.ts";
import type { LinkProgress } from "../model/origin-status.ts";
import type { StreamSink } from "../model/outputs.ts";
import type { Journal, MessageRecord } from "../model/records.ts";
import type { StreamDefinition } from "../model/stream-config.ts";
import type { SubjectSpace } from "../routing/subject-space.ts";
import { Arrivals } from "../stream/arrivals.ts";
import type { Contents } from "../stream/contents.ts";
import { HeldOutputs } from "./held-outputs.ts";
import type { StreamMachine } from "./stream-machine.ts";
import type { Tenure } from "./tenure.ts";

/** Reading this many messages takes some milliseconds, after which other work gets its turn. */
const READS_PER_TURN = 8192;

/** What a stream's leader needs of the broker around it. */
export interface StreamSurroundings {
  host: Host;
  space: SubjectSpace;
  sink: StreamSink;
  /** For a log that has none yet. */
  firstDefinition: StreamDefinition;
  clustered: boolean;
  lackOfRoom(bytes: number): BrokerError | undefined;
  /** Why no more may be stored, beyond these bytes that are on their way to the disk. */
  fullDisk(unwrittenBytes: number): BrokerError | undefined;
  describeGroup(leaderSinceMicros: number): GroupInfo;
  /** `preferred` is a broker's name. Resolves once another replica may lead. */
  handOver(preferred: string | undefined): Promise<void>;
  /** After a failed read. Resolves to whether another try is worth it. */
  mend(error: Error): Promise<boolean>;
  /** Messages that are still in the stream and cannot be read. */
  lost(): SequenceRange[];
  /** Keeps the messages that are stored now readable for some seconds. */
  pin(): void;
}

/** What a stream's links wait for. `ended` comes at once, and the others when they are committed. */
export type Watchers = Record<"configured" | "deadLetters" | "holders" | "ended", (() => void)[]>;

/** Gives the pure deciders their clock, their messages and their listeners. */
export class LeaderContext implements ConsumerContext {
  readonly contents: Contents;
  readonly consumers: ConsumerSet;
  readonly journal: Journal;
  readonly scratch: Journal;
  readonly outputs: HeldOutputs;
  readonly watchers: Watchers = { configured: [], deadLetters: [], holders: [], ended: [] };
  readonly deaths: Deaths = new Deaths(this, () => this.announce("deadLetters"));
  /** By route, why its dead letters cannot leave. */
  readonly letterProblems: Map<string, string> = new Map();
  /** By link, how the stream's mirror or sources are doing. */
  readonly copying: Map<string, LinkProgress> = new Map();
  readonly arrivals: Arrivals = new Arrivals();
  queue: Queue | undefined;
  readonly #tenure: Tenure;
  readonly #around: StreamSurroundings;
  readonly #sinceMicros: number;
  /** 0 until somebody asks in this turn. */
  #nowMicros = 0;
  #readsLeft = READS_PER_TURN;

  constructor(tenure: Tenure, machine: StreamMachine, around: StreamSurroundings) {
    const scratch = new ByteWriter();
    this.#tenure = tenure;
    this.#around = around;
    this.contents = machine.contents;
    this.consumers = machine.consumers;
    this.journal = tenure;
    this.scratch = {
      writer: () => (scratch.reset(), scratch),
      written: (at) => machine.apply(scratch.region, at),
    };
    this.outputs = new HeldOutputs(around.sink, machine.counters, tenure.wake);
    this.#sinceMicros = this.nowMicros;
  }

  get nowMicros(): number {
    if (this.#nowMicros === 0) {
      this.#nowMicros = Math.floor(this.#around.host.clock.nowMs() * 1000);
      this.#tenure.wake();
    }
    return this.#nowMicros;
  }

  get mayDeliver(): boolean {
    return !this.outputs.full && !this.#tenure.full;
  }

  get fullDisk(): BrokerError | undefined {
    return this.#around.fullDisk(this.#tenure.uncommittedBytes);
  }

  /** While letters leave, a burst of expiry keeps clear of the bound, where publishes would be refused. */
  get holdsExpiry(): boolean {
    return this.contents.outbox.load >= (this.letterProblems.size > 0 ? 1 : 0.5);
  }

  get unreadable(): SequenceRange[] {
    return this.#around.lost();
  }

  announce(event: Exclude<keyof Watchers, "ended">): void {
    const { clock } = this.#around.host;
    // Not while outputs are being released, since a watcher may ask for more.
    const release = (): void => clock.atTurnEnd(() => this.watchers[event].forEach((watcher) => watcher()));
    this.outputs.hold({ release, discard: () => {} });
  }

  /** Renews the time and the allowance of reads. */
  renew(): void {
    this.#nowMicros = 0;
    this.#readsLeft = READS_PER_TURN;
  }

  read(sequence: number, into: MessageRecord): boolean {
    return this.#readsLeft-- > 0 && this.#tenure.log.reader.readMessage(sequence, into);
  }

  isNeeded(sequence: number, subject: Slice): boolean {
    return this.consumers.isNeeded(sequence, subject);
  }

  lackOfRoom(bytes: number): BrokerError | undefined {
    return this.#around.lackOfRoom(bytes);
  }

  hasListener(target: Slice): boolean {
    return this.#around.space.hasListener(target) || this.isCaptured(target);
  }

  isCaptured(target: Slice): boolean {
    return this.#around.space.hasService(target) && mayCapture(target.text(), this.contents.config);
  }

  hasExactListener(subject: string, queue: string): boolean {
    const { space } = this.#around;
    if (space.hasExactListener(subject, queue)) return true;
    return queue === "" && space.hasExactService(subject) && mayCapture(subject, this.contents.config);
  }

  watchExact(subject: string, changed: () => void): () => void {
    return this.#around.space.watchExact(subject, changed);
  }

  isCongested(target: Slice, cleared: () => void): boolean {
    const gate = this.#around.space.congestion(target);
    gate?.whenOpen(cleared);
    return gate !== undefined || this.outputs.isBacklogged(target, cleared);
  }

  describeGroup(): GroupInfo {
    return this.#around.describeGroup(this.#sinceMicros);
  }

  newId(): string {
    return this.#around.host.random.id();
  }

  fraction(): number {
    return this.#around.host.random.fraction();
  }
}
