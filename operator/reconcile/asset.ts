import { DEFAULT_ACCOUNT } from "../../broker/model/account.ts";
import { BrokerError, isFailure } from "../../broker/model/errors.ts";
import type { AdminClient } from "../brokers/admin-client.ts";
import { hasFinalizer, reportStatus, setFinalizer } from "../kube/resource-writes.ts";
import type { Progress } from "../kube/work-queue.ts";
import { judgeLimits } from "../plan/account-limits.ts";
import { newsOf, type News } from "../plan/news.ts";
import { isOnItsWay, judgeRoom, whyOffLimits } from "../plan/asset-verdict.ts";
import { awaitsHeir, deletesData, isSuspended, ownerAmong, SUSPENDED } from "../plan/ownership.ts";
import { accountAt, pinsOf, type Place } from "../plan/placement.ts";
import { resolveSettings } from "../plan/settings.ts";
import { CONNECTING } from "../plan/stream-report.ts";
import { Blocked, readyCondition, reconciling, stalled, type Verdict } from "../plan/verdict.ts";
import type { Asset, BrokerCluster } from "../resources.ts";
import { reservedBytes, type AssetHandler, type AssetOutcome } from "./asset-handler.ts";
import type { Context } from "./context.ts";
import { insistOnKnownSpec, verdictOn } from "./failures.ts";

/** A client that keeps undoing the repairs gets an Event this often. */
const REPEAT_NEWS_AFTER_MS = 60_000;

/** A change to the resource that is waited for ends these. */
const ENDED_BY_A_WAKE = ["WaitingForCluster", "WaitingForStream", "WaitingForAccount"];

/** Ready, in a state that is worth another look before the next resync. */
const SOON_OVER = ["Degraded", CONNECTING];

/** One step for a Stream, a bucket, a Consumer, a Queue or an Exchange. */
export async function reconcileAsset(context: Context, handler: AssetHandler, cached: Asset): Promise<Progress> {
  const { place, refusal } = context.claims.placementOf(cached);
  if (!place) return turnAway(context, handler, cached, refusal);
  const owner = ownerAmong(context.claims.to(place, handler.claim(cached)).map(({ asset }) => asset));
  if (cached.metadata.deletionTimestamp) return finalize(context, handler, cached, owner, place);

  const rival = owner?.metadata.uid === cached.metadata.uid ? undefined : owner;
  const { verdict, applied, details } = await converge(context, handler, cached, rival, place).catch(
    (error: unknown): AssetOutcome => ({ verdict: verdictOn(error) }),
  );
  const progress = progressOf(verdict);
  // It says so at a later step, if it still waits then.
  if (isNewWait(cached, verdict) && !context.waitReports.take()) return progress;
  const news = applied && newsOf(cached, handler.subject(cached), applied);
  // What was changed is told at once. That nothing was is news only if the status is not stale, which writing it shows.
  if (news && applied.change.kind !== "none") tell(context, cached, news);
  // A resource that has never been in effect must not take another's stream of the same name along when it goes.
  const inEffect = !rival && (applied !== undefined || hasFinalizer(cached));
  const asset = await setFinalizer(
    context.api,
    handler.kind,
    cached,
    inEffect && cached.spec.deletionPolicy === "Delete",
  );
  await reportStatus(context.api, handler.kind, asset, verdict, {
    ...(details ?? handler.lastingDetails?.(asset)),
    ...(applied || asset.status?.appliedGeneration !== undefined ? pinsOf(asset, place) : {}),
    appliedGeneration: applied ? asset.metadata.generation : asset.status?.appliedGeneration,
  });
  if (news && applied.change.kind === "none") tell(context, cached, news);
  return progress;
}

function isNewWait({ status }: Asset, { reason, message }: Verdict): boolean {
  const waits = reason === "WaitingForBrokers" || ENDED_BY_A_WAKE.includes(reason);
  return waits && status?.appliedGeneration === undefined && readyCondition(status)?.message !== message;
}

function progressOf(verdict: Verdict): Progress {
  if (ENDED_BY_A_WAKE.includes(verdict.reason)) return "settled";
  return verdict.state === "reconciling" || SOON_OVER.includes(verdict.reason) ? "retry" : "settled";
}

/** For a resource that no account admits. It reaches no broker, even to delete what it once made. */
async function turnAway(context: Context, handler: AssetHandler, asset: Asset, refusal: Verdict): Promise<Progress> {
  if (asset.metadata.deletionTimestamp) {
    if (!hasFinalizer(asset)) return "gone";
    context.events.record(asset, "Warning", "Kept", `Kept ${handler.subject(asset)}. ${refusal.message}`);
    await setFinalizer(context.api, handler.kind, asset, false);
    return "gone";
  }
  const { cluster, account, appliedGeneration } = asset.status ?? {};
  const details = { ...handler.lastingDetails?.(asset), cluster, account, appliedGeneration };
  await reportStatus(context.api, handler.kind, asset, refusal, details);
  return "settled";
}

/** As it is known to the readers of `asset`. */
function titleOf({ kind, metadata }: Asset, asset: Asset): string {
  return `${kind} ${metadata.namespace === asset.metadata.namespace ? "" : `${metadata.namespace}/`}${metadata.name}`;
}

function tell({ events }: Context, asset: Asset, { type, reason, message }: News): void {
  events.record(asset, type, reason, message, REPEAT_NEWS_AFTER_MS);
}

async function converge(
  context: Context,
  handler: AssetHandler,
  asset: Asset,
  rival: Asset | undefined,
  place: Place,
): Promise<AssetOutcome> {
  if (isSuspended(asset)) return { verdict: SUSPENDED };
  insistOnKnownSpec(handler.kind, asset);
  if (rival) {
    const holder = `The older ${titleOf(rival, asset)}`;
    return {
      verdict: stalled("NameTaken", `${holder} manages ${handler.claim(asset)}. This one takes over when it goes.`),
    };
  }
  const stream = asset.status?.appliedGeneration === undefined ? handler.needs?.(asset) : undefined;
  const makers = stream ? context.claims.to(place, stream) : [];
  // Thousands of consumers need not each repeat, write by write, how their cluster is coming up.
  if (makers.length > 0 && makers.every((maker) => isOnItsWay(maker.asset))) {
    return { verdict: reconciling("WaitingForStream", `${titleOf(makers[0].asset, asset)} is not in place yet.`) };
  }
  const cluster = context.clusters.get(place.namespace, place.cluster);
  if (!cluster || cluster.metadata.deletionTimestamp) {
    const where = place.namespace === asset.metadata.namespace ? "This namespace" : `The namespace ${place.namespace}`;
    return { verdict: reconciling("WaitingForCluster", `${where} has no BrokerCluster ${place.cluster}.`) };
  }
  const account = accountAt(context.accounts, place);
  if (place.account !== DEFAULT_ACCOUNT && account?.status?.appliedGeneration === undefined) {
    const lack = account ? "The brokers do not have the" : `Cluster ${place.cluster} has no`;
    return { verdict: reconciling("WaitingForAccount", `${lack} Account ${place.account}.`) };
  }
  const readyPods = context.brokers.podsOf(cluster).flatMap(({ name, ready }) => (ready ? [name] : []));
  const {
    maxBrokers,
    remotes: allowedHosts = [],
    amqp,
  } = resolveSettings(cluster.spec, context.settings.clusterDefaults);
  try {
    const manager = await connect(context, cluster, place);
    return await handler.apply(asset, {
      manager,
      readyPods,
      api: context.api,
      allowedHosts,
      amqpEnabled: amqp !== undefined,
    });
  } catch (error) {
    const overLimit =
      error instanceof BrokerError &&
      judgeLimits(error, context.claims.limitsOf(place), reservedBeside(context, handler, asset, place));
    if (overLimit) throw new Blocked(overLimit);
    if (!isFailure(error, "noPlacement") || !handler.replicas) throw error;
    const verdict = judgeRoom(handler.replicas(asset), Math.max(maxBrokers, cluster.status?.brokers ?? 0));
    throw verdict ? new Blocked(verdict) : error;
  }
}

/** What the resources of its account reserve in its kind of storage, itself included. Undefined until it is applied. */
function reservedBeside({ claims }: Context, handler: AssetHandler, asset: Asset, place: Place): number | undefined {
  const own = handler.reservation?.(asset);
  if (!own || asset.status?.appliedGeneration === undefined) return undefined;
  const others = claims
    .on(place.namespace, place.cluster)
    .filter((claim) => claim.place.account === place.account && claim.asset.metadata.uid !== asset.metadata.uid);
  return others.reduce(
    (sum, { replicas = 0, reservation }) =>
      sum + (reservation?.storage === own.storage ? reservedBytes(reservation, replicas) : 0),
    reservedBytes(own, handler.replicas?.(asset)),
  );
}

async function finalize(
  context: Context,
  handler: AssetHandler,
  asset: Asset,
  heir: Asset | undefined,
  place: Place,
): Promise<Progress> {
  if (!hasFinalizer(asset)) return "gone";
  const subject = handler.subject(asset);
  const cluster = context.clusters.get(place.namespace, place.cluster);
  if (cluster && deletesData(asset, heir, cluster)) {
    if (awaitsHeir(asset, new Date())) return "retry";
    try {
      await handler.remove(asset, await connect(context, cluster, place));
    } catch (error) {
      await reportStatus(context.api, handler.kind, asset, verdictOn(error), asset.status);
      return "retry";
    }
    context.events.record(asset, "Normal", "Deleted", `Deleted ${subject}.`);
  } else {
    const why = heir ? ` for ${titleOf(heir, asset)}` : "";
    context.events.record(asset, "Normal", "Kept", `Kept ${subject}${why}.`);
  }
  await setFinalizer(context.api, handler.kind, asset, false);
  return "gone";
}

async function connect(context: Context, cluster: BrokerCluster, { account }: Place): Promise<AdminClient> {
  const objection = whyOffLimits(cluster);
  const client = objection === undefined ? await context.brokers.connect(cluster) : undefined;
  if (client) return client.inAccount(account);
  const condition = readyCondition(cluster.status);
  const cause = objection ?? (condition?.status === "False" ? condition.message : "No broker is ready.");
  throw new Blocked(reconciling("WaitingForBrokers", `BrokerCluster ${cluster.metadata.name}: ${cause}`));
}
