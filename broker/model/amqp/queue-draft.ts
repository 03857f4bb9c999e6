import type { StreamDraft } from "../stream-config.ts";
import { streamNameOf, type QueueSettings } from "./queue.ts";

export type QueueDraft = StreamDraft & { queue: QueueSettings };

/** The same for a client and for a manifest, so that each can take the other's queue. */
export function streamDraftOf(queue: QueueSettings, replicas: number): QueueDraft {
  return { name: streamNameOf(queue.name), retention: "workqueue", replicas, denyDelete: true, queue };
}
