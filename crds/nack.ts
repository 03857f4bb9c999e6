import { remoteNameOf } from "../broker/model/remotes.ts";
import { formatGoDuration } from "../broker/model/time-text.ts";
import { isMapping, type FieldPath } from "./documents.ts";
import { API_VERSION, SUSPEND_ANNOTATION } from "./kind.ts";
import type { Problem } from "./resource-check.ts";

export const NACK_GROUP = "jetstream.nats.io";
export const NACK_VERSIONS = ["v1beta2", "v1beta1"].map((version) => `${NACK_GROUP}/${version}`);

type Mapping = Record<string, unknown>;

/** Sets a field, or removes it when there is no value. */
export interface Edit {
  path: FieldPath;
  value?: unknown;
}

export interface Translation {
  edits: Edit[];
  /** What the user should know of the edits. */
  notices: Problem[];
  problems: Problem[];
}

/** NACK's defaults, where ours are others. A bucket is kept in files by both. */
const DEFAULTS: Record<string, Mapping> = {
  Stream: { storage: "memory", replicas: 1 },
  Consumer: { ackPolicy: "none" },
  KeyValue: { replicas: 1 },
  ObjectStore: { replicas: 1 },
};

const CONNECTION_FIELDS = ["account", "servers", "creds", "nkey", "tls", "tlsFirst", "jsDomain"];
const NESTED_FIELDS = ["placement", "republish", "subjectTransform", "consumerLimits", "mirror", "sources"];
const START_FIELDS = { optStartSeq: "byStartSequence", optStartTime: "byStartTime" };

/** What an export with `kubectl get` has, and a manifest has not. */
const SERVER_METADATA = ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"];
const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

/** The edits that make one of NACK's streams, consumers or buckets a resource of ours that behaves alike. */
export function translate(kind: string, resource: Mapping, cluster: string | undefined): Translation {
  const translation: Translation = { edits: [{ path: ["apiVersion"], value: API_VERSION }], notices: [], problems: [] };
  if (!isMapping(resource.spec)) return { ...translation, problems: [{ path: ["spec"], message: "is required" }] };
  translation.edits.push(...exportRemnants(resource));
  for (const [field, value] of Object.entries(resource.spec)) translateField(field, value, resource.spec, translation);
  spellOutDefaults(kind, resource.spec, translation);
  if (cluster !== undefined) translation.edits.push({ path: ["spec", "cluster"], value: cluster });
  return translation;
}

/** NACK is written in Go, where these mean that a field is not set. */
function isZero(value: unknown): boolean {
  if (typeof value === "object" && value !== null) return Object.keys(value).length === 0;
  return value === "" || value === 0 || value === false || value === undefined;
}

function translateField(field: string, value: unknown, spec: Mapping, { edits, notices }: Translation): void {
  const path = ["spec", field];
  const drop = (message: string): void => {
    edits.push({ path });
    notices.push({ path, message });
  };
  if (isZero(value) || (field === "preventDelete" && value === true)) {
    edits.push({ path });
  } else if (CONNECTION_FIELDS.includes(field)) {
    drop("dropped, since spec.cluster says where a resource lives");
  } else if (field === "preventUpdate" && value === true) {
    drop(`became the annotation ${SUSPEND_ANNOTATION}, under which nothing is created either`);
    edits.push({ path: ["metadata", "annotations", SUSPEND_ANNOTATION], value: "true" });
  } else if ((field === "optStartSeq" || field === "optStartTime") && spec.deliverPolicy !== START_FIELDS[field]) {
    drop(`dropped, since NACK ignores it without deliverPolicy: ${START_FIELDS[field]}`);
  } else if (field === "limitMarkerTtl" && typeof value === "number" && Number.isInteger(value)) {
    edits.push({ path, value: formatGoDuration(BigInt(value)) });
  } else if (NESTED_FIELDS.includes(field)) {
    edits.push(...unsetParts(path, value));
    notices.push(...domainNotices(path, value));
  }
}

function unsetParts(path: FieldPath, value: unknown): Edit[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => unsetParts([...path, index], item));
  if (!isMapping(value)) return [];
  if (Object.values(value).every(isZero)) return [{ path }];
  return Object.entries(value).flatMap(([inner, part]) =>
    isZero(part) ? [{ path: [...path, inner] }] : unsetParts([...path, inner], part),
  );
}

/** Another domain is reached over leaf nodes, which Millrace lacks. */
function domainNotices(path: FieldPath, value: unknown): Problem[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => domainNotices([...path, index], item));
  if (!isMapping(value) || !remoteNameOf(String(value.externalApiPrefix))) return [];
  const message = "names a JetStream domain; unless an import serves it, replace it by remote, with that cluster's URL";
  return [{ path: [...path, "externalApiPrefix"], message }];
}

function spellOutDefaults(kind: string, spec: Mapping, { edits, notices }: Translation): void {
  const add = (field: string, value: unknown): unknown => edits.push({ path: ["spec", field], value });
  for (const [field, value] of Object.entries(DEFAULTS[kind])) if (isZero(spec[field])) add(field, value);
  const waitsForAcks = kind === "Consumer" && !isZero(spec.ackPolicy) && spec.ackPolicy !== "none";
  if (waitsForAcks && spec.ackWait === undefined && isZero(spec.backoff)) {
    add("ackWait", "1ns");
    const message = "set to NACK's default of 1ns, which delivers again at once; remove it for 30s";
    notices.push({ path: ["spec", "ackWait"], message });
  }
  add("deletionPolicy", spec.preventDelete === true ? "Retain" : "Delete");
}

function exportRemnants({ metadata }: Mapping): Edit[] {
  if (!isMapping(metadata)) return [];
  const isNacks = (name: unknown): boolean => typeof name === "string" && /^([^/]+\.)?nats\.io\//.test(name);
  const annotations = Object.keys(isMapping(metadata.annotations) ? metadata.annotations : {});
  const stale = annotations.filter((key) => key === LAST_APPLIED || isNacks(key));
  const finalizers: unknown[] = Array.isArray(metadata.finalizers) ? metadata.finalizers : [];
  const others = finalizers.filter((name) => !isNacks(name));
  return [
    { path: ["status"] },
    ...SERVER_METADATA.map((field) => ({ path: ["metadata", field] })),
    ...(stale.length === annotations.length
      ? [{ path: ["metadata", "annotations"] }]
      : stale.map((key) => ({ path: ["metadata", "annotations", key] }))),
    { path: ["metadata", "finalizers"], value: others.length > 0 ? others : undefined },
  ];
}
