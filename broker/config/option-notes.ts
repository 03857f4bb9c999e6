import type { OptionPath } from "./options.ts";

/** What docs/configuration.md says of an option, in Markdown. Its flag and its variable come from their own tables. */
export interface OptionNote {
  meaning: string;
  /** In backticks if it is a value that the option takes, and then a test holds it against the real one. */
  default?: string;
  /** Whether a reload applies it, or which part. For a single value, a test holds this against the broker's rule. */
  reloads?: true | string;
}

/** By the headings that they stand under. */
export const OPTION_NOTES: Readonly<Record<string, Partial<Record<OptionPath, OptionNote>>>> = {
  "The broker": {
    server_name: { meaning: "Unique in a cluster", default: "its id" },
    server_tags: { meaning: "What a stream's placement can ask for" },
    http_port: { meaning: "Health, metrics and [monitoring](protocol.md#monitoring), on `host`", default: "off" },
    http: { meaning: "`host` and `http_port` as `HOST:PORT`" },
    https_port: { meaning: "As `http_port`, [over TLS](tls.md#the-admin-port)", default: "off" },
    https: { meaning: "`host` and `https_port` as `HOST:PORT`" },
    admin_token: {
      meaning: "Opens the admin API on that port, for the operator and for commands",
      default: "off",
      reloads: true,
    },
    accepted_admin_tokens: {
      meaning: "Also taken, while the token is [replaced](tls.md#replacing-secrets)",
      reloads: true,
    },
    open_monitoring: { meaning: "[What is shown](monitoring.md#who-sees-what) without the token", reloads: true },
    log_level: { meaning: "`trace`, `debug`, `info`, `warn` or `error`", default: "`info`", reloads: true },
    debug: { meaning: "Short for `log_level: debug`", default: "`false`", reloads: true },
    trace: {
      meaning: "Short for `log_level: trace`, which shows every protocol line",
      default: "`false`",
      reloads: true,
    },
    log_format: { meaning: "`pretty`, `json` or `nats`; see [logs](cli.md#logs)" },
    log_file: { meaning: "Where the log goes", default: "stderr" },
    pid_file: { meaning: "Written once the broker is ready" },
    ports_file_dir: { meaning: "Where the listeners' URLs are written, as JSON, once the broker is ready" },
    watch_config: {
      meaning: "An edit to the config, an include or a certificate is a [reload](#reloading)",
      default: "`false`",
    },
    config_revision: { meaning: "Any word; the admin API shows it, and so which config is in effect", reloads: true },
    lame_duck_on_term: { meaning: "SIGTERM begins [lame-duck mode](protocol.md#lame-duck-mode)", default: "`false`" },
    maintenance: {
      meaning: "Server names. Such a broker only answers health checks, and leaves its files to `millrace store`",
    },
  },
  Clients: {
    host: { meaning: "The address to listen on. For clients, `0.0.0.0` includes IPv6", default: "`0.0.0.0`" },
    port: { meaning: "For NATS clients", default: "`4222`" },
    listen: { meaning: "`host` and `port` as `HOST:PORT`" },
    client_advertise: { meaning: "Where clients reach this broker, as `HOST[:PORT]`" },
    "authorization.user": { meaning: "With a password, one login", reloads: true },
    "authorization.password": { meaning: "Plain text or a bcrypt hash", reloads: true },
    "authorization.token": { meaning: "In place of user and password", reloads: true },
    "authorization.users": {
      meaning: "[Users](security.md#users-and-passwords). An empty list admits nobody",
      reloads: true,
    },
    "authorization.default_permissions": {
      meaning: "For those without [permissions](security.md#permissions) of their own",
      reloads: true,
    },
    no_auth_user: { meaning: "The user that a client without credentials is", reloads: true },
    operator: {
      meaning: "One or more operators' [JWTs](security.md#jwts), or their files",
      reloads: "unless added or removed",
    },
    resolver: { meaning: "`MEMORY`, or `{ type: full, dir: \u2026 }`" },
    resolver_preload: { meaning: "Accounts' JWTs by their keys", reloads: true },
    "authorization.timeout": { meaning: "Time to log in", default: "`2s`", reloads: true },
    max_payload: { meaning: "Headers and body; at most 64MB", default: "`1MB`", reloads: true },
    max_control_line: { meaning: "The longest protocol line", default: "`4KB`", reloads: true },
    max_connections: { meaning: "The most clients at once", default: "`65536`", reloads: true },
    max_subscriptions: { meaning: "Of one connection", default: "no limit", reloads: true },
    max_subscription_tokens: { meaning: "Of one filter; at most 255", default: "`255`", reloads: true },
    max_subscription_memory: {
      meaning: "For [all subscriptions](limits.md#clients)",
      default: "a third of the heap",
      reloads: true,
    },
    max_buffered: {
      meaning: "For [all connections](limits.md#clients); by default at least twice `max_pending`",
      default: "a quarter of memory",
      reloads: true,
    },
    max_pending: {
      meaning: "Unsent bytes that make a [slow consumer](protocol.md#slow-consumers)",
      default: "`64MB`",
      reloads: true,
    },
    write_deadline: { meaning: "Time without reading that makes a slow consumer", default: "`10s`", reloads: true },
    ping_interval: { meaning: "How often a client is pinged", default: "`2m`", reloads: true },
    ping_max: { meaning: "Unanswered pings before a client is dropped", default: "`2`", reloads: true },
    lame_duck_grace_period: {
      meaning: "How long [lame-duck mode](protocol.md#lame-duck-mode) waits before it closes a client",
      default: "`10s`",
      reloads: true,
    },
    lame_duck_duration: { meaning: "The time over which it closes them all", default: "`2m`", reloads: true },
    mappings: { meaning: "See [subject mappings](protocol.md#subject-mappings)", reloads: true },
    accounts: { meaning: "[Tenants](accounts.md), with their users, limits, exports and imports", reloads: true },
    system_account: {
      meaning: "The account that [watches and runs the cluster](accounts.md#the-system-account)",
      reloads: true,
    },
  },
  Streams: {
    "jetstream.enabled": { meaning: "Serves streams. Also written `jetstream: disabled`", default: "`true`" },
    "jetstream.store_dir": { meaning: "Where streams are kept", default: "`millrace-data`" },
    "jetstream.domain": { meaning: "Also serves the API under `$JS.DOMAIN.API`" },
    "jetstream.remotes": {
      meaning: "Hosts that mirrors and sources [may dial](replication.md#allowing-a-host)",
      default: "none",
      reloads: true,
    },
    "jetstream.max_memory_store": { meaning: "For memory streams", default: "75% of memory", reloads: true },
    "jetstream.max_file_store": { meaning: "For file streams", default: "75% of the disk", reloads: true },
    "jetstream.segment_size": { meaning: "Where a log's files roll; 64KB to 1GB", default: "`32MB`" },
    "jetstream.cache_size": {
      meaning: "For messages that are read from disk repeatedly. The default is at most 1GB",
      default: "1/16 of memory",
    },
  },
  Cluster: {
    "cluster.listen": { meaning: "Where to listen for other brokers: `HOST:PORT` or a `nats://` URL", default: "off" },
    "cluster.host": { meaning: "The host of `cluster.listen`", default: "`0.0.0.0`" },
    "cluster.port": { meaning: "The port of `cluster.listen`", default: "off" },
    "cluster.name": { meaning: "The same on every broker", default: "`millrace`" },
    "cluster.routes": { meaning: "The other brokers; it may include this one", reloads: true },
    "cluster.advertise": { meaning: "Where other brokers reach this one" },
    "cluster.no_advertise": { meaning: "Keeps the brokers' addresses from clients", default: "`false`", reloads: true },
    "cluster.secret": { meaning: "What brokers prove to each other that they know", reloads: true },
    "cluster.accepted_secrets": {
      meaning: "Also taken, while the secret is [replaced](tls.md#replacing-secrets)",
      reloads: true,
    },
    "cluster.authorization.user": { meaning: "With a password, nats-server's form of `cluster.secret`", reloads: true },
    "cluster.authorization.password": { meaning: "That user's password", reloads: true },
    "cluster.may_found": { meaning: "False lets an empty broker only join a cluster", default: "`true`" },
    "cluster.rebuild_after": {
      meaning: "[Rebuilds](machines.md#rebuilding-and-balancing) the replicas of a broker that is away this long",
      default: "`off`",
    },
    "cluster.balance": {
      meaning: "[Evens out](machines.md#rebuilding-and-balancing) replicas and leaders",
      default: "`false`",
    },
  },
  WebSocket: {
    "websocket.listen": { meaning: "Where to listen for WebSocket clients, as `HOST:PORT`", default: "off" },
    "websocket.host": { meaning: "The host of `websocket.listen`", default: "`0.0.0.0`" },
    "websocket.port": { meaning: "The port of `websocket.listen`", default: "off" },
    "websocket.no_tls": { meaning: "Must be `true` unless there is a `websocket.tls`" },
    "websocket.advertise": { meaning: "Where clients reach this listener" },
    "websocket.compression": { meaning: "Offers per-message deflate", default: "`false`" },
    "websocket.same_origin": {
      meaning: "A browser's page must come from the host that it connects to",
      default: "`false`",
    },
    "websocket.allowed_origins": { meaning: "URLs that a browser's page may come from", default: "any" },
    "websocket.handshake_timeout": { meaning: "Time to finish the HTTP upgrade", default: "`2s`" },
  },
  AMQP: {
    "amqp.listen": { meaning: "Where to listen for [RabbitMQ's clients](amqp.md), as `HOST:PORT`", default: "off" },
    "amqp.host": { meaning: "The host of `amqp.listen`", default: "as `host`" },
    "amqp.port": { meaning: "The port of `amqp.listen`, usually 5672", default: "off" },
    "amqp.max_message_size": { meaning: "Of a body; at most 64MB", default: "`16MB`", reloads: true },
  },
  TLS: {
    tls: { meaning: "TLS for clients; `--tls=false` turns the block off", reloads: true },
    "tls.cert_file": { meaning: "The broker's certificate", reloads: true },
    "tls.key_file": { meaning: "Its private key", reloads: true },
    "tls.ca_file": { meaning: "Who signs clients' certificates", reloads: true },
    "tls.verify": { meaning: "Clients must show one", reloads: true },
    allow_non_tls: { meaning: "Clients may go without TLS", reloads: true },
    "websocket.tls": { meaning: "TLS for WebSocket clients", reloads: "certificates" },
    "cluster.tls": { meaning: "TLS between brokers", reloads: "certificates" },
    admin_tls: { meaning: "TLS on `https_port`", reloads: "certificates" },
  },
};
