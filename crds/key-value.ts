import { z } from "zod";
import type { StreamDraft } from "../broker/model/stream-config.ts";
import * as field from "./fields.ts";
import { namedBy } from "./kind.ts";
import { COPYING_RULES, originFields, remotesOf, withOrigins, type OriginSpec } from "./origins.ts";
import { fixed, orElse, withRules, type Validation } from "./rules.ts";
import {
  copyingKindParts,
  republishDraft,
  republishField,
  storedDraft,
  storedFields,
  type StoredKind,
} from "./stored.ts";
import { bytesIfSet, nanosIfSet } from "./units.ts";

export const KEY_VALUE_PREFIX = "KV_";

const fields = z.strictObject({
  bucket: field.bucketName.optional().describe("The bucket's name. The resource's name by default."),
  history: z.int().min(1).max(64).default(1).describe("How many values of each key are kept."),
  ttl: field.duration.optional().describe("How long a value is kept. No limit by default."),
  limitMarkerTtl: field.duration
    .optional()
    .describe("Lets keys have their own lifetimes, and leaves a marker for this long when one expires."),
  maxValueSize: field.sizeLimit.optional().describe("The largest value that it takes. No limit by default."),
  ...storedFields,
  compression: field.flag("Compress the files."),
  republish: republishField,
  ...originFields,
  mirror: originFields.mirror.describe(
    "Makes it a copy of another bucket, with the fields of a Stream's mirror. Removing this promotes it.",
  ),
});

export type KeyValueSpec = z.infer<typeof fields>;

const spec = withRules(fields, [
  fixed("cluster"),
  fixed("account"),
  fixed("storage"),
  ...COPYING_RULES,
  {
    field: "limitMarkerTtl",
    message: "cannot be removed",
    cel: "has(self.limitMarkerTtl) || !has(oldSelf.limitMarkerTtl)",
  },
]);

function streamName(bucket: KeyValueSpec, resourceName: string): string {
  return KEY_VALUE_PREFIX + (bucket.bucket ?? resourceName);
}

/** The stream that ADR-8 of NATS specifies for a bucket. */
function draft(bucket: KeyValueSpec, resourceName: string): StreamDraft {
  const deleteMarkerTtlNs = nanosIfSet(bucket.limitMarkerTtl);
  const name = bucket.bucket ?? resourceName;
  const own: StreamDraft = {
    ...storedDraft(bucket),
    name: streamName(bucket, resourceName),
    subjects: [keysOf(name)],
    maxMessagesPerSubject: bucket.history,
    maxMessageBytes: bytesIfSet(bucket.maxValueSize),
    maxAgeNs: nanosIfSet(bucket.ttl),
    discard: "new",
    denyDelete: true,
    allowRollup: true,
    allowDirect: true,
    mirrorDirect: bucket.mirror && true,
    allowMessageTtl: Boolean(deleteMarkerTtlNs),
    deleteMarkerTtlNs,
    compression: bucket.compression ? "s2" : "none",
    republish: republishDraft(bucket.republish),
  };
  return withOrigins(own, {
    mirror: bucket.mirror && { ...bucket.mirror, name: KEY_VALUE_PREFIX + bucketOf(bucket.mirror) },
    sources: bucket.sources?.map((source) => sourceFor(name, source)),
  });
}

function keysOf(bucket: string): string {
  return `$KV.${bucket}.>`;
}

/** Clients take either the bucket's name or its stream's. */
function bucketOf({ name }: OriginSpec): string {
  return name.startsWith(KEY_VALUE_PREFIX) ? name.slice(KEY_VALUE_PREFIX.length) : name;
}

/** Another bucket's keys become this one's, unless the source says otherwise. */
function sourceFor(bucket: string, source: OriginSpec): OriginSpec {
  const from = bucketOf(source);
  const named = { ...source, name: KEY_VALUE_PREFIX + from };
  if (from === bucket || source.subjectTransforms) return named;
  // A filter that begins otherwise is left for the brokers to refuse beside the transform.
  const prefix = `$KV.${from}.`;
  const filtered = source.filterSubject?.startsWith(prefix);
  const keys = filtered ? source.filterSubject!.slice(prefix.length) : ">";
  let wildcards = 0;
  const kept = keys.replace(/(?<=^|\.)\*(?=\.|$)/g, () => `{{wildcard(${++wildcards})}}`);
  const renaming = { source: prefix + keys, dest: `$KV.${bucket}.${kept}` };
  return { ...named, filterSubject: filtered ? undefined : source.filterSubject, subjectTransforms: [renaming] };
}

const OWN_NAME = orElse("self.spec.bucket", "self.metadata.name");

/** A key's subject holds its bucket's name, so under another name the copied keys would be out of every client's sight. */
const KEEPS_ITS_KEYS: Validation = {
  rule: [
    "!has(oldSelf.spec.mirror)",
    "has(self.spec.mirror)",
    "has(oldSelf.spec.mirror.subjectTransforms)",
    `oldSelf.spec.mirror.name in [${OWN_NAME}, '${KEY_VALUE_PREFIX}' + ${OWN_NAME}]`,
  ].join(" || "),
  message: "cannot be removed, since its keys are stored under another bucket's name",
  fieldPath: ".spec.mirror",
};

export const KEY_VALUE: StoredKind<KeyValueSpec> = {
  kind: "KeyValue",
  plural: "keyvalues",
  shortName: "mkv",
  description: "A key-value bucket, kept in the stream KV_<bucket>.",
  naming: namedBy("bucket"),
  spec,
  ...copyingKindParts,
  streamName,
  draft,
  remotes: remotesOf,
  validations: [KEEPS_ITS_KEYS],
};
