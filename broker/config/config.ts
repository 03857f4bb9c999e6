import type { AccountDefinition, SubjectMapping } from "../model/account.ts";
import type { Address } from "../model/address.ts";
import type { Logins } from "../model/permissions.ts";
import type { ClientTlsConfig, TlsConfig } from "./tls-config.ts";

export interface ClusterConfig {
  name: string;
  listen: Address;
  /** Where other brokers reach this one, when not at `listen`. */
  advertise?: Address;
  routes: Address[];
  /** Whether clients are told where the other brokers are. */
  advertiseToClients: boolean;
  /** Shared by the brokers, which prove to each other that they know it. Empty admits any broker of that name. */
  secret: string;
  /** What other brokers may prove instead, while the secret is being replaced. */
  acceptedSecrets?: string[];
  tls?: TlsConfig;
  /** Whether empty brokers may found a cluster, as opposed to only joining one. */
  mayFound: boolean;
  /** After this long away, a broker's replicas are rebuilt on the others. Undefined waits for it. */
  rebuildAfterMs?: number;
  /** Whether replicas and leaders are moved so that every broker has its share. */
  balance?: boolean;
}

export interface StreamsConfig {
  directory: string;
  /** The API is also served under `$JS.<domain>.API`, and its replies name the domain. */
  domain?: string;
  /** Undefined takes three quarters of what the machine has. */
  maxMemoryBytes?: number;
  maxStorageBytes?: number;
  segmentBytes: number;
  /** For blocks of messages read from disk, across all streams. Undefined for a share of the memory. */
  cacheBytes?: number;
  /** The hosts that mirrors and sources may dial. Undefined allows none. */
  remotes?: string[];
}

export interface ClientsConfig extends Logins {
  listen: Address;
  /** Where clients reach this broker, when not at `listen`. A port of 0 is the one that it listens on. */
  advertise?: Address;
  tls?: ClientTlsConfig;
  maxPayloadBytes: number;
  maxControlLineBytes: number;
  maxConnections: number;
  /** Of one connection; Infinity for no limit. */
  maxSubscriptions: number;
  maxSubscriptionTokens: number;
  /** What the subscriptions of all connections may take. */
  maxSubscriptionBytes: number;
  /** A subscriber with more than this unsent is disconnected. */
  maxPendingBytes: number;
  /** Past this much unsent and half read on all connections, those that hold the most are disconnected. */
  maxBufferedBytes: number;
  pingIntervalMs: number;
  maxPingsUnanswered: number;
  authTimeoutMs: number;
  /** A subscriber that has a backlog and takes none of it for this long is disconnected. */
  writeDeadlineMs: number;
  /** In lame-duck mode, how long clients have to leave by themselves. */
  lameDuckGraceMs: number;
  /** By when the rest have been disconnected, one after another. It includes the grace period. */
  lameDuckDurationMs: number;
}

export interface WebSocketConfig {
  listen: Address;
  /** Like `ClientsConfig.advertise`. */
  advertise?: Address;
  tls?: TlsConfig;
  compression: boolean;
  /** Whether a browser's page must come from the host and port that it connects to. */
  sameOrigin: boolean;
  /** URLs that a browser's page may come from. Empty allows any. */
  allowedOrigins: string[];
  handshakeTimeoutMs: number;
}

export interface AmqpConfig {
  listen: Address;
  /** Of a body. */
  maxMessageBytes: number;
}

export type { SubjectMapping };

/** What is shown without the admin token: metrics that name nothing, all metrics, or the monitoring pages too. */
export type OpenMonitoring = "totals" | "metrics" | "all";

export interface AdminConfig {
  listen: Address;
  tls?: TlsConfig;
  /** A plain port for health and metrics, beside an encrypted `listen`. */
  healthListen?: Address;
  /** Undefined is `totals` where clients need credentials, and otherwise `all`. */
  openMonitoring?: OpenMonitoring;
  /** Also taken, while the token is being replaced. */
  acceptedTokens?: string[];
  /** The bearer token of `/admin`. Undefined turns those routes off. */
  token?: string;
}

/** Everything that one broker is started with. */
export interface Config {
  /** Any name for this version of the config, by which the admin API shows that a reload has taken place. */
  revision?: string;
  /** Undefined uses the broker's id. */
  serverName?: string;
  tags: string[];
  logLevel: "trace" | "debug" | "info" | "warn" | "error";
  clients: ClientsConfig;
  websocket?: WebSocketConfig;
  amqp?: AmqpConfig;
  /** Of the default account. */
  mappings: SubjectMapping[];
  /** Beside the default account. */
  accounts?: AccountDefinition[];
  systemAccount?: string;
  admin?: AdminConfig;
  /** Undefined is a lone broker. */
  cluster?: ClusterConfig;
  /** Undefined turns JetStream off. */
  streams?: StreamsConfig;
}
