import type { V1ResourceRequirements } from "@kubernetes/client-node";
import { z } from "zod";
import { nanosToMs } from "../../broker/model/nanos.ts";
import { clusterSettings, type ClusterSettings } from "../../crds/broker-cluster.ts";
import type { PodOverrides, ServiceOverrides } from "../../crds/overrides.ts";
import type { TlsSettings } from "../../crds/tls.ts";
import { bytesIfSet, durationNanos, sizeBytes } from "../../crds/units.ts";
import type { Volume } from "./survey.ts";

const { minBrokers, maxBrokers, image, storage } = clusterSettings.shape;

/** The chart's values for what a BrokerCluster leaves unset. */
export const clusterDefaults = clusterSettings.extend({
  minBrokers: minBrokers.unwrap(),
  maxBrokers: maxBrokers.unwrap(),
  image: image.unwrap(),
  imagePullPolicy: z.enum(["Always", "IfNotPresent", "Never"]),
  storage: storage.unwrap().required({ size: true }),
});

export type ClusterDefaults = z.infer<typeof clusterDefaults>;
export type Storage = ClusterDefaults["storage"];

export interface BrokerSettings {
  minBrokers: number;
  maxBrokers: number;
  image: string;
  imagePullPolicy: string;
  allowAnonymous: boolean;
  storage: Storage;
  resources: V1ResourceRequirements;
  /** 0 for never. */
  healAfterMs: number;
  pod: PodOverrides;
  service: ServiceOverrides;
  tls: TlsSettings;
  /** Set when the port is open. */
  amqp?: { maxMessageBytes?: number };
  logLevel?: string;
  openMonitoring?: string;
  maxPayloadBytes?: number;
  maxConnections?: number;
  maxSubscriptions?: number;
  remotes?: string[];
  /** Unset, it follows the volumes: see `fileStoreBytes`. */
  maxFileStoreBytes?: number;
  maxMemoryStoreBytes?: number;
  cacheBytes?: number;
  heapMiB?: number;
}

const MIB = 1024 * 1024;
const HEAL_AFTER = "5m";

/** The rest is for the file system itself, indexes and compaction. */
const VOLUME_SHARE_OF_STREAMS = 0.9;
const MEMORY_SHARE_OF_STREAMS = 1 / 4;
const MEMORY_SHARE_OF_CACHE = 1 / 16;
/** Messages and buffers lie outside the heap. Node alone would let it grow to most of the limit before it collects hard. */
const MEMORY_SHARE_OF_HEAP = 1 / 2;

export function resolveSettings(spec: ClusterSettings, defaults: ClusterDefaults): BrokerSettings {
  const resources = spec.resources ?? defaults.resources ?? {};
  const config = { ...defaults.config, ...spec.config };
  const amqp = { ...defaults.amqp, ...spec.amqp };
  const limitBytes = bytesIfSet(resources.limits?.memory);
  const memoryBytes = limitBytes ?? bytesIfSet(resources.requests?.memory);
  // A bound in the spec wins over a default that contradicts it.
  const fewest = spec.minBrokers ?? Math.min(defaults.minBrokers, spec.maxBrokers ?? Infinity);
  return {
    minBrokers: fewest,
    maxBrokers: Math.max(fewest, spec.maxBrokers ?? defaults.maxBrokers),
    image: spec.image ?? defaults.image,
    imagePullPolicy: defaults.imagePullPolicy,
    allowAnonymous: spec.allowAnonymous ?? defaults.allowAnonymous ?? false,
    storage: { ...defaults.storage, ...spec.storage },
    resources: { requests: quantities(resources.requests), limits: quantities(resources.limits) },
    healAfterMs: Math.ceil(nanosToMs(durationNanos(spec.healAfter ?? defaults.healAfter ?? HEAL_AFTER))),
    pod: { ...defaults.pod, ...spec.pod },
    service: { ...defaults.service, ...spec.service },
    tls: { ...defaults.tls, ...spec.tls },
    amqp: amqp.enabled ? { maxMessageBytes: bytesIfSet(amqp.maxMessageSize) } : undefined,
    logLevel: config.logLevel,
    openMonitoring: config.openMonitoring,
    maxPayloadBytes: bytesIfSet(config.maxPayload),
    maxConnections: config.maxConnections,
    maxSubscriptions: config.maxSubscriptions,
    remotes: config.remotes,
    maxFileStoreBytes: bytesIfSet(config.maxFileStore),
    maxMemoryStoreBytes: bytesIfSet(config.maxMemoryStore) ?? shareOf(memoryBytes, MEMORY_SHARE_OF_STREAMS),
    cacheBytes: bytesIfSet(config.cacheSize) ?? shareOf(limitBytes, MEMORY_SHARE_OF_CACHE),
    heapMiB: shareOf(limitBytes, MEMORY_SHARE_OF_HEAP / MIB),
  };
}

/** What file streams may take on each broker, given the volumes that exist or else the size that is asked for. */
export function fileStoreBytes(
  { maxFileStoreBytes, storage }: BrokerSettings,
  volumes: readonly Volume[] = [],
): number {
  // The largest, since a new broker's claim begins at the cluster's first size, and must not lower the others' limit.
  const grownBytes = Math.max(
    0,
    ...volumes.map(({ capacityBytes = 0, requestedBytes }) => Math.min(capacityBytes, requestedBytes)),
  );
  return maxFileStoreBytes ?? Math.floor((grownBytes || sizeBytes(storage.size)) * VOLUME_SHARE_OF_STREAMS);
}

function shareOf(bytes: number | undefined, share: number): number | undefined {
  return bytes ? Math.floor(bytes * share) : undefined;
}

function quantities(amounts: Record<string, string | number> | undefined): Record<string, string> | undefined {
  return amounts && Object.fromEntries(Object.entries(amounts).map(([name, amount]) => [name, String(amount)]));
}
