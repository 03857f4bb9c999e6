import type { Nanos } from "./nanos.ts";

/** A consumer's settings with every default filled in. An empty string and a duration of 0 mean none. */
export interface ConsumerConfig {
  name: string;
  durable: boolean;
  description: string;
  deliverPolicy: "all" | "last" | "new" | "byStartSequence" | "byStartTime" | "lastPerSubject";
  startSequence: number;
  /** RFC 3339, as the user wrote it. */
  startTime: string;
  ackPolicy: "none" | "all" | "explicit" | "flowControl";
  ackWaitNs: Nanos;
  /** -1 is unlimited. */
  maxDeliver: number;
  backoffNs: Nanos[];
  /** Empty takes every subject. */
  filters: string[];
  /** Whether the filters came as a list, since clients expect them back in the field that they used. */
  filtersListed: boolean;
  replayPolicy: "instant" | "original";
  /** As written: "30" or "30%". */
  sampleFrequency: string;
  /** 0 or -1 is unlimited. */
  maxAckPending: number;
  headersOnly: boolean;
  inactiveThresholdNs: Nanos;
  /** Reported only: a consumer lives in its stream's group. 0 inherits. */
  replicas: number;
  memoryStorage: boolean;
  /** RFC 3339. */
  pauseUntil: string;
  metadata: Record<string, string>;
  /** The mirror or sourcing stream that it keeps messages for. Only the broker sets it. */
  copier?: string;

  /** Set on push consumers, and only on them. */
  deliverSubject: string;
  deliverGroup: string;
  rateLimitBitsPerSecond: number;
  idleHeartbeatNs: Nanos;
  flowControl: boolean;

  maxWaitingPulls: number;
  /** Caps on one pull; 0 sets none. */
  maxPullBatch: number;
  maxPullBytes: number;
  maxPullExpiresNs: Nanos;
  priorityGroups: string[];
  priorityPolicy: "none" | "overflow" | "pinnedClient" | "prioritized";
  priorityTimeoutNs: Nanos;
}

/** What a user asks for. `settleConsumer` makes a config of it. */
export type ConsumerDraft = Partial<Omit<ConsumerConfig, "copier">> & { name: string };
