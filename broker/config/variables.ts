import type { GivenSettings } from "./given-settings.ts";
import type { OptionPath } from "./options.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

const PREFIX = "MILLRACE_";

/** Each is read as `MILLRACE_<name>`. */
export const VARIABLES: ReadonlyMap<string, OptionPath> = new Map(
  Object.entries({
    SERVER_NAME: "server_name",
    SERVER_TAGS: "server_tags",
    LOG_LEVEL: "log_level",
    LOG_FORMAT: "log_format",
    LOG_FILE: "log_file",
    PID_FILE: "pid_file",
    PORTS_FILE_DIR: "ports_file_dir",
    WATCH_CONFIG: "watch_config",
    LAME_DUCK_ON_TERM: "lame_duck_on_term",
    MAINTENANCE: "maintenance",
    HOST: "host",
    PORT: "port",
    CLIENT_ADVERTISE: "client_advertise",
    USER: "authorization.user",
    PASSWORD: "authorization.password",
    TOKEN: "authorization.token",
    AUTH_TIMEOUT: "authorization.timeout",
    MAX_PAYLOAD: "max_payload",
    MAX_CONTROL_LINE: "max_control_line",
    MAX_CONNECTIONS: "max_connections",
    MAX_SUBSCRIPTIONS: "max_subscriptions",
    MAX_SUBSCRIPTION_TOKENS: "max_subscription_tokens",
    MAX_SUBSCRIPTION_MEMORY: "max_subscription_memory",
    MAX_PENDING: "max_pending",
    MAX_BUFFERED: "max_buffered",
    PING_INTERVAL: "ping_interval",
    PING_MAX: "ping_max",
    WRITE_DEADLINE: "write_deadline",
    LAME_DUCK_GRACE_PERIOD: "lame_duck_grace_period",
    LAME_DUCK_DURATION: "lame_duck_duration",
    HTTP_PORT: "http_port",
    HTTPS_PORT: "https_port",
    ADMIN_TOKEN: "admin_token",
    OPEN_MONITORING: "open_monitoring",
    TLS_CERT_FILE: "tls.cert_file",
    TLS_KEY_FILE: "tls.key_file",
    TLS_CA_FILE: "tls.ca_file",
    CLUSTER: "cluster.listen",
    CLUSTER_NAME: "cluster.name",
    CLUSTER_ADVERTISE: "cluster.advertise",
    CLUSTER_SECRET: "cluster.secret",
    NO_ADVERTISE: "cluster.no_advertise",
    ROUTES: "cluster.routes",
    MAY_FOUND: "cluster.may_found",
    REBUILD_AFTER: "cluster.rebuild_after",
    BALANCE: "cluster.balance",
    JETSTREAM: "jetstream.enabled",
    STORE_DIR: "jetstream.store_dir",
    DOMAIN: "jetstream.domain",
    REMOTES: "jetstream.remotes",
    MAX_MEMORY_STORE: "jetstream.max_memory_store",
    MAX_FILE_STORE: "jetstream.max_file_store",
    SEGMENT_SIZE: "jetstream.segment_size",
    CACHE_SIZE: "jetstream.cache_size",
  } satisfies Record<string, OptionPath>),
);

/** Taking one of these for unset because it is empty would leave a door open. */
const SECRETS = new Set(["USER", "PASSWORD", "TOKEN", "CLUSTER_SECRET"]);

export function addVariables(
  settings: GivenSettings,
  environment: Environment,
  places: ReadonlyMap<string, string>,
): void {
  for (const [variable, text] of Object.entries(environment)) {
    if (!variable.toUpperCase().startsWith(PREFIX) || text === undefined) continue;
    if (isServiceLink(variable, text, environment)) continue;
    const source = places.has(variable) ? `${places.get(variable)}: ${variable}` : variable;
    const name = variable.slice(PREFIX.length);
    const path = variable.startsWith(PREFIX) ? VARIABLES.get(name) : undefined;
    if (!path) settings.warn({ source }, "is ignored: it is not a known variable");
    else if (text !== "" || SECRETS.has(name)) settings.add(path, { kind: "scalar", source, text });
  }
}

/** Kubernetes describes each Service of a pod's namespace in variables, so one named `millrace` sets `MILLRACE_PORT`. */
function isServiceLink(name: string, text: string, environment: Environment): boolean {
  const link = /^(.+?)_(?:SERVICE_HOST|SERVICE_PORT(?:_.+)?|PORT_\d+_[A-Z_]+|(PORT))$/.exec(name);
  if (!link || environment[`${link[1]}_SERVICE_HOST`] === undefined) return false;
  return link[2] === undefined || text.includes("://");
}
