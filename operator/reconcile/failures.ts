import { BrokerError } from "../../broker/model/errors.ts";
import type { Kind } from "../../crds/kind.ts";
import { checkResource, describeProblem } from "../../crds/resource-check.ts";
import { AdminError } from "../brokers/admin-client.ts";
import { CONFLICT, KubeError } from "../kube/api.ts";
import { judgeRefusal } from "../plan/asset-verdict.ts";
import { Blocked, reconciling, stalled, type Verdict } from "../plan/verdict.ts";
import type { Resource } from "../resources.ts";

const INVALID = 422;

/** What the status should say of a failed step. Throws the error again when it is not the user's business. */
export function verdictOn(error: unknown): Verdict {
  if (error instanceof Blocked) return error.verdict;
  if (error instanceof BrokerError) return judgeRefusal(error);
  if (error instanceof AdminError) return reconciling("BrokersUnreachable", error.message);
  if (error instanceof KubeError && error.status !== CONFLICT) {
    return (error.status === INVALID ? stalled : reconciling)("KubernetesRefused", error.message);
  }
  throw error;
}

/** A CRD that is newer than the operator admits fields that this one would ignore. */
export function insistOnKnownSpec(kind: Kind, resource: Resource): void {
  const checked = checkResource(kind, resource);
  if (!checked.ok) throw new Blocked(stalled("InvalidSpec", checked.problems.map(describeProblem).join("; ")));
}
