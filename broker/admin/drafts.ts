import { z } from "zod";
import { OVERFLOWS, QUEUE_TYPES, type QueueSettings } from "../model/amqp/queue.ts";
import type { ConsumerConfig, ConsumerDraft } from "../model/consumer-config.ts";
import type { StreamConfig, StreamDraft } from "../model/stream-config.ts";
import { parseBody, RequestError } from "./route.ts";

/** Fails to compile when the model gains a field that is missing here. */
type ShapeOf<Config> = { [Field in keyof Config]-?: z.ZodType<Config[Field]> };

// Only types are checked here. Ranges and combinations are the model's rules, whichever protocol brings the draft.
const nanos = z.union([z.int(), z.bigint()]);
const texts = z.array(z.string());
const metadata = z.record(z.string(), z.string());
const mapping = { source: z.string(), destination: z.string() };
const origin = z.strictObject({
  name: z.string(),
  startSequence: z.int(),
  startTime: z.string(),
  filter: z.string(),
  transforms: z.array(z.strictObject(mapping)),
  external: z.strictObject({ apiPrefix: z.string(), deliverPrefix: z.string() }).optional(),
  consumer: z.strictObject({ name: z.string(), deliverSubject: z.string() }).optional(),
});

const queue = z.strictObject({
  name: z.string(),
  durable: z.boolean(),
  autoDelete: z.boolean(),
  type: z.enum(QUEUE_TYPES),
  ttlMs: z.int().optional(),
  expiresMs: z.int().optional(),
  maxLength: z.int().optional(),
  maxBytes: z.int().optional(),
  overflow: z.enum(OVERFLOWS).optional(),
  deliveryLimit: z.int().optional(),
  maxPriority: z.int().min(0).max(255).optional(),
  singleActiveConsumer: z.boolean().optional(),
  deadLetterExchange: z.string().optional(),
  deadLetterKey: z.string().optional(),
  deadLettersWait: z.boolean().optional(),
  upstream: z.string().optional(),
  forwardTo: z.string().optional(),
} satisfies ShapeOf<Omit<QueueSettings, "owner">>);

const streamShape = {
  name: z.string(),
  description: z.string(),
  subjects: texts,
  retention: z.enum(["limits", "interest", "workqueue"]),
  storage: z.enum(["file", "memory"]),
  replicas: z.int(),
  maxConsumers: z.int(),
  maxMessages: z.int(),
  maxBytes: z.int(),
  maxMessagesPerSubject: z.int(),
  maxMessageBytes: z.int(),
  maxAgeNs: nanos,
  discard: z.enum(["old", "new"]),
  discardNewPerSubject: z.boolean(),
  duplicateWindowNs: nanos,
  noAck: z.boolean(),
  sealed: z.boolean(),
  denyDelete: z.boolean(),
  denyPurge: z.boolean(),
  allowRollup: z.boolean(),
  allowDirect: z.boolean(),
  mirrorDirect: z.boolean(),
  allowMessageTtl: z.boolean(),
  deleteMarkerTtlNs: nanos,
  allowCounters: z.boolean(),
  allowAtomicBatches: z.boolean(),
  allowFastBatches: z.boolean(),
  allowSchedules: z.boolean(),
  compression: z.enum(["none", "s2"]),
  persistMode: z.enum(["default", "async"]),
  firstSequence: z.int(),
  consumerLimits: z.strictObject({ inactiveThresholdNs: nanos, maxAckPending: z.int() }),
  placement: z.strictObject({ cluster: z.string(), tags: texts }),
  subjectTransform: z.strictObject(mapping),
  republish: z.strictObject({ ...mapping, headersOnly: z.boolean() }),
  mirror: origin,
  sources: z.array(origin),
  queue,
  metadata,
} satisfies ShapeOf<StreamConfig>;

const consumerShape = {
  name: z.string(),
  durable: z.boolean(),
  description: z.string(),
  deliverPolicy: z.enum(["all", "last", "new", "byStartSequence", "byStartTime", "lastPerSubject"]),
  startSequence: z.int(),
  startTime: z.string(),
  ackPolicy: z.enum(["none", "all", "explicit", "flowControl"]),
  ackWaitNs: nanos,
  maxDeliver: z.int(),
  backoffNs: z.array(nanos),
  filters: texts,
  filtersListed: z.boolean(),
  replayPolicy: z.enum(["instant", "original"]),
  sampleFrequency: z.string(),
  maxAckPending: z.int(),
  headersOnly: z.boolean(),
  inactiveThresholdNs: nanos,
  replicas: z.int(),
  memoryStorage: z.boolean(),
  pauseUntil: z.string(),
  metadata,
  deliverSubject: z.string(),
  deliverGroup: z.string(),
  rateLimitBitsPerSecond: z.int(),
  idleHeartbeatNs: nanos,
  flowControl: z.boolean(),
  maxWaitingPulls: z.int(),
  maxPullBatch: z.int(),
  maxPullBytes: z.int(),
  maxPullExpiresNs: nanos,
  priorityGroups: texts,
  priorityPolicy: z.enum(["none", "overflow", "pinnedClient", "prioritized"]),
  priorityTimeoutNs: nanos,
} satisfies ShapeOf<Omit<ConsumerConfig, "copier">>;

const streamDraft = z.strictObject(streamShape).partial();
const consumerDraft = z.strictObject(consumerShape).partial();

export function parseStreamDraft(body: unknown, name: string): StreamDraft {
  return parseDraft(streamDraft, body, name);
}

export function parseConsumerDraft(body: unknown, name: string): ConsumerDraft {
  return parseDraft(consumerDraft, body, name);
}

export function parseDraft<Draft extends { name?: string }>(
  schema: z.ZodType<Draft>,
  body: unknown,
  name: string,
): Draft & { name: string } {
  const draft = parseBody(schema, body);
  if ((draft.name ?? name) !== name) throw new RequestError(400, "name: the body and the path disagree");
  return { ...draft, name };
}
