import type { Address } from "../model/address.ts";

export interface ClusterConfig {
  name: string;
  listen: Address;
  /** Where other brokers reach this one, when not at `listen`. */
  advertise?: Address;
  routes: Address[];
  /** Shared by the brokers, which prove to each other that they know it. Empty admits any broker of that name. */
  secret: string;
  /** Whether empty brokers may found a cluster, as opposed to only joining one. */
  mayFound: boolean;
}

export interface StreamsConfig {
  directory: string;
  /** Undefined takes three quarters of what the machine has. */
  maxMemoryBytes?: number;
  maxStorageBytes?: number;
  segmentBytes: number;
  /** For blocks of messages read from disk, across all streams. */
  cacheBytes: number;
}

export interface ClientsConfig {
  listen: Address;
  /** Undefined admits everyone. */
  credentials?: { user: string; password: string };
  maxPayloadBytes: number;
  maxControlLineBytes: number;
  maxConnections: number;
  /** A subscriber with more than this unsent is disconnected. */
  maxPendingBytes: number;
  pingIntervalMs: number;
  maxPingsUnanswered: number;
  authTimeoutMs: number;
}

export interface AdminConfig {
  listen: Address;
  /** The bearer token of `/admin`. Undefined turns those routes off. */
  token?: string;
}

/** Everything that one broker is started with. */
export interface Config {
  /** Undefined uses the broker's id. */
  serverName?: string;
  tags: string[];
  logLevel: "trace" | "debug" | "info" | "warn" | "error";
  clients: ClientsConfig;
  admin?: AdminConfig;
  /** Undefined is a lone broker. */
  cluster?: ClusterConfig;
  /** Undefined turns JetStream off. */
  streams?: StreamsConfig;
}
