import { MAX_NAMED_STREAMS, type BrokerHealth, type ClusterHealth } from "../model/upkeep-contract.ts";
import type { BrokerRecord, Catalog } from "./catalog.ts";
import type { Presence } from "./placement.ts";
import { canSpare, surveyGroups, type BrokerReport, type SurveyedGroup } from "./survey.ts";

export function assessHealth(catalog: Catalog, reports: readonly BrokerReport[], view: Presence): ClusterHealth {
  const groups = surveyGroups(catalog, reports);
  const names = (holds: (group: SurveyedGroup) => boolean): string[] =>
    groups
      .filter(holds)
      .slice(0, MAX_NAMED_STREAMS)
      .map(({ name }) => name);
  return {
    brokers: [...catalog.brokers.values()].map((broker) => assessBroker(catalog, broker, groups, view)),
    version: catalog.version,
    stopPermit: catalog.stopPermit && catalog.brokers.get(catalog.stopPermit.broker)?.name,
    degraded: names(isDegraded),
    leaderless: names(({ roll }) => !roll),
    moving: names(isMoving),
    demands: demandsOf(catalog),
  };
}

function isDegraded({ stream, placed, roll }: SurveyedGroup): boolean {
  if (stream && placed.length < 3) return false;
  return !roll || roll.current.length < Math.max(roll.voters.length, placed.length);
}

function isMoving({ stream, placed, roll }: SurveyedGroup): boolean {
  if (!stream) return false;
  return stream.leaving.length > 0 || (roll !== undefined && placed.some((broker) => !roll.voters.includes(broker)));
}

function assessBroker(
  catalog: Catalog,
  { id, name, location, draining }: BrokerRecord,
  groups: readonly SurveyedGroup[],
  view: Presence,
): BrokerHealth {
  const online = view.isOnline(id);
  const held = groups.filter(({ holders }) => holders.includes(id));
  const streams = held.flatMap(({ stream }) => stream ?? []);
  // Files that it had not yet deleted would stay for good, should it join again with its volume.
  const tidy = (): boolean => !online || ![...catalog.tombstones.values()].some((brokers) => brokers.includes(id));
  const drained = (): boolean => held.length === 0 && groups[0].roll?.changing === false && tidy();
  const needing = held.find((group) => needsDisk(group, id));
  return {
    id,
    name,
    online,
    location,
    drain: draining && (drained() ? "done" : "moving"),
    replicas: streams.length,
    leaders: streams.filter((stream) => view.leaderOf(stream.id) === id).length,
    neededFor: needing && whyNeeded(needing),
  };
}

function needsDisk({ stream, roll }: SurveyedGroup, broker: string): boolean {
  if (stream?.definition.config.storage === "memory") return false;
  return !roll || (roll.voters.includes(broker) && !canSpare(roll, broker));
}

function whyNeeded({ title, holders, roll }: SurveyedGroup): string {
  if ((roll?.voters ?? holders).length === 1) return `it has the only copy of ${title}`;
  return roll ? `${title} has no majority without it` : `${title} has no leader`;
}

function demandsOf(catalog: Catalog): ClusterHealth["demands"] {
  const demands = new Map<string, ClusterHealth["demands"][number]>();
  for (const { definition } of catalog.streams.values()) {
    const { replicas, storage, maxBytes } = definition.config;
    const kind = `${replicas} ${storage} ${maxBytes}`;
    demands.set(kind, { replicas, storage, maxBytes, streams: (demands.get(kind)?.streams ?? 0) + 1 });
  }
  return [...demands.values()];
}
