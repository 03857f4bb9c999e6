import { createHash } from "node:crypto";
import type { Member } from "../model/entry.ts";
import { isFailure } from "../model/errors.ts";
import { MAX_NAMED_STREAMS, type LossReport } from "../model/upkeep-contract.ts";
import {
  holdersOf,
  type AcceptedLoss,
  type BrokerRecord,
  type Catalog,
  type CatalogChange,
  type FormerBroker,
  type StreamRecord,
} from "./catalog.ts";
import { decideJoin } from "./moves.ts";
import type { ClusterView, Presence } from "./placement.ts";
import { bestOf, decideRecovery, type Survivor } from "./refounding.ts";

/** Further than any stream's log can have gone beyond a survivor's catalog. */
const REVISION_LEAP = 1000;

/** What a broker has of a group that has no leader. */
export interface Remnant extends Survivor {
  /** Empty if it has none. */
  replica: string;
  epoch: number;
  /** As its log has them. */
  voters: Member[];
}

export interface LostStream {
  stream: StreamRecord;
  best: Remnant | undefined;
}

export interface Loss extends AcceptedLoss {
  streams: LostStream[];
}

/** The streams that may be lost, about which their brokers should be asked. */
export function suspectsOf(catalog: Catalog, view: Presence): StreamRecord[] {
  return [...catalog.streams.values()].filter(({ id, bereftOf }) => bereftOf && view.leaderOf(id) === undefined);
}

/** Nothing is called lost while a broker that may have more of it is only away. */
export function findLost(catalog: Catalog, stream: StreamRecord, remnants: readonly Remnant[]): LostStream | undefined {
  const remaining = holdersOf(stream).filter((id) => catalog.brokers.has(id));
  const heard = remnants.filter(({ broker }) => remaining.includes(broker));
  if (heard.length < remaining.length) return undefined;
  const best = bestRemnant(heard);
  return best && mayElect(catalog, best.voters, heard) ? undefined : { stream, best };
}

/** Every broker that is given the same remnants picks the same. */
export function bestRemnant(remnants: readonly Remnant[]): Remnant | undefined {
  const filled = remnants.filter(({ voters }) => voters.length > 0);
  const epoch = Math.max(...filled.map((remnant) => remnant.epoch));
  const candidates = filled.length > 0 ? filled.filter((remnant) => remnant.epoch === epoch) : remnants;
  return bestOf(candidates.toSorted((one, other) => (one.broker < other.broker ? -1 : 1)));
}

/**
 * For a catalog without a leader, as its best survivor has it. If it can never have one again: the brokers that empty
 * ones have come to replace, and the catalog as it will be once those have joined.
 */
export function findCatalogLoss(
  { latest, committed }: { latest: Catalog; committed: Catalog },
  remnants: readonly Remnant[],
  connected: readonly Pick<BrokerRecord, "id" | "name" | "tags">[],
  view: Presence,
): { brokers: FormerBroker[]; future: Catalog } | undefined {
  const future = latest.clone();
  const brokers: FormerBroker[] = [];
  for (const newcomer of connected) {
    const former = future.brokerNamed(newcomer.name);
    if (!former || future.brokers.has(newcomer.id) || view.isOnline(former.id)) continue;
    brokers.push({ id: former.id, name: former.name });
    for (const change of decideJoin(future, { ...former, ...newcomer }, view)) future.apply(change);
  }
  const voters = bestRemnant(remnants)?.voters ?? [];
  // A leader takes newcomers in during the second before it finds that it has no majority.
  for (const { broker: id } of voters) {
    if (!latest.brokers.has(id)) brokers.push({ id, name: committed.brokers.get(id)?.name ?? id });
  }
  const awaited = voters.some(
    ({ broker }) => future.brokers.has(broker) && !remnants.some((remnant) => remnant.broker === broker),
  );
  return brokers.length === 0 || awaited || mayElect(future, voters, remnants) ? undefined : { brokers, future };
}

/** `replaced` is set when the catalog is lost too. A loss keeps its id until the last of its streams is recovered. */
export function lossOf(catalog: Catalog, streams: LostStream[], replaced?: FormerBroker[]): Loss | undefined {
  if (!replaced && streams.length === 0) return undefined;
  const former = [...(replaced ?? []), ...streams.flatMap(({ stream }) => stream.bereftOf ?? [])];
  const accepted = replaced ? undefined : acceptanceOf(catalog, former);
  if (accepted) return { ...accepted, streams };
  const brokers = [...new Map(former.map((broker) => [broker.id, broker])).values()];
  const ids = brokers.map(({ id }) => id).sort();
  const id = createHash("sha256").update(ids.join()).digest("hex").slice(0, 10);
  return { id, brokers, catalog: replaced !== undefined, streams };
}

export function reportOf(loss: Loss | undefined): LossReport {
  if (!loss) return {};
  const brokers = [...new Set(loss.brokers.map(({ name }) => name))].sort();
  const streams = loss.streams.map(({ stream }) => stream.definition.config.name).sort();
  return { loss: { id: loss.id, brokers, catalog: loss.catalog, streams: streams.slice(0, MAX_NAMED_STREAMS) } };
}

export function acceptanceOf(catalog: Catalog, former: readonly FormerBroker[]): AcceptedLoss | undefined {
  return catalog.acceptedLosses.find(({ brokers }) => former.every(({ id }) => brokers.some((gone) => gone.id === id)));
}

export function decideAcceptance(catalog: Catalog, loss: AcceptedLoss): CatalogChange[] {
  if (catalog.acceptedLosses.some(({ id }) => id === loss.id)) return [];
  // A group follows no record that is older than its log, and the lost catalog may have been further.
  const restated = [...(loss.catalog ? catalog.streams.values() : [])].map((stream): CatalogChange => {
    const definition = { ...stream.definition, revision: stream.definition.revision + REVISION_LEAP };
    return { kind: "stream", stream: { ...stream, definition } };
  });
  return [{ kind: "lossAccepted", loss }, ...restated];
}

/** The next epoch of a stream whose loss has been accepted, unless it has changed or has nowhere to go yet. */
export function decideRevival(
  catalog: Catalog,
  { stream: seen, best }: LostStream,
  view: ClusterView,
): StreamRecord | undefined {
  const stream = catalog.streams.get(seen.id);
  if (stream?.epoch !== seen.epoch || stream.definition.revision !== seen.definition.revision) return undefined;
  if (!stream.bereftOf || !acceptanceOf(catalog, stream.bereftOf) || view.leaderOf(stream.id)) return undefined;
  try {
    return decideRecovery(catalog, stream, best, view);
  } catch (error) {
    if (isFailure(error, "unavailable") || isFailure(error, "noPlacement") || isFailure(error, "streamFailed")) {
      return undefined;
    }
    throw error;
  }
}

/** A vote is gone with its broker, or when that broker has another replica now. */
function mayElect(catalog: Catalog, voters: readonly Member[], remnants: readonly Remnant[]): boolean {
  const left = voters.filter(
    ({ broker, replica }) =>
      catalog.brokers.has(broker) &&
      (remnants.find((remnant) => remnant.broker === broker)?.replica ?? replica) === replica,
  );
  return left.length > voters.length / 2;
}
