import type { SubjectMapping } from "./config.ts";
import { block, expected, scalar, text, word } from "./readers.ts";
import { refuse, type Value } from "./value.ts";

type Destination = SubjectMapping["destinations"][number];

/** Reads the shape of a `mappings` block. The router checks the subjects in it. */
export function mappings(value: Value): SubjectMapping[] {
  const sources = new Set<string>();
  return block(value).map(({ key, value: targets }) => {
    if (sources.has(key)) refuse(targets, "is mapped twice");
    sources.add(key);
    const destinations = (targets.kind === "list" ? targets.items : [targets]).map(destination);
    return { source: key, origin: targets.source, destinations };
  });
}

function destination(value: Value): Destination {
  if (value.kind !== "map") return { subject: text(value), weight: 100 };
  const given: Partial<Destination> = {};
  for (const { key, value: field } of value.entries) {
    const name = key.toLowerCase();
    if (name === "destination" || name === "dest") given.subject = text(field);
    else if (name === "weight") given.weight = percentage(field);
    else if (name === "cluster") given.cluster = word(field);
    else refuse(field, "is not one of destination, weight and cluster");
  }
  const { subject = refuse(value, "needs a destination"), weight = refuse(value, "needs a weight") } = given;
  return { ...given, subject, weight };
}

function percentage(value: Value): number {
  const what = "a percentage from 0 to 100";
  const digits = /^(\d+)%?$/.exec(scalar(value, what))?.[1];
  return digits !== undefined && Number(digits) <= 100 ? Number(digits) : expected(value, what);
}
