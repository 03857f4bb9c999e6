import type { Logger } from "pino";
import type { JetStreamView } from "../admin/monitoring/view.ts";
import type { BrokerIdentity, Peers } from "../cluster/peers.ts";
import type { ClusterConfig, StreamsConfig } from "../config/config.ts";
import { StartupError } from "../model/errors.ts";
import type { Router } from "../routing/router.ts";
import type { StreamService } from "../service/streams.ts";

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
  engine: StreamService & { handOver(): Promise<void>; close(): Promise<void> };
}

const UNSUPPORTED = "This build has no stream engine; turn JetStream off.";

export function readBrokerId(_config: StreamsConfig): Promise<string> {
  return Promise.reject(new StartupError(UNSUPPORTED));
}

export function startStreams(_options: StreamsOptions): Promise<RunningStreams> {
  return Promise.reject(new StartupError(UNSUPPORTED));
}
