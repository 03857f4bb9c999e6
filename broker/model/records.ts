import type { ByteWriter } from "./byte-writer.ts";
import { EMPTY_REGION, Region, Slice, type ByteString } from "./bytes.ts";
import { parseJson, writeJson } from "./json.ts";
import { StoredMessage } from "./message.ts";

/**
 * A record is one outcome that a leader decided. Each starts with its type (u8), flags (u8), a u16 that the type may
 * use, and its whole length (u32). The numbers below are on disk and never change.
 */
export const RecordType = {
  message: 1,
  removal: 2,
  removeAll: 3,
  streamConfig: 4,
  consumerConfig: 5,
  consumerPosition: 6,
  consumerDeleted: 7,
  delivered: 8,
  settled: 9,
  postponed: 10,
  duties: 11,
  catalogChange: 12,
  consumerState: 13,
  streamEnd: 14,
  linkPosition: 15,
  deadLetter: 16,
  lettersDispatched: 17,
  heldBack: 18,
  scheduled: 20,
} as const;
export type RecordType = (typeof RecordType)[keyof typeof RecordType];

export const RECORD_HEADER_BYTES = 8;

export function recordType(region: Region, at: number): number {
  return region.view.getUint8(at);
}

export function recordFlags(region: Region, at: number): number {
  return region.view.getUint8(at + 1);
}

export function recordLength(region: Region, at: number): number {
  return region.view.getUint32(at + 4, true);
}

/** Writes the header and claims `fixedBytes` after it. The caller appends `variableBytes`. Returns the start. */
export function beginRecord(
  writer: ByteWriter,
  type: RecordType,
  flags: number,
  extra: number,
  fixedBytes: number,
  variableBytes: number,
): number {
  const at = writer.claim(RECORD_HEADER_BYTES + fixedBytes);
  const view = writer.region.view;
  view.setUint32(at, type | (flags << 8) | (extra << 16), true);
  view.setUint32(at + 4, RECORD_HEADER_BYTES + fixedBytes + variableBytes, true);
  return at;
}

export function writeJsonRecord(writer: ByteWriter, type: RecordType, value: unknown): number {
  const json = Buffer.from(writeJson(value));
  const at = beginRecord(writer, type, 0, 0, 0, json.length);
  writer.bytes(json);
  return at;
}

function recordBody(region: Region, at: number): Buffer {
  return region.bytes.subarray(at + RECORD_HEADER_BYTES, at + recordLength(region, at));
}

export function readJsonRecord(region: Region, at: number): unknown {
  return parseJson(recordBody(region, at).toString());
}

/** A flag that has a field adds it after the fixed part, in this order; later flags add theirs after these. */
const HAS_ID = 1;
const HAS_EXPIRY = 2;
const IS_MARKER = 4;
const HAS_DUE_TIME = 8;
const MESSAGE_FIXED_BYTES = 24;

/** A message record, read in place or about to be written. Instances are reused. */
export class MessageRecord extends StoredMessage {
  /** The subject's latest message when this one was stored; 0 for none or unknown. */
  previousSequence = 0;
  /** Within the header block; empty for none. */
  readonly id: Slice = new Slice();
  /** 0 leaves it to the stream's max age, and Infinity exempts it from that too. */
  expiresMicros = 0;
  /** Consumers do not get it before this time; 0 for at once. */
  dueMicros = 0;
  /** Stands for a subject whose last message expired. */
  marker = false;
  /** Where it was read. The bytes there never change. */
  region: Region = EMPTY_REGION;
  offset = 0;

  static of(subject: Slice, headers: ByteString, body: Buffer = EMPTY_REGION.bytes): MessageRecord {
    const message = new MessageRecord();
    const payload = new Region(Buffer.concat([Buffer.from(headers, "latin1"), body]));
    message.subject.pointAt(subject);
    message.payload.set(payload, 0, payload.bytes.length);
    message.headerLength = headers.length;
    return message;
  }

  read(region: Region, at: number): this {
    const view = region.view;
    const flags = view.getUint8(at + 1);
    if (this.region !== region) this.region = region;
    this.offset = at;
    this.sequence = view.getFloat64(at + 8, true);
    this.timeMicros = view.getFloat64(at + 16, true);
    this.previousSequence = sequenceAt(this.sequence, view.getUint32(at + 24, true));
    this.headerLength = view.getUint32(at + 28, true);
    this.marker = (flags & IS_MARKER) !== 0;
    let position = at + RECORD_HEADER_BYTES + MESSAGE_FIXED_BYTES;
    let idOffset = 0;
    let idLength = 0;
    if (flags & HAS_ID) {
      idOffset = view.getUint16(position, true);
      idLength = view.getUint16(position + 2, true);
      position += 4;
    }
    this.expiresMicros = 0;
    if (flags & HAS_EXPIRY) {
      this.expiresMicros = view.getFloat64(position, true);
      position += 8;
    }
    this.dueMicros = 0;
    if (flags & HAS_DUE_TIME) {
      this.dueMicros = view.getFloat64(position, true);
      position += 8;
    }
    const payloadStart = position + view.getUint16(at + 2, true);
    this.subject.set(region, position, payloadStart);
    this.payload.set(region, payloadStart, at + view.getUint32(at + 4, true));
    this.id.set(region, payloadStart + idOffset, payloadStart + idOffset + idLength);
    return this;
  }

  write(writer: ByteWriter): number {
    const { subject, payload, id } = this;
    const flags =
      (id.length > 0 ? HAS_ID : 0) |
      (this.expiresMicros > 0 ? HAS_EXPIRY : 0) |
      (this.marker ? IS_MARKER : 0) |
      (this.dueMicros > 0 ? HAS_DUE_TIME : 0);
    const variableBytes =
      (flags & HAS_ID ? 4 : 0) +
      (flags & HAS_EXPIRY ? 8 : 0) +
      (flags & HAS_DUE_TIME ? 8 : 0) +
      subject.length +
      payload.length;
    const at = beginRecord(writer, RecordType.message, flags, subject.length, MESSAGE_FIXED_BYTES, variableBytes);
    const view = writer.region.view;
    view.setFloat64(at + 8, this.sequence, true);
    view.setFloat64(at + 16, this.timeMicros, true);
    view.setUint32(at + 24, distanceTo(this.sequence, this.previousSequence), true);
    view.setUint32(at + 28, this.headerLength, true);
    if (flags & HAS_ID) {
      writer.u16(id.start - payload.start);
      writer.u16(id.length);
    }
    if (flags & HAS_EXPIRY) writer.f64(this.expiresMicros);
    if (flags & HAS_DUE_TIME) writer.f64(this.dueMicros);
    writer.slice(subject);
    writer.slice(payload);
    return at;
  }
}

export function messageSequence(region: Region, at: number): number {
  return region.view.getFloat64(at + 8, true);
}

export const RemovalReason = {
  deleted: 1,
  purged: 2,
  rolledUp: 3,
  expired: 4,
  streamLimit: 5,
  subjectLimit: 6,
  consumed: 7,
  unwanted: 8,
} as const;
export type RemovalReason = (typeof RemovalReason)[keyof typeof RemovalReason];

/** Carries all that applying it needs, so that nobody has to read the message. Instances are reused. */
export class RemovalRecord {
  sequence = 0;
  /** As in the message's record. */
  previousSequence = 0;
  bytes = 0;
  readonly subject: Slice = new Slice();

  read(region: Region, at: number): this {
    this.sequence = region.view.getFloat64(at + 8, true);
    this.previousSequence = sequenceAt(this.sequence, region.view.getUint32(at + 16, true));
    this.bytes = region.view.getUint32(at + 20, true);
    this.subject.set(region, at + 24, at + recordLength(region, at));
    return this;
  }

  write(writer: ByteWriter, reason: RemovalReason): number {
    const at = beginRecord(writer, RecordType.removal, reason, 0, 16, this.subject.length);
    const view = writer.region.view;
    view.setFloat64(at + 8, this.sequence, true);
    view.setUint32(at + 16, distanceTo(this.sequence, this.previousSequence), true);
    view.setUint32(at + 20, this.bytes, true);
    writer.slice(this.subject);
    return at;
  }
}

function distanceTo(sequence: number, previous: number): number {
  return previous === 0 || sequence - previous > 0xffffffff ? 0 : sequence - previous;
}

function sequenceAt(sequence: number, distance: number): number {
  return distance === 0 ? 0 : sequence - distance;
}

/** Where a leader's decisions go. */
export interface Journal {
  /** The open entry, for one more record. */
  writer(): ByteWriter;
  /** Applies the record that was just written at this offset. */
  written(at: number): void;
}

export function logJson(journal: Journal, type: RecordType, value: unknown): void {
  journal.written(writeJsonRecord(journal.writer(), type, value));
}
