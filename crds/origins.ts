import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { apiOfRemote, remoteKey } from "../broker/model/remotes.ts";
import type { StreamDraft, StreamOrigin } from "../broker/model/stream-config.ts";
import type { WithMetadata } from "./features.ts";
import * as field from "./fields.ts";
import { withoutUnset } from "./kind.ts";
import { excludes, fixed, needs, withRules, type Rule } from "./rules.ts";

// Mirrors and sources, which a Stream and a KeyValue spell alike.

/** The API server bounds the cost of a rule, and one here compares every source with every other. */
const MAX_SOURCES = 128;
const MAX_TRANSFORMS = 256;
const MAX_URLS = 16;
const MAX_URLS_LENGTH = 4096;

const URL = String.raw`(nats|tls)://([-\w.]+|\[[0-9a-fA-F:]+\])(:[1-9][0-9]{0,4})?`;

const remoteFields = z.strictObject({
  url: field
    .text(
      "URLs",
      new RegExp(`^${URL}(, ?${URL}){0,${MAX_URLS - 1}}$`),
      MAX_URLS_LENGTH,
      `must be up to ${MAX_URLS} URLs such as nats://HOST:4222 or tls://HOST:4222, with commas between them and no login`,
    )
    .describe("Its servers, with commas between them. The cluster's config.remotes must allow them."),
  secretName: field.objectName.optional().describe("The Secret, in this namespace, with the login and the CA."),
  name: field
    .text("name", /^[-\w]+$/, 64, "must be letters, digits, - and _")
    .default("origin")
    .describe("Tells a stream's remotes apart."),
  domain: field.assetName.optional().describe("The JetStream domain to address there."),
  tlsFirst: field.flag("Begin with the TLS handshake, for servers that have handshake_first."),
});

const mirroredRemote = remoteFields.extend({
  consumers: z
    .enum(["declared", "all", "none"])
    .optional()
    .describe(
      "Whose positions are carried over: by default those of the consumers that exist here too. all also copies the others.",
    ),
});

export type RemoteSpec = z.infer<typeof mirroredRemote>;

const REMOTE = "The other cluster that has the stream: Millrace or nats-server.";

const sourceFields = z.strictObject({
  name: field.assetName.describe("The stream or bucket to copy, by its name on the brokers."),
  optStartSeq: z.int().min(1).optional().describe("The first sequence to copy."),
  optStartTime: field.time.optional().describe("The earliest time to copy."),
  filterSubject: field.subject.optional().describe("The only subjects to copy."),
  subjectTransforms: z
    .array(
      z.strictObject({
        source: field.subject.default(">").describe("Which subjects to copy."),
        dest: field.subjectTemplate.optional().describe("What they become. Unchanged by default."),
      }),
    )
    .max(MAX_TRANSFORMS)
    .optional()
    .describe("Several filters, each of which may rewrite its subjects."),
  consumer: z
    .strictObject({
      name: field.assetName.describe("Its name."),
      deliverSubject: field.literalSubject.describe("The subject that it delivers to."),
    })
    .optional()
    .describe("A durable consumer of the origin to read through."),
  externalApiPrefix: field.literalSubject.optional().describe("Where another account's JetStream API is imported."),
  externalDeliverPrefix: field.literalSubject.optional().describe("Where that account's deliveries are imported."),
  remote: remoteFields.optional().describe(REMOTE),
});

const mirrorFields = sourceFields.extend({ remote: mirroredRemote.optional().describe(REMOTE) });

export type OriginSpec = z.infer<typeof mirrorFields>;

const ORIGIN_RULES: Rule<OriginSpec>[] = [
  excludes("optStartTime", "optStartSeq"),
  excludes("subjectTransforms", "filterSubject"),
  excludes("remote", "externalApiPrefix"),
  needs("externalDeliverPrefix", "externalApiPrefix"),
];

const mirror = withRules(mirrorFields, [
  ...ORIGIN_RULES,
  ...mirrorFields
    .keyof()
    .options.filter((name) => name !== "remote")
    .map((name) => fixed(name)),
  {
    field: "remote",
    message: "cannot be added, removed or renamed",
    cel: "has(self.remote) == has(oldSelf.remote) && (!has(self.remote) || self.remote.name == oldSelf.remote.name)",
  },
]);

export const originFields = {
  mirror: mirror
    .optional()
    .describe(
      "Makes it a copy with the same sequences and times, which takes no publishes. Removing this promotes it, and only then do its subjects, batches, schedules and markers apply.",
    ),
  sources: z
    .array(withRules(sourceFields, ORIGIN_RULES))
    .max(MAX_SOURCES)
    .optional()
    .describe(
      "Others whose messages it stores beside its own. Each has the fields of a Stream's mirror but remote.consumers, and may be edited.",
    ),
};

export type Copying = z.infer<z.ZodObject<typeof originFields>>;

const REMOTE_KEYS = "millrace.remote.";

export const COPYING_RULES: Rule<Copying & WithMetadata>[] = [
  {
    field: "metadata",
    message: `cannot hold ${REMOTE_KEYS}* keys, which come from remote and its Secret`,
    cel: `!has(self.metadata) || self.metadata.all(key, !key.startsWith('${REMOTE_KEYS}'))`,
    holds: (self) => Object.keys(self.metadata ?? {}).every((key) => !key.startsWith(REMOTE_KEYS)),
  },
  excludes("sources", "mirror"),
  { field: "mirror", message: "cannot be added later", cel: "!has(self.mirror) || has(oldSelf.mirror)" },
  {
    field: "sources",
    message: "cannot have different remotes under one remote.name",
    cel: `!has(self.sources) || self.sources.all(a, !has(a.remote) || self.sources.all(b, ${[
      "!has(b.remote)",
      "a.remote.name != b.remote.name",
      "a.remote == b.remote",
    ].join(" || ")}))`,
    holds(self) {
      const remotes = remotesOf(self);
      return remotes.every((one) => remotes.every((other) => one.name !== other.name || isDeepStrictEqual(one, other)));
    },
  },
];

function originSpecsOf(spec: Copying): OriginSpec[] {
  return spec.mirror ? [spec.mirror] : (spec.sources ?? []);
}

export function remotesOf(spec: Copying): RemoteSpec[] {
  return originSpecsOf(spec).flatMap(({ remote }) => remote ?? []);
}

/** Adds the mirror or the sources. Their remotes still lack what is in Secrets, which `withLogins` adds. */
export function withOrigins(draft: StreamDraft, spec: Copying): StreamDraft {
  const keys = remotesOf(spec).flatMap(keysOf);
  return withoutUnset({
    ...draft,
    ...(spec.mirror && LEFT_UNTIL_PROMOTED),
    mirror: spec.mirror && originDraft(spec.mirror),
    sources: spec.sources?.map(originDraft),
    metadata: keys.length === 0 ? draft.metadata : { ...draft.metadata, ...Object.fromEntries(keys) },
  });
}

/** A mirror takes no publishes. Its spec may describe them all the same, so that one edit promotes it. */
const LEFT_UNTIL_PROMOTED: Partial<StreamDraft> = {
  subjects: undefined,
  allowCounters: undefined,
  allowAtomicBatches: undefined,
  allowFastBatches: undefined,
  allowSchedules: undefined,
  deleteMarkerTtlNs: undefined,
};

function originDraft(origin: OriginSpec): StreamOrigin {
  const apiPrefix = origin.remote ? apiOfRemote(origin.remote.name) : origin.externalApiPrefix;
  return withoutUnset({
    name: origin.name,
    startSequence: origin.optStartSeq ?? 0,
    startTime: origin.optStartTime ?? "",
    filter: origin.filterSubject ?? "",
    transforms: (origin.subjectTransforms ?? []).map(({ source, dest = "" }) => ({ source, destination: dest })),
    external: apiPrefix === undefined ? undefined : { apiPrefix, deliverPrefix: origin.externalDeliverPrefix ?? "" },
    consumer: origin.consumer,
  });
}

function keysOf({ name, url, domain, tlsFirst, consumers }: RemoteSpec): [string, string][] {
  const values = withoutUnset({ url, domain, tls_first: tlsFirst?.toString(), consumers });
  return Object.entries(values).map(([key, value]) => [remoteKey(name, key), String(value)]);
}
