import type { StreamList } from "../client/client.ts";
import type { WireOverview } from "../model/api/overview-json.ts";
import type { ClusterStatus } from "../model/info.ts";
import { CATALOG_GROUP, type ClusterHealth, type LossReport } from "../model/upkeep-contract.ts";
import type { Columns } from "./listing.ts";

const NOT_FOUNDED = "The cluster is not founded yet: it waits for all brokers in its routes.";
const NO_CATALOG_LEADER = "The catalog has no leader: a majority of its voters must be online.";
const LEADERLESS = "Without a leader that answers";
const DEGRADED = "With a replica away or behind";

export interface BrokerReport {
  name: string;
  online: boolean;
  catalog?: "leader" | "voter";
  replicas: number;
  leaders?: number;
  zone?: string;
  drain?: "moving" | "done";
}

export interface ClusterReport {
  /** A client sees only its own account's streams. */
  source: "admin" | "client";
  /** The admin API gives the cluster's id, and a client learns its name. */
  cluster?: string;
  answeredBy: string;
  healthy: boolean;
  brokers: BrokerReport[];
  /** Whole sentences. */
  problems: string[];
  moving?: string[];
}

export const BROKER_COLUMNS: Columns<BrokerReport> = {
  BROKER: ({ name }) => name,
  STATE: ({ online, drain }) =>
    (online ? "online" : "offline") + (drain ? `, ${drain === "done" ? "drained" : "draining"}` : ""),
  REPLICAS: ({ replicas }) => String(replicas),
  LEADERS: ({ leaders }) => String(leaders ?? "-"),
};

export const ADMIN_COLUMNS: Columns<BrokerReport> = {
  ...BROKER_COLUMNS,
  CATALOG: ({ catalog }) => catalog ?? "-",
  ZONE: ({ zone }) => zone ?? "-",
};

/** `health` takes a quorum, so it may be the reason why there is none. */
export function reportFromAdmin(
  status: ClusterStatus,
  health: ClusterHealth | string,
  { loss }: LossReport,
): ClusterReport {
  const known = typeof health === "string" ? undefined : health;
  const byName = status.brokers.toSorted((one, other) => one.name.localeCompare(other.name, "en", { numeric: true }));
  const brokers = byName.map(({ id, name, online, catalogVoter, replicas }): BrokerReport => {
    const { leaders, location, drain } = known?.brokers.find((broker) => broker.id === id) ?? {};
    const catalog = name === status.catalogLeader ? "leader" : catalogVoter ? "voter" : undefined;
    return { name, online, catalog, replicas, leaders, zone: location?.zone, drain };
  });
  const problems = [
    ...(status.clusterId ? [] : [NOT_FOUNDED]),
    ...(status.clusterId && !status.catalogLeader ? [NO_CATALOG_LEADER] : []),
    ...naming("Offline", offline(brokers)),
    ...(typeof health === "string" ? [`The state of the replicas is unknown, since ${health}.`] : []),
    ...naming(LEADERLESS, known?.leaderless?.filter((name) => name !== CATALOG_GROUP) ?? []),
    ...naming(DEGRADED, known?.degraded.filter((name) => !known.leaderless?.includes(name)) ?? []),
    ...naming("Volumes lost for good", loss?.brokers ?? []),
    ...naming("Beyond repair until that loss is accepted", [
      ...(loss?.catalog ? [CATALOG_GROUP] : []),
      ...(loss?.streams ?? []),
    ]),
  ];
  const { clusterId: cluster, broker: answeredBy } = status;
  return {
    source: "admin",
    cluster,
    answeredBy,
    healthy: problems.length === 0,
    brokers,
    problems,
    moving: known?.moving,
  };
}

export function reportFromOverview(cluster: string | undefined, overview: WireOverview): ClusterReport {
  const { broker: answeredBy, brokers, streams, catalog_leader: catalogLeader } = overview;
  const degraded = streams.filter(({ replicas }) =>
    replicas.some(({ state }) => state === "offline" || state === "behind"),
  );
  const isLeaderless = ({ problems }: (typeof streams)[number]): boolean =>
    problems.some(({ kind }) => kind === "no_leader");
  const names = (chosen: typeof streams): string[] => chosen.map(({ name }) => name);
  const problems = [
    ...(brokers.length === 0 ? [NOT_FOUNDED] : catalogLeader ? [] : [NO_CATALOG_LEADER]),
    ...naming("Offline", offline(brokers)),
    ...naming(LEADERLESS, names(streams.filter(isLeaderless))),
    ...naming(DEGRADED, names(degraded.filter((stream) => !isLeaderless(stream)))),
  ];
  return { source: "client", cluster, answeredBy, healthy: problems.length === 0, brokers, problems };
}

/** For nats-server, and for a user who may not ask for an overview. `list` may be the reason why there is none. */
export function reportFromClient(
  server: { server_name: string; cluster?: string },
  list: StreamList | string,
): ClusterReport {
  const { streams, missing } = typeof list === "string" ? { streams: [], missing: [] } : list;
  const byName = new Map<string, BrokerReport & { leaders: number }>();
  const broker = (name: string): BrokerReport & { leaders: number } => {
    if (!byName.has(name)) byName.set(name, { name, online: false, replicas: 0, leaders: 0 });
    return byName.get(name)!;
  };
  broker(server.server_name).online = true;
  const [leaderless, degraded]: string[][] = [[...missing], []];
  for (const { config, cluster } of streams) {
    const leader = cluster ? cluster.leader : server.server_name;
    const followers = cluster?.replicas ?? [];
    for (const { name, offline: isAway } of [...(leader ? [{ name: leader, offline: false }] : []), ...followers]) {
      broker(name).replicas++;
      broker(name).online ||= !isAway;
    }
    if (leader) broker(leader).leaders++;
    else leaderless.push(config.name);
    if (leader && followers.some((each) => each.offline || !each.current)) degraded.push(config.name);
  }
  const brokers = [...byName.keys()].sort().map(broker);
  const problems = [
    ...(typeof list === "string" ? [`The streams cannot be listed (${list}), as when there is no quorum.`] : []),
    ...naming("Offline", offline(brokers)),
    ...naming(LEADERLESS, leaderless),
    ...naming(DEGRADED, degraded),
  ];
  const { cluster, server_name: answeredBy } = server;
  return { source: "client", cluster, answeredBy, healthy: problems.length === 0, brokers, problems };
}

function offline(brokers: readonly BrokerReport[]): string[] {
  return brokers.filter(({ online }) => !online).map(({ name }) => name);
}

function naming(what: string, names: readonly string[]): string[] {
  return names.length > 0 ? [`${what}: ${names.join(", ")}.`] : [];
}
