import type { LocalStream } from "../cluster/local-stream.ts";
import type { LocalStreams } from "../cluster/local-streams.ts";
import type { ClusterParts } from "../cluster/parts.ts";
import type { TermAddress } from "../cluster/peer-calls.ts";
import { UNTAKEN, type Outcome } from "../group/outcome.ts";
import type { StreamLeader } from "../group/stream-leader.ts";
import type { Clock } from "../host/host.ts";
import { EMPTY_REGION } from "../model/bytes.ts";
import { packBatch, type FeedBatch, type FeedRequest } from "../model/feed.ts";

/** An idle link costs one request in this time, which also shows that its origin is there. */
const WAIT_MS = 5000;

/** Lets mirrors and sources on any broker read the streams that this one leads. */
export function serveFeeds({ calls, environment }: ClusterParts, local: LocalStreams): void {
  calls.serve("feed", async (request) => {
    const leader = local.leaderAt(request);
    if (!leader) return UNTAKEN;
    const life = lifeOf(local.streams.get(request.group) as LocalStream, request);
    const outcome = await read(leader, request, life, environment.host.clock);
    return outcome.kind === "answered" ? { kind: "answered", reply: packBatch(outcome.reply) } : outcome;
  });
}

/** A stream that answers before it syncs may lose its end in a crash, and then gives out those sequences again. */
function lifeOf({ definition }: LocalStream, { group, epoch, term }: TermAddress): string {
  return [group, epoch, ...(definition.config.persistMode === "async" ? [term] : [])].join("/");
}

async function read(
  leader: StreamLeader,
  request: FeedRequest,
  life: string,
  clock: Clock,
): Promise<Outcome<FeedBatch>> {
  const { position, consumer } = request;
  const { contents, arrivals } = leader.context;
  if (!request.wait) return leader.call("readFeed", { request, life, scanned: 0 });
  const filters = consumer === undefined ? request.filters : [];
  // It begins before the read, whose answer waits for a commit while more may arrive.
  let watch = arrivals.watch(filters);
  let overdue = false;
  const timer = clock.after(WAIT_MS, () => {
    overdue = true;
    watch.cancel();
  });
  try {
    const holds = consumer !== undefined || contents.config.retention !== "limits";
    // With nothing to read and no holder to move, the stream's group need not be woken.
    const idle = !holds && position.origin === life && position.sequence >= contents.lastSequence;
    let outcome: Outcome<FeedBatch> = idle
      ? { kind: "answered", reply: { origin: life, records: EMPTY_REGION.bytes, upTo: position.sequence, pending: 0 } }
      : await leader.call("readFeed", { request, life, scanned: 0 });
    while (outcome.kind === "answered" && outcome.reply.records.length + outcome.reply.pending === 0 && !overdue) {
      const { upTo } = outcome.reply;
      const unmatched = await watch.clearUpTo;
      if (leader.closed) return UNTAKEN;
      if (overdue && contents.lastSequence <= upTo) break;
      watch = arrivals.watch(filters);
      outcome = await leader.call("readFeed", { request, life, scanned: Math.max(upTo, unmatched) });
    }
    return outcome;
  } finally {
    timer.cancel();
    watch.cancel();
  }
}
