import { writeDefinition, writeRepositioning } from "../consumer/records.ts";
import type { BlockCache } from "../log/block-cache.ts";
import { firstCheckpoint } from "../log/checkpoint.ts";
import { Log } from "../log/log.ts";
import { intactEntries } from "../log/message-source.ts";
import { readSegmentFile, type Survey } from "../log/survey.ts";
import type { SequenceRange } from "../model/info.ts";
import { logJson, messageSequence, RecordType, type Journal } from "../model/records.ts";
import type { StreamDefinition } from "../model/stream-config.ts";
import { Importer } from "../stream/importer.ts";
import { Remains } from "./remains.ts";
import type { ReplicaFiles } from "./replica-files.ts";
import { SalvagedPositions } from "./salvaged-positions.ts";
import { StreamMachine } from "./stream-machine.ts";

/** A stream reports no more ranges than this; the last one then stands for all the rest. */
const MAX_LOST_RANGES = 1000;

export interface SalvageJob {
  survey: Survey;
  /** What the mark says that the old log had reached. */
  markedSequence: number;
  /** A replica with an empty log. */
  target: ReplicaFiles<unknown>;
  definition: StreamDefinition;
  cache: BlockCache;
  segmentBytes: number;
}

export interface Salvaged {
  messages: number;
  consumers: number;
  lost: SequenceRange[];
}

/** Writes a new log with every message that can still be read. Consumers go on from their ack floors. */
export async function salvage(job: SalvageJob): Promise<Salvaged> {
  const { survey, target, definition } = job;
  const { disk } = target;
  const remains = await Remains.of(disk, survey);
  remains.reach(job.markedSequence);
  const output = await NewLog.open(job);
  const { contents } = output.machine;
  const importer = new Importer(contents, output);

  logJson(output, RecordType.streamConfig, definition);
  const consumers = [...remains.consumers.values()].sort((one, other) => one.definition.id - other.definition.id);
  for (const { definition: consumer, floor = 0 } of consumers) {
    writeDefinition(output, consumer);
    writeRepositioning(output, {
      id: consumer.id,
      selector: { cursor: floor, pending: 0, searchFrom: 0 },
      afresh: true,
    });
  }
  const { outbox } = remains;
  const positions = new SalvagedPositions(remains, definition.config);
  const missing = remains.live.union(outbox.pinned);
  for (const file of survey.files) {
    for (const { region, messageOffsets } of intactEntries(await readSegmentFile(disk, file), file.firstIndex)) {
      for (const at of messageOffsets) {
        const sequence = messageSequence(region, at);
        if (sequence <= contents.lastSequence || !missing.delete(sequence)) continue;
        positions.note(importer.message(region, at));
        const dueMicros = remains.timetable.dueOf(sequence);
        if (dueMicros > 0) importer.schedule({ sequence, dueMicros });
        if (!remains.live.has(sequence)) importer.retire();
      }
      if (output.full) await output.sync();
    }
  }

  for (const route of outbox.routes()) {
    for (const letter of outbox.letters(route)) if (!missing.has(letter.sequence)) importer.deadLetter(letter);
  }

  const lost = [...remains.gaps];
  for (let sequence = missing.next(0); sequence !== 0; sequence = missing.next(sequence + 1)) {
    const last = lost.at(-1);
    if (last?.[1] === sequence - 1) last[1] = sequence;
    else lost.push([sequence, sequence]);
  }
  lost.sort(([one], [other]) => one - other);
  const rest = lost.splice(MAX_LOST_RANGES);
  if (rest.length > 0) lost.push([rest[0][0], rest[rest.length - 1][1]]);
  const { lastSequence, lastTimeMicros } = remains;
  importer.end({ lastSequence, lastTimeMicros, lost, positions: positions.list() });
  await output.sync();
  await output.log.close();
  return { messages: contents.live.size, consumers: consumers.length, lost };
}

/** A log that is written without consensus, all in term 1. */
class NewLog implements Journal {
  readonly machine = new StreamMachine(0);
  log!: Log;
  #syncing: { resolve(): void; reject(error: Error): void } | undefined;

  static async open({ target, cache, segmentBytes }: SalvageJob): Promise<NewLog> {
    const output = new NewLog();
    const listener = {
      synced: (index: number) => (index === output.log.lastIndex ? output.#syncing?.resolve() : undefined),
      failed: (error: Error) => output.#syncing?.reject(error),
    };
    const { outline } = firstCheckpoint(target.identity.founders);
    output.log = await Log.open(
      { disk: target.disk, directory: target.logDirectory, cache, segmentBytes, listener },
      { outline, mark: { term: 0, index: 0 }, limitIndex: Infinity, replay: () => {}, short: () => {} },
    );
    return output;
  }

  get full(): boolean {
    return this.log.blockFull;
  }

  writer(): ReturnType<Journal["writer"]> {
    return this.log.writer();
  }

  written(at: number): void {
    this.machine.apply(this.log.written(), at);
  }

  sync(): Promise<void> {
    this.log.seal(1, this.machine.lastSequence);
    this.log.flush();
    return new Promise((resolve, reject) => (this.#syncing = { resolve, reject }));
  }
}
