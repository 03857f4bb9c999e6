import { statfs } from "node:fs/promises";
import { totalmem } from "node:os";
import type { Logger } from "pino";
import type { JetStreamView } from "../admin/monitoring/view.ts";
import { CLUSTER_VERSION } from "../catalog/version.ts";
import { TICK_MS, type BrokerIdentity, type Peers } from "../cluster/peers.ts";
import type { ClusterConfig, StreamsConfig } from "../config/config.ts";
import { reportMended } from "../group/environment.ts";
import { writeConsumerInfo, writeStreamInfo } from "../jetstream/info-json.ts";
import { serveAccounts } from "../jetstream/serve-accounts.ts";
import { createSinks } from "../jetstream/sink.ts";
import { API_LEVEL } from "../model/compatibility.ts";
import type { Router } from "../routing/router.ts";
import { loadBrokerId } from "../service/broker-id.ts";
import { Engine } from "../service/engine.ts";
import { explainFiles } from "./file-errors.ts";
import { remoteAccess } from "./remote-access.ts";
import { systemHost } from "./system-host.ts";

export interface StreamsOptions {
  config: StreamsConfig;
  cluster: ClusterConfig | undefined;
  logger: Logger;
  identity: BrokerIdentity;
  peers: Peers;
  router: Router;
  failed: (error: Error) => void;
}

export interface RunningStreams {
  view: JetStreamView;
  engine: Engine;
  /** Applies new limits of memory and storage, and of the hosts that may be dialled. */
  resize(config: StreamsConfig): Promise<void>;
}

/** Of the machine's memory and of the volume, unless the config says how much streams may use. */
const DEFAULT_SHARE = 0.75;
const CACHE_SHARE = 1 / 16;
const MAX_DEFAULT_CACHE_BYTES = 1024 * 1024 * 1024;
const SCRUB_PACE = { firstTicks: 5000 / TICK_MS, pauseTicks: 3_600_000 / TICK_MS };

export function readBrokerId({ directory }: StreamsConfig, logger: Logger): Promise<string> {
  return loadBrokerId(systemHost.disk, systemHost.random, directory, reportMended(logger)).catch(explainFiles);
}

/** Opens the streams and serves the JetStream API on them. */
export async function startStreams({ config, cluster, router, ...common }: StreamsOptions): Promise<RunningStreams> {
  const { directory, segmentBytes } = config;
  const cacheBytes = config.cacheBytes ?? Math.min(Math.floor(memoryBytes() * CACHE_SHARE), MAX_DEFAULT_CACHE_BYTES);
  const { maxMemoryBytes, maxStorageBytes } = await allowanceOf(config);
  const clusterName = cluster?.name ?? "";
  const { clock, random } = systemHost;
  const { logger, identity } = common;
  const options = { clock, random, logger, serverName: identity.name, clusterName, domain: config.domain ?? "" };
  const remotes = remoteAccess(config.remotes ?? []);
  const engine = await Engine.open({
    ...common,
    host: systemHost,
    spaces: router,
    sinks: createSinks(router, options),
    directory,
    clusterName,
    mayFound: cluster?.mayFound ?? true,
    version: CLUSTER_VERSION,
    rebuildAfterMs: cluster?.rebuildAfterMs,
    balance: cluster?.balance,
    maxMemoryBytes,
    maxStorageBytes,
    segmentBytes,
    cacheBytes,
    remotes,
    scrubPace: SCRUB_PACE,
  }).catch(explainFiles);
  const counts = serveAccounts(router, engine, options);
  const view: JetStreamView = {
    streams: engine,
    directory,
    maxMemoryBytes,
    maxStorageBytes,
    api: () => ({ level: API_LEVEL, ...counts() }),
    describeStream: (info) => writeStreamInfo(info, options),
    describeConsumer: (info) => writeConsumerInfo(info, options),
  };
  async function resize(wanted: StreamsConfig): Promise<void> {
    remotes.allowedHosts = wanted.remotes ?? [];
    Object.assign(view, await allowanceOf(wanted));
    engine.resize(view.maxMemoryBytes, view.maxStorageBytes);
  }
  return { view, engine, resize };
}

async function allowanceOf(config: StreamsConfig): Promise<{ maxMemoryBytes: number; maxStorageBytes: number }> {
  const { blocks, bsize } = await statfs(config.directory);
  return {
    maxMemoryBytes: config.maxMemoryBytes ?? Math.floor(memoryBytes() * DEFAULT_SHARE),
    maxStorageBytes: config.maxStorageBytes ?? Math.floor(blocks * bsize * DEFAULT_SHARE),
  };
}

function memoryBytes(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Infinity);
}
