import { isDeepStrictEqual } from "node:util";
import { BrokerError } from "../../broker/model/errors.ts";
import type { Kind } from "../kind.ts";
import { describeProblem, problemsOf } from "../resource-check.ts";
import type { Spec } from "./specs.ts";

export type Fit<Config> = { spec: Spec; config: Config } | { spec?: undefined; reason: string };

/** Without these, a spec would be of something else, or would take other messages. */
const ESSENTIAL = new Set<unknown>(
  "name bucket durableName streamName subjects filterSubject filterSubjects type mirror sources".split(" "),
);

/**
 * The shortest spec that the kind accepts and that means as much of the whole one as it can, with the config that it
 * leads to. `settle` is the code that applies manifests, so there is no second list of defaults to keep.
 */
export function fitSpec<Checked, Config>(
  kind: Kind<Checked>,
  whole: Spec,
  settle: (spec: Checked) => Config,
): Fit<Config> {
  let spec = whole;
  for (let problems; (problems = kind.spec.safeParse(spec, { reportInput: true }).error?.issues.flatMap(problemsOf));) {
    const lasting = problems.find(({ path: [field] }) => ESSENTIAL.has(field) || !Object.hasOwn(spec, field ?? ""));
    if (lasting) return { reason: describeProblem(lasting) };
    spec = without(
      spec,
      problems.map(({ path }) => path[0]),
    );
  }

  function outcomeOf(candidate: Spec): Config | BrokerError | undefined {
    const checked = kind.spec.safeParse(candidate);
    try {
      return checked.success ? settle(checked.data) : undefined;
    } catch (error) {
      if (error instanceof BrokerError) return error;
      throw error;
    }
  }

  const config = outcomeOf(spec);
  if (config instanceof BrokerError) return { reason: config.message };
  for (const field of Object.keys(spec)) {
    const shorter = without(spec, [field]);
    if (isDeepStrictEqual(outcomeOf(shorter), config)) spec = shorter;
  }
  return { spec, config: config as Config };
}

export function without(spec: Spec, fields: readonly PropertyKey[]): Spec {
  return Object.fromEntries(Object.entries(spec).filter(([field]) => !fields.includes(field)));
}
