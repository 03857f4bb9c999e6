import { isTransient } from "../../broker/apply/apply.ts";
import type { BrokerError } from "../../broker/model/errors.ts";
import type { GroupInfo } from "../../broker/model/info.ts";
import { originsOf } from "../../broker/model/origins.ts";
import { brokersNeededFor } from "../../broker/model/replicas.ts";
import type { StreamConfig } from "../../broker/model/stream-config.ts";
import { filtersOverlap } from "../../broker/model/subjects.ts";
import type { Asset, BrokerCluster } from "../resources.ts";
import { readyCondition, reconciling, stalled, type Verdict } from "./verdict.ts";

export const FILTER_MATCHES_NOTHING = "FilterMatchesNothing";
export const NO_ROOM = "NoRoom";
const MAX_SUBJECTS_NAMED = 5;

type StoredSubjects = Pick<StreamConfig, "name" | "subjects" | "subjectTransform" | "mirror" | "sources">;

/** The replicas that have caught up, on pods that clients can reach. */
export function replicasInSync(group: GroupInfo, readyPods: readonly string[]): number {
  const current = group.followers.filter((follower) => follower.current && !follower.offline);
  return [group.leader, ...current.map(({ name }) => name)].filter((name) => readyPods.includes(name)).length;
}

/** A stream becomes ready with all its replicas, and stays so while it serves and their count is not edited. */
export function judgeStream(inSync: number, replicas: number, wasReady: boolean): Verdict {
  const message = `${inSync} of ${replicas} replicas are in sync.`;
  if (inSync >= replicas) return { state: "ready", reason: "Serving", message };
  return wasReady ? { state: "ready", reason: "Degraded", message } : reconciling("ReplicasCatchingUp", message);
}

/** `caveat` is what the brokers accept of its spec and do not act on. */
export function judgeConsumer(filters: readonly string[], stream: StoredSubjects, caveat?: string): Verdict {
  const stored = [...stream.subjects, ...transformedSubjects(stream)];
  const idle = filters.filter((filter) => !stored.some((subject) => filtersOverlap(filter, subject)));
  // What it copies may have any subject.
  if (idle.length > 0 && originsOf(stream).length === 0) {
    const message = `Stream ${stream.name} takes ${listOf(stream.subjects)}, and so nothing that matches ${listOf(idle)}.`;
    // It works, and may still have older messages to deliver.
    return { state: "ready", reason: FILTER_MATCHES_NOTHING, message };
  }
  const message = caveat ? `It is in place, but ${caveat}.` : "It matches its spec.";
  return { state: "ready", reason: "Serving", message };
}

/** From its first function or `$1` on, a destination may become any tokens. */
function transformedSubjects({ subjectTransform }: StoredSubjects): string[] {
  return subjectTransform?.destination ? [subjectTransform.destination.replace(/[^.]*(\{\{|\$\d).*/s, ">")] : [];
}

function listOf(subjects: readonly string[]): string {
  const more = subjects.length - MAX_SUBJECTS_NAMED;
  return subjects.slice(0, MAX_SUBJECTS_NAMED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** Why nothing may be asked of a cluster's brokers, if so. */
export function whyOffLimits({ spec, status }: BrokerCluster): string | undefined {
  const condition = readyCondition(status);
  // Until its id is on record the cluster could be founded again. A stream made before a restore would be in its way.
  const offLimits =
    !status?.clusterId ||
    ["WrongCluster", "Restoring", "RestoreFailed"].includes(condition?.reason ?? "") ||
    (spec.restoreFrom !== undefined && !status.restoredFrom);
  if (!offLimits) return undefined;
  return condition?.status === "False" ? condition.message : "It is not set up yet.";
}

/** Whether a stream's resource has yet to create or adopt it, and may be expected to. */
export function isOnItsWay({ status }: Asset): boolean {
  const hindered = status?.conditions?.some(({ type, status }) => type === "Stalled" || status === "Unknown");
  return status?.appliedGeneration === undefined && !hindered;
}

export function judgeRefusal(refusal: BrokerError): Verdict {
  const { failure, message } = refusal;
  const full = failure === "insufficientStorage" || failure === "insufficientMemory";
  if (full || (failure === "noPlacement" && message.includes("insufficient storage"))) {
    return reconciling(NO_ROOM, `Its maxBytes does not fit on the brokers: ${message}`);
  }
  if (refusal.failure === "noPlacement") return reconciling("WaitingForBrokers", `Not placed yet: ${refusal.message}`);
  // The operator has found it allowed.
  if (failure === "remoteNotAllowed")
    return reconciling("WaitingForBrokers", "The brokers have yet to load the cluster's config.remotes.");
  if (isTransient(refusal)) return reconciling("Unavailable", `The brokers cannot answer yet: ${refusal.message}`);
  const hint = refusal.failure === "subjectsOverlap" ? ". To take that stream over, give its name as spec.name." : "";
  return stalled("Refused", `The brokers refuse it: ${refusal.message}${hint}`);
}

/** Why waiting for more brokers is of no use, if it is not. */
export function judgeRoom(replicas: number, mostBrokers: number): Verdict | undefined {
  const needed = brokersNeededFor(replicas);
  if (needed <= mostBrokers) return undefined;
  const message = `${replicas} replicas need ${needed} brokers, and the cluster's maxBrokers allows ${mostBrokers}.`;
  return stalled("TooFewBrokers", message);
}
