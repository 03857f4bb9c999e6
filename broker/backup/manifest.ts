import { createHash } from "node:crypto";
import { z } from "zod";
import { parseJson, writeJson } from "../model/json.ts";
import { BackupError } from "./failures.ts";

export const MANIFEST_FILE = "manifest.json";
const FORMAT = 2;
/** Earlier releases read this one, and would pass over exchanges and bindings without a word. */
const FORMAT_WITHOUT_TOPOLOGY = 1;

const savedStream = z.object({
  account: z.string(),
  /** The brokers check the rest of it, as they do any stream's. */
  config: z.looseObject({ name: z.string(), replicas: z.int() }),
  messages: z.int(),
  lastSequence: z.int(),
  /** Joined, they are the stream's snapshot. */
  files: z.array(z.object({ name: z.string().regex(/^\d+-\d+$/), bytes: z.int(), sha256: z.string() })),
});

/** The brokers check each of them. */
const topology = z.object({ exchanges: z.array(z.unknown()), bindings: z.array(z.unknown()) });

const manifest = z.object({ clusterId: z.string(), streams: z.array(savedStream), topology: topology.optional() });

const envelope = z
  .object({ format: z.int(), sha256: z.unknown(), backup: z.unknown() })
  .partial()
  .required({ format: true });

export type SavedStream = z.infer<typeof savedStream>;
export type Manifest = z.infer<typeof manifest>;

export class DamagedBackup extends BackupError {
  constructor(backup: string, what: string) {
    super(`Backup ${backup} is damaged: ${what}.`);
  }
}

export function sha256(content: Buffer | string): string {
  return createHash("sha256").update(content).digest("hex");
}

export function sizeOf(streams: readonly SavedStream[]): number {
  return streams.flatMap(({ files }) => files).reduce((sum, { bytes }) => sum + bytes, 0);
}

export function encodeManifest(backup: Manifest): Buffer {
  const format = backup.topology ? FORMAT : FORMAT_WITHOUT_TOPOLOGY;
  return Buffer.from(`${writeJson({ format, sha256: sha256(writeJson(backup)), backup })}\n`);
}

export function decodeManifest(name: string, bytes: Buffer): Manifest {
  let outer: z.infer<typeof envelope>;
  try {
    outer = envelope.parse(parseJson(new TextDecoder().decode(bytes)));
  } catch {
    throw new DamagedBackup(name, `${MANIFEST_FILE} cannot be read`);
  }
  if (outer.format > FORMAT) {
    throw new BackupError(`Backup ${name} has format ${outer.format}, and needs a newer release of Millrace.`);
  }
  const checked = manifest.safeParse(outer.backup);
  if (outer.sha256 !== sha256(writeJson(outer.backup)) || !checked.success) {
    throw new DamagedBackup(name, `${MANIFEST_FILE} does not match its checksum`);
  }
  return checked.data;
}
