import { isDeepStrictEqual } from "node:util";
import { API_GROUP, type Kind } from "../../crds/kind.ts";
import { conditionsFor, type Verdict } from "../plan/verdict.ts";
import type { Resource } from "../resources.ts";
import type { KubeApi } from "./api.ts";
import { typeOf } from "./object-types.ts";

const FINALIZER = `${API_GROUP}/delete-data`;

export function hasFinalizer(resource: Resource): boolean {
  return resource.metadata.finalizers?.includes(FINALIZER) ?? false;
}

// Both writes name the version that was read, so a decision made from a stale cache ends in a conflict.

export async function setFinalizer<Own extends Resource>(
  api: KubeApi,
  kind: Kind,
  resource: Own,
  wanted: boolean,
): Promise<Own> {
  if (hasFinalizer(resource) === wanted) return resource;
  const { resourceVersion, finalizers = [] } = resource.metadata;
  const changed = wanted ? [...finalizers, FINALIZER] : finalizers.filter((name) => name !== FINALIZER);
  return api.merge(typeOf(kind), resource.metadata, { metadata: { resourceVersion, finalizers: changed } });
}

/** Writes nothing when the status already says so. */
export async function reportStatus(
  api: KubeApi,
  kind: Kind,
  resource: Resource,
  verdict: Verdict,
  details: object | undefined,
): Promise<void> {
  const observedGeneration = resource.metadata.generation ?? 0;
  const conditions = conditionsFor(verdict, observedGeneration, resource.status?.conditions ?? [], new Date());
  // Through JSON, as the stored status came, so that unset fields compare equal.
  const status = JSON.parse(JSON.stringify({ ...details, observedGeneration, conditions })) as object;
  if (!isDeepStrictEqual(status, resource.status)) await api.replaceStatus(typeOf(kind), { ...resource, status });
}
