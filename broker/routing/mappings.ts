import type { SubjectMapping } from "../model/account.ts";
import { Slice } from "../model/bytes.ts";
import { compileTransform, type SubjectTransform } from "../model/subject-transform.ts";
import { isValidFilter, subjectMatches } from "../model/subjects.ts";

const PERCENT = 100;

interface Rule {
  source: Slice;
  /** Each takes the draws below its bound that no earlier one took. */
  choices: { bound: number; transform: SubjectTransform }[];
  /** What becomes of the other draws. Naming the source as a destination is how a user asks for loss. */
  dropsRest: boolean;
}

/** Rewrites the subjects that clients publish to, with weights for canaries and deliberate loss. */
export class Mappings {
  readonly #rules: Rule[];

  /** Throws an error of one sentence if a mapping is invalid. */
  constructor(mappings: readonly SubjectMapping[], clusterName: string | undefined) {
    this.#rules = mappings.map((mapping) => {
      try {
        return compileRule(mapping, clusterName);
      } catch (error) {
        throw new Error(`${mapping.origin ?? mapping.source} is an invalid mapping: ${(error as Error).message}.`);
      }
    });
  }

  /** Points the slice at the new subject, which holds until the next call. False if the message is to be dropped. */
  apply(subject: Slice, fraction: () => number): boolean {
    for (const { source, choices, dropsRest } of this.#rules) {
      if (!subjectMatches(source, subject)) continue;
      const draw = fraction() * PERCENT;
      for (const { bound, transform } of choices) {
        if (draw >= bound) continue;
        const mapped = transform(subject) ?? subject;
        subject.pointAt(mapped);
        return true;
      }
      return !dropsRest;
    }
    return true;
  }
}

function compileRule({ source, destinations }: SubjectMapping, clusterName: string | undefined): Rule {
  if (!isValidFilter(source)) throw new Error("the source is not a valid subject");
  const byCluster = new Map<string | undefined, Rule["choices"]>();
  const seen = new Set<string>();
  for (const { subject, weight, cluster } of destinations) {
    if (subject === "") throw new Error("a destination is empty");
    if (seen.has(subject)) throw new Error(`${JSON.stringify(subject)} is a destination twice`);
    if (!(weight >= 0)) throw new Error("a weight is negative");
    seen.add(subject);
    const choices = byCluster.get(cluster) ?? [];
    const bound = (choices.at(-1)?.bound ?? 0) + weight;
    if (bound > PERCENT) throw new Error("the weights add up to more than 100%");
    // As a destination, the source's own wildcards would not be valid; an empty one keeps the subject.
    const transform = compileTransform({ source, destination: subject === source ? "" : subject });
    byCluster.set(cluster, [...choices, { bound, transform }]);
  }
  const choices = byCluster.get(clusterName) ?? byCluster.get(undefined) ?? [];
  return { source: Slice.ofText(source), choices, dropsRest: seen.has(source) };
}
