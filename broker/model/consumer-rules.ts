import {
  checkTokenCount,
  FilterList,
  findPair,
  isValidName,
  MAX_DESCRIPTION_BYTES,
  MAX_METADATA_BYTES,
  MAX_NAME_BYTES,
  metadataBytes,
  settleLimit,
  userMetadata,
  withDefaults,
} from "./asset-rules.ts";
import type { ConsumerConfig, ConsumerDraft } from "./consumer-config.ts";
import { checkConsumerDeadLetters } from "./dead-letter-rules.ts";
import { BrokerError, refuseIf } from "./errors.ts";
import { consumerFeatures, FeatureKey } from "./features.ts";
import type { StreamConfig } from "./stream-config.ts";
import { filterContains, hasWildcard, isValidFilter, tokensContain, tokensOverlap } from "./subjects.ts";
import { formatGoDuration, formatTimeMicros, parseTimeMicros } from "./time-text.ts";

const DEFAULT_ACK_WAIT_NS = 30e9;
const DEFAULT_MAX_ACK_PENDING = 1000;
const DEFAULT_MAX_WAITING_PULLS = 512;
const DEFAULT_INACTIVE_THRESHOLD_NS = 5e9;
const DEFAULT_PRIORITY_TIMEOUT_NS = 120e9;
const FLOW_ACK_HEARTBEAT_NS = 1e9;
const SHORTEST_HEARTBEAT_NS = 100e6;
const SHORTEST_PULL_EXPIRY_NS = 1e6;

export const UNSET_CONSUMER: ConsumerConfig = {
  name: "",
  durable: false,
  description: "",
  deliverPolicy: "all",
  startSequence: 0,
  startTime: "",
  ackPolicy: "none",
  ackWaitNs: 0,
  maxDeliver: -1,
  backoffNs: [],
  filters: [],
  filtersListed: false,
  replayPolicy: "instant",
  sampleFrequency: "",
  maxAckPending: 0,
  headersOnly: false,
  inactiveThresholdNs: 0,
  replicas: 0,
  memoryStorage: false,
  pauseUntil: "",
  metadata: {},
  deliverSubject: "",
  deliverGroup: "",
  rateLimitBitsPerSecond: 0,
  idleHeartbeatNs: 0,
  flowControl: false,
  maxWaitingPulls: 0,
  maxPullBatch: 0,
  maxPullBytes: 0,
  maxPullExpiresNs: 0,
  priorityGroups: [],
  priorityPolicy: "none",
  priorityTimeoutNs: 0,
};

/** Fills in a draft's defaults and checks it. `pedantic` refuses what would otherwise be adjusted. */
export function settleConsumer(draft: ConsumerDraft, stream: StreamConfig, pedantic: boolean): ConsumerConfig {
  const config = withDefaults(UNSET_CONSUMER, draft);
  clearNegatives(config, pedantic);
  fillDefaults(config, stream, pedantic);
  checkName(config);
  checkReplicas(config, stream);
  checkAcks(config);
  if (config.deliverSubject === "") checkPull(config, stream);
  else checkPush(config, stream);
  checkStreamLimits(config, stream);
  checkFilters(config);
  checkStart(config);
  checkReporting(config);
  checkPriority(config);
  checkFeatures(config);
  checkConsumerDeadLetters(config, stream);
  if (!config.durable) config.inactiveThresholdNs ||= DEFAULT_INACTIVE_THRESHOLD_NS;
  return config;
}

/** Whether anybody still listens to a deliver subject that changes is for the caller to check. */
export function checkConsumerUpdate(current: ConsumerConfig, next: ConsumerConfig): void {
  const fixed = (changed: boolean, what: string): void =>
    refuseIf(changed, "consumerInvalid", `${what} can not be updated`);
  fixed(next.deliverPolicy !== current.deliverPolicy, "deliver policy");
  fixed(next.memoryStorage !== current.memoryStorage, "storage type");
  fixed(next.startSequence !== current.startSequence, "start sequence");
  fixed(parseTimeMicros(next.startTime) !== parseTimeMicros(current.startTime), "start time");
  fixed(next.ackPolicy !== current.ackPolicy, "ack policy");
  fixed(next.replayPolicy !== current.replayPolicy, "replay policy");
  fixed(next.idleHeartbeatNs !== current.idleHeartbeatNs, "heart beats");
  fixed(next.flowControl !== current.flowControl, "flow control");
  const [from, to] = [current, next].map((config) => (config.deliverSubject === "" ? "pull" : "push"));
  refuseIf(from !== to, "consumerInvalid", `can not update ${from} consumer to ${to} based`);
  fixed(next.maxWaitingPulls !== current.maxWaitingPulls, "max waiting");
}

/** A work queue gives each message to one consumer. `others` may include the consumer's own earlier config. */
export function checkAmongSiblings(
  config: ConsumerConfig,
  stream: StreamConfig,
  others: Iterable<ConsumerConfig>,
): void {
  if (stream.retention !== "workqueue") return;
  refuseIf(config.ackPolicy !== "explicit" && config.ackPolicy !== "flowControl", "workQueueNeedsAcks");
  refuseIf(config.deliverPolicy !== "all", "workQueueNeedsDeliverAll");
  const own = new FilterList();
  for (const filter of config.filters) own.add(filter);
  for (const other of others) {
    if (other.name === config.name) continue;
    refuseIf(config.filters.length === 0, "workQueueUnfiltered");
    const theirs = other.filters.length === 0 ? [">"] : other.filters;
    const shared = theirs.some((their) => own.find(their, tokensOverlap) !== undefined);
    refuseIf(shared, "workQueueOverlap");
  }
}

const NEVER_NEGATIVE = [
  ["maxWaitingPulls", "max_waiting"],
  ["maxPullBatch", "max_batch"],
  ["maxPullExpiresNs", "max_expires"],
  ["maxPullBytes", "max_bytes"],
  ["idleHeartbeatNs", "idle_heartbeat"],
  ["inactiveThresholdNs", "inactive_threshold"],
  ["priorityTimeoutNs", "priority_timeout"],
] as const;

function clearNegatives(config: ConsumerConfig, pedantic: boolean): void {
  config.maxDeliver = settleLimit(config.maxDeliver, "max_deliver", pedantic);
  if (config.maxAckPending < 0) config.maxAckPending = settleLimit(config.maxAckPending, "max_ack_pending", pedantic);
  for (const [key, field] of NEVER_NEGATIVE) {
    if (config[key] >= 0) continue;
    refuseIf(pedantic, "pedantic", `${field} must not be negative`);
    config[key] = 0;
  }
}

function fillDefaults(config: ConsumerConfig, { consumerLimits }: StreamConfig, pedantic: boolean): void {
  const adjusts = (adjusted: boolean, reason: string): boolean => {
    refuseIf(adjusted && pedantic, "pedantic", reason);
    return adjusted;
  };
  const mustBeSet = "must be set if it's configured in stream limits";
  if (config.deliverSubject === "") config.maxWaitingPulls ||= DEFAULT_MAX_WAITING_PULLS;
  if (config.ackPolicy === "explicit" || config.ackPolicy === "all") config.ackWaitNs ||= DEFAULT_ACK_WAIT_NS;
  const firstWaitNs = config.backoffNs.at(0) ?? config.ackWaitNs;
  if (adjusts(firstWaitNs !== config.ackWaitNs, "first backoff value has to equal batch AckWait")) {
    config.ackWaitNs = firstWaitNs;
  }
  if (adjusts(config.maxAckPending === 0 && consumerLimits.maxAckPending > 0, `max_ack_pending ${mustBeSet}`)) {
    config.maxAckPending = consumerLimits.maxAckPending;
  }
  const inherits = config.inactiveThresholdNs === 0 && consumerLimits.inactiveThresholdNs > 0;
  if (adjusts(inherits, `inactive_threshold ${mustBeSet}`)) {
    config.inactiveThresholdNs = consumerLimits.inactiveThresholdNs;
  }
  if (config.ackPolicy !== "none") config.maxAckPending ||= DEFAULT_MAX_ACK_PENDING;
  if (config.priorityPolicy === "pinnedClient") config.priorityTimeoutNs ||= DEFAULT_PRIORITY_TIMEOUT_NS;
  if (config.ackPolicy === "flowControl" && !pedantic) {
    config.flowControl = true;
    config.idleHeartbeatNs = FLOW_ACK_HEARTBEAT_NS;
  }
  config.filtersListed = config.filters.length > 1 || (config.filtersListed && config.filters.length > 0);
  config.metadata = userMetadata(config.metadata);
  if (config.pauseUntil !== "") config.pauseUntil = formatTimeMicros(timeOf(config.pauseUntil, "pause_until"));
}

function timeOf(text: string, field: string): number {
  const micros = parseTimeMicros(text);
  if (micros === undefined) throw new BrokerError("consumerInvalid", `${field} is not an RFC 3339 time`);
  return micros;
}

function checkName({ name }: ConsumerConfig): void {
  refuseIf(!isValidName(name), "streamInvalid", "consumer name can not contain '.', '*', '>', '\\', '/'");
  refuseIf(Buffer.byteLength(name) > MAX_NAME_BYTES, "consumerNameTooLong", MAX_NAME_BYTES);
}

function checkReplicas({ replicas }: ConsumerConfig, stream: StreamConfig): void {
  refuseIf(replicas > stream.replicas, "consumerReplicasTooMany");
  refuseIf(replicas < 0, "replicasNegative");
  refuseIf(stream.retention !== "limits" && replicas !== 0 && replicas !== stream.replicas, "consumerReplicasDiffer");
}

function checkAcks(config: ConsumerConfig): void {
  const negativeBackoff = config.backoffNs.some((wait) => wait < 0);
  refuseIf(negativeBackoff, "backoffNegative");
  refuseIf(config.ackWaitNs < 0, "ackWaitNegative");
  if (config.ackPolicy === "flowControl") {
    refuseIf(config.deliverSubject === "", "flowAcksNeedPush");
    refuseIf(!config.flowControl, "flowAcksNeedFlowControl");
    refuseIf(
      config.idleHeartbeatNs !== FLOW_ACK_HEARTBEAT_NS,
      "streamInvalid",
      "flow control ack policy heartbeat needs to be 1s",
    );
    refuseIf(config.maxAckPending <= 0, "flowAcksNeedAckPending");
    refuseIf(config.ackWaitNs !== 0 || config.backoffNs.length > 0, "flowAcksWithAckWait");
    refuseIf(config.maxDeliver > 0, "flowAcksWithMaxDeliver");
  }
  refuseIf(config.maxDeliver !== -1 && config.backoffNs.length > config.maxDeliver, "backoffTooLong");
}

function checkFeatures({ metadata, ackPolicy }: ConsumerConfig): void {
  const { orderBy, nakBackoffMicros } = consumerFeatures(metadata);
  const needs = (wrong: boolean, key: string, policies: string): void =>
    refuseIf(wrong, "consumerInvalid", `${key} needs the ack policy ${policies}`);
  needs(orderBy !== undefined && ackPolicy !== "explicit", FeatureKey.orderBy, "explicit");
  const takesNaks = ackPolicy === "explicit" || ackPolicy === "all";
  needs(nakBackoffMicros !== undefined && !takesNaks, FeatureKey.nakBackoff, "explicit or all");
}

function checkPush(config: ConsumerConfig, stream: StreamConfig): void {
  refuseIf(hasWildcard(config.deliverSubject), "deliverToWildcards");
  refuseIf(!isValidFilter(config.deliverSubject), "deliverSubjectInvalid");
  const stored = stream.subjects.some((subject) => filterContains(subject, config.deliverSubject));
  refuseIf(stored, "deliverCycle");
  refuseIf(config.maxWaitingPulls !== 0, "pushWithMaxWaiting");
  refuseIf(config.maxAckPending > 0 && config.ackPolicy === "none", "ackPendingNeedsAcks");
  refuseIf(config.idleHeartbeatNs > 0 && config.idleHeartbeatNs < SHORTEST_HEARTBEAT_NS, "heartbeatTooShort");
  refuseIf(config.flowControl && config.idleHeartbeatNs === 0, "flowControlNeedsHeartbeat");
}

function checkPull(config: ConsumerConfig, stream: StreamConfig): void {
  refuseIf(config.ackPolicy === "none" && stream.retention === "workqueue", "pullNeedsAcks");
  refuseIf(config.rateLimitBitsPerSecond > 0, "pullWithRateLimit");
  refuseIf(config.idleHeartbeatNs > 0, "heartbeatNeedsPush");
  refuseIf(config.flowControl, "flowControlNeedsPush");
  refuseIf(config.maxPullExpiresNs > 0 && config.maxPullExpiresNs < SHORTEST_PULL_EXPIRY_NS, "maxExpiresTooShort");
}

function checkStreamLimits(config: ConsumerConfig, stream: StreamConfig): void {
  const { maxAckPending, inactiveThresholdNs } = stream.consumerLimits;
  refuseIf(maxAckPending > 0 && config.maxAckPending > maxAckPending, "ackPendingTooHigh", maxAckPending);
  refuseIf(
    inactiveThresholdNs > 0 && config.inactiveThresholdNs > inactiveThresholdNs,
    "inactiveThresholdTooHigh",
    formatGoDuration(inactiveThresholdNs),
  );
}

function checkFilters({ filters }: ConsumerConfig): void {
  refuseIf(filters.includes(""), "filterEmpty");
  checkTokenCount(filters, "a consumer's filters");
  refuseIf(!filters.every(isValidFilter), "streamInvalid", "invalid subject");
  const nested = findPair(filters, (one, other) => tokensContain(one, other) || tokensContain(other, one));
  refuseIf(nested !== undefined, "filtersOverlap");
}

const POLICY_WORDS: Record<ConsumerConfig["deliverPolicy"], string> = {
  all: "all",
  last: "last",
  new: "new",
  lastPerSubject: "last per subject",
  byStartSequence: "by start sequence",
  byStartTime: "by start time",
};

function checkStart({ deliverPolicy, startSequence, startTime, filters }: ConsumerConfig): void {
  const refuse = (wrong: boolean, option: string): void =>
    refuseIf(
      wrong,
      "deliverPolicyInvalid",
      `consumer delivery policy is deliver ${POLICY_WORDS[deliverPolicy]}, but optional ${option}`,
    );
  refuse(deliverPolicy === "byStartSequence" && startSequence === 0, "start sequence is not set");
  refuse(deliverPolicy === "byStartTime" && startTime === "", "start time is not set");
  refuse(deliverPolicy !== "byStartSequence" && startSequence > 0, "start sequence is also set");
  refuse(deliverPolicy !== "byStartTime" && startTime !== "", "start time is also set");
  refuse(deliverPolicy === "lastPerSubject" && filters.length === 0, "filter subject is not set");
  if (startTime !== "") timeOf(startTime, "opt_start_time");
}

function checkReporting({ description, sampleFrequency, metadata }: ConsumerConfig): void {
  refuseIf(Buffer.byteLength(description) > MAX_DESCRIPTION_BYTES, "consumerDescriptionTooLong", MAX_DESCRIPTION_BYTES);
  refuseIf(!/^(\+?\d+%?)?$/.test(sampleFrequency), "samplingInvalid", 'expected a percentage, such as "30" or "30%"');
  refuseIf(metadataBytes(metadata) > MAX_METADATA_BYTES, "consumerMetadataTooLarge", `${MAX_METADATA_BYTES / 1024}KB`);
}

export function isValidPriorityGroup(group: string): boolean {
  return /^[\w/=-]{1,16}$/.test(group);
}

function checkPriority(config: ConsumerConfig): void {
  if (config.priorityPolicy === "none") {
    refuseIf(config.priorityGroups.length > 0, "groupsNeedPriority");
    refuseIf(config.priorityTimeoutNs > 0, "timeoutNeedsPriority");
    return;
  }
  refuseIf(config.deliverSubject !== "", "priorityNeedsPull");
  refuseIf(config.priorityGroups.length === 0, "priorityNeedsGroup");
  refuseIf(config.priorityGroups.includes(""), "priorityGroupEmpty");
  refuseIf(!config.priorityGroups.every(isValidPriorityGroup), "priorityGroupInvalid");
}
