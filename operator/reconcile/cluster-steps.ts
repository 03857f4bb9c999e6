import { UpkeepClient } from "../brokers/upkeep-client.ts";
import { FORBIDDEN, isKubeError } from "../kube/api.ts";
import { BUILT_IN } from "../kube/object-types.ts";
import { CONFIG_ANNOTATION } from "../plan/pods.ts";
import type { Plan, Step, Volume } from "../plan/survey.ts";
import type { Verdict } from "../plan/verdict.ts";
import type { BrokerCluster } from "../resources.ts";
import type { Context } from "./context.ts";

export async function carryOut(context: Context, cluster: BrokerCluster, plan: Plan): Promise<Verdict> {
  for (const step of plan.steps) {
    const refusal = await take(context, cluster, step);
    if (refusal === undefined) continue;
    const verdict = plan.ifRefused ?? plan.verdict;
    return { ...verdict, message: `${verdict.message}: ${refusal}.` };
  }
  return plan.verdict;
}

/** Resolves to the reason of a refusal. Deletions name a uid, so one that is planned from a stale cache does nothing. */
async function take(context: Context, cluster: BrokerCluster, step: Step): Promise<string | undefined> {
  const { api, events } = context;
  const { namespace } = cluster.metadata;
  const deleteVolume = ({ name, uid }: Volume): Promise<void> =>
    api.delete(BUILT_IN.PersistentVolumeClaim, { namespace, name }, { uid });

  async function brokers(): Promise<UpkeepClient> {
    return new UpkeepClient(await context.brokers.insistOnConnection(cluster));
  }

  async function refusalOf(what: "stopPermit" | "drain", broker: string): Promise<string | undefined> {
    const permission = await (await brokers()).ask(what, broker);
    return permission.granted ? undefined : permission.reason;
  }

  switch (step.kind) {
    case "locate":
      await (await brokers()).locate(step.broker, step.location);
      return undefined;
    case "tellOfConfig": {
      const annotations = { [CONFIG_ANNOTATION]: step.revision };
      await api.merge(BUILT_IN.Pod, { namespace, name: step.pod }, { metadata: { annotations } });
      return undefined;
    }
    case "growVolume":
      return growVolume(context, cluster, step);
    case "releasePermit":
      await (await brokers()).remove("stopPermit", step.broker);
      return undefined;
    case "restart": {
      const refusal = step.ask ? await refusalOf("stopPermit", step.pod) : undefined;
      if (refusal !== undefined) return refusal;
      await api.delete(BUILT_IN.Pod, { namespace, name: step.pod }, { uid: step.uid });
      events.record(cluster, "Normal", "Restarting", `Restarting ${step.pod} ${step.purpose}.`);
      return undefined;
    }
    case "replace":
      // The claim goes first, or the next pod would be tied to it again.
      if (step.volume) await deleteVolume(step.volume);
      await api.delete(BUILT_IN.Pod, { namespace, name: step.pod }, { uid: step.uid, gracePeriodSeconds: 0 });
      events.record(cluster, "Warning", "Replaced", `Replaced ${step.pod} and its volume, as ${step.cause}.`);
      return undefined;
    case "acceptLoss": {
      const ips = context.brokers.podsOf(cluster).flatMap(({ name, ip }) => (name === step.pod && ip ? [ip] : []));
      await new UpkeepClient(await context.brokers.connectTo(cluster, ips)).acceptLoss(step.id);
      events.record(cluster, "Warning", "LossAccepted", `Went on from what loss ${step.id} has left.`);
      return undefined;
    }
    case "drain":
      return refusalOf("drain", step.broker);
    case "cancelDrain":
      await (await brokers()).remove("drain", step.broker);
      return undefined;
    case "deleteVolume":
      await deleteVolume(step.volume);
      return undefined;
    case "forget":
      await (await brokers()).remove("broker", step.broker);
      events.record(cluster, "Normal", "ScaledDown", `Removed ${step.broker}, which was drained, and its volume.`);
      return undefined;
  }
}

async function growVolume(
  { api, events }: Context,
  cluster: BrokerCluster,
  { volume, size }: Extract<Step, { kind: "growVolume" }>,
): Promise<string | undefined> {
  const patch = { spec: { resources: { requests: { storage: size } } } };
  try {
    await api.merge(BUILT_IN.PersistentVolumeClaim, { namespace: cluster.metadata.namespace, name: volume }, patch);
  } catch (error) {
    // By a storage class that allows no expansion, or by a quota.
    if (isKubeError(error, FORBIDDEN)) return (error as Error).message;
    throw error;
  }
  events.record(cluster, "Normal", "GrowingVolume", `Asked for ${size} for the claim ${volume}.`);
  return undefined;
}
