import { msToNanos } from "../nanos.ts";
import { apiOfRemote, remoteKey } from "../remotes.ts";
import type { StreamDraft } from "../stream-config.ts";
import { streamNameOf, type QueueSettings } from "./queue.ts";

export type QueueDraft = StreamDraft & { queue: QueueSettings };

/** What a fed queue's stream calls the other cluster. */
const REMOTE = "upstream";
export const UPSTREAM_API: string = apiOfRemote(REMOTE);
const DEFAULT_FEED_AGE_MS = 24 * 60 * 60 * 1000;

/** The fields of a remote, such as `url`, as the metadata of a fed queue's stream. */
export function upstreamMetadata(fields: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(fields).map(([field, value]) => [remoteKey(REMOTE, field), value]));
}

/**
 * The same for a client and for a manifest, so that each can take the other's queue. A feed is an ordinary stream within
 * limits, and a queue that is fed has it as a source.
 */
export function streamDraftOf(queue: QueueSettings, replicas: number): QueueDraft {
  const common = { name: streamNameOf(queue.name), replicas, denyDelete: true, queue };
  if (queue.type === "feed") {
    const limits = { maxMessages: queue.maxLength, maxBytes: queue.maxBytes };
    return { ...common, ...limits, maxAgeNs: msToNanos(queue.ttlMs ?? DEFAULT_FEED_AGE_MS) };
  }
  if (queue.upstream === undefined) return { ...common, retention: "workqueue" };
  const external = { apiPrefix: UPSTREAM_API, deliverPrefix: "" };
  const source = {
    name: streamNameOf(queue.upstream),
    startSequence: 0,
    startTime: "",
    filter: "",
    transforms: [],
    external,
  };
  return { ...common, retention: "workqueue", sources: [source] };
}
