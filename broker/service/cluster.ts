import type { CatalogSeat } from "../cluster/catalog-seat.ts";
import type { Directory } from "../cluster/directory.ts";
import type { LocalStreams } from "../cluster/local-streams.ts";
import type { ClusterParts } from "../cluster/parts.ts";

/** The cluster as one broker has it. */
export interface Cluster {
  parts: ClusterParts;
  seat: CatalogSeat;
  local: LocalStreams;
  directory: Directory;
}
