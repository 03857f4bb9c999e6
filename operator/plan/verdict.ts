import type { CommonStatus, Condition } from "../../crds/status.ts";

/** `reconciling` passes by itself, `stalled` needs a person, and `suspended` is left alone on request. */
export interface Verdict {
  state: "ready" | "reconciling" | "stalled" | "suspended";
  reason: string;
  message: string;
}

export function reconciling(reason: string, message: string): Verdict {
  return { state: "reconciling", reason, message };
}

export function stalled(reason: string, message: string): Verdict {
  return { state: "stalled", reason, message };
}

/** Ends a step early with what the status should say. */
export class Blocked extends Error {
  readonly verdict: Verdict;

  constructor(verdict: Verdict) {
    super(verdict.message);
    this.verdict = verdict;
  }
}

/** kstatus reads Reconciling and Stalled as abnormal conditions, which are there only while they are true. */
const STATUSES: Record<Verdict["state"], Record<string, Condition["status"]>> = {
  ready: { Ready: "True" },
  reconciling: { Ready: "False", Reconciling: "True" },
  stalled: { Ready: "False", Stalled: "True" },
  suspended: { Ready: "Unknown" },
};

export function conditionsFor(
  { state, reason, message }: Verdict,
  observedGeneration: number,
  previous: readonly Condition[],
  now: Date,
): Condition[] {
  return Object.entries(STATUSES[state]).map(([type, status]) => {
    const unchanged = previous.find((condition) => condition.type === type && condition.status === status);
    const lastTransitionTime = unchanged?.lastTransitionTime ?? now.toISOString().replace(/\.\d+Z$/, "Z");
    return { type, status, reason, message, observedGeneration, lastTransitionTime };
  });
}

export function readyCondition(status: CommonStatus | undefined): Condition | undefined {
  return status?.conditions?.find(({ type }) => type === "Ready");
}
