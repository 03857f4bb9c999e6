import { isDeepStrictEqual } from "node:util";
import { BrokerError, isFailure } from "../model/errors.ts";
import {
  holdersOf,
  isSole,
  type BrokerRecord,
  type Catalog,
  type CatalogChange,
  type StreamRecord,
} from "./catalog.ts";
import { placeStream, suits, type ClusterView, type Whereabouts } from "./placement.ts";

/** The stream's next revision, on these brokers. The others keep their replicas until the group has let them go. */
export function movedTo(stream: StreamRecord, brokers: string[]): StreamRecord {
  const { definition } = stream;
  const leaving = holdersOf(stream).filter((broker) => !brokers.includes(broker));
  return { ...stream, brokers, leaving, definition: { ...definition, revision: definition.revision + 1 } };
}

export function whereaboutsOf(stream: StreamRecord, view: ClusterView, barred?: string): Whereabouts {
  const leader = view.leaderOf(stream.id);
  const worth = (id: string): number =>
    4 * Number(stream.brokers.includes(id)) + 2 * Number(view.isOnline(id)) + Number(id === leader);
  return { holders: holdersOf(stream).sort((one, other) => worth(other) - worth(one)), barred };
}

/** `peer` is a broker's name or id. */
export function decidePeerRemoval(
  catalog: Catalog,
  stream: StreamRecord,
  peer: string,
  view: ClusterView,
): StreamRecord {
  const broker = stream.brokers.find((id) => id === peer || catalog.brokers.get(id)?.name === peer);
  if (broker === undefined) throw new BrokerError("peerNotMember");
  try {
    return movedTo(stream, placeStream(catalog, stream.definition.config, view, whereaboutsOf(stream, view, broker)));
  } catch (error) {
    throw isFailure(error, "noPlacement") ? new BrokerError("peerRemapFailed") : error;
  }
}

/**
 * A broker that takes the name of one that is away has its empty volume. Any new broker takes over the replicas of
 * those that the cluster has given up.
 */
export function decideJoin(catalog: Catalog, broker: BrokerRecord, view: ClusterView): CatalogChange[] {
  if (isDeepStrictEqual(catalog.brokers.get(broker.id), broker)) return [];
  if (catalog.brokers.has(broker.id)) return [{ kind: "broker", broker }];
  const former = [...catalog.brokers.values()].find(({ name }) => name === broker.name)?.id;
  // Its connection may just not have been found dead yet.
  if (former !== undefined && view.isOnline(former)) throw new BrokerError("unavailable");
  const changes: CatalogChange[] = [{ kind: "broker", broker }];
  for (const stream of catalog.streams.values()) {
    const vacant = stream.brokers.find((id) => id === former) ?? stream.brokers.find((id) => !catalog.brokers.has(id));
    if (vacant === undefined || stream.brokers.includes(broker.id)) continue;
    if (vacant !== former && !suits(catalog, broker, stream.definition.config)) continue;
    changes.push(...replacing(stream, vacant, broker.id));
  }
  return former === undefined ? changes : [...changes, { kind: "brokerGone", id: former }];
}

/** Gives up a broker that is away. A replica that no other broker can take waits for the next one to join. */
export function* decideBrokerRemoval(catalog: Catalog, peer: string, view: ClusterView): Generator<CatalogChange> {
  const gone = [...catalog.brokers.values()].find(({ id, name }) => id === peer || name === peer);
  if (!gone) throw new BrokerError("serverNotMember");
  if (view.isOnline(gone.id)) throw new BrokerError("serverOnline", gone.name);
  for (const stream of [...catalog.streams.values()].filter(({ brokers }) => brokers.includes(gone.id))) {
    const heir = [...catalog.brokers.values()]
      .filter(({ id }) => view.isOnline(id) && !stream.brokers.includes(id))
      .sort((one, other) => catalog.loadOf(one.id).replicas - catalog.loadOf(other.id).replicas)
      .find((broker) => suits(catalog, broker, stream.definition.config));
    if (heir) yield* replacing(stream, gone.id, heir.id);
  }
  yield { kind: "brokerGone", id: gone.id };
}

function replacing(stream: StreamRecord, gone: string, heir: string): CatalogChange[] {
  const brokers = stream.brokers.map((id) => (id === gone ? heir : id));
  if (!isSole(stream)) return [{ kind: "stream", stream: movedTo(stream, brokers) }];
  // The only copy of a file stream may yet come back with its volume.
  if (stream.definition.config.storage === "file") return [];
  return [{ kind: "stream", stream: { ...stream, brokers, epoch: stream.epoch + 1, founders: brokers } }];
}
