import { apiOfRemote, remoteKey } from "../../model/remotes.ts";

/** A stream's config as the JetStream API spells it. What is not named here is passed on as it is. */
export interface WireStream {
  name: string;
  subjects?: string[];
  sealed?: boolean;
  mirror?: { name: string; external?: { api: string } };
  sources?: unknown[];
  metadata?: Record<string, string>;
  [field: string]: unknown;
}

export interface Destination {
  /** How the brokers reach the origin, by the fields of `millrace.remote.NAME`. */
  remote: Record<string, string>;
  /** Otherwise the origin's number. */
  replicas: number | undefined;
}

const REMOTE = "origin";
/** Put before an origin's subjects, it keeps publishers out, and lets a later run read what they were. */
const CLOSED_PREFIX = "_MOVED.";

/** What a mirror cannot have, or must not act on for messages that the origin has acted on. */
const AFTER_PROMOTION = [
  "subjects",
  "subject_transform",
  "republish",
  "sealed",
  "subject_delete_marker_ttl",
  "allow_msg_counter",
  "allow_msg_schedules",
  "allow_atomic",
  "allow_batched",
];

export function isClosed({ subjects = [] }: WireStream): boolean {
  return subjects.length > 0 && subjects.every((subject) => subject.startsWith(CLOSED_PREFIX));
}

export function closed(origin: WireStream): WireStream {
  return { ...origin, subjects: reopened(origin).subjects?.map((subject) => CLOSED_PREFIX + subject) };
}

export function reopened(origin: WireStream): WireStream {
  if (!isClosed(origin)) return origin;
  return { ...origin, subjects: origin.subjects?.map((subject) => subject.slice(CLOSED_PREFIX.length)) };
}

/** The stream after the cut-over. A placement names the origin's servers, and the messages bring their own sequences. */
export function promoted(origin: WireStream, { replicas }: Destination): WireStream {
  const metadata = metadataWithout(origin, /^(_nats\.|millrace\.remote\.)/);
  const kept = without(reopened(origin), ["placement", "first_seq", "mirror_direct"]);
  return { ...kept, num_replicas: replicas ?? origin.num_replicas, metadata };
}

/** The stream until the cut-over. */
export function mirroring(origin: WireStream, destination: Destination): WireStream {
  const fields = Object.entries({ ...destination.remote, consumers: "all" });
  const keys = Object.fromEntries(fields.map(([field, value]) => [remoteKey(REMOTE, field), value]));
  return {
    ...without(promoted(origin, destination), AFTER_PROMOTION),
    mirror: { name: origin.name, external: { api: apiOfRemote(REMOTE) } },
    metadata: { ...metadataWithout(origin, /^(_nats|millrace)\./), ...keys },
  };
}

export function isMirroring({ name, mirror, metadata }: WireStream): boolean {
  return mirror?.name === name && metadata?.[remoteKey(REMOTE, "consumers")] === "all";
}

function without(config: WireStream, fields: readonly string[]): WireStream {
  return Object.fromEntries(Object.entries(config).filter(([field]) => !fields.includes(field))) as WireStream;
}

function metadataWithout({ metadata = {} }: WireStream, keys: RegExp): Record<string, string> {
  return Object.fromEntries(Object.entries(metadata).filter(([key]) => !keys.test(key)));
}
