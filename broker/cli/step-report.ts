import { changesIn, type FieldChange } from "../../crds/export/changes.ts";
import { describeChange } from "../apply/apply.ts";
import { nameOf, type Desired } from "../apply/desired.ts";
import type { Step } from "../apply/plan.ts";
import { textOfBytes } from "../model/bytes.ts";

/** What `--json` prints of a step. */
export interface StepReport {
  kind: Desired["kind"];
  name: string;
  /** Of a consumer. */
  stream?: string;
  /** Of bindings: whether `name` is a queue's or an exchange's. */
  destination?: string;
  origin: string;
  change: "create" | "update" | "none";
  fields: FieldChange[];
  losses: string[];
  refusal?: string;
}

const CHANGES = { created: "create", updated: "update", none: "none" } as const;

/** Bindings are part of a resource, and get a line of their own only for a change. */
export function isWorthShowing({ desired, change, refusal }: Step): boolean {
  return desired.kind !== "bindings" || change !== "none" || refusal !== undefined;
}

export function reportOf(step: Step): StepReport {
  const { desired, change, losses, refusal } = step;
  const { kind, origin } = desired;
  return { kind, ...namesOf(desired), origin, change: CHANGES[change], fields: changesIn(step), losses, refusal };
}

/** The lines of a diff. */
export function describeStep(step: Step): string[] {
  const { desired, change, losses, refusal } = step;
  return [
    `${change === "created" ? "+" : "~"} ${nameOf(desired)} (${desired.origin})`,
    ...changesIn(step).flatMap(describeField),
    ...losses.map((loss) => `    ! ${loss}`),
    ...(refusal ? [`    ! refused: ${refusal}`] : []),
  ];
}

export function describeOutcome(step: Step): string {
  const fields = [...new Set(changesIn(step).map(({ field }) => field))];
  const line = describeChange({ kind: step.change, fields }, nameOf(step.desired));
  return step.change === "none" && step.unverified ? `${line}, and its secrets were written again` : line;
}

function describeField({ field, from, to }: FieldChange): string {
  if (from === undefined && to === undefined) return `    ~ ${field}`;
  if (from === undefined) return `    + ${field}: ${shown(to)}`;
  if (to === undefined) return `    - ${field}: ${shown(from)}`;
  return `    ~ ${field}: ${shown(from)} -> ${shown(to)}`;
}

function shown(value: unknown): string {
  return typeof value === "string" && /^\S+$/.test(value) ? value : JSON.stringify(value);
}

function namesOf(desired: Desired): Pick<StepReport, "name" | "stream" | "destination"> {
  switch (desired.kind) {
    case "stream":
      return { name: desired.draft.name };
    case "consumer":
      return { name: desired.draft.name, stream: desired.stream };
    case "queue":
      return { name: textOfBytes(desired.draft.queue.name) };
    case "exchange":
      return { name: textOfBytes(desired.draft.name) };
    case "bindings":
      return { name: textOfBytes(desired.draft.destination), destination: desired.draft.to };
  }
}
