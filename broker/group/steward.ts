import type { Laggards } from "../log/upkeep.ts";
import type { Member } from "../model/entry.ts";
import type { Leader } from "../raft/leader.ts";
import { planMembership, type Placement } from "../raft/membership.ts";
import type { RaftLog } from "../raft/ports.ts";
import type { Progress } from "../raft/progress.ts";
import type { Raft } from "../raft/raft.ts";

/** A learner that has what was committed a tick ago is near enough to vote without holding commits up. */
export function stepTowards(
  placement: Placement,
  raft: Raft,
  log: RaftLog,
  self: string,
  recentCommitIndex: number,
): "handOver" | undefined {
  const { leader } = raft;
  if (!leader?.mayChangeMembers) return undefined;
  const step = planMembership({
    leader: self,
    members: log.members,
    placement,
    replicasByBroker: raft.replicasByBroker,
    isCaughtUp(replica) {
      const follower = leader.followers.get(replica);
      return follower !== undefined && isFollowing(leader, follower) && follower.syncedIndex >= recentCommitIndex;
    },
  });
  if (step.kind === "change") leader.changeMembers(step.members);
  if (step.kind === "identify") for (const broker of step.brokers) raft.identify(broker);
  return step.kind === "handOver" ? step.kind : undefined;
}

export function isFollowing(leader: Leader, follower: Progress): boolean {
  return !follower.probing && leader.isPresent(follower);
}

/** The voters that could take over, the furthest first. With a preferred broker, only that one. */
export function successorsOf(leader: Leader, preferred: string | undefined): Progress[] {
  const wanted = ({ voter, broker }: Member): boolean => voter && (preferred === undefined || broker === preferred);
  return [...leader.followers.values()]
    .filter((follower) => wanted(follower.member) && leader.isPresent(follower))
    .sort((left, right) => right.syncedIndex - left.syncedIndex);
}

export function laggardsOf(leader: Leader | undefined): Laggards {
  const laggards = { present: Infinity, absent: Infinity };
  for (const follower of leader?.followers.values() ?? []) {
    const kind = leader?.isPresent(follower) ? "present" : "absent";
    laggards[kind] = Math.min(laggards[kind], follower.syncedIndex);
  }
  return laggards;
}
