import { isSole, type StreamRecord } from "./catalog.ts";

/** What a broker has of a stream. */
export interface Holding {
  /** Of the replica that is running, if one is. */
  runningEpoch: number | undefined;
  /** It has files that could not be opened. */
  broken: boolean;
  /** It has had a replica in the stream's epoch, or cannot rule that out. */
  existed: boolean;
}

export type ReplicaPlan =
  | { kind: "keep" }
  /** Leads a new epoch with what is in memory. */
  | { kind: "seize" }
  /** Makes a new log of what its files still hold, as the only member. */
  | { kind: "salvage" }
  /** Starts from nothing: as a founder, or without founders as a learner under a new id. */
  | { kind: "create"; founders: readonly string[] }
  /** The only copy is gone, which only the user may accept. */
  | { kind: "mourn" };

/** How a broker on which the stream is placed comes by its replica. */
export function planReplica(stream: StreamRecord, self: string, holding: Holding): ReplicaPlan {
  const { runningEpoch, broken, existed } = holding;
  if (runningEpoch !== undefined && runningEpoch >= stream.epoch) return { kind: "keep" };
  // An id that has been used may have voted, or have vouched for entries that are now gone.
  const founder = stream.founders.includes(self) && !existed;
  const founders = founder ? stream.founders : [];
  if (stream.definition.config.storage === "memory") {
    if (runningEpoch !== undefined && founder) return { kind: "seize" };
    return { kind: "create", founders: isSole(stream) ? [self] : founders };
  }
  if (runningEpoch === undefined && !broken) {
    return isSole(stream) && !founder ? { kind: "mourn" } : { kind: "create", founders };
  }
  return isSole(stream) || (founder && stream.epoch > 1) ? { kind: "salvage" } : { kind: "create", founders: [] };
}
