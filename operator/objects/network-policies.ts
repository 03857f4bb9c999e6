import type { V1NetworkPolicyPeer } from "@kubernetes/client-node";
import { z } from "zod";
import type { BrokerCluster } from "../resources.ts";
import { TASK_LABEL, type Task } from "./backup-jobs.ts";
import { childOf, CLUSTER_LABEL, labelsOf, selectorOf, type Child } from "./child.ts";
import { baseName, PORTS } from "./names.ts";

const TASKS: Task[] = ["backup", "restore"];

const selector = z.strictObject({
  matchLabels: z.record(z.string(), z.string()).optional(),
  matchExpressions: z
    .array(
      z.strictObject({
        key: z.string(),
        operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]),
        values: z.array(z.string()).optional(),
      }),
    )
    .optional(),
});

const peer = z.strictObject({
  namespaceSelector: selector.optional(),
  podSelector: selector.optional(),
  ipBlock: z.strictObject({ cidr: z.string(), except: z.array(z.string()).optional() }).optional(),
});

/** Who may connect, each as the `from` of a NetworkPolicy. An empty list lets everyone in. */
export const networkSources = z.strictObject({
  operator: z.array(peer).min(1),
  clients: z.array(peer).default([]),
  metrics: z.array(peer).default([]),
});

export type NetworkSources = z.infer<typeof networkSources>;

interface IngressRule {
  ports: { protocol: "TCP"; port: number }[];
  from?: V1NetworkPolicyPeer[];
}

type NetworkPolicy = Child & { spec: { podSelector: object; policyTypes: string[]; ingress: IngressRule[] } };

/** None unless the operator was told to make them. */
export function networkPoliciesFor(
  { settings }: { settings: { networkSources?: NetworkSources } },
  cluster: BrokerCluster,
  amqp: boolean = false,
): NetworkPolicy[] {
  if (!settings.networkSources) return [];
  const { operator, clients, metrics } = settings.networkSources;
  const brokers = { matchLabels: selectorOf(cluster) };
  const { [CLUSTER_LABEL]: _brokersOnly, [TASK_LABEL]: _component, ...shared } = labelsOf(cluster);
  const jobs = { matchLabels: shared, matchExpressions: [{ key: TASK_LABEL, operator: "In", values: TASKS }] };
  const ingress = [
    allow(PORTS.peers, [{ podSelector: brokers }]),
    allow(PORTS.admin, [...operator, { podSelector: jobs }]),
    allow(PORTS.nats, clients),
    ...(amqp ? [allow(PORTS.amqp, clients)] : []),
    // The operator asks there why a broker is not ready.
    allow(PORTS.monitor, metrics.length === 0 ? [] : [...metrics, ...operator]),
  ];
  const spec = { podSelector: brokers, policyTypes: ["Ingress"], ingress };
  return [{ ...childOf(cluster, "NetworkPolicy", baseName(cluster)), spec }];
}

function allow(port: number, from: V1NetworkPolicyPeer[]): IngressRule {
  return { ports: [{ protocol: "TCP", port }], from: from.length === 0 ? undefined : from };
}
