import type { StreamManager } from "../../broker/model/stream-manager.ts";

const MAX_LISTED = 100;
/** Telling a durable consumer from a passing one takes a request. Consumers beyond this many are not listed. */
const MAX_CONSUMER_LOOKUPS = 200;

/** The streams and durable consumers that no resource names: kept after a deletion, or made by clients. */
export async function listUnmanaged(manager: StreamManager, claimed: ReadonlySet<string>): Promise<string[]> {
  const unmanaged: string[] = [];
  let lookups = 0;
  for (const stream of await manager.streamNames()) {
    if (unmanaged.length >= MAX_LISTED) break;
    if (!claimed.has(stream)) unmanaged.push(stream);
    for (const consumer of await manager.consumerNames(stream)) {
      const name = `${stream}/${consumer}`;
      if (claimed.has(name) || lookups++ >= MAX_CONSUMER_LOOKUPS) continue;
      if ((await manager.findConsumer(stream, consumer))?.config.durable) unmanaged.push(name);
    }
  }
  return unmanaged.sort().slice(0, MAX_LISTED);
}
