import { join } from "node:path";
import type { Logger } from "pino";
import { BLOCK_BYTES, BlockContent, reaching } from "../log/block.ts";
import { CHECKPOINT_FILE } from "../log/checkpoint.ts";
import { DamageError } from "../log/file-header.ts";
import { LostError } from "../log/log-reader.ts";
import { segmentSource, type MessageSource } from "../log/message-source.ts";
import { segmentFileName, type Segment } from "../log/segment.ts";
import { compareTwins } from "../log/twin-file.ts";
import { ByteWriter } from "../model/byte-writer.ts";
import { entryIndex } from "../model/entry.ts";
import type { SequenceRange } from "../model/info.ts";
import { messageSequence, recordLength } from "../model/records.ts";
import { Checkpointer } from "./checkpointer.ts";
import type { GroupEnvironment } from "./environment.ts";
import type { Machine } from "./machine.ts";
import type { ReplicaLog } from "./replica-log.ts";

/** How often the other replicas are asked again for messages that none of them had. */
const RETRY_TICKS = 20;

/** Finds damage in a replica's files, has it rewritten from the other replicas, and gives them the same help. */
export class Mender {
  readonly checkpointer: Checkpointer;
  closed = false;
  readonly #environment: GroupEnvironment;
  readonly #store: ReplicaLog<Machine>;
  readonly #logger: Logger;
  #mending: Promise<void> | undefined;
  #asking = false;
  #ticks = 0;

  constructor(environment: GroupEnvironment, store: ReplicaLog<Machine>, eager: boolean, logger: Logger) {
    this.#environment = environment;
    this.#store = store;
    this.#logger = logger;
    this.checkpointer = new Checkpointer(environment, store, eager, () => this.#peers());
  }

  /** Messages that are still in the stream, and that this replica cannot give. */
  get lost(): SequenceRange[] {
    return this.#store.log.segments.flatMap((segment) => this.#lostIn(segment));
  }

  /** Whether damage is known that has not been made good. */
  get damaged(): boolean {
    return this.#store.log.segments.some((segment) => segment.damaged || this.#lostIn(segment).length > 0);
  }

  get idle(): boolean {
    return !this.#mending && !this.#asking && this.checkpointer.idle && !this.damaged;
  }

  tick(): void {
    if (this.#ticks++ % RETRY_TICKS !== 0 || this.#mending || this.#asking) return;
    const { segments } = this.#store.log;
    const damaged = segments.find((segment) => segment.damaged);
    if (damaged) void this.mend(new DamageError(damaged.path, "it is missing or has bad bytes"));
    else if (segments.some((segment) => this.#lostIn(segment).length > 0)) void this.#askAgain();
  }

  /** After a failed read. Resolves to whether another try is worth it. */
  async mend(error: Error): Promise<boolean> {
    if (!(error instanceof DamageError)) {
      if (!(error instanceof LostError)) this.#logger.error(`Cannot read: ${error.message}`);
      return false;
    }
    if (this.closed) return false;
    if (!this.#mending) {
      this.#logger.error(`${error.message}. Repairing it`);
      this.#environment.counters.damageFound++;
    }
    await this.#repair();
    return true;
  }

  /** Reads all that is stored, or just one file, and repairs what is bad. Yields the bytes of each read. */
  async *scrub(only?: string): AsyncGenerator<number> {
    const { log, files } = this.#store;
    try {
      if ((only ?? CHECKPOINT_FILE) === CHECKPOINT_FILE) yield await this.#checkCheckpoint();
      for (const segment of log.segments.filter((each) => (only ?? segmentFileName(each)) === segmentFileName(each))) {
        const current = (): boolean => !this.closed && this.#store.log === log && log.segments.includes(segment);
        try {
          const blocks = current() ? [...(segment.blocks ?? (await segment.readBlocks()))] : [];
          for (const block of blocks) {
            if (!current() || block.lastIndex > log.syncedIndex || block.length === 0) break;
            await segment.readContent(block);
            yield block.length;
          }
        } catch (error) {
          if (current()) void this.mend(error as Error);
        }
      }
    } catch (error) {
      if (!this.closed) this.#logger.error(`Cannot check ${files.logDirectory}: ${(error as Error).message}`);
    }
  }

  /** For another replica: the committed messages of the first block that has one from this sequence on. */
  async supply(sequence: number, commitIndex: number): Promise<Buffer> {
    const { log, machine } = this.#store;
    const records = new ByteWriter();
    const { live } = machine.liveData();
    let first = live.next(sequence);
    for (const [from, to] of this.lost) if (from <= first && first <= to) first = live.next(to + 1);
    if (first === 0) return records.take();
    const segment = reaching(log.segments, "lastSequence", first);
    const copyCommitted = ({ region, entryOffsets, messageOffsets }: BlockContent): void => {
      // An entry that is still open has the index 0.
      const isPending = (at: number): boolean => (entryIndex(region, at) || Infinity) > commitIndex;
      const end = (segment.packed ? undefined : entryOffsets.find(isPending)) ?? Infinity;
      for (const at of messageOffsets) if (at < end) records.copy(region, at, at + recordLength(region, at));
    };
    try {
      copyCommitted((await log.reader.load("lastSequence", first)).content);
    } catch (error) {
      if (this.#store.log !== log) return records.take();
      void this.mend(error as Error);
      // The asker's copy of the block may be bad in other places than this one.
      const source = segmentSource(segment);
      for (let content = await source(first); content && records.length < BLOCK_BYTES;) {
        copyCommitted(content);
        content = await source(content.lastSequence + 1);
      }
    }
    return records.take();
  }

  #repair(): Promise<void> {
    return (this.#mending ??= this.checkpointer.demand().then(() => {
      const { lost } = this;
      this.#mending = undefined;
      if (this.#store.log.segments.some((segment) => segment.damaged)) return;
      if (lost.length > 0)
        return this.#logger.error({ lost }, "No replica within reach has a good copy of these messages");
      this.#logger.info("Repaired the damage");
      this.#environment.counters.repairs++;
    }));
  }

  async #checkCheckpoint(): Promise<number> {
    const { files, checkpoint } = this.#store;
    const path = join(files.logDirectory, CHECKPOINT_FILE);
    const { sections, damage } = await compareTwins(files.disk, path, "MRCP");
    // A file that was replaced while it was read looks damaged.
    if (this.checkpointer.busy || this.#store.checkpoint !== checkpoint) return 0;
    const missing = !sections && checkpoint.index > 0;
    if (damage.length > 0 || missing) void this.mend(damage.at(0) ?? new DamageError(path, "it is missing"));
    return 2 * checkpoint.bytes;
  }

  async #askAgain(): Promise<void> {
    this.#asking = true;
    for (const segment of [...this.#store.log.segments]) {
      for (const [first, last] of this.#lostIn(segment)) {
        const { live } = this.#store.machine.liveData();
        const wanted = (sequence: number): boolean => first <= sequence && sequence <= last && live.has(sequence);
        for (const content of await Promise.all(this.#peers().map((peer) => peer(first)))) {
          if (content?.messageOffsets.some((at) => wanted(messageSequence(content.region, at)))) segment.damaged = true;
        }
      }
    }
    this.#asking = false;
    if (this.#store.log.segments.some((segment) => segment.damaged)) await this.#repair();
  }

  #lostIn({ packed }: Segment): SequenceRange[] {
    if (!packed?.lost.length) return [];
    const { live } = this.#store.machine.liveData();
    return packed.lost
      .map(([first, last]): SequenceRange => [live.next(first), live.previous(last)])
      .filter(([first, last]) => first !== 0 && first <= last);
  }

  #peers(): MessageSource[] {
    const { broker: self, network } = this.#environment;
    const { group, epoch } = this.#store.files.identity;
    return this.#store.members
      .filter(({ broker }) => broker !== self)
      .map(({ broker }) => async (sequence) => {
        const records = await network.fetchMessages(broker, { group, epoch, sequence });
        return records.length > 0 ? BlockContent.ofRecords(records) : undefined;
      });
  }
}
