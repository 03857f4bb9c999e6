import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { AckPolicy, StorageType, type ClusterInfo, type JetStreamManager } from "@nats-io/jetstream";
import type { Servers } from "../support/processes.ts";
import { publishAll } from "./publisher.ts";
import { pullAll } from "./puller.ts";

const PATIENCE_MS = 30_000;

/** Freshly started servers, and what one pass over them may use. */
export interface Setting {
  servers: Servers;
  manager: JetStreamManager;
  /** A name that no stream has yet. */
  stream: string;
  messages: number;
}

/** The part that is timed. It throws if a reply is wrong, and returns any latencies that it sampled, in ms. */
export type TimedPart = () => Promise<number[]>;

/** A row of the table. */
export interface Workload {
  name: string;
  brokers: number;
  /** Millrace's rate over the peer's, at least. */
  target: number;
  /** If set, the peer is Millrace itself under this workload. */
  baseline?: Workload;
  prepare(setting: Setting): Promise<TimedPart>;
}

interface Shape {
  replicas: number;
  bodyBytes: number;
  inFlight: number;
  keys?: number;
  ordered?: boolean;
}

const SMALL = { bodyBytes: 128, inFlight: 1024 };

export const WORKLOADS: readonly Workload[] = [
  { name: "publish, 1 replica", target: 0.5, ...publishing({ ...SMALL, replicas: 1 }) },
  { name: "publish, 3 replicas", target: 0.5, ...publishing({ ...SMALL, replicas: 3 }) },
  { name: "pull with acks, 1 replica", target: 0.5, ...pulling({ ...SMALL, replicas: 1 }) },
  { name: "pull with acks, 3 replicas", target: 0.5, ...pulling({ ...SMALL, replicas: 3 }) },
  orderedPulling("per-key order, 1 replica", { ...SMALL, replicas: 1, keys: 10_000 }),
  orderedPulling("per-key order, 3 replicas", { ...SMALL, replicas: 3, keys: 10_000 }),
];

function orderedPulling(name: string, shape: Shape): Workload {
  const row = { name, target: 0.7 };
  return { ...row, ...pulling({ ...shape, ordered: true }), baseline: { ...row, ...pulling(shape) } };
}

function publishing(shape: Shape): Pick<Workload, "brokers" | "prepare"> {
  return {
    brokers: shape.replicas,
    async prepare({ servers, manager, stream, messages }) {
      const subject = stream.toLowerCase();
      const subjects = [shape.keys ? `${subject}.*` : subject];
      const config = { name: stream, subjects, storage: StorageType.File, num_replicas: shape.replicas };
      await retrying(() => manager.streams.add(config));
      const port = await retrying(async () => leaderPort(servers, (await manager.streams.info(stream)).cluster));
      return async () => {
        const latenciesMs = await publishAll(port, { ...shape, stream, subject, messages });
        assert.equal((await manager.streams.info(stream)).state.messages, messages, "messages in the stream");
        return latenciesMs;
      };
    },
  };
}

function pulling(shape: Shape): Pick<Workload, "brokers" | "prepare"> {
  return {
    brokers: shape.replicas,
    async prepare(setting) {
      const { servers, manager, stream, messages } = setting;
      const fill = await publishing(shape).prepare(setting);
      await fill();
      const consumer = "reader";
      // Far above the window, so that acks on their way never hold a pull back.
      const config = { durable_name: consumer, ack_policy: AckPolicy.Explicit, max_ack_pending: 64 * shape.inFlight };
      const order = shape.ordered ? { metadata: { "millrace.order_by": "subject" } } : {};
      await manager.consumers.add(stream, { ...config, ...order });
      const info = () => manager.consumers.info(stream, consumer);
      const port = await retrying(async () => leaderPort(servers, (await info()).cluster));
      return async () => {
        await pullAll(port, { ...shape, stream, consumer, messages });
        await retrying(async () => assert.equal((await info()).ack_floor.stream_seq, messages, "the ack floor"));
        return [];
      };
    },
  };
}

/** A lone server's group has no leader to name. In a cluster, this throws until every follower is current. */
function leaderPort(servers: Servers, group: ClusterInfo | undefined): number {
  if (servers.all.length === 1) return servers.all[0].port;
  assert(
    group?.replicas?.every((follower) => follower.current),
    "a follower is behind",
  );
  return servers.named(group?.leader).port;
}

export async function retrying<Result>(attempt: () => Promise<Result>): Promise<Result> {
  const deadline = performance.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (performance.now() > deadline) throw error;
      await delay(2);
    }
  }
}
