import { z } from "zod";
import type { ConsumerDraft } from "../broker/model/consumer-config.ts";
import { FeatureKey } from "../broker/model/features.ts";
import { formatGoDuration } from "../broker/model/time-text.ts";
import { deadLetter, messageKey, metadataOf, setOnce, type FeatureField } from "./features.ts";
import * as field from "./fields.ts";
import { namedBy, withoutUnset, type Kind } from "./kind.ts";
import { excludes, fixed, needs, withRules, type Rule } from "./rules.ts";
import { assetStatus, columnsWith } from "./status.ts";
import { bytesIfSet, durationNanos, nanosIfSet } from "./units.ts";

const fields = z.strictObject({
  streamName: field.assetName.describe("The stream that it reads, by its name on the brokers."),
  durableName: field.assetName.optional().describe("The consumer's name. The resource's name by default."),
  cluster: field.cluster,
  account: field.account,
  deletionPolicy: field.deletionPolicy("the consumer and its position"),
  description: field.description,
  metadata: field.metadata,
  filterSubject: field.subject.optional().describe("The only subjects that it reads. All by default."),
  filterSubjects: z.array(field.subject).optional().describe("Several filters, none of which contains another."),
  deliverPolicy: z
    .enum(["all", "last", "new", "byStartSequence", "byStartTime", "lastPerSubject"])
    .default("all")
    .describe("Where in the stream it starts."),
  optStartSeq: z.int().min(1).optional().describe("The first sequence, for byStartSequence."),
  optStartTime: field.time.optional().describe("The earliest time, for byStartTime."),
  ackPolicy: z
    .enum(["explicit", "all", "none", "flowControl"])
    .default("explicit")
    .describe("Whether an ack settles its own message or all up to it, none is needed, or flow control stands in."),
  ackWait: field.duration.optional().describe("How long to wait for an ack before delivering again. 30s by default."),
  backoff: z
    .array(field.duration)
    .optional()
    .describe("The waits for an ack after the first, second and later deliveries, in place of ackWait."),
  nakBackoff: z
    .array(field.duration)
    .min(1)
    .optional()
    .describe("The delays after the first, second and later plain naks of a message. The last one repeats."),
  orderBy: messageKey
    .optional()
    .describe("Keeps at most one message of each key in flight, in order: subject, token:N or header:NAME."),
  ignoreDelays: field.flag("Deliver a message that has a Millrace-Delay at once."),
  deadLetter: deadLetter.describe("Where the messages go that it gives up on, in place of its stream's."),
  maxDeliver: field.countLimit.optional().describe("The most deliveries of one message. No limit by default."),
  maxAckPending: field.countLimit
    .optional()
    .describe("The most deliveries that may await an ack. 1000 by default; -1 is no limit."),
  replayPolicy: z
    .enum(["instant", "original"])
    .default("instant")
    .describe("Delivers as fast as it can, or at the pace at which the messages were stored."),
  sampleFreq: z
    .string()
    .regex(/^(100|[0-9]{1,2})%?$/, "must be a percentage, such as 30%")
    .optional()
    .describe("The share of acks that are reported as metric events, such as 30%."),
  headersOnly: field.flag("Deliver headers and the size of the body, without the body."),
  inactiveThreshold: field.duration
    .optional()
    .describe("The brokers delete it after this long without clients, and the operator then creates it afresh."),
  pauseUntil: field.time.optional().describe("Delivers nothing before this time."),
  replicas: z.int().min(0).max(5).optional().describe("Reported to clients. Its state has the stream's replicas."),
  memStorage: field.flag("Reported to clients. Its state is kept with the stream's."),

  deliverSubject: field.subject.optional().describe("Makes it a push consumer, which delivers to this subject."),
  deliverGroup: z.string().optional().describe("Push: the queue group that its subscribers are in."),
  rateLimitBps: field.count.optional().describe("Push: the most bits that it delivers in a second."),
  heartbeatInterval: field.duration.optional().describe("Push: how often it signals that it is idle."),
  flowControl: field.flag("Push: wait for subscribers to keep up."),

  maxWaiting: z.int().min(1).optional().describe("Pull: the most requests that may wait. 512 by default."),
  maxRequestBatch: field.count.optional().describe("Pull: the most messages that one request may ask for."),
  maxRequestMaxBytes: field.size.optional().describe("Pull: the most bytes that one request may ask for."),
  maxRequestExpires: field.duration.optional().describe("Pull: the longest that one request may wait."),
  priorityGroups: z.array(z.string()).optional().describe("Pull: the groups that requests must name."),
  priorityPolicy: z
    .enum(["none", "overflow", "pinned_client", "prioritized"])
    .optional()
    .describe("Pull: how the clients of a group are ranked."),
  pinnedTtl: field.duration.optional().describe("Pull: how long a silent client stays pinned. 2m by default."),
});

export type ConsumerSpec = z.infer<typeof fields>;
type Field = keyof ConsumerSpec;

const FEATURES: FeatureField<ConsumerSpec>[] = [
  ["deadLetter", FeatureKey.deadLetterSubject, (self) => self.deadLetter?.subject],
  // In Go's units, which have no days.
  ["nakBackoff", FeatureKey.nakBackoff, (self) => self.nakBackoff?.map(durationNanos).map(formatGoDuration).join()],
  ["orderBy", FeatureKey.orderBy, (self) => self.orderBy],
  ["ignoreDelays", FeatureKey.ignoreDelays, (self) => (self.ignoreDelays ? "true" : undefined)],
];

function startValue(name: Field, policy: ConsumerSpec["deliverPolicy"]): Rule<ConsumerSpec> {
  return {
    field: name,
    message: `must be set with deliverPolicy: ${policy}, and only then`,
    cel: `has(self.${name}) == (self.deliverPolicy == '${policy}')`,
    holds: (self) => (self[name] !== undefined) === (self.deliverPolicy === policy),
  };
}

function needsAcks(name: Field, policies: ConsumerSpec["ackPolicy"][]): Rule<ConsumerSpec> {
  return {
    field: name,
    message: `needs ackPolicy: ${policies.join(" or ")}`,
    cel: `!has(self.${name}) || self.ackPolicy in ${JSON.stringify(policies)}`,
    holds: (self) => self[name] === undefined || policies.includes(self.ackPolicy),
  };
}

const PUSH_FIELDS: Field[] = ["deliverGroup", "rateLimitBps", "heartbeatInterval"];
const PULL_FIELDS: Field[] = [
  "maxWaiting",
  "maxRequestBatch",
  "maxRequestMaxBytes",
  "maxRequestExpires",
  "priorityGroups",
  "pinnedTtl",
];

const spec = withRules(fields, [
  fixed("cluster"),
  fixed("account"),
  fixed("streamName"),
  fixed("deliverPolicy"),
  fixed("optStartSeq"),
  fixed("optStartTime"),
  fixed("ackPolicy"),
  fixed("replayPolicy"),
  fixed("memStorage", false),
  fixed("heartbeatInterval"),
  fixed("flowControl", false),
  fixed("maxWaiting", 512),
  {
    field: "deliverSubject",
    message: "cannot be added or removed: a consumer stays push or pull",
    cel: "has(self.deliverSubject) == has(oldSelf.deliverSubject)",
  },
  startValue("optStartSeq", "byStartSequence"),
  startValue("optStartTime", "byStartTime"),
  ...FEATURES.map(setOnce),
  needsAcks("orderBy", ["explicit"]),
  needsAcks("nakBackoff", ["explicit", "all"]),
  excludes("filterSubjects", "filterSubject"),
  ...PUSH_FIELDS.map((name) => needs<ConsumerSpec>(name, "deliverSubject")),
  ...PULL_FIELDS.map((name) => excludes<ConsumerSpec>(name, "deliverSubject")),
  {
    field: "flowControl",
    message: "needs heartbeatInterval",
    cel: "!self.?flowControl.orValue(false) || has(self.heartbeatInterval)",
    holds: (self) => !self.flowControl || self.heartbeatInterval !== undefined,
  },
]);

const status = assetStatus.extend({
  pending: z.int().optional().describe("Its lag: how many matching messages were never delivered."),
  unacked: z.int().optional().describe("How many deliveries await an ack."),
});

export type ConsumerStatus = z.infer<typeof status>;

export function consumerName(consumer: ConsumerSpec, resourceName: string): string {
  return consumer.durableName ?? resourceName;
}

/** What the brokers accept and do not act on. */
export function consumerCaveat({ ackWait, backoff = [] }: ConsumerSpec): string | undefined {
  const overridden =
    ackWait !== undefined && backoff.length > 0 && durationNanos(ackWait) !== durationNanos(backoff[0]);
  return overridden ? "ackWait has no effect, since backoff replaces it" : undefined;
}

export function consumerDraft(consumer: ConsumerSpec, resourceName: string): ConsumerDraft {
  return withoutUnset({
    name: consumerName(consumer, resourceName),
    durable: true,
    description: consumer.description,
    metadata: metadataOf(consumer, FEATURES),
    filters: consumer.filterSubject === undefined ? consumer.filterSubjects : [consumer.filterSubject],
    filtersListed: Boolean(consumer.filterSubjects?.length),
    deliverPolicy: consumer.deliverPolicy,
    startSequence: consumer.optStartSeq,
    startTime: consumer.optStartTime,
    ackPolicy: consumer.ackPolicy,
    ackWaitNs: nanosIfSet(consumer.ackWait),
    backoffNs: consumer.backoff?.map(durationNanos),
    maxDeliver: consumer.maxDeliver,
    maxAckPending: consumer.maxAckPending,
    replayPolicy: consumer.replayPolicy,
    sampleFrequency: consumer.sampleFreq,
    headersOnly: consumer.headersOnly,
    inactiveThresholdNs: nanosIfSet(consumer.inactiveThreshold),
    pauseUntil: consumer.pauseUntil,
    replicas: consumer.replicas,
    memoryStorage: consumer.memStorage,
    deliverSubject: consumer.deliverSubject,
    deliverGroup: consumer.deliverGroup,
    rateLimitBitsPerSecond: consumer.rateLimitBps,
    idleHeartbeatNs: nanosIfSet(consumer.heartbeatInterval),
    flowControl: consumer.flowControl,
    maxWaitingPulls: consumer.maxWaiting,
    maxPullBatch: consumer.maxRequestBatch,
    maxPullBytes: bytesIfSet(consumer.maxRequestMaxBytes),
    maxPullExpiresNs: nanosIfSet(consumer.maxRequestExpires),
    priorityGroups: consumer.priorityGroups,
    priorityPolicy: consumer.priorityPolicy === "pinned_client" ? "pinnedClient" : consumer.priorityPolicy,
    priorityTimeoutNs: nanosIfSet(consumer.pinnedTtl),
  });
}

export const CONSUMER: Kind<ConsumerSpec> = {
  kind: "Consumer",
  plural: "consumers",
  shortName: "mconsumer",
  description: "A durable position in a stream, from which clients pull messages or have them pushed.",
  naming: namedBy("durableName"),
  spec,
  status,
  columns: columnsWith([
    { name: "Stream", type: "string", jsonPath: ".spec.streamName" },
    { name: "Pending", type: "integer", jsonPath: ".status.pending" },
    { name: "Unacked", type: "integer", jsonPath: ".status.unacked" },
  ]),
};
