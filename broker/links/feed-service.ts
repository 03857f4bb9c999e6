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
  const { position, wait, consumer } = request;
  const { contents, growth } = leader.context;
  const holds = consumer !== undefined || contents.config.retention !== "limits";
  // With nothing to read and nothing to move, the stream's group need not be woken.
  let idle = wait && !holds && position.origin === life && position.sequence >= contents.lastSequence;
  let batch: FeedBatch = { origin: life, records: EMPTY_REGION.bytes, upTo: idle ? position.sequence : 0, pending: 0 };
  let overdue = !wait;
  let wake = (): void => {};
  const timer = clock.after(WAIT_MS, () => {
    overdue = true;
    wake();
  });
  try {
    for (; ; idle = false) {
      if (!idle) {
        const outcome = await leader.call("readFeed", { request, life, scanned: batch.upTo });
        if (outcome.kind !== "answered") return outcome;
        batch = outcome.reply;
      }
      if (batch.records.length > 0 || batch.pending > 0) break;
      if (!overdue && !leader.closed && contents.lastSequence <= batch.upTo)
        await new Promise<void>((resolve) => growth.add((wake = resolve)));
      growth.delete(wake);
      if (overdue) break;
    }
    return { kind: "answered", reply: batch };
  } finally {
    timer.cancel();
  }
}
