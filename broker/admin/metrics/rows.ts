import { SERVER_NAMED_PREFIX } from "../../model/amqp/queue.ts";
import type { ConsumerStatus, ReplicaStatus } from "../../model/info.ts";
import type { Row } from "./exposition.ts";

type Kind = "stream" | "consumer" | "origin";

/** How many of each kind get a label of their own on one broker. The rest are summed without it. */
export const MAX_NAMED: Record<Kind, number> = { stream: 2000, consumer: 5000, origin: 2000 };

export interface Rows {
  replicas: Row<ReplicaStatus>[];
  followers: Row<ReplicaStatus["followers"][number]>[];
  consumers: Row<ConsumerStatus>[];
  origins: Row<ReplicaStatus["origins"][number]>[];
  /** By kind, how many the bound has left without their label. */
  overflow: Row<number>[];
}

/**
 * Decides what is named in a label. The oldest are, since that choice is the same at the next scrape. Unless `named`,
 * nothing is, so that no label tells of a tenant.
 */
export function rowsOf(
  replicas: readonly ReplicaStatus[],
  named: boolean,
  bounds: Record<Kind, number> = MAX_NAMED,
): Rows {
  const wanted = { stream: 0, consumer: 0, origin: 0 };
  const admits = (kind: Kind): boolean => ++wanted[kind] <= bounds[kind];
  const streams = replicas.toSorted(byAge).map((replica) => {
    const shown = named && hasLastingName(replica) && admits("stream");
    return { replica, shown, names: shown ? [replica.account, replica.stream] : [undefined, undefined] };
  });
  // Only leaders report consumers, so a sum over the brokers counts each once.
  const consumers = streams
    .filter(({ replica }) => replica.leader)
    .flatMap((stream) => stream.replica.consumers.map((consumer) => ({ stream, consumer })))
    .sort((one, other) => byAge(one.consumer, other.consumer));
  return {
    replicas: streams.map(({ replica, names }) => ({
      source: replica,
      id: replica.id,
      labels: [...names, replica.storage],
    })),
    followers: streams.flatMap(({ replica, names }) =>
      replica.followers.map((follower) => ({ source: follower, labels: [...names, follower.name] })),
    ),
    consumers: consumers.map(({ stream: { replica, shown, names }, consumer }) => ({
      source: consumer,
      id: `${replica.id} ${consumer.name} ${consumer.createdMicros}`,
      labels: [...names, shown && consumer.durable && admits("consumer") ? consumer.name : undefined],
    })),
    origins: streams.flatMap(({ replica, shown, names }) =>
      replica.origins.map((origin) => ({
        source: origin,
        labels: [...names, shown && admits("origin") ? origin.name : undefined],
      })),
    ),
    overflow: (Object.keys(wanted) as Kind[]).map((kind) => ({
      source: Math.max(0, wanted[kind] - bounds[kind]),
      labels: [kind],
    })),
  };
}

/** Queues that go with their clients come back under other names, and Prometheus would keep a series for each. */
function hasLastingName({ queue }: ReplicaStatus): boolean {
  return !queue || !(queue.owner || queue.autoDelete || queue.name.startsWith(SERVER_NAMED_PREFIX));
}

function byAge(one: { createdMicros: number }, other: { createdMicros: number }): number {
  return one.createdMicros - other.createdMicros;
}
