import type { DeliveryRef, StreamEvent } from "../model/outputs.ts";
import { NEVER } from "../model/time-text.ts";
import { writeFollowers } from "./info-json.ts";
import type { Advisory } from "./outlet.ts";

export function advisoryOf(event: StreamEvent, stream: string): Advisory {
  const consumer = "consumer" in event ? event.consumer : undefined;
  const source = consumer === undefined ? stream : `${stream}.${consumer}`;
  const advisory = (topic: string, type: string, fields: object): Advisory => ({
    subject: `ADVISORY.${consumer === undefined ? "STREAM" : "CONSUMER"}.${topic}.${source}`,
    type: `advisory.v1.${type}`,
    fields: { stream, consumer, ...fields },
  });
  switch (event.kind) {
    case "streamCreated":
      return advisory("CREATED", "stream_action", { action: "create" });
    case "streamUpdated":
      return advisory("UPDATED", "stream_action", { action: "modify" });
    case "streamDeleted":
      return advisory("DELETED", "stream_action", { action: "delete" });
    case "leaderElected":
      return advisory("LEADER_ELECTED", "stream_leader_elected", {
        leader: event.group.leader,
        replicas: writeFollowers(event.group),
      });
    case "quorumLost":
      return advisory("QUORUM_LOST", "stream_quorum_lost", { replicas: writeFollowers(event.group) });
    case "batchAbandoned":
      return advisory("BATCH_ABANDONED", "stream_batch_abandoned", { batch: event.batchId, reason: event.reason });
    case "consumerCreated":
      return advisory("CREATED", "consumer_action", { action: "create" });
    case "consumerDeleted":
      return advisory("DELETED", "consumer_action", { action: "delete" });
    case "consumerPaused":
      return advisory("PAUSE", "consumer_pause", { paused: event.paused, pause_until: event.until || NEVER });
    case "pinned":
      return advisory("PINNED", "consumer_group_pinned", { group: event.group, pinned_id: event.pinId });
    case "unpinned":
      return advisory("UNPINNED", "consumer_group_unpinned", { group: event.group, reason: event.reason });
    case "exhausted":
      return advisory("MAX_DELIVERIES", "max_deliver", {
        stream_seq: event.streamSequence,
        deliveries: event.deliveries,
      });
    case "naked":
      return advisory("MSG_NAKED", "nak", writeDelivery(event));
    case "terminated":
      return advisory("MSG_TERMINATED", "terminated", { ...writeDelivery(event), reason: event.reason || undefined });
    case "ackSampled":
      return {
        subject: `METRIC.CONSUMER.ACK.${source}`,
        type: "metric.v1.consumer_ack",
        fields: { stream, consumer, ...writeDelivery(event), ack_time: Math.round(event.delayNs) },
      };
  }
}

function writeDelivery({ consumerSequence, streamSequence, deliveries }: DeliveryRef): object {
  return { consumer_seq: consumerSequence, stream_seq: streamSequence, deliveries };
}
