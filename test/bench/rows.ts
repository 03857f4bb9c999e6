import { broadcasting, requesting } from "../../broker/bench/core.ts";
import { createBucket, fillBucket, getting, putting, type Bucket } from "../../broker/bench/key-value.ts";
import { Meter } from "../../broker/bench/meter.ts";
import { Keys } from "../../broker/bench/payload.ts";
import { createStream, publishing, type Publishing } from "../../broker/bench/publishing.ts";
import { pullingBacklog, pullingLive } from "../../broker/bench/pulling.ts";
import { uniqueToken } from "../../broker/bench/session.ts";
import { SUBJECT_ROOT, type Run } from "../../broker/bench/workload.ts";
import { publishingOfficially } from "./official-client.ts";
import type { Site } from "./site.ts";
import type { Target } from "./verdicts.ts";

export interface Scale {
  /** How long a backlog is published for. */
  fillMs: number;
  /** The longest wait for servers to fall idle between runs. */
  settleMs: number;
  bucketKeys: number;
  /** Also the number of subscriptions with wildcards. */
  subjects: number;
  /** Ends each run early. */
  messages?: number;
}

export type Prepare = (site: Site, scale: Scale) => Promise<Run>;

export interface Row {
  id: string;
  name: string;
  brokers: number;
  targets: Target[];
  /** One target that is met will do. */
  either?: boolean;
  prepare: Prepare;
  /** What Millrace runs for a target against `plain`: the same without the feature, and without TLS. */
  plain?: Prepare;
  tls?: boolean;
  /** Neighbours that both have this keep one bucket between them, since it is slow to fill. */
  sharesBucket?: boolean;
}

export const SMALL = { bodyBytes: 128, inFlight: 1024 };
export const LARGE = { bodyBytes: 16 * 1024, inFlight: 256 };
/** Enough to keep a server busy, and far from making a slow consumer. */
const CORE = { bodyBytes: 128, inFlight: 8192 };
const ORDERED_KEYS = 10_000;

const rate = (against: Target["against"], bound?: number): Target => ({ against, figure: "rate", bound });
const p50 = (against: Target["against"], bound: number): Target => ({ against, figure: "p50", bound });

function publish(optionsOf: (scale: Scale) => Partial<Publishing> = () => ({})): Prepare {
  return async (site, scale) => {
    const options = { ...SMALL, messages: scale.messages, ...optionsOf(scale) };
    return publishing(site.session, await streamOn(site), options);
  };
}

const publishAtFollower: Prepare = async (site, { messages }) => {
  const stream = await streamOn(site);
  site.leader = stream.leader;
  const follower = site.servers.all.find(({ name }) => name !== stream.leader)!;
  return publishing(site.session, stream, { ...SMALL, messages, endpoints: [site.endpointOf(follower)] });
};

function backlog({ isWorkQueue = false, keys = 0, ordered = false } = {}): Prepare {
  return async (site, { fillMs, settleMs, messages }) => {
    const stream = await streamOn(site, isWorkQueue ? { retention: "workqueue" } : {});
    const keyed = keys ? new Keys(keys) : undefined;
    const fill = await publishing(site.session, stream, { ...SMALL, messages, keys: keyed });
    await fill(new Meter({ warmUpMs: 0, durationMs: fillMs }));
    await site.settle(settleMs);
    return pullingBacklog(site.session, stream, { ...SMALL, isWorkQueue, orderedBy: ordered ? keyed : undefined });
  };
}

const live: Prepare = async (site, { messages }) =>
  pullingLive(site.session, await streamOn(site), { ...SMALL, messages });

const buckets = new WeakMap<Site, Bucket>();

function onBucket(workload: typeof putting): Prepare {
  return async (site, { bucketKeys, settleMs, messages }) => {
    let bucket = buckets.get(site);
    if (!bucket || !site.session.streams.includes(bucket.name)) {
      bucket = await createBucket(site.session, { replicas: 1 }, bucketKeys);
      await fillBucket(site.session, bucket, SMALL);
      await site.settle(settleMs);
      buckets.set(site, bucket);
    }
    return workload(site.session, bucket, { ...SMALL, messages });
  };
}

function core(subscribers: number, withWildcards = false): Prepare {
  return ({ session }, { messages, subjects }) =>
    broadcasting(session, newSubject(), { ...CORE, messages, subscribers, filters: withWildcards ? subjects : 0 });
}

const request: Prepare = ({ session }, { messages }) =>
  requesting(session, newSubject(), { ...SMALL, inFlight: 1, messages });

const official: Prepare = async (site, { messages }) =>
  publishingOfficially(site, await streamOn(site), { ...SMALL, messages });

function streamOn({ session, servers }: Site, config = {}) {
  return createStream(session, { replicas: servers.all.length, config });
}

function newSubject(): string {
  return `${SUBJECT_ROOT}.${uniqueToken()}`;
}

function row(id: string, name: string, prepare: Prepare, targets: Target[], rest: Partial<Row> = {}): Row {
  return { id, name, prepare, targets, brokers: 1, ...rest };
}

/** The row on one replica and on three. */
function pair(...[id, name, prepare, targets, rest]: Parameters<typeof row>): Row[] {
  return [
    row(`${id}-r1`, `${name}, 1 replica`, prepare, targets, rest),
    row(`${id}-r3`, `${name}, 3 replicas`, prepare, targets, { ...rest, brokers: 3 }),
  ];
}

const withIds = publish(() => ({ messageIds: true }));
const overSubjects = publish(({ subjects }) => ({ keys: new Keys(subjects) }));
const fromMany = publish(() => ({ connections: 100 }));
const inFlight = (count: number) => publish(() => ({ inFlight: count }));
const large = publish(() => LARGE);

export const ROWS: readonly Row[] = [
  ...pair("pub", "Publish", publish(), [rate("default", 2), rate("syncing", 30)]),
  ...pair("ids", "Publish with message ids", withIds, [rate("default", 1.5)]),
  ...pair("subjects", "Publish over many subjects", overSubjects, [rate("default", 1.5)]),
  ...pair("conns", "Publish from 100 connections", fromMany, [rate("default", 1.5)]),
  row("follower-r3", "Publish at a follower, 3 replicas", publishAtFollower, [rate("default", 1.5)], { brokers: 3 }),
  ...pair("pub64", "Publish, 64 in flight", inFlight(64), [rate("syncing", 10)]),
  ...pair("single", "Publish one at a time", inFlight(1), [p50("syncing", 1)]),
  ...pair("large", "Publish 16 KiB", large, [rate("default", 1), rate("disk", 0.7)], { either: true }),
  ...pair("pull", "Pull a backlog", backlog(), [rate("default", 2)]),
  ...pair("live", "Pull live", live, [rate("default", 2)]),
  ...pair("queue", "Pull a work queue", backlog({ isWorkQueue: true }), [rate("default", 2)]),
  row("kv-put", "Key-value put", onBucket(putting), [rate("default", 1.5)], { sharesBucket: true }),
  row("kv-get", "Key-value get", onBucket(getting), [rate("default", 1.5)], { sharesBucket: true }),
  row("core-1", "Core, 1 subscriber", core(1), [rate("default", 1)]),
  row("core-8", "Core, 8 subscribers", core(8), [rate("default", 1)]),
  row("core-wild", "Core, many wildcard subscriptions", core(1, true), [rate("default", 1)]),
  row("request", "Core request-reply", request, [p50("default", 1.3)]),
  ...pair("tls", "Publish over TLS", publish(), [rate("plain", 0.7)], { tls: true, plain: publish() }),
  row("client", "Publish with the official client", official, [rate("default")]),
  ...pair("order", "Pull in per-key order", backlog({ keys: ORDERED_KEYS, ordered: true }), [rate("plain", 0.7)], {
    plain: backlog({ keys: ORDERED_KEYS }),
  }),
];

/** What every server does once after its start, so that the first row meets compiled code like the later ones. */
export const WARM_UP: Prepare = live;
