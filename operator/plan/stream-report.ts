import type { GroupInfo, StreamInfo } from "../../broker/model/info.ts";
import type { OriginStatus } from "../../broker/model/origin-status.ts";
import { originsOf } from "../../broker/model/origins.ts";
import { remoteNameOf } from "../../broker/model/remotes.ts";
import type { StoredStatus } from "../../crds/stored.ts";
import { judgeStream, replicasInSync } from "./asset-verdict.ts";
import type { Verdict } from "./verdict.ts";

export const CONNECTING = "Connecting";
export const ORIGIN_FAILING = "OriginFailing";
export const DEAD_LETTERS_WAITING = "DeadLettersWaiting";

/** An origin that has nothing new still answers every few seconds. */
const STALE_AFTER_MS = 30_000;

/**
 * The status of a stream that matches its spec. It holds no time and no count that moves by itself, so that a stream
 * at rest, or with an origin that stays away, is not written again. `wasReady` is with this many replicas.
 */
export function reportOn(
  info: StreamInfo,
  replicas: number,
  readyPods: readonly string[],
  wasReady: boolean,
): { verdict: Verdict; details: StoredStatus } {
  // A stream that is moving or shrinking has more replicas for a while.
  const inSyncOf = (group: GroupInfo): number => Math.min(replicasInSync(group, readyPods), replicas);
  const inSync = Math.min(...(info.partitions ?? [info]).map(({ group }) => inSyncOf(group)));
  const verdict = judgeStream(inSync, replicas, wasReady);
  const details: StoredStatus = {
    stream: info.config.name,
    replicas: verdict.state === "ready" ? replicas : undefined,
    leader: info.partitions ? undefined : info.group.leader,
    inSync: `${inSync}/${replicas}`,
    messages: info.state.messages,
    bytes: info.state.bytes,
    consumers: info.state.consumerCount,
    partitions: info.partitions?.map(({ name, group, state }) => ({
      stream: name,
      leader: group.leader,
      inSync: `${inSyncOf(group)}/${replicas}`,
      messages: state.messages,
    })),
    deadLetters: info.deadLetters,
    ...progressOfCopying(info),
  };
  return { details, verdict: verdict.state === "ready" ? withTrouble(verdict, details) : verdict };
}

function progressOfCopying({ config, origins: reports = [] }: StreamInfo): Pick<StoredStatus, "origins" | "lag"> {
  const origins = originsOf(config).map(({ name, external }, index) => {
    const remote = remoteNameOf(external?.apiPrefix);
    return { name: remote ? `${remote}/${name}` : name, ...stateOf(reports[index]) };
  });
  if (origins.length === 0) return {};
  const lags = origins.flatMap(({ lag }) => lag ?? []);
  return { origins, lag: lags.length === origins.length ? lags.reduce((sum, lag) => sum + lag) : undefined };
}

/** A lag of 0 tells people to promote, so one that is out of date or a mere default is left out. */
function stateOf(report: OriginStatus | undefined): { lag?: number; error?: string } {
  if (report?.error) return { error: report.error.message };
  return report && report.silentMs >= 0 && report.silentMs < STALE_AFTER_MS ? { lag: report.lag } : {};
}

/** It stays ready, since it serves what it has: a standby must not fail because its origin does. */
function withTrouble(serving: Verdict, { origins = [], deadLetters }: StoredStatus): Verdict {
  const because = (reason: string, message: string): Verdict => ({ state: "ready", reason, message });
  const failing = origins.find(({ error }) => error !== undefined);
  if (failing) return because(ORIGIN_FAILING, `It cannot copy from ${failing.name}: ${failing.error}`);
  if (deadLetters?.problem) return because(DEAD_LETTERS_WAITING, `Its dead letters wait: ${deadLetters.problem}`);
  const silent = origins.find(({ lag }) => lag === undefined);
  return silent ? because(CONNECTING, `${silent.name} has yet to answer.`) : serving;
}
