import { isDeepStrictEqual } from "node:util";
import { BROKER_CLUSTER } from "../crds/broker-cluster.ts";
import { EXCHANGE } from "../crds/exchange.ts";
import { DEFAULT_CLUSTER } from "../crds/kind.ts";
import type { Caches } from "./caches.ts";
import type { WorkQueue } from "./kube/work-queue.ts";
import { CLUSTER_LABEL } from "./objects/child.ts";
import { OVER_LIMIT } from "./plan/account-limits.ts";
import { AMQP_OFF, WAITING_FOR_EXCHANGE } from "./plan/amqp-verdict.ts";
import { NO_ROOM, whyOffLimits } from "./plan/asset-verdict.ts";
import { isSuspended } from "./plan/ownership.ts";
import { observePod } from "./plan/pods.ts";
import { REMOTE_NOT_ALLOWED } from "./plan/remotes.ts";
import { readyCondition } from "./plan/verdict.ts";
import { accountsOn } from "./reconcile/accounts.ts";
import type { Claim } from "./reconcile/claims.ts";
import type { Account, Asset, BrokerCluster, Live, Resource } from "./resources.ts";
import { keyOf } from "./steps.ts";

/**
 * Lets the rest of one kubectl command arrive before the default cluster is created. An apply may hold the BrokerCluster
 * itself or a stream that needs more, and a delete may take the cluster before its streams.
 */
const DEFAULT_CLUSTER_DELAY_MS = 1500;

const WAITS_FOR_CLUSTER = [
  "WaitingForCluster",
  "WaitingForBrokers",
  "TooFewBrokers",
  NO_ROOM,
  REMOTE_NOT_ALLOWED,
  AMQP_OFF,
];

/** What a person has asked of a resource. */
function intentOf(resource: Resource): unknown {
  const { generation, deletionTimestamp } = resource.metadata;
  return [generation, deletionTimestamp, isSuspended(resource)];
}

/** Counts in a status call for no step, or a busy stream would never be left alone. */
function reasonOf({ status }: Resource): string | undefined {
  return readyCondition(status)?.reason;
}

function imageOf({ status }: BrokerCluster): string {
  return `${status?.image} ${status?.nextImage}`;
}

function reachOf(account: Account | undefined): string[] {
  return account ? [account.metadata.namespace, ...(account.spec.allowedNamespaces ?? [])] : [];
}

/** Keeps the claims current, and says which change to which object calls for a step of which resource. */
export function wakeOnChanges(caches: Caches, queue: WorkQueue): void {
  const { clusters, claims } = caches;
  const wake = ({ kind, metadata }: Resource): void => queue.add(keyOf(kind, metadata.namespace, metadata.name));
  function wakeCluster(namespace: string, name: string): void {
    const key = keyOf(BROKER_CLUSTER.kind, namespace, name);
    if (clusters.get(namespace, name)) queue.add(key);
    else queue.postpone(key, DEFAULT_CLUSTER_DELAY_MS);
  }
  const wakeClusterOf = ({ metadata }: Live): void =>
    wakeCluster(metadata.namespace, metadata.labels?.[CLUSTER_LABEL] ?? "");

  caches.pods.onChange((pod) => [observePod(pod), pod.metadata.deletionTimestamp], wakeClusterOf);
  caches.statefulSets.onChange(
    ({ metadata, status }) => [
      metadata.generation,
      metadata.labels,
      status?.observedGeneration,
      status?.currentRevision,
    ],
    wakeClusterOf,
  );
  for (const watched of [caches.volumeClaims, caches.jobs, caches.networkPolicies, ...caches.otherChildren]) {
    watched.onChange(({ metadata }) => metadata.resourceVersion, wakeClusterOf);
  }

  /** For a claim that is made, changed or withdrawn. */
  function wakeAround(claim: Claim | undefined): void {
    if (!claim) return;
    for (const heir of claims.to(claim.place, claim.nameInAccount)) wake(heir.asset);
    wakeCluster(claim.place.namespace, claim.place.cluster);
  }
  function admitAnew(namespace: string): void {
    for (const [handler, watched] of caches.assets) {
      for (const asset of watched.list(namespace)) {
        const former = claims.update(handler, asset, asset);
        const claim = claims.of(asset);
        const moved = !isDeepStrictEqual(former?.place, claim?.place);
        if (moved || !claim) wake(asset);
        if (moved) [former, claim].forEach(wakeAround);
      }
    }
  }

  caches.accounts.onVersion((before, after) => {
    const account = (after ?? before)!;
    const { namespace, name } = account.metadata;
    // Its status too, which the cluster's step may have failed to write over.
    wakeCluster(namespace, account.spec.cluster);
    const identityOf = (one?: Account): unknown => one && [one.metadata.uid, intentOf(one)];
    if (!isDeepStrictEqual(identityOf(before), identityOf(after))) {
      new Set([...reachOf(before), ...reachOf(after)]).forEach(admitAnew);
      wake(account);
    }
    if (before?.status?.appliedGeneration === after?.status?.appliedGeneration) return;
    // The account has come or gone, or a limit may have been raised.
    for (const { place, asset } of claims.on(namespace, account.spec.cluster)) {
      if (place.account === name && (!after || readyCondition(asset.status)?.status !== "True")) wake(asset);
    }
  });
  clusters.onChange(
    ({ metadata }) => metadata.uid,
    ({ metadata }) => metadata.name === DEFAULT_CLUSTER && admitAnew(metadata.namespace),
  );
  clusters.onChange(
    (cluster) => [intentOf(cluster), reasonOf(cluster)],
    ({ metadata }) => accountsOn(caches, metadata.namespace, metadata.name).forEach(wake),
  );
  clusters.onChange(
    (cluster) => [cluster.metadata.annotations, cluster.metadata.finalizers],
    ({ metadata }) => wakeCluster(metadata.namespace, metadata.name),
  );
  // A cluster's status changes with every new stream, so it wakes no more of its thousands of resources than it must.
  const wakeWithAssets =
    (concerns: (claim: Claim) => boolean) =>
    ({ metadata: { namespace, name } }: BrokerCluster): void => {
      wakeCluster(namespace, name);
      for (const claim of claims.on(namespace, name)) if (concerns(claim)) wake(claim.asset);
    };
  const waitsForCluster = ({ asset }: Claim): boolean => WAITS_FOR_CLUSTER.includes(reasonOf(asset) ?? "");
  clusters.onChange(
    (cluster) => [cluster.metadata.deletionTimestamp, whyOffLimits(cluster) === undefined],
    wakeWithAssets(() => true),
  );
  clusters.onChange(
    (cluster) => cluster.status?.readyBrokers,
    wakeWithAssets((claim) => claim.replicas !== undefined || waitsForCluster(claim)),
  );
  clusters.onChange(
    (cluster) => [intentOf(cluster), reasonOf(cluster), cluster.status?.clusterId],
    wakeWithAssets(waitsForCluster),
  );
  // A new default image goes through one cluster at a time, so each one's turn depends on the others.
  clusters.onVersion((before, after) => {
    if (before && (!after || imageOf(before) !== imageOf(after))) clusters.all().forEach(wake);
  });

  for (const [handler, watched] of caches.assets) {
    watched.onVersion((before, after) => {
      const former = claims.update(handler, before, after);
      const claim = after && claims.of(after);
      const changed = (essence: (asset: Asset) => unknown): boolean =>
        !before || !after || !isDeepStrictEqual(essence(before), essence(after));
      const moved = !isDeepStrictEqual(former?.place, claim?.place);
      if (moved || changed((asset) => [intentOf(asset), asset.metadata.finalizers])) {
        wake((after ?? before)!);
        [former, claim].forEach(wakeAround);
      }
      const { place, nameInAccount } = claim ?? former ?? {};
      if (!place || !nameInAccount) return;
      if (changed((asset) => [NO_ROOM, OVER_LIMIT].indexOf(reasonOf(asset) ?? "")))
        wakeCluster(place.namespace, place.cluster);
      if (changed((asset) => [asset.status?.appliedGeneration, reasonOf(asset)])) {
        for (const { asset } of claims.toConsumersOf(place, nameInAccount)) wake(asset);
      }
      if (handler.kind === EXCHANGE && changed((asset) => asset.status?.appliedGeneration)) {
        for (const { asset } of claims.on(place.namespace, place.cluster)) {
          if (reasonOf(asset) === WAITING_FOR_EXCHANGE) wake(asset);
        }
      }
    });
  }
}
