import { isDeepStrictEqual } from "node:util";
import type { Step, Transition } from "../../broker/apply/plan.ts";
import { byId } from "../../broker/apply/amqp.ts";
import { differingFields, type Comparable } from "../../broker/apply/difference.ts";
import type { Binding } from "../../broker/model/amqp/topology.ts";
import { REDACTED } from "../../broker/model/remotes.ts";
import type { StreamConfig } from "../../broker/model/stream-config.ts";
import { isMapping } from "../documents.ts";
import { isLoginKey } from "../remote-secret.ts";
import { bindingSpecOf, exchangeSpecOf, queueSpecOf } from "./amqp-specs.ts";
import { BUCKET_FIELDS, consumerSpecOf, streamSpecOf, type Spec } from "./specs.ts";

/** In a manifest's words and units. A side is unset where the field is off, empty or without a limit. */
export interface FieldChange {
  field: string;
  from?: unknown;
  to?: unknown;
}

/** The step's title has them. */
const NAMES = new Set(["name", "durableName", "streamName"]);

export function changesIn({ desired, transition }: Step): FieldChange[] {
  const renamed = (desired.kind === "stream" && BUCKET_FIELDS[desired.declaredAs ?? ""]) || {};
  const changes = transition ? changesBy(transition) : [];
  return changes.map((change) => ({ ...change, field: renamed[change.field] ?? change.field }));
}

export function changesBy(transition: Transition): FieldChange[] {
  switch (transition.kind) {
    case "stream":
      return betweenConfigs(transition.before, transition.after, streamView);
    case "queue": {
      const view = (config: StreamConfig): Spec => (config.queue ? queueSpecOf(config, config.queue) : {});
      return betweenConfigs(transition.before, transition.after, view);
    }
    case "consumer":
      return betweenConfigs(transition.before, transition.after, (config) => consumerSpecOf("", config));
    case "exchange":
      return between(transition.before ? exchangeSpecOf(transition.before) : {}, exchangeSpecOf(transition.after));
    case "bindings": {
      const only = (here: Binding[], there: Binding[]): Spec[] => {
        const others = byId(there);
        return [...byId(here)].filter(([id]) => !others.has(id)).map(([, binding]) => bindingSpecOf(binding));
      };
      return [
        ...only(transition.before, transition.after).map((from) => ({ field: "bindings", from })),
        ...only(transition.after, transition.before).map((to) => ({ field: "bindings", to })),
      ];
    }
  }
}

/** Shows that a remote has a login, but not which. */
function streamView(config: StreamConfig): Spec {
  const spec = streamSpecOf(config);
  const logins = Object.keys(config.metadata).filter(isLoginKey);
  return { ...spec, ...Object.fromEntries(logins.map((key) => [`metadata.${key}`, REDACTED])) };
}

/** Only what `differingFields` counts, since that decides whether anything is written. */
function betweenConfigs<Config extends Comparable>(
  before: Config | undefined,
  after: Config,
  view: (config: Config) => Spec,
): FieldChange[] {
  if (!before) return between({}, view(after));
  const differing = differingFields(after, before);
  const updated = Object.fromEntries(differing.map((field) => [field, after[field as keyof Config]]));
  const changes = between(view(before), view({ ...before, ...updated }));
  // What a spec does not show, such as a remote's new user.
  return changes.length > 0 ? changes : differing.map((field) => ({ field }));
}

function between(before: Spec, after: Spec, prefix = ""): FieldChange[] {
  return Object.keys({ ...after, ...before }).flatMap((key): FieldChange[] => {
    const [from, to] = [before, after].map((spec) => (Object.hasOwn(spec, key) ? spec[key] : undefined));
    if (NAMES.has(prefix + key) || isDeepStrictEqual(from, to)) return [];
    if (isMapping(from ?? to)) return between((from ?? {}) as Spec, (to ?? {}) as Spec, `${prefix}${key}.`);
    return [{ field: prefix + key, from, to }];
  });
}
