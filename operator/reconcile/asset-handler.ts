import type { StreamManager } from "../../broker/model/stream-manager.ts";
import type { Kind } from "../../crds/kind.ts";
import type { KubeApi } from "../kube/api.ts";
import type { Application } from "../plan/news.ts";
import type { Verdict } from "../plan/verdict.ts";
import type { Asset, AssetSpec } from "../resources.ts";

export interface AssetOutcome {
  verdict: Verdict;
  /** Set when the brokers now match the spec. */
  applied?: Application;
  /** The kind's own fields of the status. */
  details?: object;
}

/** The room that each replica of a stream is promised. */
export interface Reservation {
  storage: "file" | "memory";
  /** 0 when the stream has no limit. */
  maxBytes: number;
  /** Each partition is a stream. */
  streams: number;
}

/** Over all brokers. */
export function reservedBytes({ maxBytes, streams }: Reservation, replicas = 1): number {
  return maxBytes * streams * replicas;
}

/** What an asset is applied to, and with. */
export interface Site {
  manager: StreamManager;
  readyPods: readonly string[];
  api: Pick<KubeApi, "find">;
  /** The cluster's `config.remotes`. */
  allowedHosts: readonly string[];
  amqpEnabled: boolean;
}

/** What sets one kind of asset apart from the others. */
export interface AssetHandler<Spec extends AssetSpec = AssetSpec> {
  kind: Kind;
  claim(asset: Asset<Spec>): string;
  /** What Events call it. */
  subject(asset: Asset<Spec>): string;
  /** The fields of its status that stay true when a step learns nothing. */
  lastingDetails?(asset: Asset<Spec>): object;
  /** The stream that must exist first. */
  needs?(asset: Asset<Spec>): string;
  replicas?(asset: Asset<Spec>): number;
  reservation?(asset: Asset<Spec>): Reservation;
  apply(asset: Asset<Spec>, site: Site): Promise<AssetOutcome>;
  remove(asset: Asset<Spec>, manager: StreamManager): Promise<void>;
}
