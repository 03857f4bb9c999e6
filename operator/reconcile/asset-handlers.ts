import { applyConsumer, applyStream } from "../../broker/apply/apply.ts";
import { isFailure } from "../../broker/model/errors.ts";
import {
  CONSUMER,
  consumerCaveat,
  consumerDraft,
  consumerName,
  type ConsumerSpec,
  type ConsumerStatus,
} from "../../crds/consumer.ts";
import { STORED_KINDS } from "../../crds/kinds.ts";
import type { StoredKind, StoredSpec, StoredStatus } from "../../crds/stored.ts";
import { bytesIfSet } from "../../crds/units.ts";
import { judgeConsumer } from "../plan/asset-verdict.ts";
import { insistOnAllowed } from "../plan/remotes.ts";
import { reportOn } from "../plan/stream-report.ts";
import { reconciling } from "../plan/verdict.ts";
import { exchangeHandler, queueHandler } from "./amqp-handlers.ts";
import type { AssetHandler } from "./asset-handler.ts";
import { fetchLogins } from "./remote-logins.ts";

function storedHandler(kind: StoredKind): AssetHandler<StoredSpec> {
  return {
    kind,
    claim: ({ spec, metadata }) => kind.streamName(spec, metadata.name),
    subject: ({ spec, metadata }) => `stream ${kind.streamName(spec, metadata.name)}`,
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
  subject: (asset) => `consumer ${consumerHandler.claim(asset)}`,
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

export const ASSET_HANDLERS: readonly AssetHandler[] = [
  ...STORED_KINDS.map(storedHandler),
  consumerHandler,
  exchangeHandler,
  queueHandler,
];
