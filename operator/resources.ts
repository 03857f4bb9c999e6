import type { V1OwnerReference } from "@kubernetes/client-node";
import type { AccountSpec, AccountStatus } from "../crds/account.ts";
import type { BrokerClusterSpec, BrokerClusterStatus } from "../crds/broker-cluster.ts";
import type { AssetStatus, CommonStatus } from "../crds/status.ts";

/** As the API server sends it: times are text. */
export interface Metadata {
  name: string;
  namespace: string;
  uid: string;
  resourceVersion: string;
  creationTimestamp: string;
  generation?: number;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: V1OwnerReference[];
  managedFields?: unknown;
}

/** An object that was read from the API server. */
export type Live<Shape = object> = Omit<Shape, "metadata"> & { metadata: Metadata };

/** One of ours. The API server has checked its spec and filled in the defaults. */
export interface Resource<Spec = unknown, Status extends CommonStatus = CommonStatus> {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
  spec: Spec;
  status?: Status;
}

export type BrokerCluster = Resource<BrokerClusterSpec, BrokerClusterStatus>;

export type Account = Resource<AccountSpec, AccountStatus>;

export interface AssetSpec {
  /** NAME or NAMESPACE/NAME. What it leads to is for `placementOf` to say. */
  cluster: string;
  account?: string;
  deletionPolicy: "Retain" | "Delete";
}

/** A resource that stands for something on the brokers: a stream, a bucket, a consumer, a queue or an exchange. */
export type Asset<Spec extends AssetSpec = AssetSpec> = Resource<Spec, AssetStatus>;

export function isOwnedBy({ metadata }: Live, owner: Live): boolean {
  return metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;
}
