import { z } from "zod";
import { DEFAULT_CLUSTER } from "./kind.ts";
import { DURATION_PATTERN, durationNanos, SIZE_PATTERN } from "./units.ts";

// The API server estimates the cost of a rule from the bounds of the fields that it reads, so these all have one.
const MAX_AMOUNT_LENGTH = 64;
const MAX_SUBJECT_LENGTH = 1024;
const MAX_NAME_LENGTH = 255;
const MAX_OBJECT_NAME_LENGTH = 253;

/** The longest for which `millrace-NAME` and the suffix of a StatefulSet's revision still fit in a label. */
const MAX_CLUSTER_NAME_LENGTH = 43;
export const CLUSTER_NAME_PATTERN = new RegExp(`^[a-z0-9]([-a-z0-9]{0,${MAX_CLUSTER_NAME_LENGTH - 2}}[a-z0-9])?$`);
export const CLUSTER_NAME_RULE = `must be at most ${MAX_CLUSTER_NAME_LENGTH} lower-case letters, digits and hyphens`;

/** `meta` carries the name under which the reference page lists a field's type. */
export function text(typeName: string, pattern: RegExp, maxLength: number, error: string): z.ZodString {
  return z.string({ error }).max(maxLength).regex(pattern, error).meta({ typeName });
}

export const duration = text(
  "duration",
  DURATION_PATTERN,
  MAX_AMOUNT_LENGTH,
  "must be a duration with a unit, such as 30s, 2m30s or 7d",
).refine(
  // Clients read a duration as 64 bits of nanoseconds.
  (value) => !DURATION_PATTERN.test(value) || durationNanos(value) < 2n ** 63n,
  "must be at most 292y",
);

export const time = z.iso
  .datetime({ offset: true, error: "must be an RFC 3339 time, such as 2030-01-31T12:00:00Z" })
  .max(MAX_AMOUNT_LENGTH)
  .meta({ typeName: "time" });

export const assetName = text(
  "name",
  /^[^\s.*>/\\]+$/,
  MAX_NAME_LENGTH,
  "must be a name without whitespace, dots, slashes, * or >",
);

export const bucketName = text("name", /^[-\w]+$/, MAX_NAME_LENGTH - 4, "must be letters, digits, - and _");

export const subject = text(
  "subject",
  /^(([^\s.>]|[^\s.]{2,})\.)*[^\s.]+$/,
  MAX_SUBJECT_LENGTH,
  "must be a subject: tokens without whitespace, joined by dots, with > only at the end",
);

export const literalSubject = text(
  "subject",
  /^([^\s.*>]|[^\s.]{2,})(\.([^\s.*>]|[^\s.]{2,}))*$/,
  MAX_SUBJECT_LENGTH,
  "must be a subject without wildcards",
);

/** A subject that may hold functions with spaces, as in `{{ wildcard(1) }}`. */
export const subjectTemplate = z.string().min(1).max(MAX_SUBJECT_LENGTH).meta({ typeName: "subject" });

/** For a size as other programs take it. They disagree on what 1GB and 1g are, and Kubernetes takes neither. */
function respelled(size: unknown, least: number): string | undefined {
  if (size === "-1" && least < 0) return "must be -1 without quotes";
  const [, amount, prefix, binary] = /^([\d.]+) ?([kmgt])(i)?b?$/i.exec(String(size)) ?? [];
  if (prefix === undefined) return undefined;
  const unit = prefix.toUpperCase();
  const decimal = binary ? "" : `${amount}${unit.replace("K", "k")} for powers of 1000, or `;
  return `must be written ${decimal}${amount}${unit}i for powers of 1024`;
}

function numberOrText(typeName: string, least: number, pattern: RegExp, rule: string): z.ZodType<string | number> {
  const error = ({ input }: { input?: unknown }): string => (typeName === "size" && respelled(input, least)) || rule;
  return z
    .union([z.int({ error }).min(least, { error }), z.string().regex(pattern, { error })], { error })
    .meta({ typeName, "x-kubernetes-int-or-string": true, pattern: pattern.source, minimum: least });
}

export const size = numberOrText("size", 0, SIZE_PATTERN, "must be a size, such as 1048576, 512Mi or 1G");

export const sizeLimit = numberOrText(
  "size",
  -1,
  SIZE_PATTERN,
  "must be a size, such as 1048576, 512Mi or 1G, or -1 for no limit",
);

export const cpu = numberOrText(
  "CPUs",
  0,
  /^([0-9]+(\.[0-9]+)?|[0-9]+m)$/,
  'must be a number of CPUs, such as 2, "0.5" or 500m',
);

export const count = z.int().min(0);
export const countLimit = z.int().min(-1);

export const description = z.string().max(4096).optional().describe("A note for people.");

export const metadata = z.record(z.string(), z.string()).optional().describe("Free keys and values, for clients.");

export function flag(meaning: string): z.ZodOptional<z.ZodBoolean> {
  return z.boolean().optional().describe(meaning);
}

export function deletionPolicy(kept: string): z.ZodType<"Retain" | "Delete"> {
  return z
    .enum(["Retain", "Delete"])
    .default("Retain")
    .describe(`Whether deleting this resource keeps or deletes ${kept}.`);
}

/** What Kubernetes allows as a namespace's name. */
export const LABEL_PATTERN = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;
export const LABEL_RULE = "must be at most 63 lower-case letters, digits and hyphens";
const MAX_LABEL_LENGTH = 63;

export const label = text("name", LABEL_PATTERN, MAX_LABEL_LENGTH, LABEL_RULE);

export const objectName = text(
  "name",
  /^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/,
  MAX_OBJECT_NAME_LENGTH,
  "must be the name of an object in this namespace",
);

export const localCluster = text("name", CLUSTER_NAME_PATTERN, MAX_CLUSTER_NAME_LENGTH, CLUSTER_NAME_RULE)
  .default(DEFAULT_CLUSTER)
  .describe("The BrokerCluster, in this namespace, that holds it.");

const unanchored = ({ source }: RegExp): string => source.slice(1, -1);

export const sharedCluster = z
  .string()
  .regex(new RegExp(`^${unanchored(LABEL_PATTERN)}[/]${unanchored(CLUSTER_NAME_PATTERN)}$`), "must be NAMESPACE/NAME");

export const cluster = text(
  "name",
  new RegExp(`^(${unanchored(LABEL_PATTERN)}[/])?${unanchored(CLUSTER_NAME_PATTERN)}$`),
  MAX_LABEL_LENGTH + 1 + MAX_CLUSTER_NAME_LENGTH,
  `${CLUSTER_NAME_RULE}, alone or after a namespace and a slash`,
)
  .default(DEFAULT_CLUSTER)
  .describe("The BrokerCluster that holds it: a name in this namespace, or namespace/name.");

export const account = label
  .optional()
  .describe(
    "The Account that it belongs to. Unless set, the default account, or on another namespace's cluster the one Account that admits it.",
  );
