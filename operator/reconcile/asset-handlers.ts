import { applyConsumer, applyStream } from "../../broker/apply/apply.ts";
import { isFailure } from "../../broker/model/errors.ts";
import type { StreamManager } from "../../broker/model/stream-manager.ts";
import {
  CONSUMER,
  consumerCaveat,
  consumerDraft,
  consumerName,
  type ConsumerSpec,
  type ConsumerStatus,
} from "../../crds/consumer.ts";
import type { Kind } from "../../crds/kind.ts";
import { STORED_KINDS } from "../../crds/kinds.ts";
import type { StoredKind, StoredSpec, StoredStatus } from "../../crds/stored.ts";
import { bytesIfSet } from "../../crds/units.ts";
import type { KubeApi } from "../kube/api.ts";
import { judgeConsumer } from "../plan/asset-verdict.ts";
import type { Application } from "../plan/news.ts";
import { insistOnAllowed } from "../plan/remotes.ts";
import { reportOn } from "../plan/stream-report.ts";
import { reconciling, type Verdict } from "../plan/verdict.ts";
import type { Asset, AssetSpec } from "../resources.ts";
import { fetchLogins } from "./remote-logins.ts";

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
}

/** What sets one kind of asset apart from the others. */
export interface AssetHandler<Spec extends AssetSpec = AssetSpec> {
  kind: Kind;
  claim(asset: Asset<Spec>): string;
  /** The fields of its status that stay true when a step learns nothing. */
  lastingDetails?(asset: Asset<Spec>): object;
  /** The stream that must exist first. */
  needs?(asset: Asset<Spec>): string;
  replicas?(asset: Asset<Spec>): number;
  reservation?(asset: Asset<Spec>): Reservation;
  apply(asset: Asset<Spec>, site: Site): Promise<AssetOutcome>;
  remove(asset: Asset<Spec>, manager: StreamManager): Promise<void>;
}

function storedHandler(kind: StoredKind): AssetHandler<StoredSpec> {
  return {
    kind,
    claim: ({ spec, metadata }) => kind.streamName(spec, metadata.name),
    lastingDetails: ({ status }): StoredStatus => {
      const { stream, replicas, secretVersions } = (status ?? {}) as StoredStatus;
      return { stream, replicas, secretVersions };
    },
    replicas: ({ spec }) => spec.replicas,
    reservation: ({ spec }) => ({
      storage: spec.storage,
      maxBytes: Math.max(0, bytesIfSet(spec.maxBytes) ?? 0),
      streams: kind.partitions?.(spec) ?? 1,
    }),
    async apply({ spec, metadata, status }, { manager, readyPods, api, allowedHosts }) {
      const before = status as StoredStatus | undefined;
      const remotes = kind.remotes?.(spec) ?? [];
      const bare = kind.draft(spec, metadata.name);
      insistOnAllowed(bare, allowedHosts);
      const { draft, secretVersions } = await fetchLogins(api, metadata.namespace, bare, remotes);
      const { change, info } = await applyStream(manager, draft);
      const wasReady = change.kind !== "created" && before?.replicas === spec.replicas;
      const { verdict, details } = reportOn(info, spec.replicas, readyPods, wasReady);
      const rotated = secretVersions !== before?.secretVersions;
      return {
        applied: { change, createdMicros: info.createdMicros, rotated },
        details: { ...details, secretVersions },
        verdict,
      };
    },
    remove: ({ spec, metadata }, manager) => manager.deleteStream(kind.streamName(spec, metadata.name)),
  };
}

const consumerHandler: AssetHandler<ConsumerSpec> = {
  kind: CONSUMER,
  claim: ({ spec, metadata }) => `${spec.streamName}/${consumerName(spec, metadata.name)}`,
  needs: ({ spec }) => spec.streamName,
  async apply({ spec, metadata }, { manager }) {
    try {
      const { change, info, stream } = await applyConsumer(
        manager,
        spec.streamName,
        consumerDraft(spec, metadata.name),
      );
      const details: ConsumerStatus = { pending: info.pending, unacked: info.ackPending };
      const verdict = judgeConsumer(info.config.filters, stream.config, consumerCaveat(spec));
      return { applied: { change, createdMicros: info.createdMicros }, details, verdict };
    } catch (error) {
      if (!isFailure(error, "streamNotFound")) throw error;
      return { verdict: reconciling("WaitingForStream", `Cluster ${spec.cluster} has no stream ${spec.streamName}.`) };
    }
  },
  remove: ({ spec, metadata }, manager) => manager.deleteConsumer(spec.streamName, consumerName(spec, metadata.name)),
};

export const ASSET_HANDLERS: readonly AssetHandler[] = [...STORED_KINDS.map(storedHandler), consumerHandler];
