import type { BrokerPod } from "./pods.ts";
import type { Size } from "./size.ts";
import { reconciling, stalled, type Verdict } from "./verdict.ts";

export interface ClusterObservation {
  size: Size;
  /** One for each broker that there should be; a name alone where the pod is missing. */
  pods: readonly (BrokerPod | string)[];
  /** The revision that every pod should have; undefined until the StatefulSet's controller has seen its spec. */
  revision: string | undefined;
  recordedId: string | undefined;
  /** What a ready broker says. */
  reportedId: string | undefined;
  /** Whether that broker knows the catalog's leader. Pods stay ready when their brokers lose each other. */
  catalogHasLeader: boolean;
  /** What the first running broker that is not ready gives as its reason. */
  notReadyReason: string | undefined;
}

export function judgeCluster(observation: ClusterObservation): Verdict {
  const { size, revision, recordedId, reportedId } = observation;
  if (recordedId && reportedId && recordedId !== reportedId) {
    return stalled("WrongCluster", `The brokers belong to cluster ${reportedId}, not to ${recordedId}.`);
  }
  const pods = observation.pods.filter((pod) => typeof pod !== "string");
  for (const { name, trouble } of pods) {
    if (trouble) return reconciling(trouble.reason, `Pod ${name} does not run: ${trouble.detail}`);
  }
  const missing = observation.pods.find((pod) => typeof pod === "string");
  if (missing) {
    return reconciling("PodMissing", `Pod ${missing} does not exist. If that lasts, see its StatefulSet's events.`);
  }
  const ready = `${pods.filter((pod) => pod.ready).length} of ${size.brokers} brokers are ready`;
  if (pods.some((pod) => !pod.ready)) {
    const cause = observation.notReadyReason ? `; ${observation.notReadyReason}` : "";
    return reconciling(recordedId ? "BrokersNotReady" : "Founding", `${ready}${cause}.`);
  }
  if (!recordedId) return reconciling("Founding", "Recording the cluster's id.");
  if (pods.some((pod) => pod.revision !== revision)) {
    return reconciling("Restarting", "The brokers restart one at a time, to take new settings.");
  }
  if (!observation.catalogHasLeader) {
    return reconciling("NoQuorum", `${ready}, but they have no leader. If that lasts, see their logs.`);
  }
  if (size.brokers > size.wanted) {
    const message = `${ready}. ${size.wanted} would do, but a cluster does not shrink yet.`;
    return { state: "ready", reason: "LargerThanNeeded", message };
  }
  return { state: "ready", reason: "Serving", message: `${ready}.` };
}
