import type { ConsumerConfig, ConsumerDraft } from "../consumer-config.ts";
import { BrokerError } from "../errors.ts";
import { formatTimeMicros, NEVER, parseTimeMicros } from "../time-text.ts";
import { reportedMetadata } from "./api-level.ts";
import {
  choice,
  duration,
  flag,
  integer,
  labels,
  list,
  record,
  text,
  time,
  unsigned,
  type Codec,
} from "../api/codec.ts";

/** A config in the API's shape, which differs from the model's in how it names and filters. */
export interface WireConsumer extends Omit<ConsumerConfig, "durable" | "filtersListed"> {
  durableName: string;
  filter: string;
  direct: boolean;
  sourcing: boolean;
}

export const CONSUMER_CONFIG: Codec<Partial<WireConsumer>> = record<WireConsumer>({
  durableName: ["durable_name", text],
  name: ["name", text],
  description: ["description", text],
  deliverPolicy: [
    "deliver_policy",
    choice({
      all: "all",
      last: "last",
      new: "new",
      by_start_sequence: "byStartSequence",
      by_start_time: "byStartTime",
      last_per_subject: "lastPerSubject",
      undefined: "all",
    }),
  ],
  startSequence: ["opt_start_seq", unsigned],
  startTime: ["opt_start_time", time],
  ackPolicy: ["ack_policy", choice({ none: "none", all: "all", explicit: "explicit", flow_control: "flowControl" })],
  ackWaitNs: ["ack_wait", duration],
  maxDeliver: ["max_deliver", integer],
  backoffNs: ["backoff", list(duration)],
  filter: ["filter_subject", text],
  filters: ["filter_subjects", list(text)],
  replayPolicy: ["replay_policy", choice({ instant: "instant", original: "original" })],
  rateLimitBitsPerSecond: ["rate_limit_bps", unsigned],
  sampleFrequency: ["sample_freq", text],
  maxWaitingPulls: ["max_waiting", integer],
  maxAckPending: ["max_ack_pending", integer],
  flowControl: ["flow_control", flag],
  headersOnly: ["headers_only", flag],
  maxPullBatch: ["max_batch", integer],
  maxPullExpiresNs: ["max_expires", duration],
  maxPullBytes: ["max_bytes", integer],
  deliverSubject: ["deliver_subject", text],
  deliverGroup: ["deliver_group", text],
  idleHeartbeatNs: ["idle_heartbeat", duration],
  inactiveThresholdNs: ["inactive_threshold", duration],
  replicas: ["num_replicas", integer, "always"],
  memoryStorage: ["mem_storage", flag],
  direct: ["direct", flag],
  sourcing: ["sourcing", flag],
  metadata: ["metadata", labels],
  pauseUntil: ["pause_until", time],
  priorityGroups: ["priority_groups", list(text)],
  priorityPolicy: [
    "priority_policy",
    choice({
      "": "none",
      none: "none",
      overflow: "overflow",
      pinned_client: "pinnedClient",
      prioritized: "prioritized",
    }),
  ],
  priorityTimeoutNs: ["priority_timeout", duration],
});

export function draftOfConsumer(wire: Partial<WireConsumer>, name: string): ConsumerDraft {
  const { durableName, filter, filters = [], direct, sourcing, ...rest } = wire;
  if (direct || sourcing) {
    throw new BrokerError("consumerInvalid", `${direct ? "direct" : "sourcing"} is not supported by Millrace`);
  }
  if (filter && filters.length > 0) throw new BrokerError("filtersGivenTwice");
  return { ...rest, name, durable: Boolean(durableName), filters: filter ? [filter] : filters, filtersListed: !filter };
}

/** In UTC. Go clients send the zero time for "not paused". */
export function pauseTimeOf(written: string = NEVER): string {
  const micros = parseTimeMicros(written);
  return micros === undefined || written === NEVER ? "" : formatTimeMicros(micros);
}

export function wireOfConsumer(draft: ConsumerDraft): Partial<WireConsumer> {
  return {
    ...draft,
    durableName: draft.durable ? draft.name : "",
    filter: draft.filtersListed ? "" : draft.filters?.at(0),
    filters: draft.filtersListed ? draft.filters : [],
  };
}

export function writeConsumerConfig(config: ConsumerConfig): unknown {
  return CONSUMER_CONFIG.write({
    ...wireOfConsumer(config),
    sourcing: config.copier !== undefined,
    metadata: reportedMetadata(config.metadata, requiredLevel(config)),
  });
}

function requiredLevel(config: ConsumerConfig): number {
  if (config.ackPolicy === "flowControl") return 4;
  return config.pauseUntil !== "" || config.priorityPolicy !== "none" ? 1 : 0;
}
