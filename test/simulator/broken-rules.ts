import { ReplicaLog } from "../../broker/group/replica-log.ts";
import { Leader } from "../../broker/raft/leader.ts";
import { Raft } from "../../broker/raft/raft.ts";
import { Volume } from "./disk.ts";
import { BROKEN_FEATURE_RULES } from "./features/broken-rules.ts";

/** Each takes one safety rule away for the rest of the process, to show that the simulator notices. */
export const BROKEN_RULES: Record<string, () => void> = {
  /** A write counts before it is on the disk. */
  sync() {
    Volume.syncs = false;
  },
  /** An entry commits once it is sent. */
  majority() {
    const { advanceCommit } = Object.getOwnPropertyDescriptors(Leader.prototype);
    Leader.prototype.advanceCommit = function (this: Leader) {
      advanceCommit.value!.call(this);
      for (const { nextIndex, probing } of this.followers.values()) {
        if (!probing) this.commitIndex = Math.max(this.commitIndex, nextIndex - 1);
      }
    };
  },
  /** A candidate gets votes whatever its log. */
  votes() {
    const { step } = Object.getOwnPropertyDescriptors(Raft.prototype);
    Raft.prototype.step = function (broker, message) {
      if (message.body.kind === "askVote") message.body.lastTerm = Infinity;
      step.value!.call(this, broker, message);
    };
  },
  /** A leader answers reads without asking whether it still leads. */
  reads() {
    Object.defineProperty(Leader.prototype, "confirmedRound", { get: () => Infinity });
  },
  /** A log that is short of its mark votes as if it were whole. */
  marks() {
    const { open } = Object.getOwnPropertyDescriptors(ReplicaLog.prototype);
    ReplicaLog.prototype.open = async function (limitIndex) {
      await open.value!.call(this, limitIndex);
      this.shortOf = undefined;
    };
  },
  ...BROKEN_FEATURE_RULES,
};
