import { totalmem } from "node:os";
import { getHeapStatistics } from "node:v8";
import type { Address } from "../model/address.ts";
import { needsLogin } from "../model/permissions.ts";
import { ANY_PORT } from "./addresses.ts";
import { adminTls, clientTls, clusterTls, websocketTls } from "./build-tls.ts";
import type {
  AdminConfig,
  AmqpConfig,
  ClientsConfig,
  ClusterConfig,
  Config,
  StreamsConfig,
  WebSocketConfig,
} from "./config.ts";
import type { GivenSettings } from "./given-settings.ts";
import { logins } from "./logins.ts";
import { MAX_SUBSCRIPTION_TOKENS, type Settings } from "./options.ts";
import { refuse } from "./value.ts";

const MIB = 1024 * 1024;
const EVERY_INTERFACE = "0.0.0.0";

/** What differs between `millrace serve` and the program under the name `nats-server`. */
export interface Defaults {
  jetStream: boolean;
  storeDirectory: string;
  openMonitoring?: AdminConfig["openMonitoring"];
}

/** Fills in the defaults and checks the settings that depend on each other. As in nats-server, 0 means the default. */
export function buildConfig(given: GivenSettings, defaults: Defaults): Config {
  const { values } = given;
  const clientsConfig = clients(given);
  return {
    revision: values.revision,
    serverName: values.serverName,
    tags: values.tags ?? [],
    logLevel: values.trace ? "trace" : values.debug ? "debug" : (values.logLevel ?? "info"),
    clients: clientsConfig,
    websocket: websocket(given),
    amqp: amqp(given, defaults),
    mappings: values.mappings ?? [],
    admin: admin(given, defaults),
    accounts: values.accounts,
    systemAccount: values.systemAccount,
    cluster: cluster(given, needsLogin(clientsConfig)),
    streams: streams(given, defaults),
  };
}

function listener(host: string | undefined, port: number): Address {
  return { host: host || EVERY_INTERFACE, port: port === ANY_PORT ? 0 : port };
}

function withoutEffect(given: GivenSettings, fields: readonly (keyof Settings)[], reason: string): undefined {
  const field = fields.find((name) => given.values[name] !== undefined);
  if (field) given.warn(given.origin(field), `has no effect: ${reason}`);
  return undefined;
}

function clients(given: GivenSettings): ClientsConfig {
  const { values } = given;
  const maxPendingBytes = values.maxPendingBytes || 64 * MIB;
  const memoryBytes = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  const config: ClientsConfig = {
    listen: listener(values.host, values.port || 4222),
    advertise: values.advertise,
    ...logins(given),
    tls: clientTls(given),
    maxPayloadBytes: values.maxPayloadBytes || MIB,
    maxControlLineBytes: values.maxControlLineBytes || 4096,
    maxConnections: values.maxConnections || 65_536,
    maxSubscriptions: values.maxSubscriptions || Infinity,
    maxSubscriptionTokens: values.maxSubscriptionTokens || MAX_SUBSCRIPTION_TOKENS,
    maxSubscriptionBytes: values.maxSubscriptionBytes || Math.floor(getHeapStatistics().heap_size_limit / 3),
    maxPendingBytes,
    maxBufferedBytes: values.maxBufferedBytes || Math.max(2 * maxPendingBytes, Math.floor(memoryBytes / 4)),
    pingIntervalMs: values.pingIntervalMs || 120_000,
    maxPingsUnanswered: values.maxPingsUnanswered || 2,
    authTimeoutMs: values.authTimeoutMs || 2000,
    writeDeadlineMs: values.writeDeadlineMs || 10_000,
    lameDuckGraceMs: values.lameDuckGraceMs || 10_000,
    lameDuckDurationMs: values.lameDuckDurationMs || 120_000,
  };
  if (config.maxPayloadBytes > config.maxPendingBytes) {
    refuse(given.origin("maxPendingBytes"), `must be at least max_payload, which is ${config.maxPayloadBytes}`);
  }
  // A message that is half read may take twice its size.
  if (config.maxBufferedBytes < 2 * config.maxPayloadBytes) {
    refuse(given.origin("maxBufferedBytes"), `must be at least twice max_payload, which is ${config.maxPayloadBytes}`);
  }
  if (config.lameDuckGraceMs >= config.lameDuckDurationMs) {
    const field = values.lameDuckGraceMs ? "lameDuckGraceMs" : "lameDuckDurationMs";
    refuse(given.origin(field), "must leave lame_duck_grace_period shorter than lame_duck_duration");
  }
  return config;
}

function websocket(given: GivenSettings): WebSocketConfig | undefined {
  const { values } = given;
  if (!values.websocketPort) {
    return withoutEffect(
      given,
      ["websocketPlain", "websocketHost", "websocketOrigins", "websocket.tls.enabled"],
      "websocket has no port",
    );
  }
  return {
    listen: listener(values.websocketHost, values.websocketPort),
    advertise: values.websocketAdvertise,
    tls: websocketTls(given),
    compression: values.websocketCompression ?? false,
    sameOrigin: values.websocketSameOrigin ?? false,
    allowedOrigins: values.websocketOrigins ?? [],
    handshakeTimeoutMs: values.websocketHandshakeMs || 2000,
  };
}

function amqp(given: GivenSettings, defaults: Defaults): AmqpConfig | undefined {
  const { values } = given;
  if (!values.amqpPort) return withoutEffect(given, ["amqpHost", "amqpMaxMessageBytes"], "amqp has no port");
  if (!(values.jetStream ?? defaults.jetStream))
    refuse(given.origin("amqpPort"), "needs JetStream, since queues are streams");
  return {
    listen: listener(values.amqpHost || values.host, values.amqpPort),
    maxMessageBytes: values.amqpMaxMessageBytes || 16 * MIB,
  };
}

function admin(given: GivenSettings, defaults: Defaults): AdminConfig | undefined {
  const { values } = given;
  const plain = values.adminPort ? listener(values.adminHost || values.host, values.adminPort) : undefined;
  const secure = values.httpsPort ? listener(values.httpsHost || values.host, values.httpsPort) : undefined;
  const listen = secure ?? plain;
  if (!secure) withoutEffect(given, ["admin_tls.enabled"], "there is no https_port");
  if (!listen)
    return withoutEffect(given, ["adminToken", "acceptedAdminTokens", "openMonitoring"], "there is no http_port");
  if (!values.adminToken) withoutEffect(given, ["acceptedAdminTokens"], "there is no admin_token");
  return {
    listen,
    tls: secure && adminTls(given),
    healthListen: secure && plain,
    openMonitoring: values.openMonitoring ?? defaults.openMonitoring,
    token: values.adminToken,
    acceptedTokens: values.acceptedAdminTokens,
  };
}

function cluster(given: GivenSettings, hasLogins: boolean): ClusterConfig | undefined {
  const { values } = given;
  if (!values.clusterPort) {
    if (values.routes?.length)
      refuse(given.origin("routes"), "needs a cluster listener, such as --cluster nats://:6222");
    const fields = ["clusterName", "clusterAdvertise", "clusterSecret", "clusterUser", "mayFound"] as const;
    return withoutEffect(
      given,
      [...fields, "rebuildAfterMs", "balance", "acceptedSecrets", "cluster.tls.enabled"],
      "there is no cluster listener",
    );
  }
  const secret = clusterSecret(given);
  const tls = clusterTls(given);
  if (!secret && !tls && hasLogins) {
    given.warn(given.origin("clusterPort"), "admits any broker, although clients need a login; set cluster.secret");
  }
  return {
    name: values.clusterName ?? "millrace",
    listen: listener(values.clusterHost, values.clusterPort),
    advertise: values.clusterAdvertise,
    routes: (values.routes ?? []).map((route) => route.address),
    advertiseToClients: !values.clusterNoAdvertise,
    secret,
    acceptedSecrets: values.acceptedSecrets,
    tls,
    mayFound: values.mayFound ?? true,
    rebuildAfterMs: values.rebuildAfterMs || undefined,
    balance: values.balance,
  };
}

/** Brokers share one secret, so nats-server's login for routes serves as that when it is the same everywhere. */
function clusterSecret(given: GivenSettings): string {
  const { clusterSecret: secret, clusterUser: user, clusterPassword: password, routes = [] } = given.values;
  if (user !== undefined && !password) refuse(given.origin("clusterUser"), "needs a password too");
  if (user === undefined && password) refuse(given.origin("clusterPassword"), "needs a user too");
  const login = user === undefined ? undefined : `${user}:${password}`;
  if (login && secret) refuse(given.origin("clusterSecret"), "cannot be combined with a cluster user and password");
  if (routes.some((route) => route.login !== undefined && route.login !== login)) {
    refuse(given.origin("routes"), "must give the cluster listener's own user and password, which all brokers share");
  }
  return secret ?? login ?? "";
}

function streams(given: GivenSettings, defaults: Defaults): StreamsConfig | undefined {
  const { values } = given;
  if (!(values.jetStream ?? defaults.jetStream)) {
    return withoutEffect(
      given,
      ["storeDirectory", "maxMemoryBytes", "maxStorageBytes", "domain", "remotes"],
      "JetStream is off",
    );
  }
  return {
    directory: values.storeDirectory ?? defaults.storeDirectory,
    domain: values.domain,
    remotes: values.remotes,
    maxMemoryBytes: values.maxMemoryBytes,
    maxStorageBytes: values.maxStorageBytes,
    segmentBytes: values.segmentBytes ?? 32 * MIB,
    cacheBytes: values.cacheBytes,
  };
}
