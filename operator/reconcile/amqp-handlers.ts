import { applyBindings, applyExchange, applyQueue } from "../../broker/apply/amqp.ts";
import { bindingSetOf } from "../../crds/amqp-fields.ts";
import { EXCHANGE, exchangeOf, type ExchangeSpec } from "../../crds/exchange.ts";
import { QUEUE, queueDraft, type QueueSpec } from "../../crds/queue.ts";
import type { StoredStatus } from "../../crds/stored.ts";
import { judgeRouting, withBindings } from "../plan/amqp-verdict.ts";
import { reportOn } from "../plan/stream-report.ts";
import type { Verdict } from "../plan/verdict.ts";
import type { AssetHandler } from "./asset-handler.ts";

const IN_PLACE: Verdict = { state: "ready", reason: "Serving", message: "It matches its spec." };

export const queueHandler: AssetHandler<QueueSpec> = {
  kind: QUEUE,
  // Its stream's name, which a Stream could ask for too.
  claim: ({ spec, metadata }) => queueDraft(spec, metadata.name).name,
  subject: ({ spec, metadata }) => `queue ${spec.name ?? metadata.name}`,
  lastingDetails: ({ status }): StoredStatus => {
    const { stream, replicas } = (status ?? {}) as StoredStatus;
    return { stream, replicas };
  },
  replicas: ({ spec }) => spec.replicas,
  reservation: () => ({ storage: "file", maxBytes: 0, streams: 1 }),
  async apply({ spec, metadata, status }, { manager, readyPods, amqpEnabled }) {
    const draft = queueDraft(spec, metadata.name);
    const { change, info } = await applyQueue(manager, draft);
    const bound = await applyBindings(manager, bindingSetOf("queue", draft.queue.name, spec.bindings));
    const wasReady = change.kind !== "created" && (status as StoredStatus | undefined)?.replicas === spec.replicas;
    const { verdict, details } = reportOn(info, spec.replicas, readyPods, wasReady);
    return {
      applied: { change: withBindings(change, bound.change), createdMicros: info.createdMicros },
      // The stream's one consumer says nothing of the queue's.
      details: { ...details, consumers: undefined },
      verdict: judgeRouting(verdict, bound.missing, amqpEnabled),
    };
  },
  async remove({ spec, metadata }, manager) {
    await manager.deleteStream(queueDraft(spec, metadata.name).name);
  },
};

export const exchangeHandler: AssetHandler<ExchangeSpec> = {
  kind: EXCHANGE,
  // No stream's name has a space, and a slash would make it a consumer's.
  claim: ({ spec, metadata }) => `exchange ${(spec.name ?? metadata.name).replace(/[%/]/g, encodeURIComponent)}`,
  subject: ({ spec, metadata }) => `exchange ${spec.name ?? metadata.name}`,
  // It needs a cluster, of any size.
  replicas: () => 1,
  async apply({ spec, metadata }, { manager, amqpEnabled }) {
    const exchange = exchangeOf(spec, metadata.name);
    const change = await applyExchange(manager, exchange);
    const bound = await applyBindings(manager, bindingSetOf("exchange", exchange.name, spec.bindings));
    return {
      // The brokers keep no time for it, so one that was there counts as older than its resource.
      applied: { change: withBindings(change, bound.change), createdMicros: 0 },
      verdict: judgeRouting(IN_PLACE, bound.missing, amqpEnabled),
    };
  },
  remove: ({ spec, metadata }, manager) => manager.deleteExchange(exchangeOf(spec, metadata.name).name),
};
