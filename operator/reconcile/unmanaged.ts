import { DEFAULT_ACCOUNT } from "../../broker/model/account.ts";
import type { StreamManager } from "../../broker/model/stream-manager.ts";
import type { StoredStatus } from "../../crds/stored.ts";
import type { AdminClient } from "../brokers/admin-client.ts";
import type { BrokerCluster } from "../resources.ts";
import { accountsOn } from "./accounts.ts";
import { nameOnCluster, type Claim } from "./claims.ts";
import type { Context } from "./context.ts";

const MAX_LISTED = 100;
/** Telling a durable consumer from a passing one takes a request. Consumers beyond this many are not listed. */
const MAX_CONSUMER_LOOKUPS = 200;

type Named = Pick<Claim, "nameInAccount" | "asset">;

/** Of the default account, and then of each Account that the brokers have. */
export async function listUnmanaged(
  context: Context,
  { metadata }: BrokerCluster,
  client: AdminClient,
): Promise<string[]> {
  const claims = context.claims.on(metadata.namespace, metadata.name);
  const tenants = accountsOn(context, metadata.namespace, metadata.name)
    .filter(({ status }) => status?.appliedGeneration !== undefined)
    .map((account) => account.metadata.name);
  const unmanaged: string[] = [];
  for (const account of [DEFAULT_ACCOUNT, ...tenants.sort()]) {
    if (unmanaged.length >= MAX_LISTED) break;
    const own = claims.filter(({ place }) => place.account === account);
    const names = await listUnmanagedAmong(client.inAccount(account), own);
    unmanaged.push(...names.map((name) => nameOnCluster(account, name)));
  }
  return unmanaged.slice(0, MAX_LISTED);
}

/** The streams and durable consumers that no resource names: kept after a deletion, or made by clients. */
export async function listUnmanagedAmong(manager: StreamManager, claims: readonly Named[]): Promise<string[]> {
  const claimed = new Set(claims.map(({ nameInAccount }) => nameInAccount));
  const skipped = accountedFor(claims);
  const unmanaged: string[] = [];
  let lookups = 0;
  for (const stream of await manager.streamNames()) {
    if (unmanaged.length >= MAX_LISTED) break;
    if (!claimed.has(stream)) unmanaged.push(stream);
    if (skipped.has(stream)) continue;
    for (const consumer of await manager.consumerNames(stream)) {
      const name = `${stream}/${consumer}`;
      if (claimed.has(name) || lookups++ >= MAX_CONSUMER_LOOKUPS) continue;
      const config = (await manager.findConsumer(stream, consumer))?.config;
      // The brokers remove a mirror's or a source's own with it.
      if (config?.durable && config.copier === undefined) unmanaged.push(name);
    }
  }
  return unmanaged.sort().slice(0, MAX_LISTED);
}

/** The streams that had no consumer without a resource when they were last counted, and so need not be asked. */
function accountedFor(claims: readonly Named[]): Set<string> {
  const made = new Map<string, Set<string>>();
  for (const { nameInAccount, asset } of claims) {
    const [stream, consumer] = nameInAccount.split("/");
    if (consumer === undefined || asset.status?.appliedGeneration === undefined) continue;
    made.set(stream, (made.get(stream) ?? new Set<string>()).add(consumer));
  }
  const counted = ({ asset }: Named): number => (asset.status as StoredStatus | undefined)?.consumers ?? Infinity;
  const complete = claims.filter((claim) => counted(claim) <= (made.get(claim.nameInAccount)?.size ?? 0));
  return new Set(complete.map(({ nameInAccount }) => nameInAccount));
}
