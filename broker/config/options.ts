import type { AccountDefinition } from "../model/account.ts";
import type { Address } from "../model/address.ts";
import type { GivenJwt, Permissions, Trust, User } from "../model/permissions.ts";
import { isHostRule } from "../model/remotes.ts";
import { readAccounts } from "./accounts.ts";
import { advertisedAddress, host, listenAddress, port, route, type Route } from "./addresses.ts";
import type { Config, OpenMonitoring, SubjectMapping } from "./config.ts";
import { readOperators, readPreload } from "./jwts.ts";
import { mappings } from "./mappings.ts";
import { readPermissions } from "./permissions.ts";
import {
  boolean,
  count,
  durationMs,
  expected,
  isFalse,
  isUnlimited,
  list,
  oneOf,
  size,
  text,
  word,
} from "./readers.ts";
import { TLS_OPTIONS, type TlsSettings } from "./tls-options.ts";
import { readPassword } from "./users.ts";
import { refuse, type Value } from "./value.ts";

const KIB = 1024;
const MIB = 1024 * KIB;
/** The most that nats-server's option takes. */
export const MAX_SUBSCRIPTION_TOKENS = 255;

export type LogFormat = "pretty" | "json" | "nats";

/** What options say, flat so that a later source overrides an earlier one field by field. Ports are as given. */
export interface Settings extends TlsSettings {
  serverName: string;
  tags: string[];
  logLevel: Config["logLevel"];
  debug: boolean;
  trace: boolean;
  logFormat: LogFormat;
  logFile: string;
  pidFile: string;
  portsFileDirectory: string;
  watchConfig: boolean;
  lameDuckOnTerm: boolean;
  maintenance: string[];
  revision: string;

  host: string;
  port: number;
  advertise: Address;
  user: string;
  password: string;
  token: string;
  accounts: AccountDefinition[];
  systemAccount: string;
  /** Those inside `accounts`. */
  accountUsers: User[];
  /** Read once `defaultPermissions` is known. */
  users: Value;
  defaultPermissions: Permissions;
  noAuthUser: string;
  operators: GivenJwt[];
  resolver: Value;
  preloaded: Trust["preloaded"];
  authTimeoutMs: number;
  maxPayloadBytes: number;
  maxControlLineBytes: number;
  maxConnections: number;
  maxSubscriptions: number;
  maxSubscriptionTokens: number;
  maxSubscriptionBytes: number;
  maxPendingBytes: number;
  maxBufferedBytes: number;
  pingIntervalMs: number;
  maxPingsUnanswered: number;
  writeDeadlineMs: number;
  lameDuckGraceMs: number;
  lameDuckDurationMs: number;
  mappings: SubjectMapping[];

  adminHost: string;
  adminPort: number;
  httpsHost: string;
  httpsPort: number;
  adminToken: string;
  acceptedAdminTokens: string[];
  openMonitoring: OpenMonitoring;
  allowNonTls: boolean;

  websocketHost: string;
  websocketPort: number;
  websocketAdvertise: Address;
  websocketPlain: boolean;
  websocketCompression: boolean;
  websocketSameOrigin: boolean;
  websocketOrigins: string[];
  websocketHandshakeMs: number;

  amqpHost: string;
  amqpPort: number;
  amqpMaxMessageBytes: number;

  clusterName: string;
  clusterHost: string;
  clusterPort: number;
  clusterAdvertise: Address;
  clusterNoAdvertise: boolean;
  clusterUser: string;
  clusterPassword: string;
  clusterSecret: string;
  acceptedSecrets: string[];
  routes: Route[];
  mayFound: boolean;
  rebuildAfterMs: number;
  balance: boolean;

  jetStream: boolean;
  storeDirectory: string;
  domain: string;
  remotes: string[];
  maxMemoryBytes: number | undefined;
  maxStorageBytes: number | undefined;
  segmentBytes: number;
  cacheBytes: number;
}

/** Every option by its path in a config file. Flags and variables are other names for these. */
export const OPTIONS = {
  server_name: (value) => ({ serverName: word(value) }),
  server_tags: (value) => ({ tags: list(value).map((tag) => text(tag).toLowerCase()) }),
  log_level: (value) => ({
    logLevel: oneOf(value, ["trace", "debug", "info", "warn", "error"]),
    debug: false,
    trace: false,
  }),
  debug: (value) => ({ debug: boolean(value) }),
  trace: (value) => ({ trace: boolean(value) }),
  log_format: (value) => ({ logFormat: oneOf(value, ["pretty", "json", "nats"]) }),
  log_file: (value) => ({ logFile: text(value) }),
  pid_file: (value) => ({ pidFile: text(value) }),
  ports_file_dir: (value) => ({ portsFileDirectory: text(value) }),
  watch_config: (value) => ({ watchConfig: boolean(value) }),
  config_revision: (value) => ({ revision: word(value) }),
  lame_duck_on_term: (value) => ({ lameDuckOnTerm: boolean(value) }),
  maintenance: (value) => ({ maintenance: list(value).map(word) }),

  listen: (value) => listenAddress(value),
  host: (value) => ({ host: host(value) }),
  port: (value) => ({ port: port(value) }),
  client_advertise: (value) => ({ advertise: advertisedAddress(value) }),
  "authorization.user": (value) => ({ user: text(value) }),
  "authorization.password": (value) => ({ password: readPassword(value) }),
  "authorization.token": (value) => ({ token: readPassword(value) }),
  "authorization.users": (value) => ({ users: value }),
  "authorization.default_permissions": (value) => ({ defaultPermissions: readPermissions(value) }),
  no_auth_user: (value) => ({ noAuthUser: text(value) }),
  operator: (value) => ({ operators: readOperators(value) }),
  resolver: (value) => ({ resolver: value }),
  resolver_preload: (value) => ({ preloaded: readPreload(value) }),
  "authorization.timeout": (value) => ({ authTimeoutMs: durationMs(value) }),
  max_payload: (value) => ({ maxPayloadBytes: size(value, { least: 0, most: 64 * MIB }) }),
  max_control_line: (value) => ({ maxControlLineBytes: size(value, { least: 0, most: MIB }) }),
  max_connections: (value) => ({ maxConnections: count(value) }),
  max_subscriptions: (value) => ({ maxSubscriptions: isUnlimited(value) ? 0 : count(value) }),
  max_subscription_tokens: (value) => ({ maxSubscriptionTokens: tokenLimit(value) }),
  max_subscription_memory: (value) => ({ maxSubscriptionBytes: size(value) }),
  max_pending: (value) => ({ maxPendingBytes: size(value) }),
  max_buffered: (value) => ({ maxBufferedBytes: size(value) }),
  ping_interval: (value) => ({ pingIntervalMs: durationMs(value) }),
  ping_max: (value) => ({ maxPingsUnanswered: count(value) }),
  write_deadline: (value) => ({ writeDeadlineMs: durationMs(value) }),
  lame_duck_grace_period: (value) => ({ lameDuckGraceMs: durationMs(value) }),
  lame_duck_duration: (value) => ({ lameDuckDurationMs: durationMs(value) }),
  accounts: readAccounts,
  system_account: (value) => ({ systemAccount: word(value) }),
  mappings: (value) => ({ mappings: mappings(value) }),

  http: (value) => listening(value, (adminHost, adminPort) => ({ adminHost, adminPort })),
  http_port: (value) => ({ adminPort: port(value) }),
  https: (value) => listening(value, (httpsHost, httpsPort) => ({ httpsHost, httpsPort })),
  https_port: (value) => ({ httpsPort: port(value) }),
  admin_token: (value) => ({ adminToken: text(value) }),
  accepted_admin_tokens: (value) => ({ acceptedAdminTokens: list(value).map(text) }),
  open_monitoring: (value) => ({ openMonitoring: oneOf(value, ["totals", "metrics", "all"]) }),

  ...TLS_OPTIONS,
  allow_non_tls: (value) => ({ allowNonTls: boolean(value) }),

  "websocket.listen": (value) => listening(value, (websocketHost, websocketPort) => ({ websocketHost, websocketPort })),
  "websocket.host": (value) => ({ websocketHost: host(value) }),
  "websocket.port": (value) => ({ websocketPort: port(value) }),
  "websocket.advertise": (value) => ({ websocketAdvertise: advertisedAddress(value) }),
  "websocket.no_tls": (value) => ({ websocketPlain: boolean(value) }),
  "websocket.compression": (value) => ({ websocketCompression: boolean(value) }),
  "websocket.same_origin": (value) => ({ websocketSameOrigin: boolean(value) }),
  "websocket.allowed_origins": (value) => ({ websocketOrigins: list(value).map(origin) }),
  "websocket.handshake_timeout": (value) => ({ websocketHandshakeMs: durationMs(value) }),

  "amqp.listen": (value) => listening(value, (amqpHost, amqpPort) => ({ amqpHost, amqpPort })),
  "amqp.host": (value) => ({ amqpHost: host(value) }),
  "amqp.port": (value) => ({ amqpPort: port(value) }),
  "amqp.max_message_size": (value) => ({ amqpMaxMessageBytes: size(value, { least: 0, most: 64 * MIB }) }),

  "cluster.name": (value) => ({ clusterName: word(value) }),
  "cluster.listen": clusterListener,
  "cluster.host": (value) => ({ clusterHost: host(value) }),
  "cluster.port": (value) => ({ clusterPort: port(value) }),
  "cluster.advertise": (value) => ({ clusterAdvertise: advertisedAddress(value) }),
  "cluster.no_advertise": (value) => ({ clusterNoAdvertise: boolean(value) }),
  "cluster.authorization.user": (value) => ({ clusterUser: text(value) }),
  "cluster.authorization.password": (value) => ({ clusterPassword: secret(value) }),
  "cluster.secret": (value) => ({ clusterSecret: text(value) }),
  "cluster.accepted_secrets": (value) => ({ acceptedSecrets: list(value).map(text) }),
  "cluster.routes": (value) => ({ routes: list(value).map(routeToDial) }),
  "cluster.may_found": (value) => ({ mayFound: boolean(value) }),
  "cluster.rebuild_after": (value) => ({ rebuildAfterMs: isFalse(value) ? 0 : durationMs(value) }),
  "cluster.balance": (value) => ({ balance: boolean(value) }),

  "jetstream.enabled": (value) => ({ jetStream: boolean(value) }),
  "jetstream.store_dir": (value) => ({ storeDirectory: text(value) }),
  "jetstream.domain": (value) => ({ domain: subjectToken(value) }),
  "jetstream.remotes": (value) => ({ remotes: list(value).map(hostRule) }),
  "jetstream.max_memory_store": (value) => ({ maxMemoryBytes: isUnlimited(value) ? undefined : size(value) }),
  "jetstream.max_file_store": (value) => ({ maxStorageBytes: isUnlimited(value) ? undefined : size(value) }),
  "jetstream.segment_size": (value) => ({ segmentBytes: size(value, { least: 64 * KIB, most: 1024 * MIB }) }),
  "jetstream.cache_size": (value) => ({ cacheBytes: size(value, { least: MIB, most: Number.MAX_SAFE_INTEGER }) }),
} satisfies Record<string, (value: Value) => Partial<Settings>>;

export type OptionPath = keyof typeof OPTIONS;

function tokenLimit(value: Value): number {
  return count(value) <= MAX_SUBSCRIPTION_TOKENS ? count(value) : expected(value, `at most ${MAX_SUBSCRIPTION_TOKENS}`);
}

function listening(value: Value, assign: (host: string, port: number) => Partial<Settings>): Partial<Settings> {
  const address = listenAddress(value);
  return assign(address.host, address.port);
}

function clusterListener(value: Value): Partial<Settings> {
  if (!text(value).includes("://"))
    return listening(value, (clusterHost, clusterPort) => ({ clusterHost, clusterPort }));
  const { address, login, encrypted } = route(value);
  if (encrypted) refuse(value, "takes a nats:// URL; a tls block in cluster turns TLS on");
  const listener = { clusterHost: address.host, clusterPort: address.port };
  if (login === undefined) return listener;
  const [clusterUser, ...password] = login.split(":");
  return { ...listener, clusterUser, clusterPassword: password.join(":") };
}

function routeToDial(value: Value): Route {
  const given = route(value);
  return given.address.host && given.address.port > 0 ? given : refuse(value, "needs a host and a port in every URL");
}

/** Compared as plain text, a hash would itself become the password. */
function secret(value: Value): string {
  return /^\$2[abxy]\$/.test(text(value)) ? refuse(value, "is a bcrypt hash, which is not supported") : text(value);
}

function origin(value: Value): string {
  const isWebUrl = /^https?:\/\//i.test(text(value)) && URL.canParse(text(value));
  return isWebUrl ? text(value) : expected(value, "URLs such as https://example.com");
}

function hostRule(value: Value): string {
  return isHostRule(text(value))
    ? text(value)
    : expected(value, "HOST or HOST:PORT, where HOST may be * or begin with *.");
}

function subjectToken(value: Value): string {
  return /[.*>]/.test(word(value)) ? expected(value, "a name without ., * or >") : word(value);
}
