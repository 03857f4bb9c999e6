import { LRUCache } from "lru-cache";
import { ACCOUNT } from "../crds/account.ts";
import { BROKER_CLUSTER } from "../crds/broker-cluster.ts";
import type { Kind } from "../crds/kind.ts";
import type { Caches } from "./caches.ts";
import { BUILT_IN } from "./kube/object-types.ts";
import { hasFinalizer, setFinalizer } from "./kube/resource-writes.ts";
import type { Progress } from "./kube/work-queue.ts";
import { reconcileAccount, withdrawAll } from "./reconcile/accounts.ts";
import type { AssetHandler } from "./reconcile/asset-handler.ts";
import { ASSET_HANDLERS } from "./reconcile/asset-handlers.ts";
import { reconcileAsset } from "./reconcile/asset.ts";
import { reconcileCluster } from "./reconcile/cluster.ts";
import type { Context } from "./reconcile/context.ts";
import { isOwnedBy, type Account, type Asset, type Live, type Resource } from "./resources.ts";

/** Lets resources that are deleted together share one look at their namespace. */
const NAMESPACE_ANSWERS = { max: 1000, ttl: 1000 };
/** Past this, an Account that is deleted along with its cluster leaves Secrets whose passwords open nothing. */
const MAX_DEPARTED_ACCOUNTS = 1000;

export function keyOf(kind: string, namespace: string, name: string): string {
  return `${kind}/${namespace}/${name}`;
}

/** Takes a key of the work queue to its reconciler. */
export class Steps {
  readonly #caches: Caches;
  readonly #shared: Context;
  readonly #terminating = new LRUCache<string, Promise<boolean>>(NAMESPACE_ANSWERS);
  readonly #departed = new LRUCache<string, Account>({ max: MAX_DEPARTED_ACCOUNTS });

  constructor(caches: Caches, shared: Context) {
    this.#caches = caches;
    this.#shared = shared;
    caches.accounts.onVersion((before, after) => {
      const { namespace, name } = (after ?? before)!.metadata;
      this.#departed.set(keyOf(ACCOUNT.kind, namespace, name), after ? undefined : before);
    });
  }

  /** What is stored on one cluster shares a lane, and the cluster itself never waits behind that. */
  laneOf(key: string): string {
    const { asset, namespace } = this.#lookUp(key);
    if (!asset) return key;
    const place = this.#caches.claims.of(asset)?.place;
    return place ? `${place.namespace}/${place.cluster}` : namespace;
  }

  take(key: string): Promise<Progress> {
    const { kind, handler, asset, namespace, name } = this.#lookUp(key);
    const context = { ...this.#shared, logger: this.#shared.logger.child({ resource: key }) };
    if (handler) return asset ? this.#takeAsset(context, handler, asset) : Promise.resolve("gone");
    if (kind === ACCOUNT.kind) return this.#takeAccount(context, key, this.#caches.accounts.get(namespace, name));
    return this.#takeCluster(context, namespace, name);
  }

  async #takeAsset(context: Context, handler: AssetHandler, asset: Asset): Promise<Progress> {
    const { claims, resources } = this.#caches;
    // Without a claim, it may be that the Accounts are not known yet.
    if (!claims.of(asset) && !resources.every(({ current }) => current)) return "retry";
    const home = claims.of(asset)?.place.namespace ?? asset.metadata.namespace;
    if (await this.#releaseIfDoomed(handler.kind, asset, home)) return "gone";
    return this.#isCurrentIn(home) ? reconcileAsset(context, handler, asset) : "retry";
  }

  async #takeAccount(context: Context, key: string, account: Account | undefined): Promise<Progress> {
    if (!this.#caches.clusters.current) return "retry";
    if (account) return reconcileAccount(context, account);
    const departed = this.#departed.get(key);
    if (departed) await withdrawAll(context, departed);
    this.#departed.delete(key);
    return "gone";
  }

  async #takeCluster(context: Context, namespace: string, name: string): Promise<Progress> {
    const cluster = this.#caches.clusters.get(namespace, name);
    if (cluster && (await this.#releaseIfDoomed(BROKER_CLUSTER, cluster, namespace))) return "gone";
    if (!this.#isCurrentIn(namespace)) return "retry";
    if (cluster && !context.settings.networkSources) await this.#dropNetworkPolicies(cluster);
    return reconcileCluster(context, namespace, name);
  }

  /** Ownership and deletion are decided from the caches, and a claim may come from any namespace. */
  #isCurrentIn(namespace: string): boolean {
    const { all, resources } = this.#caches;
    return all.every((watched) => watched.isCurrentIn(namespace)) && resources.every(({ current }) => current);
  }

  async #dropNetworkPolicies(cluster: Resource): Promise<void> {
    for (const policy of this.#caches.networkPolicies.list(cluster.metadata.namespace)) {
      if (!isOwnedBy(policy, cluster)) continue;
      const { metadata } = policy;
      await this.#shared.api.delete(BUILT_IN.NetworkPolicy, metadata, { uid: metadata.uid });
    }
  }

  /** When `home`, the brokers' namespace, is being deleted, it takes the data along, and maybe the operator's Role. */
  async #releaseIfDoomed(kind: Kind, resource: Resource, home: string): Promise<boolean> {
    if (!resource.metadata.deletionTimestamp || !hasFinalizer(resource)) return false;
    if (!(await this.#isTerminating(home))) return false;
    await setFinalizer(this.#shared.api, kind, resource, false);
    return true;
  }

  #isTerminating(name: string): Promise<boolean> {
    const known = this.#terminating.get(name);
    if (known) return known;
    const namespace = this.#shared.api.find<Live>(BUILT_IN.Namespace, { name });
    const answer = namespace.then((found) => found?.metadata.deletionTimestamp !== undefined);
    this.#terminating.set(name, answer);
    return answer;
  }

  #lookUp(key: string): { kind: string; handler?: AssetHandler; asset?: Asset; namespace: string; name: string } {
    const [kind, namespace, name] = key.split("/");
    const handler = ASSET_HANDLERS.find((one) => one.kind.kind === kind);
    return { kind, handler, asset: handler && this.#caches.assets.get(handler)?.get(namespace, name), namespace, name };
  }
}
