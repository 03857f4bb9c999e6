import type { Watched } from "../kube/watched.ts";
import type { Asset } from "../resources.ts";
import type { AssetHandler } from "./asset-handlers.ts";

/** A resource's claim to a name on its cluster: STREAM, or STREAM/CONSUMER. */
export interface Claim {
  name: string;
  asset: Asset;
  /** Undefined for a consumer. */
  replicas: number | undefined;
}

/** Which resources ask a cluster for what, across all kinds. */
export class Claims {
  readonly #watched: ReadonlyMap<AssetHandler, Watched<Asset>>;

  constructor(watched: ReadonlyMap<AssetHandler, Watched<Asset>>) {
    this.#watched = watched;
  }

  on(namespace: string, cluster: string): Claim[] {
    return [...this.#watched].flatMap(([handler, assets]) =>
      assets
        .list(namespace)
        .filter((asset) => asset.spec.cluster === cluster)
        .map((asset) => ({ name: handler.claim(asset), asset, replicas: handler.replicas?.(asset) })),
    );
  }

  /** The replica count of each stream that is asked for and not being deleted. */
  replicaCounts(namespace: string, cluster: string): number[] {
    return this.on(namespace, cluster).flatMap(({ asset, replicas }) =>
      replicas === undefined || asset.metadata.deletionTimestamp ? [] : [replicas],
    );
  }
}
