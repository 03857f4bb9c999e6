import type { Logger } from "pino";
import type { Host } from "../host/host.ts";
import type { BlockCache } from "../log/block-cache.ts";
import type { DiskSpace } from "../log/disk-space.ts";
import type { Marks } from "../log/marks.ts";
import type { StoreCounters } from "../model/counters.ts";
import type { RaftMessage } from "../raft/messages.ts";
import type { Turns } from "./turns.ts";

/** A group that is founded anew keeps its id under a higher epoch, and hears nothing from the earlier one. */
export interface GroupAddress {
  readonly group: string;
  readonly epoch: number;
}

/** A part of a leader's checkpoint or of one of its segments. */
export interface ChunkRequest extends GroupAddress {
  file: string;
  position: number;
  /** A file that spoiled the last transfer, which the leader should check first. */
  suspect: string | undefined;
}

export interface MessagesRequest extends GroupAddress {
  sequence: number;
}

/** The other brokers, as a replica uses them. */
export interface GroupNetwork {
  send(broker: string, address: GroupAddress, message: RaftMessage): void;
  reachable(broker: string): boolean;
  /** The broker that has the permit to stop, and so should not lead. */
  readonly stopping: string | undefined;
  fetchChunk(broker: string, request: ChunkRequest): Promise<Buffer>;
  /** The records of some committed messages from that sequence on. Empty if the broker has none, or is away. */
  fetchMessages(broker: string, request: MessagesRequest): Promise<Buffer>;
  /** Tells every broker, this one included. */
  announce(address: GroupAddress, term: number, leading: boolean): void;
}

/** What all replicas on a broker share. */
export interface GroupEnvironment {
  host: Host;
  logger: Logger;
  broker: string;
  marks: Marks;
  cache: BlockCache;
  space: DiskSpace;
  network: GroupNetwork;
  turns: Turns;
  counters: StoreCounters;
  /** A write or a sync has failed. */
  failed: (error: Error) => void;
}

/** For files that are kept twice. */
export function reportMended(logger: Logger, counters?: StoreCounters): (damage: Error) => void {
  return (damage) => {
    logger.error(`${damage.message}. Wrote it anew`);
    if (!counters) return;
    counters.damageFound++;
    counters.repairs++;
  };
}
