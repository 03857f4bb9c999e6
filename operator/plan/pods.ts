import type { V1Pod } from "@kubernetes/client-node";
import type { Live } from "../resources.ts";

export interface BrokerPod {
  name: string;
  /** Set while its container runs. */
  ip?: string;
  ready: boolean;
  /** Of the pod template that it was made from. */
  revision?: string;
  /** What keeps it from running, if Kubernetes has said. */
  trouble?: { reason: string; detail: string };
}

const ORDINARY_WAITS = ["ContainerCreating", "PodInitializing"];

export function observePod({ metadata, status }: Live<V1Pod>): BrokerPod {
  const container = status?.containerStatuses?.find(({ name }) => name === "broker");
  const isReady = status?.conditions?.some((condition) => condition.type === "Ready" && condition.status === "True");
  return {
    name: metadata.name,
    ip: container?.state?.running ? status?.podIP : undefined,
    ready: Boolean(isReady) && !metadata.deletionTimestamp,
    revision: metadata.labels?.["controller-revision-hash"],
    trouble: troubleOf(status),
  };
}

function troubleOf(status: V1Pod["status"]): BrokerPod["trouble"] {
  const unscheduled = status?.conditions?.find(({ type, status }) => type === "PodScheduled" && status === "False");
  if (unscheduled) return { reason: "Unschedulable", detail: unscheduled.message ?? "" };

  const container = status?.containerStatuses?.find(({ name }) => name === "broker");
  const waiting = container?.state?.waiting;
  const exit = container?.state?.terminated ?? (waiting && container?.lastState?.terminated);
  if (exit && exit.exitCode !== 0) {
    const lastLine = exit.message?.trim().split("\n").at(-1);
    return { reason: "BrokerExited", detail: `exit code ${exit.exitCode} (${lastLine || exit.reason})` };
  }
  if (!waiting?.reason || ORDINARY_WAITS.includes(waiting.reason)) return undefined;
  return { reason: waiting.reason, detail: waiting.message ?? "" };
}
