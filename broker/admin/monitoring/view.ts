import type { Config } from "../../config/config.ts";
import type { Address } from "../../model/address.ts";
import type { ClientReport, Endpoints, RouteReport, TrafficTotals } from "../../model/connections.ts";
import type { ConsumerInfo, StreamInfo } from "../../model/info.ts";
import type { StreamService } from "../../service/streams.ts";

/** What the monitoring endpoints see of a broker, for one request. */
export interface BrokerView {
  id: string;
  name: string;
  versions: { nats: string; millrace: string; runtime: string };
  config: Config;
  startMs: number;
  configLoadMs: number;
  addresses: { client: Address; admin?: Address; health?: Address; cluster?: Address; websocket?: Address };
  /** What clients are told. */
  endpoints: Endpoints;
  counters: Record<"connections" | "totalConnections" | "subscriptions" | "slowConsumers" | "staleConnections", number>;
  clientTraffic(): TrafficTotals;
  routeTraffic(): TrafficTotals;
  /** The open connections and those that closed last. */
  clients(): ClientReport[];
  routes(): RouteReport[];
  /** Undefined when JetStream is off. */
  jetStream: JetStreamView | undefined;
}

export interface JetStreamView {
  streams: StreamService;
  directory: string;
  maxMemoryBytes: number;
  maxStorageBytes: number;
  /** Requests that this broker answered. */
  api(): { level: number; total: number; errors: number };
  /** As the JetStream API writes them. */
  describeStream(
    info: StreamInfo,
  ): Partial<Record<"created" | "config" | "state" | "cluster" | "mirror" | "sources", unknown>>;
  describeConsumer(info: ConsumerInfo): object;
}
