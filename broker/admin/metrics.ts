import { collectDefaultMetrics, Counter, Gauge, Registry } from "prom-client";
import type { ClusterStatus, ReplicaStatus } from "../model/info.ts";
import type { StreamService } from "../service/streams.ts";
import type { Reply } from "./route.ts";

/** What the client listener has counted. All but `connections` and `subscriptions` only grow. */
export interface TrafficCounters {
  connections: number;
  totalConnections: number;
  subscriptions: number;
  inMessages: number;
  outMessages: number;
  inBytes: number;
  outBytes: number;
  slowConsumers: number;
}

type Labels = Record<string, string>;

/** A name that ends in `_total` is a counter, and any other a gauge. */
type Measure<Source> = readonly [name: string, help: string, read: (source: Source) => number | boolean];

const TRAFFIC: Measure<TrafficCounters>[] = [
  ["connections", "Open client connections.", (traffic) => traffic.connections],
  ["connections_accepted_total", "Client connections accepted.", (traffic) => traffic.totalConnections],
  ["subscriptions", "Subscriptions of this broker's clients.", (traffic) => traffic.subscriptions],
  ["received_messages_total", "Messages received from clients.", (traffic) => traffic.inMessages],
  ["sent_messages_total", "Messages sent to clients.", (traffic) => traffic.outMessages],
  ["received_bytes_total", "Payload bytes received from clients.", (traffic) => traffic.inBytes],
  ["sent_bytes_total", "Payload bytes sent to clients.", (traffic) => traffic.outBytes],
  ["slow_consumers_total", "Clients disconnected for reading too slowly.", (traffic) => traffic.slowConsumers],
];

const CLUSTER: Measure<ClusterStatus>[] = [
  ["cluster_brokers", "Brokers that are members of the cluster.", (cluster) => cluster.brokers.length],
  [
    "cluster_brokers_online",
    "Members that this broker can reach, itself included.",
    (cluster) => cluster.brokers.filter((broker) => broker.online).length,
  ],
  ["catalog_has_leader", "1 while this broker knows the catalog's leader.", (cluster) => cluster.catalogLeader !== ""],
];

const READINESS: Measure<StreamService | undefined>[] = [
  ["ready", "1 while /readyz succeeds.", (streams) => streams?.notReadyReason() === undefined],
];

const REPLICA: Measure<ReplicaStatus>[] = [
  ["stream_leader", "1 where this replica leads its stream.", (replica) => replica.leader],
  ["stream_messages", "Messages that the replica holds.", (replica) => replica.messages],
  ["stream_bytes", "Bytes of the messages that the replica holds.", (replica) => replica.bytes],
  ["stream_last_sequence", "The newest sequence that the replica has.", (replica) => replica.lastSequence],
  ["stream_stored_messages_total", "Messages stored.", (replica) => replica.counters.storedMessages],
  [
    "stream_delivered_messages_total",
    "Messages delivered to consumers.",
    (replica) => replica.counters.deliveredMessages,
  ],
  [
    "stream_dead_letters_waiting",
    "Dead letters that their target has yet to take.",
    (replica) => replica.deadLetters.waiting,
  ],
  [
    "stream_dead_letters_stuck",
    "1 while a target of dead letters is missing or refuses.",
    (replica) => replica.deadLetters.stuck,
  ],
  ["stream_dead_letters_sent_total", "Dead letters sent or sent back.", (replica) => replica.counters.lettersSent],
  [
    "stream_dead_letters_dropped_total",
    "Dead letters dropped to end a cycle.",
    (replica) => replica.counters.lettersDropped,
  ],
  ["stream_schedules", "Message schedules that are in force.", (replica) => replica.schedules],
  ["stream_syncs_total", "Syncs of the replica's log.", (replica) => replica.syncsTotal],
  ["stream_elections_total", "Elections of the stream's leader.", (replica) => replica.electionsTotal],
];

const ORIGIN: Measure<ReplicaStatus["origins"][number]>[] = [
  ["origin_lag_messages", "Messages that a mirror or source has yet to copy.", (origin) => origin.lag],
  ["origin_failing", "1 while a mirror or source cannot copy.", (origin) => origin.error !== undefined],
];

const CONSUMER: Measure<ReplicaStatus["consumers"][number]>[] = [
  ["consumer_pending_messages", "Matching messages that were never delivered.", (consumer) => consumer.pending],
  ["consumer_unacked_messages", "Deliveries that await an ack.", (consumer) => consumer.ackPending],
  ["consumer_redelivered_messages", "Unacked messages delivered more than once.", (consumer) => consumer.redelivered],
  ["consumer_waiting_pulls", "Pull requests that wait for messages.", (consumer) => consumer.waitingPulls],
];

/** The process's collectors cannot be stopped, so brokers in one process share them. */
const processRegistry = new Registry();
collectDefaultMetrics({ register: processRegistry });

/** Unless `named`, streams and consumers are summed, so that no label tells of a tenant. */
export async function scrape(
  streams: StreamService | undefined,
  traffic: TrafficCounters,
  named: boolean,
): Promise<Reply> {
  const registry = Registry.merge([snapshot(streams, traffic, named), processRegistry]);
  return { status: 200, headers: { "content-type": registry.contentType }, body: await registry.metrics() };
}

/** A registry per scrape: its values are of one moment, and a deleted stream leaves no series behind. */
function snapshot(streams: StreamService | undefined, traffic: TrafficCounters, named: boolean): Registry {
  const registry = new Registry();
  record(registry, TRAFFIC, [[{}, traffic]]);
  record(registry, READINESS, [[{}, streams]]);
  if (!streams) return registry;

  const replicas = streams.localReplicas();
  record(registry, CLUSTER, [[{}, streams.cluster()]]);
  record(
    registry,
    REPLICA,
    replicas.map((replica) => [
      { ...(named && { account: replica.account, stream: replica.stream }), storage: replica.storage },
      replica,
    ]),
  );
  // Only leaders report consumers, so a sum over the brokers counts each once.
  const consumers = replicas
    .filter((replica) => replica.leader)
    .flatMap(({ account, stream, consumers }) =>
      consumers.map((consumer) => [{ ...(named && { account, stream, consumer: consumer.name }) }, consumer] as const),
    );
  record(registry, CONSUMER, consumers);
  const origins = replicas.flatMap(({ account, stream, origins }) =>
    origins.map((origin) => [{ ...(named && { account, stream, origin: origin.name }) }, origin] as const),
  );
  record(registry, ORIGIN, origins);
  return registry;
}

function record<Source>(registry: Registry, measures: Measure<Source>[], rows: (readonly [Labels, Source])[]): void {
  if (rows.length === 0) return;
  for (const [name, help, read] of measures) {
    const options = { name: `millrace_${name}`, help, labelNames: Object.keys(rows[0][0]), registers: [registry] };
    const metric = name.endsWith("_total") ? new Counter(options) : new Gauge(options);
    for (const [labels, source] of rows) metric.inc(labels, Number(read(source)));
  }
}
