import { DEFAULT_ACCOUNT } from "../../model/account.ts";
import { BrokerError } from "../../model/errors.ts";
import type { ConsumerInfo } from "../../model/info.ts";
import type { AccountStreams } from "../../service/streams.ts";
import { RequestError } from "../route.ts";
import { flagOf, pageOf } from "./query.ts";
import type { BrokerView, JetStreamView } from "./view.ts";

/** How many leaders are asked at once. */
const STREAMS_AT_ONCE = 32;
const CONSUMERS_PER_CALL = 256;

interface Wanted {
  streams: boolean;
  consumers: boolean;
  config: boolean;
  raft: boolean;
  /** Keeps only the streams that the broker of this name leads. */
  leader: string | undefined;
}

/**
 * The totals are those of this broker's replicas, as in nats-server. The details are not: they cover every stream and
 * come from its leader, so an autoscaler reads the same backlog whichever broker it reaches.
 */
export async function jsz(view: BrokerView, query: URLSearchParams): Promise<object> {
  const { jetStream } = view;
  const cluster = jetStream?.streams.cluster();
  if (flagOf(query, "leader-only") && (!cluster || (cluster.clustered && cluster.catalogLeader !== view.name))) {
    throw new RequestError(400, "this broker is not the leader");
  }
  if (!jetStream) return { disabled: true };

  const consumers = flagOf(query, "consumers");
  const wanted: Wanted = {
    streams: consumers || flagOf(query, "streams"),
    consumers,
    config: flagOf(query, "config"),
    raft: flagOf(query, "raft"),
    leader: flagOf(query, "stream-leader-only") ? view.name : undefined,
  };
  const replicas = jetStream.streams.localReplicas();
  const accounts = accountsOf(jetStream);
  const named = query.get("acc");
  const candidates = named || wanted.streams || flagOf(query, "accounts") ? accounts : [];
  const detailed = named ? candidates.filter((account) => account === named) : pageOf(query, candidates).items;
  const details = await Promise.all(detailed.map((account) => accountDetail(jetStream, account, wanted)));
  return {
    ...jetStreamStats(jetStream),
    config: jetStreamConfig(jetStream),
    streams: replicas.length,
    consumers: sum(replicas, (replica) => replica.consumers.length),
    messages: sum(replicas, (replica) => replica.messages),
    bytes: sum(replicas, (replica) => replica.bytes),
    meta_cluster: metaCluster(view, jetStream),
    account_details: details.length > 0 ? details : undefined,
    total: accounts.length,
  };
}

export function jetStreamConfig({ maxMemoryBytes, maxStorageBytes, directory }: JetStreamView): object {
  return { max_memory: maxMemoryBytes, max_storage: maxStorageBytes, store_dir: directory, sync_always: true };
}

export function jetStreamStats(jetStream: JetStreamView): object {
  return { ...bytesHeld(jetStream, undefined), accounts: accountsOf(jetStream).length, api: jetStream.api() };
}

export function metaCluster(view: BrokerView, jetStream: JetStreamView): object | undefined {
  const { clustered, catalogLeader, brokers } = jetStream.streams.cluster();
  if (!clustered) return undefined;
  return {
    name: view.config.cluster?.name,
    leader: catalogLeader || undefined,
    peer: brokers.find(({ name }) => name === catalogLeader)?.id,
    replicas: brokers
      .filter(({ name }) => name !== catalogLeader)
      .map(({ id, name, online }) => ({ name, peer: id, current: online, offline: !online || undefined })),
    cluster_size: brokers.length,
  };
}

function accountsOf({ streams }: JetStreamView): string[] {
  return [...new Set([DEFAULT_ACCOUNT, ...streams.localReplicas().map(({ account }) => account)])].sort();
}

function bytesHeld({ streams }: JetStreamView, account: string | undefined): object {
  const replicas = streams.localReplicas().filter((replica) => account === undefined || replica.account === account);
  return {
    memory: sum(replicas, ({ storage, bytes }) => (storage === "memory" ? bytes : 0)),
    storage: sum(replicas, ({ storage, bytes }) => (storage === "memory" ? 0 : bytes)),
  };
}

async function accountDetail(jetStream: JetStreamView, name: string, wanted: Wanted): Promise<object> {
  const account = jetStream.streams.account(name);
  const streams = wanted.streams ? await account.streamNames() : [];
  const details: (object | undefined)[] = [];
  const unavailable: { name: string; error: string }[] = [];
  const detailOf = (stream: string): Promise<object | undefined> =>
    streamDetail(jetStream, account, stream, wanted).catch((error: unknown) => {
      if (!(error instanceof BrokerError)) throw error;
      if (error.failure !== "streamNotFound") unavailable.push({ name: stream, error: error.message });
      return undefined;
    });
  for (let start = 0; start < streams.length; start += STREAMS_AT_ONCE) {
    details.push(...(await Promise.all(streams.slice(start, start + STREAMS_AT_ONCE).map(detailOf))));
  }
  return {
    name,
    id: name,
    ...bytesHeld(jetStream, name),
    stream_detail: wanted.streams ? details.filter((detail) => detail !== undefined) : undefined,
    // A stream without a leader is named here, since numbers from a follower could be stale.
    unavailable_streams: unavailable.length > 0 ? unavailable : undefined,
  };
}

async function streamDetail(
  jetStream: JetStreamView,
  account: AccountStreams,
  name: string,
  wanted: Wanted,
): Promise<object | undefined> {
  const info = await account.call(name, "info", {});
  if (wanted.leader !== undefined && info.group.leader !== wanted.leader) return undefined;
  const { created, config, state, cluster, mirror, sources } = jetStream.describeStream(info);
  const consumers = wanted.consumers ? await allConsumers(account, name) : [];
  const consumerDetails = consumers.map((consumer) => ({
    ...jetStream.describeConsumer(consumer),
    ...(wanted.config ? {} : { config: undefined }),
  }));
  return {
    name,
    created,
    cluster,
    config: wanted.config ? config : undefined,
    state,
    mirror,
    sources,
    consumer_detail: consumers.length > 0 ? consumerDetails : undefined,
    stream_raft_group: wanted.raft ? info.group.id : undefined,
  };
}

async function allConsumers(account: AccountStreams, stream: string): Promise<ConsumerInfo[]> {
  const consumers: ConsumerInfo[] = [];
  for (;;) {
    const page = await account.call(stream, "listConsumers", { offset: consumers.length, limit: CONSUMERS_PER_CALL });
    consumers.push(...page.items);
    if (page.items.length === 0 || consumers.length >= page.total) return consumers;
  }
}

function sum<Item>(items: readonly Item[], amount: (item: Item) => number): number {
  return items.reduce((total, item) => total + amount(item), 0);
}
