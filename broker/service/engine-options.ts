import type { Logger } from "pino";
import type { BrokerIdentity, Peers } from "../cluster/peers.ts";
import type { Host } from "../host/host.ts";
import type { SinkFactory } from "../model/outputs.ts";
import type { SubjectSpaces } from "../routing/subject-space.ts";

export interface EngineOptions {
  host: Host;
  logger: Logger;
  identity: BrokerIdentity;
  peers: Peers;
  spaces: SubjectSpaces;
  sinks: SinkFactory;
  directory: string;
  clusterName: string;
  /** Whether empty brokers may found a cluster, as opposed to only joining one. */
  mayFound: boolean;
  maxMemoryBytes: number;
  maxStorageBytes: number;
  segmentBytes: number;
  cacheBytes: number;
  /** Called when a write or a sync has failed, after which nothing on this broker can be vouched for. */
  failed(error: Error): void;
}
