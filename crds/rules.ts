import type { z } from "zod";

/** A rule over a whole spec, stated for the API server in CEL and, if it needs no earlier version, for files too. */
export interface Rule<Spec> {
  field: keyof Spec & string;
  message: string;
  cel: string;
  holds?(spec: Spec): boolean;
}

export interface Validation {
  rule: string;
  message: string;
  fieldPath?: string;
}

/** The API server cannot bound the cost of comparing texts that come from CEL's own `orValue`. */
export function orElse(path: string, fallback: string): string {
  return `(has(${path}) ? ${path} : ${fallback})`;
}

/** Refuses an edit of the field. Leaving it out counts as `absent`, so that spelling out a default is no edit. */
export function fixed<Field extends string>(field: Field, absent?: string | number | boolean): Edit<Field> {
  const [now, before] = [`self.${field}`, `oldSelf.${field}`];
  const cel =
    absent === undefined
      ? `has(${now}) == has(${before}) && (!has(${now}) || ${now} == ${before})`
      : `${orElse(now, JSON.stringify(absent))} == ${orElse(before, JSON.stringify(absent))}`;
  return { field, message: "cannot be changed", cel };
}

export function staysOn<Field extends string>(field: Field): Edit<Field> {
  return {
    field,
    message: "cannot be turned off",
    cel: `self.?${field}.orValue(false) || !oldSelf.?${field}.orValue(false)`,
  };
}

export function needs<Spec>(name: keyof Spec & string, other: keyof Spec & string): Rule<Spec> {
  return {
    field: name,
    message: `needs ${other}`,
    cel: `!has(self.${name}) || has(self.${other})`,
    holds: (self) => self[name] === undefined || self[other] !== undefined,
  };
}

export function excludes<Spec>(name: keyof Spec & string, other: keyof Spec & string): Rule<Spec> {
  return {
    field: name,
    message: `cannot be set together with ${other}`,
    cel: `!has(self.${name}) || !has(self.${other})`,
    holds: (self) => self[name] === undefined || self[other] === undefined,
  };
}

type Edit<Field> = { field: Field; message: string; cel: string };

export function withRules<Spec>(schema: z.ZodType<Spec>, rules: Rule<NoInfer<Spec>>[]): z.ZodType<Spec> {
  const validations = rules.map(({ field, message, cel }): Validation => ({
    rule: cel,
    message,
    fieldPath: `.${field}`,
  }));
  return schema
    .superRefine((spec, context) => {
      for (const rule of rules) {
        if (rule.holds?.(spec) === false)
          context.addIssue({ code: "custom", path: [rule.field], message: rule.message });
      }
    })
    .meta({ "x-kubernetes-validations": validations });
}
