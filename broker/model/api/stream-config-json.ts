import { BrokerError } from "../errors.ts";
import { redactSecrets } from "../remote-secrets.ts";
import type { StreamConfig, StreamDraft } from "../stream-config.ts";
import { reportedMetadata } from "./api-level.ts";
import {
  choice,
  duration,
  filled,
  flag,
  integer,
  labels,
  list,
  record,
  text,
  unsigned,
  type Codec,
  type Fields,
} from "../api/codec.ts";
import { ORIGIN } from "./origin-json.ts";

export interface Placement {
  cluster: string;
  tags: string[];
  /** Only a step-down may name a broker. */
  preferred?: string;
}

export const PLACEMENT: Codec<Placement> = filled<Placement>(
  { cluster: ["cluster", text], tags: ["tags", list(text)], preferred: ["preferred", text] },
  { cluster: "", tags: [] },
);

type Stated = Required<Omit<StreamConfig, "queue">>;

const FIELDS: Fields<Stated> = {
  name: ["name", text, "always"],
  description: ["description", text],
  subjects: ["subjects", list(text)],
  retention: ["retention", choice({ limits: "limits", interest: "interest", workqueue: "workqueue" })],
  maxConsumers: ["max_consumers", integer],
  maxMessages: ["max_msgs", integer],
  maxBytes: ["max_bytes", integer],
  maxAgeNs: ["max_age", duration, "always"],
  maxMessagesPerSubject: ["max_msgs_per_subject", integer],
  maxMessageBytes: ["max_msg_size", integer],
  discard: ["discard", choice({ old: "old", new: "new" })],
  storage: ["storage", choice({ file: "file", memory: "memory" })],
  replicas: ["num_replicas", integer],
  noAck: ["no_ack", flag],
  duplicateWindowNs: ["duplicate_window", duration],
  placement: ["placement", PLACEMENT],
  mirror: ["mirror", ORIGIN],
  sources: ["sources", list(ORIGIN)],
  compression: ["compression", choice({ none: "none", s2: "s2" })],
  firstSequence: ["first_seq", unsigned],
  subjectTransform: [
    "subject_transform",
    filled({ source: ["src", text, "always"], destination: ["dest", text, "always"] }, { source: "", destination: "" }),
  ],
  republish: [
    "republish",
    filled(
      { source: ["src", text], destination: ["dest", text, "always"], headersOnly: ["headers_only", flag] },
      { source: "", destination: "", headersOnly: false },
    ),
  ],
  allowDirect: ["allow_direct", flag, "always"],
  mirrorDirect: ["mirror_direct", flag, "always"],
  discardNewPerSubject: ["discard_new_per_subject", flag],
  sealed: ["sealed", flag, "always"],
  denyDelete: ["deny_delete", flag, "always"],
  denyPurge: ["deny_purge", flag, "always"],
  allowRollup: ["allow_rollup_hdrs", flag, "always"],
  consumerLimits: [
    "consumer_limits",
    filled(
      { inactiveThresholdNs: ["inactive_threshold", duration], maxAckPending: ["max_ack_pending", integer] },
      { inactiveThresholdNs: 0, maxAckPending: 0 },
    ),
  ],
  allowMessageTtl: ["allow_msg_ttl", flag, "always"],
  deleteMarkerTtlNs: ["subject_delete_marker_ttl", duration],
  allowCounters: ["allow_msg_counter", flag],
  allowAtomicBatches: ["allow_atomic", flag],
  allowSchedules: ["allow_msg_schedules", flag],
  persistMode: ["persist_mode", choice({ "": "default", default: "default", async: "async" })],
  allowFastBatches: ["allow_batched", flag],
  metadata: ["metadata", labels],
};

export const STREAM_CONFIG: Codec<Partial<Stated>> = record(FIELDS);

const REQUEST = record<Stated & { pedantic: boolean }>({ ...FIELDS, pedantic: ["pedantic", flag] });

export function readStreamConfig(json: unknown): { draft: StreamDraft; pedantic: boolean } {
  const { pedantic = false, ...draft } = REQUEST.read(json, "");
  if (draft.placement) {
    const { preferred, ...placement }: Placement = draft.placement;
    if (preferred) throw new BrokerError("streamInvalid", "preferred server not permitted in placement");
    draft.placement = placement;
  }
  return { draft: { ...draft, name: draft.name ?? "" }, pedantic };
}

export function writeStreamConfig(config: StreamConfig): unknown {
  return STREAM_CONFIG.write({
    ...config,
    metadata: reportedMetadata(redactSecrets(config.metadata), requiredLevel(config)),
  });
}

function requiredLevel(config: StreamConfig): number {
  if (config.allowFastBatches) return 4;
  if (config.allowCounters || config.allowAtomicBatches || config.allowSchedules || config.persistMode === "async")
    return 2;
  return config.allowMessageTtl ? 1 : 0;
}
