import type { Latencies } from "../../model/counters.ts";
import type { ClusterStatus, ConsumerStatus, ReplicaStatus, StoreStatus } from "../../model/info.ts";
import type { EventLoopDelays } from "./event-loop.ts";
import type { Family } from "./exposition.ts";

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

export type Storage = StoreStatus["allowances"][number] & { usedBytes: number; commits: Latencies };

export const BROKER: Family<TrafficCounters & { ready: boolean; delays: EventLoopDelays }> = {
  labels: [],
  measures: [
    ["ready", "1 while /readyz succeeds.", (it) => it.ready],
    ["connections", "Open client connections.", (it) => it.connections],
    ["connections_accepted_total", "Client connections accepted.", (it) => it.totalConnections],
    ["subscriptions", "Subscriptions of this broker's clients.", (it) => it.subscriptions],
    ["received_messages_total", "Messages received from clients.", (it) => it.inMessages],
    ["sent_messages_total", "Messages sent to clients.", (it) => it.outMessages],
    ["received_bytes_total", "Payload bytes received from clients.", (it) => it.inBytes],
    ["sent_bytes_total", "Payload bytes sent to clients.", (it) => it.outBytes],
    ["slow_consumers_total", "Clients disconnected for reading too slowly.", (it) => it.slowConsumers],
    [
      "event_loop_delay_max_seconds",
      "The longest delay of the event loop in the last minute.",
      (it) => it.delays.recentMaxMs() / 1000,
    ],
  ],
  histograms: [
    ["event_loop_delay_seconds", "Delay of the event loop, sampled every 20 ms.", (it) => it.delays.latencies],
  ],
};

export const CLUSTER: Family<ClusterStatus> = {
  labels: [],
  measures: [
    ["cluster_brokers", "Brokers that are members of the cluster.", (it) => it.brokers.length],
    [
      "cluster_brokers_online",
      "Members that this broker can reach, itself included.",
      (it) => it.brokers.filter(({ online }) => online).length,
    ],
    ["catalog_has_leader", "1 while this broker knows the catalog's leader.", (it) => it.catalogLeader !== ""],
  ],
};

export const STORE: Family<StoreStatus> = {
  labels: [],
  measures: [
    ["catalog_elections_total", "Elections for the catalog that this broker won.", (it) => it.catalogElectionsTotal],
    ["disk_size_bytes", "Size of the data directory's volume.", (it) => it.disk.totalBytes],
    ["disk_used_bytes", "Its size less what is free, whoever took it.", (it) => it.disk.totalBytes - it.disk.freeBytes],
    ["disk_free_bytes", "What the broker can still write to that volume.", (it) => it.disk.freeBytes],
    ["disk_full", "1 while publishes are refused for lack of room on it.", (it) => it.disk.full],
    ["damage_found_total", "Times that a file was found bad, short or missing.", (it) => it.counters.damageFound],
    ["repairs_total", "Files made good, and damaged replicas replaced.", (it) => it.counters.repairs],
    [
      "broken_replicas",
      "Replicas that do not run, because their files are damaged or gone.",
      (it) => it.brokenReplicas,
    ],
  ],
  histograms: [["sync_duration_seconds", "How long a write to a log took to be durable.", (it) => it.counters.syncs]],
};

export const STORAGE: Family<Storage> = {
  labels: ["storage"],
  measures: [
    ["store_used_bytes", "Bytes of the messages in this broker's replicas.", (it) => it.usedBytes],
    ["store_reserved_bytes", "The same, with a stream's max_bytes where that is more.", (it) => it.reservedBytes],
    ["store_limit_bytes", "What may be reserved: max_file_store or max_memory_store.", (it) => it.limitBytes],
  ],
  histograms: [
    [
      "commit_duration_seconds",
      "On a leader, from the end of a log entry until its acks could leave.",
      (it) => it.commits,
    ],
  ],
};

export const REPLICA: Family<ReplicaStatus> = {
  labels: ["account", "stream", "storage"],
  measures: [
    ["stream_leader", "1 where this replica leads its stream.", (it) => it.leader],
    ["stream_leaderless", "1 while this replica knows of no leader.", (it) => !it.hasLeader],
    ["stream_messages", "Messages that the replica holds.", (it) => it.messages],
    ["stream_bytes", "Bytes of the messages that the replica holds.", (it) => it.bytes],
    ["stream_last_sequence", "The newest sequence that the replica has.", (it) => it.lastSequence],
    ["stream_stored_messages_total", "Messages stored. Every replica counts them.", (it) => it.counters.storedMessages],
    ["stream_stored_bytes_total", "Bytes of their headers and bodies.", (it) => it.counters.storedBytes],
    [
      "stream_delivered_messages_total",
      "Deliveries to consumers. Only the leader counts them.",
      (it) => it.counters.deliveredMessages,
    ],
    [
      "stream_delivered_bytes_total",
      "Bytes of the delivered messages' headers and bodies.",
      (it) => it.counters.deliveredBytes,
    ],
    [
      "stream_redeliveries_total",
      "Deliveries that were not a message's first to their consumer.",
      (it) => it.counters.redeliveredMessages,
    ],
    ["stream_dead_letters_waiting", "Dead letters that their target has yet to take.", (it) => it.deadLetters.waiting],
    [
      "stream_dead_letters_stuck",
      "1 on the leader while a target of dead letters is missing or refuses.",
      (it) => it.deadLetters.stuck,
    ],
    ["stream_dead_letters_sent_total", "Dead letters sent or sent back.", (it) => it.counters.lettersSent],
    [
      "stream_dead_letters_dropped_total",
      "Dead letters dropped to end a cycle, or for want of a bound queue.",
      (it) => it.counters.lettersDropped,
    ],
    ["stream_schedules", "Message schedules that are in force.", (it) => it.schedules],
    ["stream_syncs_total", "Syncs of the replica's log.", (it) => it.syncsTotal],
    ["stream_elections_total", "Elections that this replica won.", (it) => it.electionsTotal],
    ["stream_damaged", "1 while the replica has damage that is not repaired.", (it) => it.damaged],
  ],
};

export const FOLLOWER: Family<ReplicaStatus["followers"][number]> = {
  labels: ["account", "stream", "follower"],
  measures: [
    ["replica_lag_entries", "Committed log entries that the follower lacks. An entry is a batch.", (it) => it.lag],
    ["replica_behind", "1 while the follower is away or catching up.", (it) => it.offline || !it.current],
  ],
};

export const CONSUMER: Family<ConsumerStatus> = {
  labels: ["account", "stream", "consumer"],
  measures: [
    ["consumer_lag_messages", "Messages that are pending or unacked.", (it) => it.pending + it.ackPending],
    [
      "consumer_pending_messages",
      "Matching messages that were never delivered, delayed ones included.",
      (it) => it.pending,
    ],
    ["consumer_unacked_messages", "Deliveries that await an ack.", (it) => it.ackPending],
    ["consumer_redelivered_messages", "Unacked messages delivered more than once.", (it) => it.redelivered],
    ["consumer_ack_floor_sequence", "The stream sequence up to which everything is settled.", (it) => it.ackFloor],
    ["consumer_waiting_pulls", "Pull requests that wait for messages.", (it) => it.waitingPulls],
    ["consumer_paused", "1 while the consumer is paused.", (it) => it.paused],
    ["consumer_delivered_messages_total", "Deliveries, repeated ones included.", (it) => it.counters.deliveries],
    ["consumer_redeliveries_total", "Deliveries that were not a message's first.", (it) => it.counters.redeliveries],
    ["consumer_acked_messages_total", "Messages that clients acked, terminated or rejected.", (it) => it.counters.acks],
    ["consumer_exhausted_messages_total", "Messages that ran out of deliveries.", (it) => it.counters.exhausted],
  ],
};

export const ORIGIN: Family<ReplicaStatus["origins"][number]> = {
  labels: ["account", "stream", "origin"],
  measures: [
    ["origin_lag_messages", "Messages that a mirror or source has yet to copy.", (it) => it.lag],
    [
      "origin_failing",
      "1 while a mirror or source cannot copy, or a standby's consumers cannot follow.",
      (it) => it.error !== undefined,
    ],
  ],
};

export const OVERFLOW: Family<number> = {
  labels: ["kind"],
  measures: [
    ["metrics_overflow", "Streams, consumers or origins that lost their label to the bound.", (count) => count],
  ],
};
