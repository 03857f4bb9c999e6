import { z } from "zod";
import type { BindingSet } from "../broker/apply/desired.ts";
import { flag, long, packTable, text, type Field } from "../broker/model/amqp/field-table.ts";
import { MATCH_MODES, type Binding } from "../broker/model/amqp/topology.ts";
import { MAX_SHORT_STRING } from "../broker/model/amqp/wire.ts";
import { bytesOfText, type ByteString } from "../broker/model/bytes.ts";
import type { Naming } from "./kind.ts";
import type { Rule } from "./rules.ts";

export const RESERVED_PREFIX = "amq.";
const RESERVED = `cannot begin with ${RESERVED_PREFIX}`;
/** As for a client's binding. */
const MAX_ARGUMENT_BYTES = 8 * 1024;

const fitsShortString = (value: string): boolean => Buffer.byteLength(value) <= MAX_SHORT_STRING;

export const shortString = z
  .string()
  .max(MAX_SHORT_STRING)
  .refine(fitsShortString, `must be at most ${MAX_SHORT_STRING} bytes`);

/** The brokers drop line breaks from the names that clients give, so no client could reach such a name. */
export const amqpName = shortString.regex(/^[^\r\n]+$/, "must be a name without line breaks");

/** The pattern is "not the reserved prefix", for an API server whose expressions cannot look ahead. */
export const AMQP_NAMING: Naming = {
  field: "name",
  pattern: /^(.{1,3}$|[^a]|.[^m]|..[^q]|...[^.])/,
  message: RESERVED,
};

export const NAME_NOT_RESERVED: Rule<{ name?: string }> = {
  field: "name",
  message: RESERVED,
  cel: `!has(self.name) || !self.name.startsWith("${RESERVED_PREFIX}")`,
  holds: ({ name }) => !name?.startsWith(RESERVED_PREFIX),
};

type Scalar = string | number | boolean;

const bindingArguments = z
  .record(z.string(), z.union([z.string(), z.number(), z.boolean()], "must be a string, a number or a boolean"))
  .superRefine((given, context) => {
    const refuse = (message: string): void => context.addIssue({ code: "custom", message });
    if ("x-match" in given && !MATCH_MODES.includes(String(given["x-match"])))
      refuse(`x-match must be one of ${MATCH_MODES.join(", ")}`);
    if (!Object.keys(given).every(fitsShortString)) refuse(`a name must be at most ${MAX_SHORT_STRING} bytes`);
    else if (Buffer.byteLength(packed(given), "base64") > MAX_ARGUMENT_BYTES)
      refuse(`must be at most ${MAX_ARGUMENT_BYTES} bytes`);
  })
  .meta({ "x-kubernetes-preserve-unknown-fields": true });

export const binding = z.strictObject({
  source: amqpName.describe("The exchange's name on the brokers, which may be one of theirs, such as amq.topic."),
  routingKey: shortString.optional().describe("The key, or for a topic exchange the pattern. Empty by default."),
  arguments: bindingArguments
    .optional()
    .describe("For a headers exchange: x-match, and the headers to match, as strings, numbers or booleans."),
});

export type BindingSpec = z.infer<typeof binding>;

export const bindings = z
  .array(binding)
  .optional()
  .describe("Where its messages come from. Bindings that clients make are left alone.");

export function bindingSetOf(to: Binding["to"], destination: ByteString, specs: BindingSpec[] = []): BindingSet {
  const bindingOf = (spec: BindingSpec): Binding => ({
    source: bytesOfText(spec.source),
    to,
    destination,
    key: bytesOfText(spec.routingKey ?? ""),
    arguments: packed(spec.arguments ?? {}),
  });
  return { to, destination, bindings: specs.map(bindingOf) };
}

export function byteStringIfSet(value: string | undefined): ByteString | undefined {
  return value === undefined ? undefined : bytesOfText(value);
}

function packed(given: Record<string, Scalar>): string {
  return packTable(new Map(Object.entries(given).map(([name, value]) => [bytesOfText(name), fieldOf(value)])));
}

function fieldOf(value: Scalar): Field {
  if (typeof value === "string") return text(bytesOfText(value));
  if (typeof value === "boolean") return flag(value);
  if (Number.isSafeInteger(value)) return long(value);
  const bytes = Buffer.alloc(8);
  bytes.writeDoubleBE(value);
  return { type: "d", bytes };
}
