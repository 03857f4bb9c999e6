import type { V1Job, V1PersistentVolumeClaim, V1Pod, V1StatefulSet } from "@kubernetes/client-node";
import type { Logger } from "pino";
import { ACCOUNT } from "../crds/account.ts";
import { BROKER_CLUSTER } from "../crds/broker-cluster.ts";
import type { KubeApi } from "./kube/api.ts";
import { BUILT_IN, typeOf, type ObjectType } from "./kube/object-types.ts";
import { Watched } from "./kube/watched.ts";
import { CLUSTER_LABEL } from "./objects/child.ts";
import { accountAt, placementOf, type Surroundings } from "./plan/placement.ts";
import type { AssetHandler } from "./reconcile/asset-handler.ts";
import { ASSET_HANDLERS } from "./reconcile/asset-handlers.ts";
import { Claims } from "./reconcile/claims.ts";
import type { OperatorSettings } from "./reconcile/context.ts";
import type { Account, Asset, BrokerCluster, Live, Resource } from "./resources.ts";

/** All that the operator watches. Of Kubernetes' own types, that is only what carries a cluster's label. */
export interface Caches {
  clusters: Watched<BrokerCluster>;
  assets: ReadonlyMap<AssetHandler, Watched<Asset>>;
  accounts: Watched<Account>;
  /** Every kind of ours. */
  resources: Pick<Watched<Resource>, "all" | "current" | "onVersion">[];
  /** Kept by `wakeOnChanges`. */
  claims: Claims;
  pods: Watched<Live<V1Pod>>;
  statefulSets: Watched<Live<V1StatefulSet>>;
  volumeClaims: Watched<Live<V1PersistentVolumeClaim>>;
  jobs: Watched<Live<V1Job>>;
  networkPolicies: Watched<Live>;
  /** Children that are watched only so that they are put back. */
  otherChildren: Watched<Live>[];
  all: Pick<Watched<Live>, "start" | "current" | "isCurrentIn" | "type">[];
}

export function makeCaches(api: KubeApi, { namespaces, sharedCluster }: OperatorSettings, logger: Logger): Caches {
  const all: Caches["all"] = [];
  function watch<Item extends Live>(type: ObjectType, labelSelector?: string): Watched<Item> {
    const watched = new Watched<Item>(api, type, { namespaces, labelSelector }, logger);
    all.push(watched);
    return watched;
  }

  const clusters = watch<BrokerCluster>(typeOf(BROKER_CLUSTER));
  const accounts = watch<Account>(typeOf(ACCOUNT));
  const surroundings: Surroundings = {
    sharedCluster,
    hasCluster: (namespace, name) => clusters.get(namespace, name) !== undefined,
    accountsIn: (namespace) => accounts.list(namespace),
  };
  const assets = new Map(ASSET_HANDLERS.map((handler) => [handler, watch<Asset>(typeOf(handler.kind))]));
  const { ConfigMap, CronJob, PodDisruptionBudget, Service } = BUILT_IN;
  return {
    clusters,
    assets,
    accounts,
    resources: [clusters, accounts, ...assets.values()],
    claims: new Claims(
      (asset) => placementOf(asset, surroundings),
      (place) => accountAt(accounts, place)?.spec.limits,
    ),
    pods: watch(BUILT_IN.Pod, CLUSTER_LABEL),
    statefulSets: watch(BUILT_IN.StatefulSet, CLUSTER_LABEL),
    volumeClaims: watch(BUILT_IN.PersistentVolumeClaim, CLUSTER_LABEL),
    jobs: watch(BUILT_IN.Job, CLUSTER_LABEL),
    networkPolicies: watch(BUILT_IN.NetworkPolicy, CLUSTER_LABEL),
    otherChildren: [ConfigMap, CronJob, PodDisruptionBudget, Service].map((type) => watch(type, CLUSTER_LABEL)),
    all,
  };
}
