import { ByteReader } from "./byte-reader.ts";
import type { ByteWriter } from "./byte-writer.ts";
import type { Region } from "./bytes.ts";
import { beginRecord, RECORD_HEADER_BYTES, recordFlags, recordLength, RecordType } from "./records.ts";

/** A letter that is `redriven` is on its way back to the stream where it died. */
export type DeathReason = (typeof CAUSES_OF_DEATH)[number] | "redriven";
export const CAUSES_OF_DEATH = ["rejected", "delivery_limit", "expired", "maxlen"] as const;
/** On disk by position. */
const REASONS: readonly DeathReason[] = ["rejected", "delivery_limit", "expired", "maxlen", "redriven"];

export const DEAD_HEADER_PREFIX = "Millrace-Dead-";
export const DeadHeader = {
  reason: "Millrace-Dead-Reason",
  stream: "Millrace-Dead-Stream",
  subject: "Millrace-Dead-Subject",
  sequence: "Millrace-Dead-Sequence",
  consumer: "Millrace-Dead-Consumer",
  deliveries: "Millrace-Dead-Deliveries",
  hops: "Millrace-Dead-Hops",
  path: "Millrace-Dead-Path",
} as const;

/** Where a letter died. */
export interface LetterOrigin {
  stream: string;
  sequence: number;
  subject: string;
  consumer: string;
  deliveries: number;
}

/** Undefined for a message that is no dead letter. `header` gives the empty string for one that is missing. */
export function deathOf(header: (name: string) => string): { reason: string; origin: LetterOrigin } | undefined {
  const origin = {
    stream: header(DeadHeader.stream),
    sequence: Number(header(DeadHeader.sequence)),
    subject: header(DeadHeader.subject),
    consumer: header(DeadHeader.consumer),
    deliveries: Number(header(DeadHeader.deliveries)),
  };
  return origin.stream === "" ? undefined : { reason: header(DeadHeader.reason), origin };
}

/** A message that has to reach another stream. Its body stays where the log has it. */
export interface DeadLetter {
  /** Rises within a stream. */
  number: number;
  sequence: number;
  bytes: number;
  reason: DeathReason;
  deliveries: number;
  /** Empty if no consumer was waiting for it. */
  consumer: string;
  /** Letters of a route leave in order: empty for the stream's, a consumer's name, or a `returnRoute`. */
  route: string;
  /** A subject, or for a return route a stream. */
  target: string;
}

export const STREAM_ROUTE = "";

/** In one request. Each letter may have to be read from the disk while the stream waits. */
export const MAX_REDRIVEN = 1024;

/** No consumer's name has a `>`. */
export const returnRoute = (stream: string): string => `>${stream}`;
export const isReturnRoute = (route: string): boolean => route.startsWith(">");

export interface DeadLetterStatus {
  waiting: number;
  bytes: number;
  /** Why some of them cannot leave. */
  problem?: string;
}

/** The next letters of a route. */
export interface Parcel {
  /** Message records in base64, with the letters' numbers in place of sequences. */
  records: string;
  /** Of the last letter, which `records` leaves out if a cycle ends with it. */
  upTo: number;
  /** The numbers of those that are left out. */
  ended: number[];
}

export function writeDeadLetter(writer: ByteWriter, letter: DeadLetter): number {
  const texts = [letter.consumer, letter.route, letter.target];
  const variableBytes = texts.reduce((sum, text) => sum + 4 + Buffer.byteLength(text), 24);
  const at = beginRecord(writer, RecordType.deadLetter, REASONS.indexOf(letter.reason), 0, 0, variableBytes);
  writer.f64(letter.number);
  writer.f64(letter.sequence);
  writer.u32(letter.bytes);
  writer.u32(letter.deliveries);
  for (const text of texts) writer.sizedText(text);
  return at;
}

export function readDeadLetter(region: Region, at: number): DeadLetter {
  const reader = new ByteReader().open(region, at + RECORD_HEADER_BYTES, at + recordLength(region, at));
  const reason = REASONS.at(recordFlags(region, at));
  if (!reason) throw new RangeError("a dead letter has an unknown reason");
  return {
    reason,
    number: reader.f64(),
    sequence: reader.f64(),
    bytes: reader.u32(),
    deliveries: reader.u32(),
    consumer: reader.sizedText(),
    route: reader.sizedText(),
    target: reader.sizedText(),
  };
}
