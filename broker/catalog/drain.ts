import { BrokerError } from "../model/errors.ts";
import { isSole, type Catalog, type CatalogChange, type StreamRecord } from "./catalog.ts";
import { heirOf, movedTo } from "./moves.ts";
import { hasTags, type Presence } from "./placement.ts";

/** Only marks the broker, whose replicas upkeep then moves. Throws the reason if the others cannot take them all. */
export function decideDrain(catalog: Catalog, name: string, view: Presence): CatalogChange[] {
  const broker = catalog.brokerNamed(name);
  if (!broker) return [];
  const change: CatalogChange = { kind: "broker", broker: { ...broker, draining: true } };
  const trial = catalog.clone();
  trial.apply(change);
  const drains = (id: string): boolean => trial.brokers.get(id)?.draining === true;
  if ([...trial.brokers.keys()].every(drains)) throw refusal("no other broker would remain");
  for (const stream of largestFirst(trial).filter(({ brokers }) => brokers.some(drains))) {
    if (isSole(stream) && stream.brokers[0] === broker.id && !view.isOnline(broker.id)) {
      throw refusal(`${name} is away with the only copy of stream ${stream.definition.config.name}`);
    }
    const brokers = withHeirs(trial, stream, drains, () => true);
    if (brokers.some(drains)) throw refusal(whyUnplaceable(trial, stream));
    trial.apply({ kind: "stream", stream: movedTo(stream, brokers) });
  }
  return broker.draining ? [] : [change];
}

/** The order in which reservations fit best. */
export function largestFirst(catalog: Catalog): StreamRecord[] {
  return [...catalog.streams.values()].sort(
    (one, other) => other.definition.config.maxBytes - one.definition.config.maxBytes,
  );
}

/** The stream's brokers, with each that must go replaced if another can take over. */
export function withHeirs(
  catalog: Catalog,
  stream: StreamRecord,
  mustGo: (broker: string) => boolean,
  available: (broker: string) => boolean,
): string[] {
  const brokers = [...stream.brokers];
  for (const [position, broker] of stream.brokers.entries()) {
    if (!mustGo(broker)) continue;
    const kept = brokers.filter((id) => !mustGo(id));
    brokers[position] = heirOf(catalog, stream, kept, (id) => available(id) && !mustGo(id)) ?? broker;
  }
  return brokers;
}

function whyUnplaceable(catalog: Catalog, { definition: { config } }: StreamRecord): string {
  const { name, replicas, placement, maxBytes } = config;
  const remaining = [...catalog.brokers.values()].filter(({ draining }) => !draining);
  if (remaining.length < replicas) {
    return `stream ${name} has ${replicas} replicas, and only ${remaining.length} of the brokers would remain`;
  }
  if (remaining.filter((broker) => hasTags(broker, config)).length < replicas) {
    return `too few of the remaining brokers have the tags of stream ${name}: ${placement?.tags.join(", ")}`;
  }
  return `the remaining brokers have no room for the ${maxBytes} bytes that stream ${name} reserves`;
}

function refusal(reason: string): BrokerError {
  return new BrokerError("notPermitted", reason);
}
