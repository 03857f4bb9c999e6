import { DeliverPolicy, type ConsumerMessages } from "@nats-io/jetstream";
import type { KvEntry } from "@nats-io/kv";
import type { Client } from "./client.ts";

/** However the process ends, the broker removes the watch's consumer this long after. */
const LINGER_MS = 3000;
/** Half of it is the time between heartbeats, by whose absence the library finds that the consumer or the bucket is gone. */
const PULL_MS = 5000;
const CHANGES_AT_ONCE = 32;

export type KeyChange = Pick<KvEntry, "bucket" | "key" | "revision" | "created" | "operation" | "length" | "value">;

/**
 * From a revision on, or else from each key's last value. It ends when the bucket or the connection is gone. The
 * library's own watch would hold all that a slow reader leaves, and its consumer would stay for five minutes.
 */
export async function watchBucket(
  client: Client,
  bucket: string,
  keys: string,
  revision: number | undefined,
): Promise<AsyncIterable<KeyChange>> {
  const prefix = `$KV.${bucket}.`;
  const consumer = await client.jetStream.consumers.get(`KV_${bucket}`, {
    filter_subjects: prefix + keys,
    inactive_threshold: LINGER_MS,
    ...(revision ? { opt_start_seq: revision } : { deliver_policy: DeliverPolicy.LastPerSubject }),
  });
  const messages = await consumer.consume({ max_messages: CHANGES_AT_ONCE, expires: PULL_MS });
  void stopWithoutStream(messages);
  return (async function* () {
    for await (const { subject, seq, time, headers, data } of messages) {
      const [key, operation] = [subject.slice(prefix.length), operationOf((name) => headers?.get(name))];
      yield { bucket, key, revision: seq, created: time, operation, length: data.length, value: data };
    }
  })();
}

/** What a broker marks as expired has a reason in place of an operation. */
function operationOf(header: (name: string) => string | undefined): KvEntry["operation"] {
  const reason = header("Nats-Marker-Reason");
  if (reason) return reason === "Remove" ? "DEL" : "PURGE";
  return (header("KV-Operation") || "PUT") as KvEntry["operation"];
}

async function stopWithoutStream(messages: ConsumerMessages): Promise<void> {
  for await (const { type } of messages.status()) if (type === "stream_not_found") messages.stop();
}
