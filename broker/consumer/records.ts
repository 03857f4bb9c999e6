import type { ByteWriter } from "../model/byte-writer.ts";
import type { Region } from "../model/bytes.ts";
import type { ConsumerConfig } from "../model/consumer-config.ts";
import { beginRecord, logJson, readJsonRecord, RecordType, writeJsonRecord, type Journal } from "../model/records.ts";
import { SectionReader } from "../model/sections.ts";

export interface ConsumerDefinition {
  id: number;
  config: ConsumerConfig;
  createdMicros: number;
  /** A mirror made it after a consumer of its origin, and no client has changed it since. */
  copied?: boolean;
}

/** Where a consumer's first deliveries go on from. */
export interface SelectorState {
  /** Nothing up to here is still to be delivered for the first time, unless it is held. */
  cursor: number;
  pending: number;
  /** There is no match between the cursor and this sequence. */
  searchFrom: number;
  /** Up to `upTo`, only these sequences count: a `SequenceSet` in base64. */
  listed?: { sequences: string; upTo: number };
  /** Up to `upTo`, these were held back and are all that is owed. Missing if none ever was. */
  held?: { sequences: string; upTo: number };
}

export interface Repositioning {
  id: number;
  selector: SelectorState;
  /** Whether the consumer also forgets its deliveries. */
  afresh: boolean;
}

export const Outcome = { acked: 0, ackedUpTo: 1, exhausted: 2 } as const;
export type Outcome = (typeof Outcome)[keyof typeof Outcome];

/**
 * A step in the life of one message of one consumer: the consumer's id (u32), a count (u32), the sequence and a time
 * (f64 each). `delivered` has the number of deliveries; `settled` has its outcome in the flags; `postponed` has the
 * time at which a nak brings the message back, with the flag set, or else the time of a sign of progress.
 * `heldBack` says that the first delivery must wait while later messages go on, and counts how many of the next
 * sequences wait too.
 */
type StepType = (typeof RecordType)["delivered" | "settled" | "postponed" | "heldBack"];

export function writeStep(
  journal: Journal,
  type: StepType,
  flags: number,
  id: number,
  count: number,
  sequence: number,
  micros: number,
): void {
  const writer = journal.writer();
  const at = beginRecord(writer, type, flags, 0, 24, 0);
  const view = writer.region.view;
  view.setUint32(at + 8, id, true);
  view.setUint32(at + 12, count, true);
  view.setFloat64(at + 16, sequence, true);
  view.setFloat64(at + 24, micros, true);
  journal.written(at);
}

export const stepConsumer = (region: Region, at: number): number => region.view.getUint32(at + 8, true);
export const stepCount = (region: Region, at: number): number => region.view.getUint32(at + 12, true);
export const stepSequence = (region: Region, at: number): number => region.view.getFloat64(at + 16, true);
export const stepMicros = (region: Region, at: number): number => region.view.getFloat64(at + 24, true);

export function writeDefinition(journal: Journal, definition: ConsumerDefinition): void {
  logJson(journal, RecordType.consumerConfig, definition);
}

export function writeRepositioning(journal: Journal, repositioning: Repositioning): void {
  logJson(journal, RecordType.consumerPosition, repositioning);
}

export function writeDeletion(journal: Journal, id: number): void {
  logJson(journal, RecordType.consumerDeleted, id);
}

/** A whole consumer as a checkpoint has it, which is how a restore brings one in. */
export function writeConsumerState(writer: ByteWriter, sections: readonly Buffer[]): number {
  const texts = sections.map((section) => section.toString("base64"));
  return writeJsonRecord(writer, RecordType.consumerState, texts);
}

export function readConsumerState(region: Region, at: number): SectionReader {
  return new SectionReader((readJsonRecord(region, at) as string[]).map((text) => Buffer.from(text, "base64")));
}
