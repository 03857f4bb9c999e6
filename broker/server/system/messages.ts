import type { BrokerView } from "../../admin/monitoring/view.ts";
import type { Slice } from "../../model/bytes.ts";
import type { ClientReport, TrafficTotals } from "../../model/connections.ts";
import { writeJson } from "../../model/json.ts";
import { textMessage, type Message } from "../../model/message.ts";
import { msToNanos } from "../../model/nanos.ts";
import type { Permissions } from "../../model/permissions.ts";

// The JSON of the system account's events and answers, as nats-server writes it.

export function messageOf(subject: Slice, fields: object): Message {
  return textMessage(subject, writeJson(fields));
}

export function timeOf(ms: number): string {
  return new Date(ms).toISOString();
}

export function writeServer({ name, id, addresses, config, versions }: BrokerView, seq: number, nowMs: number): object {
  return {
    name,
    host: addresses.client.host,
    id,
    cluster: config.cluster?.name,
    domain: config.streams?.domain,
    ver: versions.nats,
    tags: config.tags.length > 0 ? config.tags : undefined,
    jetstream: config.streams !== undefined,
    seq,
    time: timeOf(nowMs),
  };
}

export function writeClient(client: ClientReport): object {
  return {
    start: timeOf(client.startMs),
    stop: client.closed && timeOf(client.closed.atMs),
    host: client.remote.host,
    id: client.id,
    acc: client.account,
    user: client.user || undefined,
    name: client.name || undefined,
    lang: client.language || undefined,
    ver: client.version || undefined,
    rtt: msToNanos(client.roundTripMs) || undefined,
    kind: "Client",
    client_type: client.transport === "tcp" ? "nats" : "websocket",
  };
}

/** `sent` is what came in, as the other side sees it. */
export function writeClientTraffic({ inMessages, inBytes, outMessages, outBytes }: TrafficTotals): object {
  return { sent: { msgs: inMessages, bytes: inBytes }, received: { msgs: outMessages, bytes: outBytes } };
}

export function writePermissions({ publish, subscribe, responses }: Permissions): object {
  const limited = (most: number, write: (most: number) => unknown): unknown => (most === Infinity ? -1 : write(most));
  return {
    publish,
    subscribe,
    responses: responses && {
      max: limited(responses.maxMessages, Number),
      ttl: limited(responses.expiresMs, msToNanos),
    },
  };
}
