import { z } from "zod";
import type { StreamDraft } from "../broker/model/stream-config.ts";
import * as field from "./fields.ts";
import { namedBy, withoutUnset } from "./kind.ts";
import { fixed, withRules } from "./rules.ts";
import { storedDraft, storedFields, storedKindParts, type StoredKind } from "./stored.ts";
import { nanosIfSet } from "./units.ts";

export const OBJECT_STORE_PREFIX = "OBJ_";

const fields = z.strictObject({
  bucket: field.bucketName.optional().describe("The bucket's name. The resource's name by default."),
  ttl: field.duration.optional().describe("How long an object is kept. No limit by default."),
  ...storedFields,
  compression: field.flag("Compress the files."),
});

export type ObjectStoreSpec = z.infer<typeof fields>;

function streamName(store: ObjectStoreSpec, resourceName: string): string {
  return OBJECT_STORE_PREFIX + (store.bucket ?? resourceName);
}

/** The stream that ADR-20 of NATS specifies for a bucket: one subject space for chunks and one for their metadata. */
function draft(store: ObjectStoreSpec, resourceName: string): StreamDraft {
  const bucket = store.bucket ?? resourceName;
  return withoutUnset({
    ...storedDraft(store),
    name: streamName(store, resourceName),
    subjects: [`$O.${bucket}.C.>`, `$O.${bucket}.M.>`],
    maxAgeNs: nanosIfSet(store.ttl),
    discard: "new",
    allowRollup: true,
    allowDirect: true,
    compression: store.compression ? "s2" : "none",
  });
}

export const OBJECT_STORE: StoredKind<ObjectStoreSpec> = {
  kind: "ObjectStore",
  plural: "objectstores",
  shortName: "mobj",
  description: "A bucket of objects of any size, kept in the stream OBJ_<bucket>.",
  naming: namedBy("bucket"),
  spec: withRules(fields, [fixed("cluster"), fixed("account"), fixed("storage")]),
  ...storedKindParts,
  streamName,
  draft,
};
