// An overview is read from each broker's memory and waits for no commit, so it is there when a quorum is not.

export const MAX_OVERVIEW_STREAMS = 100;
export const MAX_OVERVIEW_CONSUMERS = 100;

export interface Overview {
  /** The name of the broker that answers. */
  broker: string;
  /** Empty while the catalog has none. */
  catalogLeader: string;
  /** The counts are of the chosen streams. */
  brokers: { name: string; online: boolean; replicas: number; leaders: number }[];
  /** Those in trouble first. The counts include the rows that were left out. */
  streams: StreamOverview[];
  streamCount: number;
  /** The longest backlog first. */
  consumers: ConsumerOverview[];
  consumerCount: number;
  /** The streams that take somebody's dead-letter subject. */
  letterHolders: { name: string; messages: number | undefined }[];
}

export interface StreamCounts {
  messages: number;
  bytes: number;
  lastSequence: number;
  /** By the broker that reports it, since its start. */
  deliveredTotal: number;
  consumers: number;
}

export interface StreamOverview {
  name: string;
  subjects: string[];
  /** Undefined when no replica answers. */
  counts: StreamCounts | undefined;
  /** One is `waiting` while there is no leader. */
  replicas: { broker: string; state: "leader" | "current" | "behind" | "waiting" | "offline" }[];
  problems: { kind: "no_leader" | "unreadable" | "dead_letters" | "origin"; text: string }[];
}

export interface ConsumerCounts {
  /** Matching messages that were never delivered. */
  pending: number;
  ackPending: number;
  redelivered: number;
}

export interface ConsumerOverview extends Diagnosis {
  stream: string;
  name: string;
  /** Undefined when no replica answers. */
  counts: ConsumerCounts | undefined;
}

export interface Diagnosis {
  /** `stuck` needs somebody to act, and `waiting` ends by itself. */
  state: "stuck" | "waiting" | "moving" | "caught_up";
  /** Never empty. The one to look at comes first. */
  findings: Finding[];
}

export interface Finding {
  /** For scripts, so none is ever renamed. */
  kind:
    | "no_quorum"
    | "paused"
    | "follows_copy"
    | "unreadable"
    | "failing_message"
    | "ack_limit"
    | "no_pulls"
    | "no_subscriber"
    | "slow_subscriber"
    | "filter_matches_nothing"
    | "held_back"
    | "pulls_unserved"
    | "awaiting_acks"
    | "exhausted"
    | "delivering"
    | "caught_up";
  text: string;
  advice?: string;
  command?: string;
}

/** A sentence about the streams whose consumers are missing from an overview, if there are any. */
export function describeUnheard(streams: readonly Pick<StreamOverview, "name" | "replicas">[]): string | undefined {
  const unheard = streams.filter(({ replicas }) => replicas.every(({ state }) => state === "offline"));
  if (unheard.length === 0) return undefined;
  return `No replica answers for ${unheard.map(({ name }) => name).join(", ")}. Any consumers there are stuck, and are not listed.`;
}

export function backlogOf(counts: ConsumerCounts | undefined): number {
  return counts ? counts.pending + counts.ackPending : 0;
}

/** What one broker is asked for, so that another can put an overview together. Streams go by their ids. */
export interface GlanceRequest {
  account: string;
  streams: string[];
  consumers: {
    /** Undefined for all of the account's. */
    streams?: string[];
    name?: string;
    /** In lower case; a part of its own name, or of its stream's. */
    search: string;
  };
}

export interface Glance {
  replicas: { id: string; counts: StreamCounts; led?: LeaderGlance }[];
  /** Of the streams that it leads, and without a diagnosis, of those that nobody leads. */
  consumers: { id: string; name: string; counts: ConsumerCounts; diagnosis?: Diagnosis }[];
  /** Of the streams that it leads. */
  consumerCount: number;
  deadLetterSubjects: string[];
}

/** What only a stream's leader knows. */
export interface LeaderGlance {
  /** The brokers whose replicas are behind. */
  lagging: string[];
  stuckLetters?: { count: number; problem: string };
  originErrors: string[];
  unreadable: boolean;
}
