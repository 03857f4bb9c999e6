import { basename, join } from "node:path";
import { REPLICA_FILE } from "../../group/replica-files.ts";
import type { Disk } from "../../host/host.ts";
import { CHECKPOINT_FILE } from "../../log/checkpoint.ts";
import { spansOf, type Span } from "../../log/entry-scan.ts";
import type { Magic } from "../../log/file-header.ts";
import { MARKS_FILES, readSlots, type Mark } from "../../log/marks.ts";
import { contentAt } from "../../log/message-source.ts";
import { segmentFileName, type SegmentSummary } from "../../log/segment.ts";
import { readSegmentFile, type SegmentFile } from "../../log/survey.ts";
import { compareTwins, twinPaths } from "../../log/twin-file.ts";
import type { Region } from "../../model/bytes.ts";
import { entryIndex, entryLastSequence, entryTerm, isBehind, type LogPosition } from "../../model/entry.ts";
import { messageSequence } from "../../model/records.ts";
import { BROKER_FILE } from "../broker-id.ts";
import { CATALOG_NAME, storedReplicas, type StoredReplica } from "./data-directory.ts";

export interface Finding {
  /** Undefined for the broker's own files. */
  stream: string | undefined;
  path: string;
  problem: string;
}

export interface CheckReport {
  replicas: number;
  bytes: number;
  damage: Finding[];
}

/** Reads every file of a stopped broker that is not a cache, and changes none. A torn last write is no damage. */
export async function checkStore(disk: Disk, root: string): Promise<CheckReport> {
  const check = new Check(disk);
  await check.twins(join(root, BROKER_FILE), "MRID", true);
  const marks = await check.marks(root);
  const seen = new Set<string>();
  for await (const replica of storedReplicas(disk, root)) {
    seen.add(replica.name);
    await check.replica(
      replica,
      marks.find(({ group }) => group === replica.identity?.group),
    );
  }
  check.stream = undefined;
  if (!seen.has(CATALOG_NAME) && marks.length > 0) check.note(root, "the catalog is missing");
  return check.report;
}

class Check {
  readonly report: CheckReport = { replicas: 0, bytes: 0, damage: [] };
  stream: string | undefined;
  readonly #disk: Disk;

  constructor(disk: Disk) {
    this.#disk = disk;
  }

  note(path: string, problem: string): void {
    this.report.damage.push({ stream: this.stream, path, problem });
  }

  async twins(path: string, magic: Magic, required: boolean): Promise<void> {
    const { sections, damage } = await compareTwins(this.#disk, path, magic);
    const other = sections ? "its other copy is good" : "no copy is good";
    for (const error of damage) this.note(error.path, `${error.problem}; ${other}`);
    if (required && !sections && damage.length === 0)
      this.note(path, `it and ${basename(twinPaths(path)[1])} are missing`);
  }

  async marks(root: string): Promise<Mark[]> {
    const names = await this.#disk.list(root);
    const paths = MARKS_FILES.map((name) => join(root, name));
    const copies: Buffer[] = [];
    for (const path of paths) {
      const exists = names.includes(basename(path));
      if (!exists) this.note(path, "it is missing");
      copies.push(exists ? await this.#disk.read(path, 0, await this.#disk.size(path)) : Buffer.alloc(0));
    }
    for (const [position, copy] of copies.entries()) {
      const bad = readSlots([copy, copy]).flatMap((mark, slot) => (mark ? [] : [slot]));
      if (bad.length > 0) this.note(paths[position], `slot ${bad.join(", ")} is bad or torn`);
    }
    return readSlots(copies).filter((mark): mark is Mark => Boolean(mark?.group));
  }

  async replica(
    { name, directory, identity, logDirectory, survey }: StoredReplica,
    mark: Mark | undefined,
  ): Promise<void> {
    this.stream = name;
    this.report.replicas++;
    await this.twins(join(directory, REPLICA_FILE), "MRRP", true);
    if (identity && !mark) this.note(directory, "it has no mark");
    if (!logDirectory) return this.note(directory, "its log is missing");
    await this.twins(join(logDirectory, CHECKPOINT_FILE), "MRCP", false);

    const outline = typeof survey.checkpoint === "object" ? survey.checkpoint.outline : undefined;
    const summaries = new Map(
      outline?.segments.map((summary) => [join(logDirectory, segmentFileName(summary)), summary]),
    );
    const end = { term: outline?.terms.at(-1)?.term ?? 0, index: outline?.index ?? 0 };
    for (const file of survey.files) await this.#segment(file, summaries.get(file.path), end, mark?.index ?? 0);
    for (const [path, { packed, baseSequence, lastSequence, firstIndex, lastIndex }] of summaries) {
      const found = lastIndex < firstIndex || survey.files.some((file) => file.path === path);
      if (!found) this.note(path, `it is missing${affecting(baseSequence, lastSequence)}`);
      for (const [first, last] of packed?.lost ?? [])
        this.note(path, `it has had no good copy of messages ${first} to ${last}`);
    }
    if (mark && survey.checkpoint !== "damaged" && isBehind(end, { term: mark.indexTerm, index: mark.index })) {
      this.note(logDirectory, `the log can be followed only to entry ${end.index} of ${mark.index}`);
    }
  }

  /** Moves `end` over the entries that continue the log. */
  async #segment(
    file: SegmentFile,
    summary: SegmentSummary | undefined,
    end: LogPosition,
    markIndex: number,
  ): Promise<void> {
    const region = await readSegmentFile(this.#disk, file);
    const size = region.bytes.length;
    this.report.bytes += size;
    let sequence = summary?.baseSequence ?? 0;
    let index = file.firstIndex - 1;
    let bad: Span | undefined;
    const noteBad = (span: Span, upTo: number | undefined): void =>
      this.note(file.path, `bytes ${span.at} to ${span.at + span.length - 1} are bad${affecting(sequence, upTo)}`);
    const vouched = (span: Span): boolean => span.at < (summary?.bytes ?? 0) || index < markIndex;
    for (const span of spansOf(region, file.firstIndex)) {
      if (!span.intact) {
        bad = span;
        continue;
      }
      if (bad && vouched(bad)) noteBad(bad, sequenceBefore(region, span.at));
      bad = undefined;
      sequence = entryLastSequence(region, span.at);
      index = entryIndex(region, span.at);
      if (!file.packed && index === end.index + 1) Object.assign(end, { term: entryTerm(region, span.at), index });
    }
    if (bad && vouched(bad)) noteBad(bad, bad.at < (summary?.bytes ?? 0) ? summary?.lastSequence : undefined);
    else if (summary && size < summary.bytes) {
      this.note(file.path, `it ends at byte ${size} of ${summary.bytes}${affecting(sequence, summary.lastSequence)}`);
    }
  }
}

function sequenceBefore(file: Region, entryAt: number): number {
  const { region, messageOffsets } = contentAt(file, entryAt);
  return messageOffsets.length > 0 ? messageSequence(region, messageOffsets[0]) - 1 : entryLastSequence(file, entryAt);
}

function affecting(after: number, upTo: number | undefined): string {
  if (upTo === undefined) return `, behind message ${after}`;
  return upTo > after ? `, which affects messages ${after + 1} to ${upTo}` : "";
}
