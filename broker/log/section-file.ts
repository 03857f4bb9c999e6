import { dirname } from "node:path";
import { crc32 } from "node:zlib";
import type { Disk } from "../host/host.ts";
import { DamageError, FILE_HEADER_BYTES, fileHeader, hasFileHeader, isMissing, type Magic } from "./file-header.ts";

/** Checksummed in one go, which takes a few milliseconds; the event loop runs between slices. */
const SLICE_BYTES = 4 * 1024 * 1024;

/** Replaces a file atomically with: the header, each section after its length (u32), and a checksum of it all. */
export async function writeSectionFile(
  disk: Disk,
  path: string,
  magic: Magic,
  sections: readonly Buffer[],
): Promise<void> {
  const draft = `${path}.draft`;
  await disk.remove(draft);
  const file = await disk.open(draft);
  try {
    let position = 0;
    let checksum = 0;
    let parts: Buffer[] = [];
    let partBytes = 0;
    for (const part of framed(magic, sections)) {
      checksum = crc32(part, checksum);
      parts.push(part);
      partBytes += part.length;
      if (partBytes < SLICE_BYTES) continue;
      // Small parts are joined, which costs less than a write of thousands.
      await file.write(position, [Buffer.concat(parts.slice(0, -1)), part]);
      position += partBytes;
      parts = [];
      partBytes = 0;
    }
    await file.write(position, [Buffer.concat([...parts, u32(checksum)])]);
  } finally {
    await file.close();
  }
  await disk.rename(draft, path);
  await disk.syncDirectory(dirname(path));
}

/** Undefined if there is no such file. */
export async function readSectionFile(disk: Disk, path: string, magic: Magic): Promise<Buffer[] | undefined> {
  let size: number;
  try {
    size = await disk.size(path);
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
  const bytes = Buffer.allocUnsafeSlow(size);
  const end = size - 4;
  let checksum = 0;
  for (let position = 0; position < size; position += SLICE_BYTES) {
    const slice = await disk.read(path, position, Math.min(SLICE_BYTES, size - position));
    slice.copy(bytes, position);
    if (end > position) checksum = crc32(slice.subarray(0, end - position), checksum);
  }
  if (!hasFileHeader(bytes, magic, path) || end < FILE_HEADER_BYTES || bytes.readUInt32LE(end) !== checksum) {
    throw new DamageError(path, "its checksum is wrong");
  }
  const sections: Buffer[] = [];
  for (let at = FILE_HEADER_BYTES; at < end;) {
    const sectionEnd = at + 4 + bytes.readUInt32LE(at);
    sections.push(bytes.subarray(at + 4, sectionEnd));
    at = sectionEnd;
  }
  return sections;
}

function* framed(magic: Magic, sections: readonly Buffer[]): Generator<Buffer> {
  yield fileHeader(magic);
  for (const section of sections) {
    yield u32(section.length);
    for (let at = 0; at < section.length; at += SLICE_BYTES) yield section.subarray(at, at + SLICE_BYTES);
  }
}

function u32(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(4);
  bytes.writeUInt32LE(value);
  return bytes;
}
