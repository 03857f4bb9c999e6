import type { Logger } from "pino";
import type { ClusterSettings } from "../cluster/parts.ts";
import type { Host } from "../host/host.ts";

export interface EngineOptions extends ClusterSettings {
  host: Host;
  logger: Logger;
  cacheBytes: number;
  /** Called when a write or a sync has failed, after which nothing on this broker can be vouched for. */
  failed: (error: Error) => void;
}
