import type { Logger } from "pino";
import type { ClusterSettings } from "../cluster/parts.ts";
import type { ScrubPace } from "../cluster/scrubber.ts";
import type { Host } from "../host/host.ts";

export interface EngineOptions extends ClusterSettings {
  host: Host;
  logger: Logger;
  cacheBytes: number;
  scrubPace: ScrubPace;
  /** Called when a write or a sync has failed, after which nothing on this broker can be vouched for. */
  failed: (error: Error) => void;
}
