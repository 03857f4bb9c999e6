import { streamNameOf } from "../model/amqp/queue.ts";
import { BACKUP_PATHS, type SavedTopology } from "../model/backup-contract.ts";
import type { SavedStream } from "./manifest.ts";
import type { Surroundings } from "./surroundings.ts";

/** So many of the largest bindings fit a request. */
const BATCH_LENGTH = 64;

/** Without the bindings of queues that the backup lacks. Undefined if nothing is left. */
export function topologyAround(
  streams: readonly SavedStream[],
  { exchanges, bindings }: SavedTopology,
): SavedTopology | undefined {
  const queues = new Set(streams.map(({ account, config }) => `${account} ${config.name}`));
  const kept = bindings.filter(
    ({ account, binding }) =>
      binding.to === "exchange" || queues.has(`${account} ${streamNameOf(binding.destination)}`),
  );
  return exchanges.length + kept.length > 0 ? { exchanges, bindings: kept } : undefined;
}

/** The queues must be there. It may be repeated. */
export async function restoreTopology(
  { brokers, retry, note }: Surroundings,
  topology: Record<keyof SavedTopology, unknown[]>,
): Promise<void> {
  for (const part of ["exchanges", "bindings"] as const) {
    for (let at = 0; at < topology[part].length; at += BATCH_LENGTH) {
      const batch = { exchanges: [], bindings: [], [part]: topology[part].slice(at, at + BATCH_LENGTH) };
      await retry(() => brokers.call("POST", BACKUP_PATHS.restoreTopology, {}, batch));
    }
  }
  note(`Restored ${topology.exchanges.length} exchanges and ${topology.bindings.length} bindings.`);
}
