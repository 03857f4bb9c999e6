import { nuid as nuids, type MsgHdrsImpl } from "@nats-io/transport-node";
import { createHash } from "node:crypto";
import { Objm, type ObjectInfo } from "@nats-io/obj";
import { reports, type Failure } from "../model/errors.ts";
import { readOnce } from "./bucket-reads.ts";
import { encodeHeaders, type Client } from "./client.ts";
import { ClientFailure } from "./failures.ts";
import type { Header } from "./headers.ts";

const CHUNK_BYTES = 128 * 1024;
const CHUNKS_AT_ONCE = 16;
const MIN_FETCH_MS = 5000;
/** JetStream's codes for a message that does not fit the account, the broker or the stream. */
const NO_ROOM: readonly Failure[] = ["accountFull", "insufficientResources", "messageTooLarge", "storeRefused"];

/** What a bucket has on an object, as JSON. */
export type ObjectRecord = Omit<ObjectInfo, "headers"> & { headers?: Record<string, string[]> };

export async function listObjects(client: Client, bucket: string): Promise<ObjectInfo[]> {
  const options = { includeHistory: true, historyOnly: true, ignoreDeletes: true };
  const store = await new Objm(client.jetStream).open(bucket, false);
  const objects: ObjectInfo[] = [];
  for await (const { isUpdate: _, ...info } of readOnce(await store.watch(options))) {
    objects.push(info);
  }
  return objects;
}

/**
 * An object's record is on a subject made from its name in UTF-8. The library uses Latin-1 for that, and throws for a
 * name beyond it, so what it has stored is looked for second.
 */
export async function lookUp(
  client: Client,
  bucket: string,
  name: string,
): Promise<{ subject: string; record?: ObjectRecord }> {
  const encodings = ["utf8", "latin1"] as const;
  const subjects = encodings.map((encoding) => `$O.${bucket}.M.${paddedBase64Url(Buffer.from(name, encoding))}`);
  for (const subject of new Set(subjects)) {
    const message = await client.stored(`OBJ_${bucket}`, { last_by_subj: subject });
    const record = message && { ...message.json<ObjectRecord>(), revision: message.seq };
    if (record?.name === name && !record.deleted) return { subject, record };
  }
  return { subject: subjects[0] };
}

export async function findObject(client: Client, bucket: string, name: string): Promise<ObjectRecord> {
  const { record } = await lookUp(client, bucket, name);
  if (record) return record;
  throw new ClientFailure(`${bucket} has no object ${name}; millrace object ls lists those that it has.`);
}

export async function deleteObject(client: Client, bucket: string, name: string): Promise<void> {
  const { subject, record } = await lookUp(client, bucket, name);
  if (!record) return;
  await replaceRecord(client, subject, { ...record, deleted: true, size: 0, chunks: 0, digest: "" });
  await removeChunks(client, bucket, record.nuid);
}

function replaceRecord(client: Client, subject: string, record: object): Promise<unknown> {
  return client.store({ subject, headers: [["Nats-Rollup", "sub"]], body: Buffer.from(JSON.stringify(record)) });
}

function removeChunks(client: Client, bucket: string, nuid: string): Promise<unknown> {
  return client.api("STREAM.PURGE", [`OBJ_${bucket}`], { filter: `$O.${bucket}.C.${nuid}` });
}

/** The object itself, or the one that it is a link to. */
export async function followLink(client: Client, info: ObjectRecord): Promise<ObjectRecord> {
  const link = info.options?.link;
  if (!link) return info;
  if (!link.name || !/^[-\w]+$/.test(link.bucket)) {
    throw new ClientFailure(`${info.name} is a link to the bucket ${link.bucket}, and has no contents.`);
  }
  return findObject(client, link.bucket, link.name);
}

/**
 * If `contents` throws, what was stored of them is removed, and an earlier object of that name stays. The library's
 * own writer also removes them when only the last ack is lost, by when the earlier object may have been replaced.
 */
export async function writeObject(
  client: Client,
  bucket: string,
  { name, description = "", headers }: { name: string; description?: string; headers: readonly Header[] },
  contents: AsyncIterable<Uint8Array>,
): Promise<{ size: number }> {
  const nuid = nuids.next();
  const options = { max_chunk_size: Math.min(CHUNK_BYTES, client.maxPayloadBytes) };
  const byName = (encodeHeaders(headers) as MsgHdrsImpl | undefined)?.toRecord();
  const info = { bucket, name, description, headers: byName, options, nuid, size: 0, chunks: 0 };
  // Chunks that stay only take room, which must not hide how the put itself went.
  const tidy = (unused: string): Promise<unknown> => removeChunks(client, bucket, unused).catch(() => {});
  let mayBeLive = false;
  try {
    const hash = createHash("sha256");
    for await (const chunk of inChunksOf(options.max_chunk_size, contents)) {
      await client.store({ subject: `$O.${bucket}.C.${nuid}`, headers: [], body: chunk });
      hash.update(chunk);
      info.size += chunk.length;
      info.chunks++;
    }
    const { subject, record: old } = await lookUp(client, bucket, name);
    const digest = `SHA-256=${paddedBase64Url(hash.digest())}`;
    mayBeLive = true;
    await replaceRecord(client, subject, { ...info, digest, mtime: new Date().toISOString(), deleted: false });
    if (old) await tidy(old.nuid);
    return info;
  } catch (error) {
    if (!mayBeLive || NO_ROOM.some((failure) => reports(error, failure))) await tidy(nuid);
    throw error;
  }
}

async function* inChunksOf(bytes: number, contents: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  let held = Buffer.alloc(0);
  for await (const part of contents) {
    for (held = Buffer.concat([held, part]); held.length >= bytes; held = held.subarray(bytes)) {
      yield held.subarray(0, bytes);
    }
  }
  if (held.length > 0) yield held;
}

function paddedBase64Url(bytes: Buffer): string {
  return bytes.toString("base64").replaceAll("+", "-").replaceAll("/", "_");
}

/** Ends without an error only if the digest matches. The library's own reader would hold all that a slow writer leaves. */
export async function* readObject(client: Client, info: ObjectRecord): AsyncGenerator<Uint8Array> {
  const { bucket, name, nuid, chunks, digest } = info;
  const hash = createHash("sha256");
  const consumer = await client.jetStream.consumers.get(`OBJ_${bucket}`, { filter_subjects: `$O.${bucket}.C.${nuid}` });
  try {
    for (let left = chunks; left > 0;) {
      const pull = { max_messages: Math.min(left, CHUNKS_AT_ONCE), expires: Math.max(client.timeoutMs, MIN_FETCH_MS) };
      const batch: Uint8Array[] = [];
      for await (const { data } of await consumer.fetch(pull)) batch.push(data);
      if (batch.length === 0)
        throw new ClientFailure(`The rest of ${name} is missing; it may have been replaced. Try again.`);
      left -= batch.length;
      for (const data of batch) hash.update(data);
      yield* batch;
    }
  } finally {
    // One that is left expires by itself.
    await consumer.delete().catch(() => {});
  }
  if (!hash.digest().equals(Buffer.from(digest.replace(/^SHA-256=/, ""), "base64url"))) {
    throw new ClientFailure(`${name} is damaged: its contents do not match its digest. Put it again.`);
  }
}
