import { ACCEPT_LOSS_ANNOTATION } from "../../crds/broker-cluster.ts";
import { UNSCHEDULABLE } from "./pods.ts";
import { brokerOf, volumeOf, type Plan, type Survey, type SurveyedPod } from "./survey.ts";
import { reconciling, stalled } from "./verdict.ts";
import { CATALOG_GROUP } from "../../broker/model/upkeep-contract.ts";

/** The scheduler's words for a claim that ties its pod to a node, or to a volume, that it cannot have. */
const TIED_TO_VOLUME = /volume node affinity|PersistentVolume's node affinity|non-existent persistentvolume/i;

/** Going on without a majority may drop acknowledged messages, so it takes a person's word, for this very loss. */
export function planRecovery({ pods }: Survey, acceptedId: string | undefined): Plan | undefined {
  const witness = pods.find(({ loss }) => loss);
  if (!witness?.loss) return undefined;
  const { id, brokers, catalog, streams } = witness.loss;
  const groups = [...(catalog ? [CATALOG_GROUP] : []), ...streams].join(", ");
  const what = `The volumes of ${brokers.join(", ")} are gone, and with them the majority of: ${groups}.`;
  if (acceptedId?.trim() === id) {
    const verdict = reconciling("Recovering", `${what} Going on with what is left.`);
    return { steps: [{ kind: "acceptLoss", pod: witness.name, id }], verdict };
  }
  const advice = `Bring the volumes back, or go on with what is left: annotate ${ACCEPT_LOSS_ANNOTATION}=${id}`;
  return { steps: [], verdict: stalled("MajorityLost", `${what} ${advice}`) };
}

/** Kubernetes keeps a deleted claim for as long as its pod lives, so the pod goes only once others have its data. */
export function planDeletedVolume(survey: Survey): Plan | undefined {
  const pod = survey.pods.find(
    ({ name, node, terminating }) => node && !terminating && volumeOf(survey, name)?.terminating,
  );
  if (!pod) return undefined;
  const { name, uid } = pod;
  const need = needOf(survey, pod);
  if (need) {
    const message = `The claim of ${name} is being deleted, and goes when that pod does. Keep the pod: ${need}.`;
    return { steps: [], verdict: stalled("VolumeDeleted", message) };
  }
  return {
    steps: [{ kind: "restart", pod: name, uid, ask: true, purpose: "for a new volume" }],
    verdict: reconciling("Replacing", `The claim of ${name} is being deleted. The pod restarts with a new one.`),
    ifRefused: reconciling("Replacing", `The claim of ${name} is being deleted, and the pod may not stop yet`),
  };
}

/** Gives a pod that has been stuck for `afterMs` a fresh start, unless its volume may hold what no other has. */
export function planReplacement(survey: Survey, afterMs: number): Plan | undefined {
  const plans = survey.pods.flatMap((pod): Plan[] => {
    const { name, uid, sinceMs } = pod;
    const cause = stuckOn(survey, pod);
    // Its broker may serve on, and only its kubelet be cut off.
    if (!cause || afterMs === 0 || survey.nowMs - sinceMs < afterMs || brokerOf(survey, name)?.online) return [];
    const need = needOf(survey, pod);
    if (need) {
      return [
        { steps: [], verdict: stalled("PodStuck", `Pod ${name} is stuck, as ${cause}. It is not replaced: ${need}.`) },
      ];
    }
    const verdict = reconciling("Replacing", `Pod ${name} is replaced, as ${cause}.`);
    return [{ steps: [{ kind: "replace", pod: name, uid, volume: volumeOf(survey, name), cause }], verdict }];
  });
  return plans.find(({ steps }) => steps.length > 0) ?? plans.at(0);
}

function stuckOn(survey: Survey, { name, ready, nodeLost, mounting, trouble }: SurveyedPod): string | undefined {
  if (ready) return undefined;
  if (nodeLost) return "its node is lost";
  if (volumeOf(survey, name)?.phase === "Lost") return "its volume is lost";
  if (mounting) return "its node does not mount its volume";
  const detail = trouble?.reason === UNSCHEDULABLE ? trouble.detail : "";
  // A pod that asks for too much would fit no better with another volume.
  return TIED_TO_VOLUME.test(detail) && !detail.includes("Insufficient") ? "no node can reach its volume" : undefined;
}

/** Why the pod's volume cannot be given up. */
function needOf(survey: Survey, { name }: SurveyedPod): string | undefined {
  return survey.health ? brokerOf(survey, name)?.neededFor : "the brokers have no quorum to vouch for its data";
}
