import { isDeepStrictEqual } from "node:util";
import { BrokerError } from "../model/errors.ts";
import { publicName } from "../model/partitions.ts";
import { keepSecrets } from "../model/remote-secrets.ts";
import type { StreamConfig, StreamDraft } from "../model/stream-config.ts";
import { settleStream, settleStreamUpdate } from "../model/stream-rules.ts";
import { checkQuota, type Quota } from "./allowance.ts";
import type { Catalog, StreamRecord } from "./catalog.ts";
import { movedTo, whereaboutsOf } from "./moves.ts";
import { settleAmongOrigins } from "./origin-checks.ts";
import { checkRoom, placeStream, type ClusterView } from "./placement.ts";

export interface StreamRequest {
  account: string;
  draft: StreamDraft;
  pedantic: boolean;
  quota?: Quota;
}

/** `restoring` names the restore that the stream is created for, if any. */
export interface Creation extends StreamRequest {
  restoring?: string;
}

/** Returns the existing record if it has this very config. */
export function decideCreation(
  catalog: Catalog,
  { account, draft, pedantic, quota, restoring }: Creation,
  view: ClusterView,
  id: string,
  nowMicros: number,
): StreamRecord {
  const config = settleStream(keepSecrets(draft), pedantic);
  settleAmongOrigins(catalog, account, config, pedantic);
  const existing = catalog.find(account, config.name);
  if (existing && existing.restoring === restoring && isDeepStrictEqual(existing.definition.config, config))
    return existing;
  if (existing) throw new BrokerError(restoring ? "restoreNameInUse" : "streamNameInUse");
  checkSubjects(catalog, account, config);
  if (quota) checkQuota(catalog, account, config, undefined, quota);
  const brokers = placeStream(catalog, config, view, { holders: [], siblings: catalog.siblingsOf(account, config) });
  const definition = { config, revision: 1, createdMicros: nowMicros };
  return { id, account, definition, brokers, leaving: [], epoch: 1, founders: brokers, restoring };
}

/** Returns the existing record if nothing changes. */
export function decideUpdate(
  catalog: Catalog,
  { account, draft, pedantic, quota }: StreamRequest,
  view: ClusterView,
): StreamRecord {
  const existing = catalog.get(account, draft.name);
  const before = existing.definition.config;
  const config = settleStreamUpdate(before, keepSecrets(draft, before.metadata), pedantic);
  settleAmongOrigins(catalog, account, config, pedantic);
  if (isDeepStrictEqual(config, before)) return existing;
  checkSubjects(catalog, account, config);
  if (quota) checkQuota(catalog, account, config, existing, quota);
  const moves =
    config.replicas !== before.replicas ||
    !isDeepStrictEqual(config.placement?.tags ?? [], before.placement?.tags ?? []);
  const brokers = moves ? placeStream(catalog, config, view, whereaboutsOf(existing, view)) : existing.brokers;
  for (const id of existing.brokers.filter((broker) => brokers.includes(broker))) {
    const broker = catalog.brokers.get(id);
    if (broker) checkRoom(catalog, broker, config, Math.max(before.maxBytes, 0));
  }
  return movedTo({ ...existing, definition: { ...existing.definition, config } }, brokers);
}

function checkSubjects(catalog: Catalog, account: string, config: StreamConfig): void {
  for (const subject of config.subjects) {
    for (const claimant of catalog.claimantsOf(account, subject)) {
      if (claimant !== publicName(config)) throw new BrokerError("subjectsOverlap");
    }
  }
}
