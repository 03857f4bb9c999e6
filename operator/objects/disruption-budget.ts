import type { V1PodDisruptionBudgetSpec } from "@kubernetes/client-node";
import type { BrokerCluster } from "../resources.ts";
import { childOf, selectorOf, type Child } from "./child.ts";
import { baseName } from "./names.ts";

/** One at a time, however many brokers there are: any two may share a group of three. */
export function buildDisruptionBudget(cluster: BrokerCluster): Child & { spec: V1PodDisruptionBudgetSpec } {
  return {
    ...childOf(cluster, "PodDisruptionBudget", baseName(cluster)),
    spec: { maxUnavailable: 1, selector: { matchLabels: selectorOf(cluster) } },
  };
}
