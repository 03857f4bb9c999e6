import type { Remnant } from "../catalog/loss.ts";
import type { Roll } from "../catalog/survey.ts";
import type { Laggards } from "../log/upkeep.ts";
import type { Member } from "../model/entry.ts";
import type { Leader } from "../raft/leader.ts";
import { planMembership, type MembershipStep, type Placement } from "../raft/membership.ts";
import type { RaftLog } from "../raft/ports.ts";
import type { Progress } from "../raft/progress.ts";
import type { Raft } from "../raft/raft.ts";
import type { Machine } from "./machine.ts";
import type { ReplicaLog } from "./replica-log.ts";

/**
 * Returns the kind of step that was due, or undefined if none may be taken yet.
 * A learner that has what was committed a tick ago is near enough to vote without holding commits up.
 */
export function stepTowards(
  placement: Placement,
  raft: Raft,
  log: RaftLog,
  self: string,
  recentCommitIndex: number,
): MembershipStep["kind"] | undefined {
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
  return step.kind;
}

export function isFollowing(leader: Leader, follower: Progress): boolean {
  return !follower.probing && leader.isPresent(follower);
}

/**
 * The voters that could take over: the furthest first, but the one on a broker that is about to stop last. With a
 * preferred broker, only that one.
 */
export function successorsOf(leader: Leader, preferred: string | undefined, stopping: string | undefined): Progress[] {
  const wanted = ({ voter, broker }: Member): boolean =>
    voter && (preferred === undefined || (broker === preferred && broker !== stopping));
  const stops = ({ member }: Progress): number => Number(member.broker === stopping);
  return [...leader.followers.values()]
    .filter((follower) => wanted(follower.member) && leader.isPresent(follower))
    .sort((left, right) => stops(left) - stops(right) || right.syncedIndex - left.syncedIndex);
}

export function rollOf(leader: Leader, self: string): Roll {
  const voters = [...leader.followers.values()].filter(({ member }) => member.voter);
  const brokers = (followers: Progress[]): string[] => [self, ...followers.map(({ member }) => member.broker)].sort();
  return {
    voters: brokers(voters),
    current: brokers(voters.filter((follower) => leader.isCurrent(follower))),
    changing: !leader.mayChangeMembers,
  };
}

export function remnantOf(broker: string, held: { store: ReplicaLog<Machine>; raft: Raft } | undefined): Remnant {
  if (!held) return { broker, replica: "", epoch: 0, voter: false, voters: [], lastTerm: 0, lastIndex: 0 };
  const { store, raft } = held;
  const { lastIndex, members, files } = store;
  const { replica, epoch } = files.identity;
  const voters = members.filter(({ voter }) => voter);
  return {
    broker,
    replica,
    epoch,
    voter: raft.isVoter,
    voters,
    lastTerm: store.termStartAt(lastIndex).term,
    lastIndex,
  };
}

export function laggardsOf(leader: Leader | undefined): Laggards {
  const laggards = { present: Infinity, absent: Infinity };
  for (const follower of leader?.followers.values() ?? []) {
    const kind = leader?.isPresent(follower) ? "present" : "absent";
    laggards[kind] = Math.min(laggards[kind], follower.syncedIndex);
  }
  return laggards;
}
