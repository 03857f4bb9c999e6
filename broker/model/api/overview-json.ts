import type { ConsumerOverview, Diagnosis, Overview, StreamOverview } from "../overview.ts";

/** The counts are missing when no replica answers. */
export interface ExplainedConsumer extends Diagnosis {
  stream_name: string;
  name: string;
  num_pending?: number;
  num_ack_pending?: number;
  num_redelivered?: number;
}

export interface WireOverview extends Pick<Overview, "broker" | "brokers"> {
  catalog_leader: string;
  streams: Pick<StreamOverview, "name" | "replicas" | "problems">[];
  stream_count: number;
  consumers: ExplainedConsumer[];
  consumer_count: number;
}

export function writeExplained({ stream, name, state, counts, findings }: ConsumerOverview): ExplainedConsumer {
  return {
    stream_name: stream,
    name,
    state,
    num_pending: counts?.pending,
    num_ack_pending: counts?.ackPending,
    num_redelivered: counts?.redelivered,
    findings,
  };
}

export function writeOverview(overview: Overview): WireOverview {
  return {
    broker: overview.broker,
    catalog_leader: overview.catalogLeader,
    brokers: overview.brokers,
    streams: overview.streams.map(({ name, replicas, problems }) => ({ name, replicas, problems })),
    stream_count: overview.streamCount,
    consumers: overview.consumers.map(writeExplained),
    consumer_count: overview.consumerCount,
  };
}
