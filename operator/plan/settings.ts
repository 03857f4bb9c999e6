import type { V1ResourceRequirements } from "@kubernetes/client-node";
import { z } from "zod";
import { clusterSettings, type ClusterSettings } from "../../crds/broker-cluster.ts";
import { bytesIfSet, sizeBytes } from "../../crds/units.ts";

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
  logLevel?: string;
  maxPayloadBytes?: number;
  maxFileStoreBytes: number;
  maxMemoryStoreBytes?: number;
}

/** The rest is for the file system itself, indexes and compaction. */
const VOLUME_SHARE_OF_STREAMS = 0.9;
const MEMORY_SHARE_OF_STREAMS = 0.25;

/** `existing` is what a running cluster's claims were made with, which a change to the chart's values cannot alter. */
export function resolveSettings(spec: ClusterSettings, defaults: ClusterDefaults, existing?: Storage): BrokerSettings {
  const volume = existing ?? { ...defaults.storage, ...spec.storage };
  const resources = spec.resources ?? defaults.resources ?? {};
  const config = { ...defaults.config, ...spec.config };
  const memoryBytes = bytesIfSet(resources.limits?.memory ?? resources.requests?.memory);
  // A bound in the spec wins over a default that contradicts it.
  const fewest = spec.minBrokers ?? Math.min(defaults.minBrokers, spec.maxBrokers ?? Infinity);
  return {
    minBrokers: fewest,
    maxBrokers: Math.max(fewest, spec.maxBrokers ?? defaults.maxBrokers),
    image: spec.image ?? defaults.image,
    imagePullPolicy: defaults.imagePullPolicy,
    allowAnonymous: spec.allowAnonymous ?? defaults.allowAnonymous ?? false,
    storage: volume,
    resources: { requests: quantities(resources.requests), limits: quantities(resources.limits) },
    logLevel: config.logLevel,
    maxPayloadBytes: bytesIfSet(config.maxPayload),
    maxFileStoreBytes: bytesIfSet(config.maxFileStore) ?? Math.floor(sizeBytes(volume.size) * VOLUME_SHARE_OF_STREAMS),
    maxMemoryStoreBytes:
      bytesIfSet(config.maxMemoryStore) ?? (memoryBytes && Math.floor(memoryBytes * MEMORY_SHARE_OF_STREAMS)),
  };
}

function quantities(amounts: Record<string, string | number> | undefined): Record<string, string> | undefined {
  return amounts && Object.fromEntries(Object.entries(amounts).map(([name, amount]) => [name, String(amount)]));
}
