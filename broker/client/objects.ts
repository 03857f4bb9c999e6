import { createHash } from "node:crypto";
import { Objm, setSha256Backend, type ObjectInfo, type ObjectStore } from "@nats-io/obj";
import { readOnce } from "./bucket-reads.ts";
import { encodeHeaders, type Client } from "./client.ts";
import { ClientFailure } from "./failures.ts";
import type { Header } from "./headers.ts";

const CHUNKS_AT_ONCE = 16;
const MIN_FETCH_MS = 5000;

/** The bucket is known to exist. */
export function openObjects(client: Client, bucket: string): Promise<ObjectStore> {
  setSha256Backend("native");
  return new Objm(client.jetStream).open(bucket, false);
}

export async function listObjects(client: Client, bucket: string): Promise<ObjectInfo[]> {
  const options = { includeHistory: true, historyOnly: true, ignoreDeletes: true };
  const objects: ObjectInfo[] = [];
  for await (const { isUpdate: _, ...info } of readOnce(await (await openObjects(client, bucket)).watch(options))) {
    objects.push(info);
  }
  return objects;
}

export async function findObject(client: Client, bucket: string, name: string): Promise<ObjectInfo> {
  const info = await (await openObjects(client, bucket)).info(name);
  if (info && !info.deleted) return info;
  throw new ClientFailure(`${bucket} has no object ${name}; millrace object ls lists those that it has.`);
}

/** The object itself, or the one that it is a link to. */
export async function followLink(client: Client, info: ObjectInfo): Promise<ObjectInfo> {
  const link = info.options?.link;
  if (!link) return info;
  if (!link.name || !/^[-\w]+$/.test(link.bucket)) {
    throw new ClientFailure(`${info.name} is a link to the bucket ${link.bucket}, and has no contents.`);
  }
  return findObject(client, link.bucket, link.name);
}

/** If `chunks` throws, what was stored of them is removed, and an earlier object of that name stays. */
export async function writeObject(
  client: Client,
  bucket: string,
  { headers, ...meta }: { name: string; description?: string; headers: readonly Header[] },
  chunks: AsyncGenerator<Uint8Array>,
): Promise<ObjectInfo> {
  const contents = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const next = await chunks.next();
      if (next.done) controller.close();
      else controller.enqueue(next.value);
    },
  });
  const store = await openObjects(client, bucket);
  return store.put({ ...meta, headers: encodeHeaders(headers) }, contents).finally(() => void chunks.return(undefined));
}

/** Ends without an error only if the digest matches. The library's own reader would hold all that a slow writer leaves. */
export async function* readObject(client: Client, info: ObjectInfo): AsyncGenerator<Uint8Array> {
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
