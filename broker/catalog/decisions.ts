import { isDeepStrictEqual } from "node:util";
import { BrokerError } from "../model/errors.ts";
import type { StreamConfig, StreamDraft } from "../model/stream-config.ts";
import { settleStream, settleStreamUpdate } from "../model/stream-rules.ts";
import type { BrokerRecord, Catalog, CatalogChange, StreamRecord } from "./catalog.ts";
import { checkRoom, placeStream, type ClusterView } from "./placement.ts";

export interface StreamRequest {
  account: string;
  draft: StreamDraft;
  pedantic: boolean;
}

/** Returns the existing record if it has this very config. */
export function decideCreation(
  catalog: Catalog,
  { account, draft, pedantic }: StreamRequest,
  view: ClusterView,
  id: string,
  nowMicros: number,
): StreamRecord {
  const config = settleStream(draft, pedantic);
  const existing = catalog.find(account, config.name);
  if (existing && isDeepStrictEqual(existing.definition.config, config)) return existing;
  if (existing) throw new BrokerError("streamNameInUse");
  checkSubjects(catalog, account, config);
  const brokers = placeStream(catalog, config, view);
  const definition = { config, revision: 1, createdMicros: nowMicros };
  return { id, account, definition, brokers, epoch: 1, founders: brokers };
}

/** Returns the existing record if nothing changes. */
export function decideUpdate(catalog: Catalog, { account, draft, pedantic }: StreamRequest): StreamRecord {
  const existing = catalog.find(account, draft.name);
  if (!existing) throw new BrokerError("streamNotFound");
  const { definition } = existing;
  const config = settleStreamUpdate(definition.config, draft, pedantic);
  if (isDeepStrictEqual(config, definition.config)) return existing;
  checkSubjects(catalog, account, config);
  const wanted = config.placement?.tags.map((tag) => tag.toLowerCase()) ?? [];
  const retagged = !isDeepStrictEqual(config.placement?.tags ?? [], definition.config.placement?.tags ?? []);
  for (const id of existing.brokers) {
    const broker = catalog.brokers.get(id);
    if (!broker) continue;
    checkRoom(catalog, broker, config, Math.max(definition.config.maxBytes, 0));
    if (retagged && !wanted.every((tag) => broker.tags.some((own) => own.toLowerCase() === tag))) {
      throw new BrokerError("unsupported", "moving a stream to brokers with other tags");
    }
  }
  return { ...existing, definition: { ...definition, config, revision: definition.revision + 1 } };
}

/** A broker that takes the name of one that is away has its empty volume, and inherits what can be rebuilt. */
export function decideJoin(catalog: Catalog, broker: BrokerRecord, view: ClusterView): CatalogChange[] {
  if (isDeepStrictEqual(catalog.brokers.get(broker.id), broker)) return [];
  const changes: CatalogChange[] = [{ kind: "broker", broker }];
  const former = [...catalog.brokers.values()].find(({ id, name }) => name === broker.name && !view.isOnline(id));
  if (!former || catalog.brokers.has(broker.id)) return changes;
  for (const stream of catalog.streams.values()) {
    const { replicas, storage } = stream.definition.config;
    // The only copy of a file stream may yet come back with its volume.
    if (!stream.brokers.includes(former.id) || (replicas === 1 && storage === "file")) continue;
    const brokers = stream.brokers.map((id) => (id === former.id ? broker.id : id));
    const refounded = replicas === 1 ? { epoch: stream.epoch + 1, founders: brokers } : {};
    changes.push({ kind: "stream", stream: { ...stream, brokers, ...refounded } });
  }
  return [...changes, { kind: "brokerGone", id: former.id }];
}

/** What a replica in memory says of itself when it has had no leader for a while. */
export interface StrandedReplica {
  broker: string;
  /** False after a restart, until a leader has taken it in again. */
  voter: boolean;
  lastTerm: number;
  lastIndex: number;
}

/** A memory stream that can never elect a leader again begins a new epoch from its best survivor. */
export function decideRefounding(
  stream: StreamRecord,
  reports: readonly StrandedReplica[],
  view: ClusterView,
): StreamRecord | undefined {
  const { brokers } = stream;
  const emptied = reports.filter(({ voter }) => !voter).length;
  const allHeard = brokers.every((id) => !view.isOnline(id) || reports.some(({ broker }) => broker === id));
  if (!allHeard || brokers.length - emptied > brokers.length / 2) return undefined;
  const [best] = reports.toSorted((one, other) => other.lastTerm - one.lastTerm || other.lastIndex - one.lastIndex);
  return { ...stream, epoch: stream.epoch + 1, founders: [best.broker] };
}

function checkSubjects(catalog: Catalog, account: string, { name, subjects }: StreamConfig): void {
  for (const subject of subjects) {
    for (const claimant of catalog.claimantsOf(account, subject)) {
      if (claimant !== name) throw new BrokerError("subjectsOverlap");
    }
  }
}
