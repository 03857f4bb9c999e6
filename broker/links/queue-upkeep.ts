import type { LocalStreams } from "../cluster/local-streams.ts";
import { BrokerError } from "../model/errors.ts";
import type { Lead, LinkSurroundings } from "./lead.ts";

const LOOK_EVERY_MS = 100;

/** Returns the messages that a broker's channels have, as soon as the connection to it ends. */
export function dropLostLeases({ parts }: LinkSurroundings, local: LocalStreams): void {
  parts.peers.watch({
    joined: () => {},
    left: ({ identity }) => {
      for (const { replica } of local.streams.values()) {
        const leader = replica.tenure?.decider;
        if (leader?.context.queue) void leader.call("dropLeases", { broker: identity.id });
      }
    },
  });
}

/** Deletes a queue that was declared to go when it is no longer used. */
export function deleteWhenAbandoned(lead: Lead): void {
  const { context } = lead.leader;
  const { name, queue } = context.contents.config;
  if (!queue?.autoDelete && queue?.expiresMs === undefined) return;
  const { seat, parts } = lead.around;
  lead.run(async () => {
    for (; !lead.ended; await lead.pause(LOOK_EVERY_MS)) {
      if (!context.queue?.leases.isAbandoned(parts.environment.host.clock.nowMs() * 1000)) continue;
      try {
        // A leader that has been cut off would miss the subscribers of its successor.
        await lead.call("queueStatus", { counts: false });
        if (!context.queue.leases.isAbandoned(parts.environment.host.clock.nowMs() * 1000)) continue;
        await seat.request({ kind: "delete", account: lead.account, name, id: lead.stream.id });
      } catch (error) {
        if (!(error instanceof BrokerError)) throw error;
      }
    }
  });
}
