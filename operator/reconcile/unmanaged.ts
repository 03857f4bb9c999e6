import { DEFAULT_ACCOUNT } from "../../broker/model/account.ts";
import { STREAM_PREFIX, streamNameOf, type QueueSettings } from "../../broker/model/amqp/queue.ts";
import { textOfBytes } from "../../broker/model/bytes.ts";
import type { StreamManager } from "../../broker/model/stream-manager.ts";
import { QUEUE } from "../../crds/queue.ts";
import type { StoredStatus } from "../../crds/stored.ts";
import type { AdminClient } from "../brokers/admin-client.ts";
import type { BrokerCluster } from "../resources.ts";
import { accountsOn } from "./accounts.ts";
import { nameOnCluster, type Claim } from "./claims.ts";
import type { Context } from "./context.ts";

const MAX_LISTED = 100;
/** Telling a durable consumer from a passing one takes a request. Consumers beyond this many are not listed. */
const MAX_CONSUMER_LOOKUPS = 200;
/** The same goes for queues. */
const MAX_QUEUE_LOOKUPS = 200;
/** Of the queues that the brokers have named, which no resource can. */
const GENERATED_PREFIX = streamNameOf("amq.gen-");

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

/** The streams, durable consumers and queues that no resource names: kept after a deletion, or made by clients. */
export async function listUnmanagedAmong(manager: StreamManager, claims: readonly Named[]): Promise<string[]> {
  const claimed = new Set(claims.map(({ nameInAccount }) => nameInAccount));
  const queues = new Set(
    claims.flatMap(({ asset, nameInAccount }) => (asset.kind === QUEUE.kind ? nameInAccount : [])),
  );
  const skipped = accountedFor(claims);
  const unmanaged: string[] = [];
  const streams = await manager.streamNames();
  const mayBeQueue = (stream: string): boolean => stream.startsWith(STREAM_PREFIX);
  let [lookups, queueLookups] = [0, 0];
  // Applications declare queues by the hundred, which must not crowd out the rest.
  for (const stream of [...streams.filter((name) => !mayBeQueue(name)), ...streams.filter(mayBeQueue)]) {
    if (unmanaged.length >= MAX_LISTED) break;
    if (queues.has(stream) || stream.startsWith(GENERATED_PREFIX)) continue;
    if (mayBeQueue(stream) && !claimed.has(stream)) {
      if (queueLookups++ >= MAX_QUEUE_LOOKUPS) continue;
      const config = (await manager.findStream(stream))?.config;
      if (config?.queue && isLasting(config.queue)) unmanaged.push(`queue ${textOfBytes(config.queue.name)}`);
      if (!config || config.queue) continue;
    }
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

/** The others go by themselves, and listing them would rewrite the status as clients come and go. */
function isLasting({ owner, autoDelete, expiresMs }: QueueSettings): boolean {
  return !owner && !autoDelete && expiresMs === undefined;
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
