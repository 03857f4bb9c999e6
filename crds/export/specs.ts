import { RESERVED_METADATA } from "../../broker/apply/difference.ts";
import type { ConsumerConfig } from "../../broker/model/consumer-config.ts";
import { FeatureKey } from "../../broker/model/features.ts";
import type { Nanos } from "../../broker/model/nanos.ts";
import { REMOTE_KEY, remoteKey, remoteNameOf } from "../../broker/model/remotes.ts";
import type { StreamConfig, StreamOrigin, SubjectMapping } from "../../broker/model/stream-config.ts";
import { formatGoDuration, parseDuration } from "../../broker/model/time-text.ts";
import type { ConsumerSpec } from "../consumer.ts";
import { KEY_VALUE } from "../key-value.ts";
import { withoutUnset } from "../kind.ts";
import { OBJECT_STORE } from "../object-store.ts";
import type { OriginSpec, RemoteSpec } from "../origins.ts";
import { secretKeysOf } from "../remote-secret.ts";
import type { StreamSpec } from "../stream.ts";
import { durationText, sizeText } from "../units.ts";

// The way back from a config to a spec. These leave out only what is off or empty, and nothing has checked them.

export type Spec = Record<string, unknown>;

/** Fails to compile when a kind gains a field that is missing here. */
export type Whole<Own> = Record<Exclude<keyof Own, "cluster" | "account" | "deletionPolicy">, unknown>;

type Metadata = Record<string, string>;

/** What each kind of bucket calls the fields of its stream. It shares the others that it has. */
export const BUCKET_FIELDS: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  [KEY_VALUE.kind]: {
    maxMsgsPerSubject: "history",
    maxAge: "ttl",
    subjectDeleteMarkerTtl: "limitMarkerTtl",
    maxMsgSize: "maxValueSize",
  },
  [OBJECT_STORE.kind]: { maxAge: "ttl" },
};

/** `secretName` names the Secret for a remote that has a login, which itself is never written. */
export function streamSpecOf(config: StreamConfig, secretName?: (remote: string) => string): Spec {
  const { metadata, consumerLimits, subjectTransform, republish } = config;
  const originSpec = (origin: StreamOrigin): Spec => originSpecOf(origin, metadata, secretName);
  const features = {
    [FeatureKey.deadLetterSubject]: deadLetterOf(metadata),
    [FeatureKey.partitions]: Number(metadata[FeatureKey.partitions]),
    [FeatureKey.partitionBy]: metadata[FeatureKey.partitionBy] !== "subject" && metadata[FeatureKey.partitionBy],
  };
  return setFields({
    name: config.name,
    description: config.description,
    subjects: config.subjects,
    retention: config.retention,
    storage: config.storage,
    replicas: config.replicas,
    placement: config.placement && setFields(config.placement),
    maxMsgs: Math.max(config.maxMessages, 0),
    maxMsgsPerSubject: Math.max(config.maxMessagesPerSubject, 0),
    maxBytes: sizeIfAny(config.maxBytes),
    maxMsgSize: sizeIfAny(config.maxMessageBytes),
    maxAge: durationIfAny(config.maxAgeNs),
    maxConsumers: Math.max(config.maxConsumers, 0),
    discard: config.discard,
    discardPerSubject: config.discardNewPerSubject,
    duplicateWindow: durationIfAny(config.duplicateWindowNs),
    noAck: config.noAck,
    sealed: config.sealed,
    denyDelete: config.denyDelete,
    denyPurge: config.denyPurge,
    allowRollup: config.allowRollup,
    allowDirect: config.allowDirect,
    mirrorDirect: config.mirrorDirect,
    allowMsgTtl: config.allowMessageTtl,
    subjectDeleteMarkerTtl: durationIfAny(config.deleteMarkerTtlNs),
    allowMsgCounter: config.allowCounters,
    allowAtomicPublish: config.allowAtomicBatches,
    allowBatched: config.allowFastBatches,
    allowMsgSchedules: config.allowSchedules,
    compression: config.compression,
    persistMode: config.persistMode,
    firstSequence: config.firstSequence,
    consumerLimits: setFields({
      inactiveThreshold: durationIfAny(consumerLimits.inactiveThresholdNs),
      maxAckPending: consumerLimits.maxAckPending,
    }),
    subjectTransform: subjectTransform && transformOf(subjectTransform),
    republish: republish && setFields({ ...republish, source: republish.source !== ">" && republish.source }),
    deadLetter: features[FeatureKey.deadLetterSubject],
    partitions: features[FeatureKey.partitions],
    partitionBy: features[FeatureKey.partitionBy],
    mirror: config.mirror && originSpec(config.mirror),
    sources: config.sources?.map(originSpec),
    metadata: freeMetadata(metadata, features),
  } satisfies Whole<StreamSpec>);
}

/** It keeps the fields that the kind lacks, for the kind's check to find. */
export function bucketSpecOf(kind: string, bucket: string, stream: Spec): Spec {
  const renamed = Object.entries(stream).map(([field, value]) => [BUCKET_FIELDS[kind][field] ?? field, value]);
  return setFields({ bucket, ...(Object.fromEntries(renamed) as Spec), compression: stream.compression === "s2" });
}

export function consumerSpecOf(stream: string, config: ConsumerConfig): Spec {
  const { metadata, filters, filtersListed } = config;
  const features = {
    [FeatureKey.deadLetterSubject]: deadLetterOf(metadata),
    [FeatureKey.nakBackoff]: nakBackoffOf(metadata[FeatureKey.nakBackoff]),
    [FeatureKey.orderBy]: metadata[FeatureKey.orderBy],
    [FeatureKey.ignoreDelays]: metadata[FeatureKey.ignoreDelays] === "true",
  };
  return setFields({
    streamName: stream,
    durableName: config.name,
    description: config.description,
    filterSubject: !filtersListed && filters.at(0),
    filterSubjects: filtersListed && filters,
    deliverPolicy: config.deliverPolicy,
    optStartSeq: config.startSequence,
    optStartTime: config.startTime,
    ackPolicy: config.ackPolicy,
    ackWait: durationIfAny(config.ackWaitNs),
    backoff: config.backoffNs.map(durationText),
    nakBackoff: features[FeatureKey.nakBackoff],
    orderBy: features[FeatureKey.orderBy],
    ignoreDelays: features[FeatureKey.ignoreDelays],
    deadLetter: features[FeatureKey.deadLetterSubject],
    maxDeliver: Math.max(config.maxDeliver, 0),
    maxAckPending: config.maxAckPending,
    replayPolicy: config.replayPolicy,
    sampleFreq: config.sampleFrequency,
    headersOnly: config.headersOnly,
    inactiveThreshold: durationIfAny(config.inactiveThresholdNs),
    pauseUntil: config.pauseUntil,
    replicas: config.replicas,
    memStorage: config.memoryStorage,
    deliverSubject: config.deliverSubject,
    deliverGroup: config.deliverGroup,
    rateLimitBps: config.rateLimitBitsPerSecond,
    heartbeatInterval: durationIfAny(config.idleHeartbeatNs),
    flowControl: config.flowControl,
    maxWaiting: config.maxWaitingPulls,
    maxRequestBatch: config.maxPullBatch,
    maxRequestMaxBytes: sizeIfAny(config.maxPullBytes),
    maxRequestExpires: durationIfAny(config.maxPullExpiresNs),
    priorityGroups: config.priorityGroups,
    priorityPolicy: config.priorityPolicy === "pinnedClient" ? "pinned_client" : config.priorityPolicy,
    pinnedTtl: durationIfAny(config.priorityTimeoutNs),
    metadata: freeMetadata(metadata, features),
  } satisfies Whole<ConsumerSpec>);
}

function originSpecOf(origin: StreamOrigin, metadata: Metadata, secretName?: (remote: string) => string): Spec {
  const remote = remoteSpecOf(remoteNameOf(origin.external?.apiPrefix), metadata, secretName);
  return setFields({
    name: origin.name,
    optStartSeq: origin.startSequence,
    optStartTime: origin.startTime,
    filterSubject: origin.filter,
    subjectTransforms: origin.transforms.map(transformOf),
    consumer: origin.consumer,
    externalApiPrefix: !remote && origin.external?.apiPrefix,
    externalDeliverPrefix: !remote && origin.external?.deliverPrefix,
    remote,
  } satisfies Whole<OriginSpec>);
}

function remoteSpecOf(
  name: string | undefined,
  metadata: Metadata,
  secretName?: (remote: string) => string,
): Spec | undefined {
  if (name === undefined || !(remoteKey(name, "url") in metadata)) return undefined;
  const valueOf = (field: string): string => metadata[remoteKey(name, field)];
  const tlsFirst = valueOf("tls_first");
  const spec = setFields({
    name: name !== "origin" && name,
    url: valueOf("url")
      .split(",")
      .map((url) => (url.includes("://") ? url : `nats://${url.trim()}`).replace(/\/$/, ""))
      .join(),
    secretName: secretKeysOf(metadata, name).length > 0 && secretName?.(name),
    domain: valueOf("domain"),
    consumers: valueOf("consumers"),
  } satisfies Omit<Whole<RemoteSpec>, "tlsFirst">);
  return withoutUnset({ ...spec, tlsFirst: tlsFirst && tlsFirst === "true" });
}

function transformOf({ source, destination }: SubjectMapping): Spec {
  return setFields({ source: source !== ">" && source, dest: destination });
}

function deadLetterOf(metadata: Metadata): Spec {
  return setFields({ subject: metadata[FeatureKey.deadLetterSubject] });
}

/** Only if the field would write the key as it is now. */
function nakBackoffOf(written: string | undefined): string[] | undefined {
  const steps = written?.split(",").map((step) => parseDuration(step) ?? 0);
  return steps?.map(formatGoDuration).join() === written ? steps?.map(durationText) : undefined;
}

/** The keys that no field stands for. Those of remotes never do here, since they may hold secrets. */
function freeMetadata(metadata: Metadata, features: Spec): Metadata {
  const typed = setFields(features);
  const isFree = (key: string): boolean =>
    !Object.hasOwn(typed, key) && !key.startsWith(RESERVED_METADATA) && !REMOTE_KEY.test(key);
  return Object.fromEntries(Object.entries(metadata).filter(([key]) => isFree(key)));
}

function sizeIfAny(bytes: number): string | number | undefined {
  return bytes > 0 ? sizeText(bytes) : undefined;
}

function durationIfAny(duration: Nanos): string | undefined {
  return duration > 0 ? durationText(duration) : undefined;
}

export function setFields(fields: object): Spec {
  const isSet = (value: unknown): boolean =>
    Boolean(value) && (typeof value !== "object" || Object.keys(value as object).length > 0);
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => isSet(value)));
}
