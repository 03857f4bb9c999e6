import { z } from "zod";
import { FeatureKey, MAX_PARTITIONS } from "../broker/model/features.ts";
import type { StreamDraft } from "../broker/model/stream-config.ts";
import { deadLetter, messageKey, metadataOf, setOnce, type FeatureField } from "./features.ts";
import * as field from "./fields.ts";
import { namedBy } from "./kind.ts";
import { COPYING_RULES, originFields, remotesOf, withOrigins } from "./origins.ts";
import { excludes, fixed, needs, orElse, staysOn, withRules, type Rule } from "./rules.ts";
import {
  copyingKindParts,
  republishDraft,
  republishField,
  storedDraft,
  storedFields,
  streamStatus,
  type StoredKind,
} from "./stored.ts";
import { bytesIfSet, nanosIfSet } from "./units.ts";

const fields = z.strictObject({
  name: field.assetName.optional().describe("The stream's name. The resource's name by default."),
  subjects: z
    .array(field.subject)
    .optional()
    .describe(
      "The subjects whose messages it stores; no other stream may take them. Its name by default, unless it has sources.",
    ),
  retention: z
    .enum(["limits", "interest", "workqueue"])
    .default("limits")
    .describe("Keeps a message until a limit removes it, until every consumer has acked it, or until one has."),
  ...storedFields,
  maxMsgs: field.countLimit.optional().describe("The most messages that it holds. No limit by default."),
  maxMsgsPerSubject: field.countLimit.optional().describe("The most messages on one subject. No limit by default."),
  maxMsgSize: field.sizeLimit.optional().describe("The largest message that it takes. No limit by default."),
  maxAge: field.duration.optional().describe("How long a message is kept. No limit by default."),
  maxConsumers: field.countLimit.optional().describe("The most consumers that it has. No limit by default."),
  discard: z.enum(["old", "new"]).default("old").describe("At a limit, drops the oldest message or refuses the new."),
  discardPerSubject: field.flag("Refuse new messages at the limit per subject too."),
  duplicateWindow: field.duration
    .optional()
    .describe("How long a Nats-Msg-Id is remembered. 2m by default, or maxAge if that is shorter."),
  noAck: field.flag("Do not answer publishes."),
  sealed: field.flag("Refuse every publish, delete and purge."),
  denyDelete: field.flag("Refuse requests to delete a message."),
  denyPurge: field.flag("Refuse requests to purge."),
  allowRollup: field.flag("Let a message with a Nats-Rollup header replace earlier ones."),
  allowDirect: field.flag("Serve direct gets."),
  mirrorDirect: field.flag(
    "Let a mirror answer direct gets for its origin. One in the same cluster follows its origin's allowDirect.",
  ),
  allowMsgTtl: field.flag("Let a message set its own lifetime with a Nats-TTL header."),
  subjectDeleteMarkerTtl: field.duration
    .optional()
    .describe("Leaves a marker for this long when a subject's last message expires."),
  allowMsgCounter: field.flag("Make each subject a counter, which Nats-Incr headers add to."),
  allowAtomicPublish: field.flag("Take batches that are stored whole or not at all."),
  allowBatched: field.flag("Take fast batches, which are acknowledged in bulk."),
  allowMsgSchedules: field.flag(
    "Let a message with a Nats-Schedule header produce others, later or repeatedly. Implies allowRollup.",
  ),
  compression: z.enum(["none", "s2"]).optional().describe("Whether the files are compressed. none by default."),
  persistMode: z
    .enum(["default", "async"])
    .optional()
    .describe("async acknowledges a message before it is on disk, and needs one file replica."),
  firstSequence: field.count.optional().describe("The sequence of the first message. 1 by default."),
  consumerLimits: z
    .strictObject({
      inactiveThreshold: field.duration.optional().describe("For a consumer's inactiveThreshold."),
      maxAckPending: field.count.optional().describe("For a consumer's maxAckPending."),
    })
    .optional()
    .describe("Defaults, which are also caps, for its consumers."),
  subjectTransform: z
    .strictObject({
      source: field.subject.default(">").describe("Which subjects to rewrite."),
      dest: field.subjectTemplate.describe("What they become."),
    })
    .optional()
    .describe("Rewrites a message's subject before it is stored."),
  republish: republishField,
  deadLetter: deadLetter.describe("Where its rejected, exhausted, expired and overflowing messages go."),
  partitions: z
    .int()
    .min(1)
    .max(MAX_PARTITIONS)
    .optional()
    .describe("Spreads its subjects over this many streams, NAME-0 and so on, each with the limits given here."),
  partitionBy: messageKey
    .optional()
    .describe("What picks a message's partition: subject, token:N or header:NAME. subject by default."),
  ...originFields,
});

export type StreamSpec = z.infer<typeof fields>;

const FEATURES: FeatureField<StreamSpec>[] = [
  ["deadLetter", FeatureKey.deadLetterSubject, (self) => self.deadLetter?.subject],
  ["partitions", FeatureKey.partitions, (self) => self.partitions?.toString()],
  // Left out when it is the default, so that spelling that out is no edit.
  ["partitionBy", FeatureKey.partitionBy, (self) => (self.partitionBy === "subject" ? undefined : self.partitionBy)],
];

function offWith(flag: keyof StreamSpec, other: keyof StreamSpec): Rule<StreamSpec> {
  return {
    field: flag,
    message: `cannot be turned on together with ${other}`,
    cel: `!self.?${flag}.orValue(false) || !has(self.${other})`,
    holds: (self) => !self[flag] || self[other] === undefined,
  };
}

/** For what works only among the messages of one partition. */
function partitionsNeed(flag: keyof StreamSpec, keys: string[]): Rule<StreamSpec> {
  const fits = keys.map((key) => `${orElse("self.partitionBy", "'subject'")}.startsWith('${key}')`).join(" || ");
  return {
    field: flag,
    message: `needs any partitions to be by ${keys.join(" or ")}, with no subjectTransform`,
    cel: `!self.?${flag}.orValue(false) || !has(self.partitions) || (!has(self.subjectTransform) && (${fits}))`,
    holds: ({ [flag]: on, partitions, partitionBy = "subject", subjectTransform }) =>
      !on || !partitions || (!subjectTransform && keys.some((key) => partitionBy.startsWith(key))),
  };
}

const spec = withRules(fields, [
  fixed("cluster"),
  fixed("account"),
  fixed("storage"),
  fixed("firstSequence", 0),
  fixed("allowMsgCounter", false),
  fixed("persistMode", "default"),
  staysOn("sealed"),
  staysOn("denyDelete"),
  staysOn("denyPurge"),
  staysOn("allowMsgTtl"),
  staysOn("allowMsgSchedules"),
  fixed("partitions"),
  fixed("partitionBy", "subject"),
  needs("partitionBy", "partitions"),
  excludes("partitions", "mirror"),
  excludes("partitions", "sources"),
  excludes("firstSequence", "mirror"),
  offWith("allowMsgCounter", "mirror"),
  offWith("allowMsgSchedules", "sources"),
  offWith("allowBatched", "partitions"),
  ...COPYING_RULES,
  ...FEATURES.map(setOnce),
  {
    field: "allowMsgSchedules",
    message: "needs discard: old, and no allowMsgCounter",
    cel: "!self.?allowMsgSchedules.orValue(false) || (self.discard == 'old' && !self.?allowMsgCounter.orValue(false))",
    holds: (self) => !self.allowMsgSchedules || (self.discard === "old" && !self.allowMsgCounter),
  },
  partitionsNeed("allowMsgSchedules", ["token"]),
  partitionsNeed("allowMsgCounter", ["subject", "token"]),
  {
    field: "retention",
    message: "cannot be changed to or from workqueue",
    cel: "(self.retention == 'workqueue') == (oldSelf.retention == 'workqueue')",
  },
  {
    field: "discardPerSubject",
    message: "needs discard: new and a maxMsgsPerSubject",
    cel: "!self.?discardPerSubject.orValue(false) || (self.discard == 'new' && self.?maxMsgsPerSubject.orValue(0) > 0)",
    holds: (self) => !self.discardPerSubject || (self.discard === "new" && (self.maxMsgsPerSubject ?? 0) > 0),
  },
  {
    field: "persistMode",
    message: "async needs storage: file and replicas: 1",
    cel: "self.?persistMode.orValue('') != 'async' || (self.storage == 'file' && self.replicas == 1)",
    holds: (self) => self.persistMode !== "async" || (self.storage === "file" && self.replicas === 1),
  },
]);

function streamName(stream: StreamSpec, resourceName: string): string {
  return stream.name ?? resourceName;
}

function draft(stream: StreamSpec, resourceName: string): StreamDraft {
  const { consumerLimits, subjectTransform } = stream;
  const own: StreamDraft = {
    ...storedDraft(stream),
    metadata: metadataOf(stream, FEATURES),
    name: streamName(stream, resourceName),
    subjects: stream.subjects,
    retention: stream.retention,
    maxMessages: stream.maxMsgs,
    maxMessagesPerSubject: stream.maxMsgsPerSubject,
    maxMessageBytes: bytesIfSet(stream.maxMsgSize),
    maxAgeNs: nanosIfSet(stream.maxAge),
    maxConsumers: stream.maxConsumers,
    discard: stream.discard,
    discardNewPerSubject: stream.discardPerSubject,
    duplicateWindowNs: nanosIfSet(stream.duplicateWindow),
    noAck: stream.noAck,
    sealed: stream.sealed,
    denyDelete: stream.denyDelete,
    denyPurge: stream.denyPurge,
    allowRollup: stream.allowRollup,
    allowDirect: stream.allowDirect,
    mirrorDirect: stream.mirrorDirect,
    allowMessageTtl: stream.allowMsgTtl,
    deleteMarkerTtlNs: nanosIfSet(stream.subjectDeleteMarkerTtl),
    allowCounters: stream.allowMsgCounter,
    allowAtomicBatches: stream.allowAtomicPublish,
    allowFastBatches: stream.allowBatched,
    allowSchedules: stream.allowMsgSchedules,
    compression: stream.compression,
    persistMode: stream.persistMode,
    firstSequence: stream.firstSequence,
    consumerLimits: consumerLimits && {
      inactiveThresholdNs: nanosIfSet(consumerLimits.inactiveThreshold) ?? 0,
      maxAckPending: consumerLimits.maxAckPending ?? 0,
    },
    subjectTransform: subjectTransform && { source: subjectTransform.source, destination: subjectTransform.dest },
    republish: republishDraft(stream.republish),
  };
  return withOrigins(own, stream);
}

export const STREAM: StoredKind<StreamSpec> = {
  kind: "Stream",
  plural: "streams",
  shortName: "mstream",
  description: "A replicated log of the messages that are published to its subjects.",
  naming: namedBy("name"),
  spec,
  ...copyingKindParts,
  status: streamStatus,
  streamName,
  draft,
  remotes: remotesOf,
  partitions: (stream) => stream.partitions,
};
