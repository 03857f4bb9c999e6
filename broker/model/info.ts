import type { ConsumerConfig } from "./consumer-config.ts";
import type { ConsumerCounters, StoreCounters, StreamCounters } from "./counters.ts";
import type { DeadLetterStatus } from "./dead-letter.ts";
import type { OriginStatus } from "./origin-status.ts";
import type { StreamConfig } from "./stream-config.ts";

/** A group as its leader sees it. Brokers go by their names; a time of 0 means never. */
export interface GroupInfo {
  id: string;
  leader: string;
  leaderSinceMicros: number;
  followers: { name: string; brokerId: string; current: boolean; offline: boolean; silentMs: number; lag: number }[];
}

/** Both ends included. */
export type SequenceRange = [first: number, last: number];

export interface StreamState {
  messages: number;
  bytes: number;
  firstSequence: number;
  firstTimeMicros: number;
  lastSequence: number;
  lastTimeMicros: number;
  subjectCount: number;
  /** Gaps between the first and the last sequence. */
  deletedCount: number;
  consumerCount: number;
  /** Where damage has left no good copy, if anywhere. */
  lost?: SequenceRange[];
  /** Set while some of those are still in the stream, in the hope that another replica has them. */
  unreadable?: true;
  /** Only when the query asks. */
  deleted?: number[];
}

export interface ScheduleStatus {
  count: number;
  /** When the earliest is due. */
  nextMicros: number;
  /** Why one could not fire just now. */
  problem?: string;
}

export interface StreamInfo {
  config: StreamConfig;
  createdMicros: number;
  state: StreamState;
  /** Only while some wait for their target. */
  deadLetters?: DeadLetterStatus;
  /** Of its mirror or its sources, in the order of the config. */
  origins?: OriginStatus[];
  /** Only while some are in force. */
  schedules?: ScheduleStatus;
  group: GroupInfo;
  /** Of a partitioned stream, whose state is their sum and whose group is the first one's. */
  partitions?: { name: string; state: StreamState; group: GroupInfo }[];
}

export interface ConsumerPosition {
  consumerSequence: number;
  streamSequence: number;
  lastActiveMicros: number;
}

export interface ConsumerInfo {
  stream: string;
  config: ConsumerConfig;
  createdMicros: number;
  delivered: ConsumerPosition;
  ackFloor: ConsumerPosition;
  ackPending: number;
  redelivered: number;
  waitingPulls: number;
  /** Matching messages that were never delivered. */
  pending: number;
  pushBound: boolean;
  /** 0 unless paused. */
  pauseRemainingMs: number;
  priorityGroups: { group: string; pinId: string; pinnedMicros: number }[];
  group: GroupInfo;
  /** Of a partitioned stream's consumer: some partition has it with another config. */
  diverged?: true;
}

export interface BrokerStatus {
  id: string;
  name: string;
  /** Connected to the broker that answers, or that broker itself. */
  online: boolean;
  catalogVoter: boolean;
  /** How many streams are placed on it. */
  replicas: number;
}

export interface ClusterStatus {
  /** Empty until the cluster is founded. */
  clusterId: string;
  /** The name of the broker that answers. */
  broker: string;
  /** Whether that broker has a listener for peers. */
  clustered: boolean;
  /** Empty during an election. */
  catalogLeader: string;
  brokers: BrokerStatus[];
}

/** A replica's view of a consumer, for metrics. Only the leader knows of pulls and pauses. */
export interface ConsumerStatus extends Pick<
  ConsumerInfo,
  "createdMicros" | "pending" | "ackPending" | "redelivered" | "waitingPulls"
> {
  name: string;
  durable: boolean;
  /** A sequence of the stream. */
  ackFloor: number;
  paused: boolean;
  counters: ConsumerCounters;
}

/** A replica on this broker, for metrics. Counters restart with the process. */
export interface ReplicaStatus {
  id: string;
  account: string;
  stream: string;
  storage: StreamConfig["storage"];
  queue: StreamConfig["queue"];
  createdMicros: number;
  leader: boolean;
  /** Whether it knows of a leader, itself included. */
  hasLeader: boolean;
  /** Of the last entry in its log. */
  position: { term: number; index: number };
  messages: number;
  bytes: number;
  lastSequence: number;
  damaged: boolean;
  /** Only the leader knows that they are stuck. */
  deadLetters: { waiting: number; stuck: boolean };
  schedules: number;
  counters: StreamCounters;
  syncsTotal: number;
  electionsTotal: number;
  /** These two are empty except on the leader. */
  followers: GroupInfo["followers"];
  origins: OriginStatus[];
  consumers: ConsumerStatus[];
}

/** What a broker's replicas share, for metrics. */
export interface StoreStatus {
  /** Of the volume. The sizes are infinite until it has been measured. */
  disk: { freeBytes: number; totalBytes: number; full: boolean };
  /** A stream counts with what it holds, or with its `maxBytes` if that is more. */
  allowances: { storage: StreamConfig["storage"]; reservedBytes: number; limitBytes: number }[];
  /** Replicas that should run here, but whose files are damaged or gone. */
  brokenReplicas: number;
  catalogElectionsTotal: number;
  counters: StoreCounters;
}
