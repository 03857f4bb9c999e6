import type { V1Secret } from "@kubernetes/client-node";
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import type { KubeApi } from "../kube/api.ts";
import { BUILT_IN } from "../kube/object-types.ts";
import { childOf } from "../objects/child.ts";
import { baseName } from "../objects/names.ts";
import { Blocked, stalled } from "../plan/verdict.ts";
import { isOwnedBy, type BrokerCluster, type Live } from "../resources.ts";
import type { Issued } from "./user-secrets.ts";

const entry = z.object({
  password: z.string().regex(/^[0-9a-f]{32,}$/),
  mark: z.string(),
  namespace: z.string(),
  name: z.string(),
  uid: z.string(),
});

/**
 * The passwords of a cluster's users by their names on the brokers, in a Secret of the cluster's. It is also the only
 * record of which Secrets to take back, since the operator cannot list them.
 */
export interface PasswordBook {
  entries: ReadonlyMap<string, Issued>;
  /** Writes nothing if they are the same. */
  save(entries: ReadonlyMap<string, Issued>): Promise<void>;
}

export async function openPasswordBook(api: KubeApi, cluster: BrokerCluster): Promise<PasswordBook> {
  const child = childOf(cluster, "Secret", `${baseName(cluster)}-users`);
  const live = await api.find<Live<V1Secret>>(BUILT_IN.Secret, child.metadata);
  const ours = live !== undefined && isOwnedBy(live, cluster);
  // That of a deleted cluster of this name is taken over, but not believed.
  const foreign =
    live && !isDeepStrictEqual({ ...live.metadata.labels, ...child.metadata.labels }, live.metadata.labels);
  const entries = new Map(Object.entries((ours && live?.data) || {}).flatMap(decoded));
  return {
    entries,
    async save(next) {
      if (isDeepStrictEqual(next, entries)) return;
      if (foreign && !ours) {
        const message = `The Secret ${child.metadata.name} exists and belongs to something else.`;
        throw new Blocked(stalled("NameTaken", message));
      }
      const data = Object.fromEntries([...next].map(([name, issued]) => [name, btoa(JSON.stringify(issued))]));
      const secret = { ...child, metadata: { ...live?.metadata, ...child.metadata }, data };
      if (live) await api.replace(BUILT_IN.Secret, secret);
      else await api.create(BUILT_IN.Secret, child.metadata.namespace, secret);
    },
  };
}

/** An entry that was tampered with is dropped, and so gets a new password. */
function decoded([name, base64]: [string, string]): [string, Issued][] {
  try {
    return [[name, entry.parse(JSON.parse(atob(base64)))]];
  } catch {
    return [];
  }
}
