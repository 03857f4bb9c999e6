/** A file's bytes are not what was written. */
export class DamageError extends Error {
  readonly path: string;
  readonly problem: string;

  constructor(path: string, problem: string) {
    super(`${path} is damaged: ${problem}`);
    this.path = path;
    this.problem = problem;
  }
}

/** A later release wrote the file. */
export class FormatError extends Error {}

const FORMAT_VERSION = 1;
export const FILE_HEADER_BYTES = 8;

export type Magic = "MRSG" | "MRIX" | "MRCP" | "MRRP" | "MRMK" | "MRID" | "MRSN";

export function fileHeader(magic: Magic): Buffer {
  const header = Buffer.alloc(FILE_HEADER_BYTES);
  header.write(magic, "latin1");
  header.writeUInt16LE(FORMAT_VERSION, 4);
  // The inverse tells a newer format from a flipped bit.
  header.writeUInt16LE(FORMAT_VERSION ^ 0xffff, 6);
  return header;
}

/** Whether the bytes start with this kind of header. Throws on a newer format, which is never guessed at. */
export function hasFileHeader(bytes: Buffer, magic: Magic, path: string): boolean {
  if (bytes.length < FILE_HEADER_BYTES || bytes.toString("latin1", 0, 4) !== magic) return false;
  const version = bytes.readUInt16LE(4);
  if (bytes.readUInt16LE(6) !== (version ^ 0xffff)) return false;
  if (version > FORMAT_VERSION) {
    throw new FormatError(
      `${path} has format ${version}, and this release reads up to ${FORMAT_VERSION}: run a newer Millrace`,
    );
  }
  return true;
}

export function hasCode(error: unknown, code: string): boolean {
  return error instanceof Error && "code" in error && error.code === code;
}

export function isMissing(error: unknown): boolean {
  return hasCode(error, "ENOENT");
}

/** A file that should be there and is not, or that the disk cannot read, is damaged too. */
export function asDamage(error: unknown, path: string): unknown {
  if (isMissing(error)) return new DamageError(path, "it is missing");
  return hasCode(error, "EIO") ? new DamageError(path, "the disk cannot read it") : error;
}
