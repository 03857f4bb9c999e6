import type { LocalStreams } from "../cluster/local-streams.ts";
import { carryDeadLetters, forgetDeletedOrigins } from "./courier.ts";
import { serveFeeds } from "./feed-service.ts";
import { followOrigins } from "./followers.ts";
import { sweepHolders } from "./holder-sweep.ts";
import { Lead, type LinkSurroundings } from "./lead.ts";
import { deleteWhenAbandoned, dropLostLeases } from "./queue-upkeep.ts";

/** Each watches the leader for its work, and costs nothing while there is none. */
const WORKERS: readonly ((lead: Lead) => void)[] = [
  carryDeadLetters,
  forgetDeletedOrigins,
  followOrigins,
  sweepHolders,
  deleteWhenAbandoned,
];

/** Runs a stream's links on whichever broker leads it. */
export function serveLinks(around: LinkSurroundings, local: LocalStreams): void {
  serveFeeds(around.parts, local);
  dropLostLeases(around, local);
  local.leading = (stream, leader) => {
    const lead = new Lead(around, stream, leader);
    for (const start of WORKERS) start(lead);
  };
}
