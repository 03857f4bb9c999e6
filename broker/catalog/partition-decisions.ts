import { BrokerError } from "../model/errors.ts";
import { FeatureKey } from "../model/features.ts";
import { partitionConfig, partitioningOf, partitionName, partitionOf } from "../model/partitions.ts";
import type { StreamConfig } from "../model/stream-config.ts";
import { settleStream } from "../model/stream-rules.ts";
import type { Catalog, StreamRecord } from "./catalog.ts";
import { decideCreation, decideUpdate, type Creation, type StreamRequest } from "./decisions.ts";
import type { ClusterView } from "./placement.ts";

// A request names one stream, which is one record or one for each partition. All of them change, or none.

export function decideCreations(
  catalog: Catalog,
  request: Creation,
  view: ClusterView,
  newId: () => string,
  nowMicros: number,
): StreamRecord[] {
  const { account, restoring } = request;
  const config = settleStream(request.draft, request.pedantic);
  const partitioning = partitioningOf(config);
  const partition = partitionOf(config);
  if (partition && !restoring) throw invalid(`${FeatureKey.partition} is set by the broker`);
  if (partitioning && !partition && restoring) throw invalid("a partitioned stream is restored partition by partition");
  const nameInUse = new BrokerError(restoring ? "restoreNameInUse" : "streamNameInUse");
  const name = partition?.parent ?? config.name;
  const [sibling] = catalog.partitionsOf(account, name);
  const theirs = sibling && partitioningOf(sibling.definition.config);
  if (theirs && (theirs.count !== partitioning?.count || theirs.key !== partitioning.key)) throw nameInUse;
  if (partitioning && catalog.find(account, name)) throw nameInUse;
  if (partition && catalog.partitionsOf(account, config.name).length > 0) throw nameInUse;
  if (!partitioning || partition) return [decideCreation(catalog, request, view, newId(), nowMicros)];

  if (sibling) wholePartitions(catalog, account, name);
  return inTurn(catalog, config, partitioning.count, (trial, draft) => {
    if (!sibling && trial.has(account, draft.name))
      throw invalid(`${FeatureKey.partitions} needs the name ${draft.name}, which another stream has`);
    return decideCreation(trial, { ...request, draft }, view, newId(), nowMicros);
  });
}

export function decideUpdates(catalog: Catalog, request: StreamRequest, view: ClusterView): StreamRecord[] {
  const { account, draft: wanted, pedantic } = request;
  if (catalog.partitionsOf(account, wanted.name).length === 0) {
    refusePartition(catalog.get(account, wanted.name), "update");
    return [decideUpdate(catalog, request, view)];
  }
  const config = settleStream(wanted, pedantic);
  if (partitionOf(config)) throw invalid(`${FeatureKey.partition} is set by the broker`);
  if (!partitioningOf(config)) throw invalid(`stream configuration update can not change ${FeatureKey.partitions}`);
  const { length } = wholePartitions(catalog, account, wanted.name);
  return inTurn(catalog, config, length, (trial, draft) => decideUpdate(trial, { ...request, draft }, view));
}

/** With an id, only if the stream of that name still has it. A partition goes alone only until it is restored. */
export function decideDeletions(catalog: Catalog, account: string, name: string, id?: string): StreamRecord[] {
  const partitions = catalog.partitionsOf(account, name);
  const streams = partitions.length > 0 ? partitions : [catalog.get(account, name)];
  if ((id ?? streams[0].id) !== streams[0].id) throw new BrokerError("streamNotFound");
  if (partitions.length === 0 && !streams[0].restoring) refusePartition(streams[0], "delete");
  return streams;
}

/** Throws unless the stream has all its partitions, which only an unfinished restore can prevent. */
export function wholePartitions(catalog: Catalog, account: string, name: string): StreamRecord[] {
  const partitions = catalog.partitionsOf(account, name);
  const indexes = partitions.map(({ definition }) => partitionOf(definition.config)?.index);
  for (let index = 0; index < (partitioningOf(partitions[0].definition.config)?.count ?? 0); index++) {
    if (indexes[index] === index) continue;
    const advice = `restore it, or delete ${name}`;
    throw new BrokerError("streamFailed", `the partition ${partitionName(name, index)} is missing: ${advice}`);
  }
  return partitions;
}

/** Each decision sees what those before it have taken of the brokers and of the account's limits. */
function inTurn(
  catalog: Catalog,
  config: StreamConfig,
  count: number,
  decide: (trial: Catalog, partition: StreamConfig) => StreamRecord,
): StreamRecord[] {
  const trial = catalog.clone();
  return Array.from({ length: count }, (_, index) => {
    const stream = decide(trial, partitionConfig(config, index));
    trial.apply({ kind: "stream", stream });
    return stream;
  });
}

function refusePartition({ definition: { config } }: StreamRecord, verb: string): void {
  const parent = partitionOf(config)?.parent;
  if (parent !== undefined) throw new BrokerError("partitioned", `${config.name} is a partition: ${verb} ${parent}`);
}

function invalid(reason: string): BrokerError {
  return new BrokerError("streamInvalid", reason);
}
