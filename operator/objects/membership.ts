import type { BrokerCluster } from "../resources.ts";
import { childOf, type Child } from "./child.ts";
import { baseName, peerAddress, podName } from "./names.ts";

/** What a starting broker is told of its cluster. It is kept out of the pod template so that a change restarts nothing. */
export function buildMembership(cluster: BrokerCluster, brokers: number): Child & { data: Record<string, string> } {
  const routes = Array.from({ length: brokers }, (_, ordinal) => peerAddress(cluster, podName(cluster, ordinal)));
  return {
    ...childOf(cluster, "ConfigMap", baseName(cluster)),
    data: {
      MILLRACE_ROUTES: routes.map((address) => `nats://${address}`).join(","),
      // Once the id is on record, brokers that have lost their volumes cannot found a second cluster.
      MILLRACE_MAY_FOUND: String(!cluster.status?.clusterId),
    },
  };
}
