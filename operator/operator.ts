import { KubeConfig, type V1Pod, type V1StatefulSet } from "@kubernetes/client-node";
import type { Logger } from "pino";
import { BROKER_CLUSTER } from "../crds/broker-cluster.ts";
import { BrokerDirectory } from "./brokers/directory.ts";
import { CONFLICT, isKubeError, KubeApi, NOT_FOUND } from "./kube/api.ts";
import { Children } from "./kube/children.ts";
import { BUILT_IN, typeOf } from "./kube/object-types.ts";
import { Watched } from "./kube/watched.ts";
import { WorkQueue, type Progress } from "./kube/work-queue.ts";
import { CLUSTER_LABEL } from "./objects/child.ts";
import { isSuspended } from "./plan/ownership.ts";
import { observePod } from "./plan/pods.ts";
import { readyCondition } from "./plan/verdict.ts";
import { ASSET_HANDLERS } from "./reconcile/asset-handlers.ts";
import { reconcileAsset } from "./reconcile/asset.ts";
import { Claims } from "./reconcile/claims.ts";
import { reconcileCluster } from "./reconcile/cluster.ts";
import type { Context, OperatorSettings } from "./reconcile/context.ts";
import type { Asset, BrokerCluster, Live, Resource } from "./resources.ts";

const CONCURRENT_STEPS = 16;

/**
 * Lets the rest of one kubectl command arrive before the default cluster is created. An apply may hold the BrokerCluster
 * itself or a stream that needs more, and a delete may take the cluster before its streams.
 */
const DEFAULT_CLUSTER_DELAY_MS = 1500;

function keyOf(kind: string, namespace: string, name: string): string {
  return `${kind}/${namespace}/${name}`;
}

/** What of a resource calls for a step. Counts in its status do not, or a busy stream would never be left alone. */
function essenceOf(resource: Resource): unknown {
  const { generation, deletionTimestamp, finalizers } = resource.metadata;
  return [generation, deletionTimestamp, finalizers, isSuspended(resource), readyCondition(resource.status)?.reason];
}

/** Watches every namespace and reconciles until the process ends. Resolves once it has seen what exists. */
export async function startOperator(settings: OperatorSettings, logger: Logger): Promise<void> {
  const config = new KubeConfig();
  config.loadFromDefault();
  const api = new KubeApi(config);
  const clusters = new Watched<BrokerCluster>(api, typeOf(BROKER_CLUSTER), logger);
  const pods = new Watched<Live<V1Pod>>(api, BUILT_IN.Pod, logger, CLUSTER_LABEL);
  const statefulSets = new Watched<Live<V1StatefulSet>>(api, BUILT_IN.StatefulSet, logger, CLUSTER_LABEL);
  const assets = new Map(ASSET_HANDLERS.map((one) => [one, new Watched<Asset>(api, typeOf(one.kind), logger)]));
  const claims = new Claims(assets);
  const shared = {
    settings,
    api,
    clusters,
    claims,
    children: new Children(api),
    brokers: new BrokerDirectory(api, pods),
  };

  function step(context: Context, [kind, namespace, name]: string[]): Promise<Progress> | Progress {
    const handler = ASSET_HANDLERS.find((one) => one.kind.kind === kind);
    if (!handler) return reconcileCluster(context, namespace, name);
    const asset = assets.get(handler)?.get(namespace, name);
    return asset ? reconcileAsset(context, handler, asset) : "gone";
  }

  async function work(key: string): Promise<Progress> {
    const context = { ...shared, logger: logger.child({ resource: key }) };
    try {
      return await step(context, key.split("/"));
    } catch (error) {
      const cacheWasStale = isKubeError(error, CONFLICT) || isKubeError(error, NOT_FOUND);
      context.logger[cacheWasStale ? "debug" : "error"]({ err: error }, "A step failed and will be tried again");
      return "retry";
    }
  }

  const queue = new WorkQueue({ work, concurrency: CONCURRENT_STEPS, resyncMs: settings.resyncMs });
  const wake = ({ kind, metadata }: Resource): void => queue.add(keyOf(kind, metadata.namespace, metadata.name));
  function wakeCluster(namespace: string, name: string): void {
    const key = keyOf(BROKER_CLUSTER.kind, namespace, name);
    if (clusters.get(namespace, name)) queue.add(key);
    else queue.postpone(key, DEFAULT_CLUSTER_DELAY_MS);
  }
  const wakeClusterOf = ({ metadata }: Live): void =>
    wakeCluster(metadata.namespace, metadata.labels?.[CLUSTER_LABEL] ?? "");

  pods.onChange(observePod, wakeClusterOf);
  statefulSets.onChange(({ metadata, status }) => [metadata.generation, status?.observedGeneration], wakeClusterOf);
  clusters.onChange(
    (cluster) => [essenceOf(cluster), cluster.status?.clusterId, cluster.status?.readyBrokers],
    ({ metadata: { namespace, name } }) => {
      wakeCluster(namespace, name);
      for (const { asset } of claims.on(namespace, name)) wake(asset);
    },
  );
  for (const [handler, watched] of assets) {
    watched.onChange(essenceOf, (changed) => {
      const { namespace } = changed.metadata;
      const claim = handler.claim(changed);
      wake(changed);
      // Its heirs, and its consumers.
      for (const { name, asset } of claims.on(namespace, changed.spec.cluster)) {
        if (name === claim || name.startsWith(`${claim}/`)) wake(asset);
      }
      wakeCluster(namespace, changed.spec.cluster);
    });
  }

  // Ownership and deletion are decided from the caches, so no step runs before all of them are filled.
  await Promise.all([clusters, pods, statefulSets, ...assets.values()].map((watched) => watched.start()));
  queue.start();
}
