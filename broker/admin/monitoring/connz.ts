import type { ClientReport } from "../../model/connections.ts";
import { msToNanos } from "../../model/nanos.ts";
import { filtersOverlap, isValidFilter } from "../../model/subjects.ts";
import { formatGoDuration } from "../../model/time-text.ts";
import { RequestError } from "../route.ts";
import { spanText, subscriptionFields, timeText, trafficFields } from "./fields.ts";
import { choiceOf, countOf, flagOf, pageOf } from "./query.ts";
import type { BrokerView } from "./view.ts";

const STATES = {
  open: (client) => !client.closed,
  closed: (client) => client.closed !== undefined,
  any: () => true,
  all: () => true,
} satisfies Record<string, (client: ClientReport) => boolean>;

/** The lowest key comes first. */
const SORT_KEYS = {
  cid: (client) => client.id,
  start: (client) => client.startMs,
  subs: (client) => -client.subscriptionCount,
  pending: (client) => -client.pendingBytes,
  msgs_to: (client) => -client.traffic.outMessages,
  msgs_from: (client) => -client.traffic.inMessages,
  bytes_to: (client) => -client.traffic.outBytes,
  bytes_from: (client) => -client.traffic.inBytes,
  last: (client) => -client.lastActiveMs,
  idle: (client) => client.lastActiveMs,
  uptime: (client, nowMs) => (client.closed?.atMs ?? nowMs) - client.startMs,
  stop: (client) => -(client.closed?.atMs ?? 0),
  reason: (client) => client.closed?.reason ?? "",
  rtt: (client) => -client.roundTripMs,
} satisfies Record<string, (client: ClientReport, nowMs: number) => number | string>;

export function connz(view: BrokerView, query: URLSearchParams, nowMs: number): object {
  const keyOf = SORT_KEYS[choiceOf(query, "sort", SORT_KEYS, "cid")];
  const sorted = view
    .clients()
    .filter(filterOf(query))
    .map((client) => ({ client, key: keyOf(client, nowMs) }))
    .sort((left, right) => (left.key < right.key ? -1 : Number(left.key > right.key)));
  const { items, ...page } = pageOf(query, sorted);
  const detailed = query.get("subs") === "detail";
  const listed = !detailed && flagOf(query, "subs");
  const withUser = flagOf(query, "auth");
  const connections = items.map(({ client }) => {
    const subscriptions = (detailed || listed) && client.subscriptionCount > 0 ? client.subscriptions() : undefined;
    return {
      ...connectionFields(client, nowMs),
      authorized_user: (withUser && client.user) || undefined,
      account: (withUser && client.account) || undefined,
      subscriptions_list: listed ? subscriptions?.map(({ filter }) => filter) : undefined,
      subscriptions_list_detail: detailed ? subscriptions?.map((each) => subscriptionFields(client, each)) : undefined,
    };
  });
  return { num_connections: connections.length, ...page, connections };
}

function filterOf(query: URLSearchParams): (client: ClientReport) => boolean {
  const inState = STATES[choiceOf(query, "state", STATES, "open")];
  const id = countOf(query, "cid");
  const user = query.get("user");
  const account = query.get("acc");
  const subject = query.get("filter_subject");
  if (subject && !isValidFilter(subject)) throw new RequestError(400, "filter_subject must be a valid subject");
  return (client) =>
    inState(client) &&
    (!id || client.id === id) &&
    (!user || client.user === user) &&
    (!account || client.account === account) &&
    (!subject || client.subscriptions().some(({ filter }) => filtersOverlap(filter, subject)));
}

function connectionFields(client: ClientReport, nowMs: number): object {
  const { closed, roundTripMs } = client;
  const untilMs = closed?.atMs ?? nowMs;
  return {
    cid: client.id,
    kind: "Client",
    type: client.transport === "tcp" ? "nats" : "websocket",
    ip: client.remote.host,
    port: client.remote.port,
    start: timeText(client.startMs),
    last_activity: timeText(client.lastActiveMs),
    stop: closed && timeText(closed.atMs),
    reason: closed?.reason,
    rtt: roundTripMs > 0 ? formatGoDuration(msToNanos(Math.ceil(roundTripMs * 1000) / 1000)) : undefined,
    uptime: spanText(untilMs - client.startMs),
    idle: spanText(untilMs - client.lastActiveMs),
    pending_bytes: client.pendingBytes,
    ...trafficFields(client.traffic),
    subscriptions: client.subscriptionCount,
    name: client.name || undefined,
    lang: client.language || undefined,
    version: client.version || undefined,
  };
}
