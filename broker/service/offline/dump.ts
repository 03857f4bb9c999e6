import { isUtf8 } from "node:buffer";
import { stepConsumer, stepCount, stepMicros, stepSequence } from "../../consumer/records.ts";
import type { Disk } from "../../host/host.ts";
import { spansOf } from "../../log/entry-scan.ts";
import { contentAt } from "../../log/message-source.ts";
import { readSegmentFile } from "../../log/survey.ts";
import type { Region } from "../../model/bytes.ts";
import { readDeadLetter } from "../../model/dead-letter.ts";
import { ENTRY_HEADER_BYTES, entryIndex, EntryKind, entryKind, entryMembers, entryTerm } from "../../model/entry.ts";
import { parseJson, writeJson } from "../../model/json.ts";
import {
  MessageRecord,
  readJsonRecord,
  recordFlags,
  recordLength,
  RecordType,
  recordType,
  RemovalReason,
  RemovalRecord,
} from "../../model/records.ts";
import { hideRemotes } from "../../model/remote-secrets.ts";
import { readAppointment } from "../../stream/timetable.ts";
import type { StoredReplica } from "./data-directory.ts";

/** Describes a replica's records as they lie in its files, an entry at a time. Removed messages may be among them. */
export async function* dumpReplica(disk: Disk, { name: stream, survey }: StoredReplica): AsyncGenerator<object[]> {
  if (typeof survey.checkpoint === "object") {
    const { index, members } = survey.checkpoint.outline;
    yield [{ stream, type: "checkpoint", index, members }];
  }
  for (const file of survey.files) {
    const bytes = await readSegmentFile(disk, file);
    for (const { at, length, intact } of spansOf(bytes, file.firstIndex)) {
      if (!intact) {
        yield [{ stream, type: "badBytes", path: file.path, at, length }];
        continue;
      }
      const position = file.packed ? {} : { index: entryIndex(bytes, at), term: entryTerm(bytes, at) };
      yield recordsAt(bytes, at).map((fields) => ({ stream, ...position, ...fields }));
    }
  }
}

function recordsAt(file: Region, entryAt: number): object[] {
  const kind = entryKind(file, entryAt);
  if (kind === EntryKind.members) return [{ type: "members", members: entryMembers(file, entryAt) }];
  const { region, length } = contentAt(file, entryAt);
  const records: object[] = [];
  for (let at = kind === EntryKind.deflated ? 0 : ENTRY_HEADER_BYTES; at < length; at += recordLength(region, at)) {
    records.push({ type: nameIn(RecordType, recordType(region, at)), ...fieldsAt(region, at) });
  }
  return records;
}

function fieldsAt(region: Region, at: number): object {
  switch (recordType(region, at)) {
    case RecordType.message: {
      const { sequence, timeMicros, dueMicros, subject, payload, headerLength } = new MessageRecord().read(region, at);
      const body = payload.buffer().subarray(headerLength);
      const headers = headerLength > 0 ? payload.buffer().toString("utf8", 0, headerLength) : undefined;
      const content = isUtf8(body) ? { body: body.toString() } : { bodyBase64: body.toString("base64") };
      return { sequence, timeMicros, dueMicros: dueMicros || undefined, subject: subject.text(), headers, ...content };
    }
    case RecordType.removal: {
      const { sequence, subject } = new RemovalRecord().read(region, at);
      return { sequence, subject: subject.text(), reason: nameIn(RemovalReason, recordFlags(region, at)) };
    }
    case RecordType.removeAll:
      return { reason: nameIn(RemovalReason, recordFlags(region, at)) };
    case RecordType.delivered:
    case RecordType.settled:
    case RecordType.postponed:
    case RecordType.heldBack:
      return {
        consumer: stepConsumer(region, at),
        sequence: stepSequence(region, at),
        count: stepCount(region, at),
        flags: recordFlags(region, at),
        timeMicros: stepMicros(region, at),
      };
    case RecordType.scheduled:
      return readAppointment(region, at);
    case RecordType.deadLetter:
      return readDeadLetter(region, at);
    default:
      return { value: parseJson(hideRemotes(writeJson(readJsonRecord(region, at)))) };
  }
}

function nameIn(names: Record<string, number>, value: number): string | number {
  return Object.keys(names).find((name) => names[name] === value) ?? value;
}
