import { z } from "zod";
import type { StreamDraft } from "../broker/model/stream-config.ts";
import * as field from "./fields.ts";
import type { Column, Kind } from "./kind.ts";
import type { RemoteSpec } from "./origins.ts";
import { assetStatus, columnsWith } from "./status.ts";
import { bytesIfSet } from "./units.ts";

/** The fields of every kind that is one stream on the brokers: Stream, KeyValue and ObjectStore. */
export const storedFields = {
  cluster: field.cluster,
  account: field.account,
  deletionPolicy: field.deletionPolicy("the stored data"),
  description: field.description,
  metadata: field.metadata,
  storage: z.enum(["file", "memory"]).default("file").describe("Where the data is kept."),
  replicas: z.int().min(1).max(5).default(3).describe("How many brokers hold a copy."),
  maxBytes: field.sizeLimit.optional().describe("The most that one copy holds. No limit by default."),
  placement: z
    .strictObject({
      cluster: z.string().optional().describe("The name that the brokers give their cluster."),
      tags: z.array(z.string()).optional().describe("Tags that a broker must all have."),
    })
    .optional()
    .describe("Which brokers may hold a copy."),
};

export type StoredSpec = z.infer<z.ZodObject<typeof storedFields>>;

export interface StoredKind<Spec extends StoredSpec = StoredSpec> extends Kind<Spec> {
  streamName(spec: Spec, resourceName: string): string;
  draft(spec: Spec, resourceName: string): StreamDraft;
  /** The other clusters that it copies from, if its kind can. */
  remotes?(spec: Spec): RemoteSpec[];
  partitions?(spec: Spec): number | undefined;
}

export const republishField = z
  .strictObject({
    source: field.subject.default(">").describe("Which stored messages to republish."),
    destination: field.subjectTemplate.describe("The subject to republish them on."),
    headersOnly: field.flag("Leave the bodies out."),
  })
  .optional()
  .describe("Publishes each message again once it is stored.");

export function republishDraft(republish: z.infer<typeof republishField>): StreamDraft["republish"] {
  return republish && { ...republish, headersOnly: republish.headersOnly ?? false };
}

export function storedDraft(spec: StoredSpec): Partial<StreamDraft> {
  return {
    description: spec.description,
    metadata: spec.metadata,
    storage: spec.storage,
    replicas: spec.replicas,
    maxBytes: bytesIfSet(spec.maxBytes),
    placement: placementDraft(spec.placement),
  };
}

export function placementDraft(placement: StoredSpec["placement"]): StreamDraft["placement"] {
  return placement && { cluster: placement.cluster ?? "", tags: placement.tags ?? [] };
}

const status = assetStatus.extend({
  stream: z.string().optional().describe("The stream's name on the brokers, once it has been created or adopted."),
  replicas: z.int().optional().describe("The spec's replica count, once that many have been in sync."),
  leader: z.string().optional().describe("The pod that leads the stream."),
  inSync: z.string().optional().describe("How many replicas have caught up, of how many."),
  messages: z.int().optional().describe("How many messages the stream holds."),
  bytes: z.int().optional().describe("Their size."),
  consumers: z.int().optional().describe("How many consumers the stream has, with a resource or without."),
  deadLetters: z
    .object({
      waiting: z.int().describe("How many."),
      bytes: z.int().describe("Their size."),
      problem: z.string().optional().describe("Why their target does not take them."),
    })
    .optional()
    .describe("The dead letters that have yet to reach their target, if any."),
});

const copyingStatus = status.extend({
  lag: z.int().optional().describe("How many messages it has yet to copy. Unset unless every origin answers."),
  origins: z
    .array(
      z.object({
        name: z.string().describe("The stream, after its remote and a slash if it has one."),
        lag: z.int().optional().describe("How many of its messages are yet to be copied, while it answers."),
        error: z.string().optional().describe("Why it cannot be read."),
      }),
    )
    .optional()
    .describe("Its mirror, or each of its sources."),
  secretVersions: z.string().optional().describe("The versions of its remotes' Secrets that the brokers have."),
});

export const streamStatus = copyingStatus.extend({
  partitions: z
    .array(
      z.object({
        stream: z.string().describe("Its name on the brokers."),
        leader: z.string().describe("The pod that leads it."),
        inSync: z.string().describe("How many of its replicas have caught up, of how many."),
        messages: z.int().describe("How many messages it holds."),
      }),
    )
    .optional()
    .describe("Each partition, if it has any. leader is then unset, and inSync is the worst one's."),
});

export type StoredStatus = z.infer<typeof streamStatus>;

const COLUMNS: Column[] = [
  { name: "Stream", type: "string", jsonPath: ".status.stream" },
  { name: "Leader", type: "string", jsonPath: ".status.leader" },
  { name: "In-Sync", type: "string", jsonPath: ".status.inSync" },
  { name: "Messages", type: "integer", jsonPath: ".status.messages" },
  { name: "Bytes", type: "integer", jsonPath: ".status.bytes" },
];

type Parts = Pick<Kind, "status" | "columns">;

export const storedKindParts: Parts = { status, columns: columnsWith(COLUMNS) };

export const queueKindParts: Parts = { ...storedKindParts, status: status.omit({ consumers: true }) };

/** For a kind that may have a mirror or sources. */
export const copyingKindParts: Parts = {
  status: copyingStatus,
  columns: columnsWith([...COLUMNS, { name: "Lag", type: "integer", jsonPath: ".status.lag", priority: 1 }]),
};
