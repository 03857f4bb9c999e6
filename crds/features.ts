import { z } from "zod";
import { MESSAGE_KEY_PATTERN, MESSAGE_KEY_RULE } from "../broker/model/message-key.ts";
import * as field from "./fields.ts";
import type { Rule } from "./rules.ts";

// The typed fields that stand for `millrace.*` keys of the metadata.

const MAX_MESSAGE_KEY_LENGTH = 300;

export const messageKey = field.text("key", MESSAGE_KEY_PATTERN, MAX_MESSAGE_KEY_LENGTH, MESSAGE_KEY_RULE);

export const deadLetter = z
  .strictObject({ subject: field.literalSubject.describe("Their new subject, which some stream must take.") })
  .optional();

export interface WithMetadata {
  metadata?: Record<string, string>;
}

/** A field, its key, and its value as the key takes it. */
export type FeatureField<Spec> = [field: keyof Spec & string, key: string, text: (spec: Spec) => string | undefined];

export function metadataOf<Spec extends WithMetadata>(
  spec: Spec,
  features: readonly FeatureField<Spec>[],
): Record<string, string> | undefined {
  const entries = features.flatMap(([, key, text]) => {
    const value = text(spec);
    return value === undefined ? [] : [[key, value] as const];
  });
  return entries.length === 0 ? spec.metadata : { ...spec.metadata, ...Object.fromEntries(entries) };
}

/** A feature may be set either way, but not both, where one would have to be ignored. */
export function setOnce<Spec extends WithMetadata>([name, key]: FeatureField<Spec>): Rule<Spec> {
  return {
    field: name,
    message: `cannot also be set in metadata, as ${key}`,
    cel: `!has(self.${name}) || !has(self.metadata) || !('${key}' in self.metadata)`,
    holds: (self) => self[name] === undefined || self.metadata?.[key] === undefined,
  };
}
