import type { Logger } from "pino";
import type { Host } from "../host/host.ts";
import type { BlockCache } from "../log/block.ts";
import type { Marks } from "../log/marks.ts";
import type { RaftMessage } from "../raft/messages.ts";

/** A group that is founded anew keeps its id under a higher epoch, and hears nothing from the earlier one. */
export interface GroupAddress {
  readonly group: string;
  readonly epoch: number;
}

/** A part of a leader's checkpoint, or of the segment that starts at `firstIndex`. */
export interface ChunkRequest extends GroupAddress {
  firstIndex: number | undefined;
  position: number;
}

/** The other brokers, as a replica uses them. */
export interface GroupNetwork {
  send(broker: string, address: GroupAddress, message: RaftMessage): void;
  /** Sends now what would wait for the end of the turn. */
  flush(): void;
  reachable(broker: string): boolean;
  fetchChunk(broker: string, request: ChunkRequest): Promise<Buffer>;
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
  network: GroupNetwork;
  /** A write or a sync has failed. */
  failed: (error: Error) => void;
}
