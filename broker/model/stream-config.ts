import type { Nanos } from "./nanos.ts";

export interface SubjectMapping {
  source: string;
  destination: string;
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
  compression: "none" | "s2";
  persistMode: "default" | "async";
  /** 0 starts at 1. */
  firstSequence: number;
  /** Defaults and caps for consumers; 0 sets none. */
  consumerLimits: { inactiveThresholdNs: Nanos; maxAckPending: number };
  placement?: { cluster: string; tags: string[] };
  subjectTransform?: SubjectMapping;
  republish?: SubjectMapping & { headersOnly: boolean };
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
