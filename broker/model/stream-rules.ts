import { isDeepStrictEqual } from "node:util";
import {
  checkTokenCount,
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
import { checkStreamDeadLetters } from "./dead-letter-rules.ts";
import { BrokerError, invalidIf } from "./errors.ts";
import { streamFeatures } from "./features.ts";
import { checkOriginsUpdate, settleOrigins } from "./origin-rules.ts";
import { originsOf } from "./origins.ts";
import { checkPartitions, checkPartitionsKept } from "./partitions.ts";
import { checkRemotes } from "./remote-rules.ts";
import { REMOTE_KEY } from "./remotes.ts";
import { MAX_REPLICAS } from "./replicas.ts";
import { settleSchedules } from "./schedule-rules.ts";
import type { StreamConfig, StreamDraft, SubjectMapping } from "./stream-config.ts";
import { compileTransform } from "./subject-transform.ts";
import { filterContains, filtersOverlap, isValidFilter, tokensOverlap } from "./subjects.ts";

const SHORTEST_WINDOW_NS = 100e6;
const SHORTEST_MARKER_TTL_NS = 1e9;
const DEFAULT_DUPLICATE_WINDOW_NS = 120e9;

export const UNSET_STREAM: StreamConfig = {
  name: "",
  description: "",
  subjects: [],
  retention: "limits",
  storage: "file",
  replicas: 1,
  maxConsumers: -1,
  maxMessages: -1,
  maxBytes: -1,
  maxMessagesPerSubject: -1,
  maxMessageBytes: -1,
  maxAgeNs: 0,
  discard: "old",
  discardNewPerSubject: false,
  duplicateWindowNs: 0,
  noAck: false,
  sealed: false,
  denyDelete: false,
  denyPurge: false,
  allowRollup: false,
  allowDirect: false,
  mirrorDirect: false,
  allowMessageTtl: false,
  deleteMarkerTtlNs: 0,
  allowCounters: false,
  allowAtomicBatches: false,
  allowFastBatches: false,
  compression: "none",
  persistMode: "default",
  firstSequence: 0,
  consumerLimits: { inactiveThresholdNs: 0, maxAckPending: 0 },
  metadata: {},
};

/** Fills in a draft's defaults and checks it. `pedantic` refuses what would otherwise be adjusted. */
export function settleStream(draft: StreamDraft, pedantic: boolean): StreamConfig {
  const config = withDefaults(UNSET_STREAM, draft);
  settleLabels(config);
  streamFeatures(config.metadata);
  settleLimits(config, pedantic);
  settleWindows(config, pedantic);
  checkCounters(config);
  checkDiscard(config);
  settleDeleteMarkers(config, pedantic);
  checkPersistMode(config);
  settleOrigins(config);
  checkRemotes(config);
  settleSubjects(config);
  checkStreamDeadLetters(config);
  checkTransform(config);
  settleRepublish(config, pedantic);
  checkPartitions(config);
  settleSchedules(config, pedantic);
  if (config.placement?.cluster === "" && config.placement.tags.length === 0) delete config.placement;
  return config;
}

export function settleStreamUpdate(current: StreamConfig, draft: StreamDraft, pedantic: boolean): StreamConfig {
  const next = settleStream({ ...draft, queue: current.queue }, pedantic);
  if (current.queue) checkQueueUpdate(current, next);
  const forbid = (changed: boolean, what: string): void =>
    invalidIf(changed, `stream configuration update can not ${what}`);
  invalidIf(next.name !== current.name, "stream configuration name must match original");
  forbid(next.storage !== current.storage, "change storage type");
  forbid(
    (next.retention === "workqueue") !== (current.retention === "workqueue"),
    "change retention policy to/from workqueue",
  );
  forbid(current.sealed && !next.sealed, "unseal a sealed stream");
  forbid(current.denyDelete && !next.denyDelete, "cancel deny message deletes");
  forbid(current.denyPurge && !next.denyPurge, "cancel deny purge");
  invalidIf(current.allowMessageTtl && !next.allowMessageTtl, "message TTL status can not be disabled");
  invalidIf(current.allowSchedules === true && !next.allowSchedules, "message schedules can not be disabled");
  // A mirror cannot count, but may hold the totals of an origin that does.
  forbid(next.allowCounters !== current.allowCounters && !current.mirror?.external, "change message counter setting");
  forbid(next.persistMode !== current.persistMode, "change persist mode");
  checkOriginsUpdate(current, next);
  checkPartitionsKept(current, next);
  if (!next.sealed) return next;
  return { ...next, maxAgeNs: 0, discard: "new", denyDelete: true, denyPurge: true, allowRollup: false };
}

/** The rest is what the queue was declared with, or would work against that. */
function checkQueueUpdate(current: StreamConfig, next: StreamConfig): void {
  const fixed = (config: StreamConfig): object => ({
    ...config,
    replicas: 0,
    placement: 0,
    description: 0,
    compression: 0,
    metadata: Object.entries(config.metadata).filter(([key]) => !config.sources || !REMOTE_KEY.test(key)),
  });
  const reason =
    "the stream is an AMQP queue, of which only replicas, placement, description, compression and its remote can change";
  invalidIf(!isDeepStrictEqual(fixed(current), fixed(next)), reason);
}

function settleLabels(config: StreamConfig): void {
  invalidIf(!isValidName(config.name), "stream name is required and can not contain '.', '*', '>', '\\', '/'");
  invalidIf(
    Buffer.byteLength(config.name) > MAX_NAME_BYTES,
    `stream name is too long, maximum allowed is ${MAX_NAME_BYTES}`,
  );
  invalidIf(
    Buffer.byteLength(config.description) > MAX_DESCRIPTION_BYTES,
    `stream description is too long, maximum allowed is ${MAX_DESCRIPTION_BYTES}`,
  );
  config.metadata = userMetadata(config.metadata);
  invalidIf(
    metadataBytes(config.metadata) > MAX_METADATA_BYTES,
    `stream metadata exceeds maximum size of ${MAX_METADATA_BYTES} bytes`,
  );
}

function settleLimits(config: StreamConfig, pedantic: boolean): void {
  config.replicas ||= 1;
  invalidIf(config.replicas > MAX_REPLICAS, `maximum replicas is ${MAX_REPLICAS}`);
  if (config.replicas < 0) throw new BrokerError("replicasNegative");
  config.maxMessages = settleLimit(config.maxMessages, "max_msgs", pedantic);
  config.maxMessagesPerSubject = settleLimit(config.maxMessagesPerSubject, "max_msgs_per_subject", pedantic);
  config.maxBytes = settleLimit(config.maxBytes, "max_bytes", pedantic);
  config.maxMessageBytes = settleLimit(config.maxMessageBytes, "max_msg_size", pedantic);
  config.maxConsumers = settleLimit(config.maxConsumers, "max_consumers", pedantic);
  // Sequences are doubles here, and need room to grow.
  invalidIf(config.firstSequence > 2 ** 52, `first sequence is too large, maximum allowed is ${2 ** 52}`);
}

function settleWindows(config: StreamConfig, pedantic: boolean): void {
  const { maxAgeNs } = config;
  invalidIf(maxAgeNs < 0, "max age can not be negative");
  invalidIf(maxAgeNs > 0 && maxAgeNs < SHORTEST_WINDOW_NS, "max age needs to be >= 100ms");
  if (config.duplicateWindowNs === 0) {
    // A copy drops no message for its id unless it is told to.
    if (originsOf(config).length > 0) return;
    const shortened = maxAgeNs > 0 && maxAgeNs < DEFAULT_DUPLICATE_WINDOW_NS;
    if (shortened && pedantic) throw new BrokerError("pedantic", "duplicate window cannot be bigger than max age");
    config.duplicateWindowNs = shortened ? maxAgeNs : DEFAULT_DUPLICATE_WINDOW_NS;
  }
  invalidIf(config.duplicateWindowNs < 0, "duplicates window can not be negative");
  invalidIf(maxAgeNs > 0 && config.duplicateWindowNs > maxAgeNs, "duplicates window can not be larger then max age");
  invalidIf(config.duplicateWindowNs < SHORTEST_WINDOW_NS, "duplicates window needs to be >= 100ms");
}

function checkCounters(config: StreamConfig): void {
  if (!config.allowCounters) return;
  invalidIf(config.discard === "new", "counter stream cannot use discard new");
  invalidIf(config.allowMessageTtl || config.deleteMarkerTtlNs > 0, "counter stream cannot use message TTLs");
  invalidIf(config.retention !== "limits", "counter stream can only use limits retention");
}

function checkDiscard(config: StreamConfig): void {
  if (!config.discardNewPerSubject) return;
  invalidIf(config.discard !== "new", "discard new per subject requires discard new policy to be set");
  invalidIf(config.maxMessagesPerSubject <= 0, "discard new per subject requires max msgs per subject > 0");
}

function settleDeleteMarkers(config: StreamConfig, pedantic: boolean): void {
  if (config.deleteMarkerTtlNs === 0) return;
  invalidIf(config.deleteMarkerTtlNs < 0, "subject delete marker TTL must not be negative");
  invalidIf(config.deleteMarkerTtlNs < SHORTEST_MARKER_TTL_NS, "subject delete marker TTL must be at least 1 second");
  invalidIf(pedantic && !config.allowMessageTtl, "subject delete marker cannot be set if message TTLs are disabled");
  invalidIf(pedantic && !config.allowRollup, "subject delete marker cannot be set if roll-ups are disabled");
  config.allowMessageTtl = true;
  config.allowRollup = true;
}

function checkPersistMode(config: StreamConfig): void {
  if (config.persistMode !== "async") return;
  invalidIf(config.storage !== "file", "async persist mode is only supported on file storage");
  invalidIf(config.replicas > 1, "async persist mode is not supported on replicated streams");
  invalidIf(config.allowAtomicBatches, "async persist mode is not supported with atomic batch publish");
}

function settleSubjects(config: StreamConfig): void {
  if (config.subjects.length === 0 && originsOf(config).length === 0 && !config.queue) config.subjects = [config.name];
  checkTokenCount(config.subjects, "a stream's subjects");
  for (const subject of config.subjects) {
    invalidIf(!isValidFilter(subject), "invalid subject");
    invalidIf(subject === ">" && !config.noAck, "capturing all subjects requires no-ack to be true");
    invalidIf(subject === ">" && config.replicas !== 1, "capturing all subjects requires replicas of 1");
    if (!config.noAck) checkAnswersNoApi(subject);
  }
  const pair = findPair(config.subjects, tokensOverlap)?.map((subject) => JSON.stringify(subject));
  if (pair) throw new BrokerError("streamInvalid", `subject ${pair[0]} overlaps with ${pair[1]}`);
}

/** A stream's acks would be mistaken for the API's replies. */
function checkAnswersNoApi(subject: string): void {
  invalidIf(
    ["$JS.>", "$JSC.>", "$NRG.>"].some((api) => filtersOverlap(subject, api)) &&
      !filterContains("$JS.EVENT.>", subject),
    "subjects that overlap with jetstream api require no-ack to be true",
  );
  invalidIf(
    filtersOverlap(subject, "$SYS.>") && !filterContains("$SYS.ACCOUNT.>", subject),
    "subjects that overlap with system api require no-ack to be true",
  );
}

function checkTransform({ subjectTransform }: StreamConfig): void {
  if (!subjectTransform) return;
  const { source } = subjectTransform;
  if (source !== "" && !isValidFilter(source)) throw new BrokerError("transformSource", `invalid subject ${source}`);
  const fault = mappingFault(subjectTransform);
  if (fault) throw new BrokerError("transformDestination", fault);
}

function settleRepublish({ republish, subjects, subjectTransform }: StreamConfig, pedantic: boolean): void {
  if (!republish) return;
  if (republish.source === "" && pedantic) throw new BrokerError("pedantic", "republish source can not be empty");
  republish.source ||= ">";
  const everything = republish.source === ">" && republish.destination === ">";
  if (everything && subjects.length === 1 && subjectTransform?.source === subjects[0]) {
    if (pedantic) throw new BrokerError("pedantic", "implicit republish based on subject transform");
    republish.source = republish.destination = subjectTransform.destination;
  }
  invalidIf(
    subjects.some((subject) => filtersOverlap(subject, republish.destination || republish.source)),
    "stream configuration for republish destination forms a cycle",
  );
  invalidIf(
    mappingFault(republish) !== undefined,
    `stream configuration for republish with transform from '${republish.source}' to '${republish.destination}' not valid`,
  );
}

function mappingFault(mapping: SubjectMapping): string | undefined {
  try {
    compileTransform(mapping);
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}
