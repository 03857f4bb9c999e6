import type { QueueSettings } from "./amqp/queue.ts";
import type { Nanos } from "./nanos.ts";

export interface SubjectMapping {
  source: string;
  destination: string;
}

/** A stream that another one mirrors or sources. A 0 or an empty string sets nothing. */
export interface StreamOrigin {
  name: string;
  /** With both, the sequence counts. */
  startSequence: number;
  /** RFC 3339, as the user wrote it. */
  startTime: string;
  filter: string;
  /** Instead of `filter`: each source is a filter too. */
  transforms: SubjectMapping[];
  /** Where the JetStream API of the origin's account is imported. */
  external?: { apiPrefix: string; deliverPrefix: string };
  /** A consumer of the origin that the user has made, which selects the messages and has them kept. */
  consumer?: { name: string; deliverSubject: string };
}

/** A stream's settings with every default filled in. A limit of -1 and a duration of 0 mean none. */
export interface StreamConfig {
  name: string;
  description: string;
  subjects: string[];
  retention: "limits" | "interest" | "workqueue";
  storage: "file" | "memory";
  replicas: number;
  maxConsumers: number;
  maxMessages: number;
  maxBytes: number;
  maxMessagesPerSubject: number;
  maxMessageBytes: number;
  maxAgeNs: Nanos;
  discard: "old" | "new";
  discardNewPerSubject: boolean;
  duplicateWindowNs: Nanos;
  noAck: boolean;
  sealed: boolean;
  denyDelete: boolean;
  denyPurge: boolean;
  allowRollup: boolean;
  allowDirect: boolean;
  mirrorDirect: boolean;
  allowMessageTtl: boolean;
  deleteMarkerTtlNs: Nanos;
  allowCounters: boolean;
  allowAtomicBatches: boolean;
  allowFastBatches: boolean;
  /** Absent rather than false. */
  allowSchedules?: boolean;
  compression: "none" | "s2";
  persistMode: "default" | "async";
  /** 0 starts at 1. */
  firstSequence: number;
  /** Defaults and caps for consumers; 0 sets none. */
  consumerLimits: { inactiveThresholdNs: Nanos; maxAckPending: number };
  placement?: { cluster: string; tags: string[] };
  subjectTransform?: SubjectMapping;
  republish?: SubjectMapping & { headersOnly: boolean };
  mirror?: StreamOrigin;
  /** Absent rather than empty. */
  sources?: StreamOrigin[];
  /** Makes it an AMQP queue, which takes no subjects. JetStream's API can neither set nor remove it. */
  queue?: QueueSettings;
  metadata: Record<string, string>;
}

/** What a user asks for. `settleStream` makes a config of it. */
export type StreamDraft = Partial<StreamConfig> & { name: string };

/** A stream's config as the catalog hands it to the stream's group. A higher revision replaces a lower one. */
export interface StreamDefinition {
  config: StreamConfig;
  revision: number;
  createdMicros: number;
}
