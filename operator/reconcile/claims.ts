import { DEFAULT_ACCOUNT } from "../../broker/model/account.ts";
import { byteLimitOf, OVER_LIMIT, type AccountLimits } from "../plan/account-limits.ts";
import type { Place, Placement } from "../plan/placement.ts";
import { readyCondition } from "../plan/verdict.ts";
import type { Asset } from "../resources.ts";
import { reservedBytes, type AssetHandler, type Reservation } from "./asset-handler.ts";

/** An admitted resource's claim to a name on its cluster. */
export interface Claim {
  /** STREAM, STREAM/CONSUMER or "exchange NAME". */
  nameInAccount: string;
  /** Unique on the cluster. */
  name: string;
  place: Place;
  asset: Asset;
  /** Undefined for a consumer, and for a stream that its account has no room for, which must add no broker. */
  replicas: number | undefined;
  /** Undefined for a consumer or an exchange. */
  reservation: Reservation | undefined;
}

export function nameOnCluster(account: string, name: string): string {
  return account === DEFAULT_ACCOUNT ? name : `${account}: ${name}`;
}

/** Which resources ask a cluster for what, across all kinds and namespaces. A lookup costs no more than its answer. */
export class Claims {
  readonly placementOf: (asset: Asset) => Placement;
  readonly limitsOf: (place: Place) => AccountLimits;
  /** Each claim is filed under its cluster, its stream and its name, and there by its resource's uid. */
  readonly #files = new Map<string, Map<string, Claim>>();
  readonly #byUid = new Map<string, Claim>();

  constructor(placementOf: (asset: Asset) => Placement, limitsOf: (place: Place) => AccountLimits) {
    this.limitsOf = limitsOf;
    this.placementOf = placementOf;
  }

  /** Takes in a resource's new version, or the same one when what admits it has changed. Returns its former claim. */
  update(handler: AssetHandler, before: Asset | undefined, after: Asset | undefined): Claim | undefined {
    const former = before && this.of(before);
    if (former) this.#withdraw(former);
    const place = after && this.placementOf(after).place;
    if (!place) return former;
    const nameInAccount = handler.claim(after);
    const [replicas, reservation] = [handler.replicas?.(after), handler.reservation?.(after)];
    const overLimit =
      readyCondition(after.status)?.reason === OVER_LIMIT ||
      (reservation && reservedBytes(reservation, replicas) > byteLimitOf(this.limitsOf(place), reservation.storage));
    this.#file({
      nameInAccount,
      name: nameOnCluster(place.account, nameInAccount),
      place,
      asset: after,
      replicas: overLimit ? undefined : replicas,
      reservation,
    });
    return former;
  }

  /** Undefined unless it is admitted. */
  of({ metadata }: Asset): Claim | undefined {
    return this.#byUid.get(metadata.uid);
  }

  on(namespace: string, cluster: string): Claim[] {
    return this.#filedUnder(`${namespace} ${cluster}`);
  }

  /** The claims to exactly this name. */
  to(place: Place, name: string): Claim[] {
    return this.#filedUnder(labelOf(place, name));
  }

  toConsumersOf(place: Place, stream: string): Claim[] {
    return this.#filedUnder(labelOf(place, `${stream}/`));
  }

  /** The replica count of each stream that is asked for and not being deleted. */
  replicaCounts(namespace: string, cluster: string): number[] {
    return this.on(namespace, cluster).flatMap(({ asset, replicas }) =>
      replicas === undefined || asset.metadata.deletionTimestamp ? [] : [replicas],
    );
  }

  #file(claim: Claim): void {
    const { uid } = claim.asset.metadata;
    this.#byUid.set(uid, claim);
    for (const label of labelsOf(claim)) {
      this.#files.set(label, (this.#files.get(label) ?? new Map<string, Claim>()).set(uid, claim));
    }
  }

  #withdraw(claim: Claim): void {
    const { uid } = claim.asset.metadata;
    this.#byUid.delete(uid);
    for (const label of labelsOf(claim)) {
      const file = this.#files.get(label);
      file?.delete(uid);
      if (file?.size === 0) this.#files.delete(label);
    }
  }

  #filedUnder(label: string): Claim[] {
    return [...(this.#files.get(label)?.values() ?? [])];
  }
}

function labelOf({ namespace, cluster, account }: Place, name: string): string {
  return `${namespace} ${cluster} ${account} ${name}`;
}

function labelsOf({ place, nameInAccount }: Claim): string[] {
  const [stream, consumer] = nameInAccount.split("/");
  const names = consumer === undefined ? [stream] : [nameInAccount, `${stream}/`];
  return [`${place.namespace} ${place.cluster}`, ...names.map((name) => labelOf(place, name))];
}
