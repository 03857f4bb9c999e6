import { z } from "zod";
import { ManifestError, type FieldPath } from "./documents.ts";
import { cluster } from "./fields.ts";
import type { Kind } from "./kind.ts";

export interface Problem {
  path: FieldPath;
  message: string;
}

export type Checked<Spec> = { ok: true; name: string; spec: Spec } | { ok: false; problems: Problem[] };

export const RESOURCE_NAME_PATTERN = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
const NAME_RULE = "must be lower-case letters, digits, hyphens and dots, as Kubernetes requires";

const metadata = z.looseObject({
  name: z.string().max(253).regex(RESOURCE_NAME_PATTERN, NAME_RULE),
});

const envelope = z.strictObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata,
  spec: z.unknown(),
  status: z.unknown().optional(),
});

/** Building a schema costs far more than using it. */
const schemas = new WeakMap<Kind, typeof envelope>();

/** Makes the checks that the API server makes of a new resource, and fills in the same defaults. */
export function checkResource<Spec>(kind: Kind<Spec>, resource: object): Checked<Spec> {
  const schema = schemas.get(kind) ?? (envelope.extend({ spec: kind.spec }) as unknown as typeof envelope);
  schemas.set(kind, schema);
  // Only an error map is told which schema refused an object.
  const knownFields = new Map<unknown, string[]>();
  const error: z.core.$ZodErrorMap = ({ input, inst }) => {
    if (inst instanceof z.ZodObject) knownFields.set(input, Object.keys(inst.shape));
    return undefined;
  };
  const result = schema.safeParse({ spec: {}, ...resource }, { reportInput: true, error });
  if (!result.success) {
    const problems = result.error.issues.flatMap((issue) =>
      issue.code === "unrecognized_keys" ? unknownFields(issue, knownFields.get(issue.input)) : problemsOf(issue),
    );
    return { ok: false, problems };
  }

  const { name } = result.data.metadata;
  const spec = result.data.spec as Spec;
  const { field, pattern, message } = kind.naming;
  const namedInSpec = field !== undefined && field in (spec as object);
  if (!namedInSpec && !pattern.test(name)) return { ok: false, problems: [{ path: ["metadata", "name"], message }] };
  return { ok: true, name, spec };
}

export function checkClusterFlag(given: string | undefined): void {
  const { error } = cluster.safeParse(given);
  if (error) throw new ManifestError(`--cluster ${error.issues[0].message}`);
}

export function describeProblem({ path, message }: Problem): string {
  return path.length === 0 ? message : `${z.core.toDotPath(path)}: ${message}`;
}

export function problemsOf(issue: z.core.$ZodIssue): Problem[] {
  if (issue.code === "unrecognized_keys") return unknownFields(issue);
  if (issue.code === "custom") return [issue];
  if (issue.input === undefined) return [{ path: issue.path, message: "is required" }];
  const found = typeof issue.input === "object" ? "" : ` (found ${JSON.stringify(issue.input)})`;
  return [{ path: issue.path, message: expectationOf(issue) + found }];
}

/** JetStream's API writes `max_age` and the commands `max-age`, where a resource has `maxAge`. */
function unknownFields({ path, keys }: z.core.$ZodIssueUnrecognizedKeys, known: readonly string[] = []): Problem[] {
  const lettersOf = (name: string): string => name.toLowerCase().replace(/[-_]/g, "");
  const byLetters = new Map(known.map((field) => [lettersOf(field), field]));
  return keys.map((key) => {
    const meant = byLetters.get(lettersOf(key));
    return { path: [...path, key], message: `is not a known field${meant ? `; write ${meant}` : ""}` };
  });
}

const TYPE_WORDS: Readonly<Record<string, string>> = {
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  string: "text",
  array: "a list, such as [a, b]",
  object: "keys with values",
  record: "keys with values",
};

/** Quotes are not overlooked here, since the API server would refuse the same file. */
function expectationOf(issue: z.core.$ZodIssue): string {
  if (issue.code === "invalid_value") return `must be one of ${issue.values.join(", ")}`;
  const hasOwnWords = !issue.message.startsWith("Invalid input");
  if (issue.code !== "invalid_type" || hasOwnWords || !(issue.expected in TYPE_WORDS)) return issue.message;
  const { expected, input } = issue;
  const wanted = `must be ${TYPE_WORDS[expected]}`;
  if (expected === "string") return typeof input === "object" ? wanted : `${wanted}; put it in quotes`;
  const bare = expected === "boolean" ? /^(true|false|yes|no|on|off)$/i : /^-?\d+$/;
  const isScalar = ["number", "int", "boolean"].includes(expected);
  return isScalar && typeof input === "string" && bare.test(input) ? `${wanted}, without quotes` : wanted;
}
