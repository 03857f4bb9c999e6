import type { OptionPath } from "./options.ts";

export interface Flag {
  /** The first is the one that messages use. Each may be written with one dash or two. */
  names: readonly [string, ...string[]];
  /** Undefined for a switch, which takes a value only after `=`. */
  argument?: string;
  /** Undefined hides it from the help. */
  help?: string;
}

export interface OptionFlag extends Flag {
  path: string;
}

function flag(names: Flag["names"], path: OptionPath, argument: string | undefined, help: string): OptionFlag {
  return { names, path, argument, help };
}

/** Known only so that it is refused or warned about by name, like its option in a file. */
function unsupported(names: Flag["names"], path: string, argument?: string): OptionFlag {
  return { names, path, argument };
}

/** nats-server's flags, and a few of Millrace's own, as the options that they set. */
export const OPTION_FLAGS: readonly OptionFlag[] = [
  flag(["addr", "a", "net"], "host", "host", "address to listen on (default: 0.0.0.0)"),
  flag(["port", "p"], "port", "port", "port for clients, -1 for any (default: 4222)"),
  flag(["http_port", "m"], "http_port", "port", "port for health, metrics and monitoring"),
  flag(["amqp_port"], "amqp.port", "port", "port for AMQP 0-9-1 clients, usually 5672 (default: none)"),
  flag(["server_name", "n", "name"], "server_name", "name", "name of this broker (default: its id)"),
  flag(["client_advertise"], "client_advertise", "host:port", "where clients reach this broker"),
  flag(["jetstream", "js"], "jetstream.enabled", undefined, "serve streams; -js=false turns them off"),
  flag(["store_dir", "sd"], "jetstream.store_dir", "directory", "where streams are kept"),
  flag(["remotes"], "jetstream.remotes", "hosts", "hosts that mirrors and sources may dial (default: none)"),
  flag(["user"], "authorization.user", "name", "user that clients must give"),
  flag(["pass"], "authorization.password", "password", "password that clients must give"),
  flag(["auth"], "authorization.token", "token", "token that clients must give"),
  flag(["cluster", "cluster_listen"], "cluster.listen", "url", "where to listen for other brokers"),
  flag(["cluster_name"], "cluster.name", "name", "name of the cluster (default: millrace)"),
  flag(["cluster_advertise"], "cluster.advertise", "host:port", "where other brokers reach this one"),
  flag(["routes"], "cluster.routes", "urls", "other brokers, separated by commas"),
  flag(["no_advertise"], "cluster.no_advertise", undefined, "do not tell clients about other brokers"),
  flag(["log_level"], "log_level", "level", "trace, debug, info, warn or error (default: info)"),
  flag(["debug", "D"], "debug", undefined, "log at level debug"),
  flag(["trace", "V", "VV", "DV", "DVV"], "trace", undefined, "log at level trace, with every protocol line"),
  flag(["log_format"], "log_format", "format", "pretty, json or nats"),
  flag(["log", "l"], "log_file", "file", "log to a file instead of stderr"),
  flag(["pid", "P"], "pid_file", "file", "write the process id to a file"),
  flag(["ports_file_dir"], "ports_file_dir", "directory", "write the listening ports to a file there"),
  flag(["tls"], "tls", undefined, "require TLS of clients; -tls=false turns it off"),
  flag(["tlscert"], "tls.cert_file", "file", "this broker's certificate"),
  flag(["tlskey"], "tls.key_file", "file", "that certificate's private key"),
  flag(["tlsverify"], "tls.verify", undefined, "require a certificate of clients"),
  flag(["tlscacert"], "tls.ca_file", "file", "authorities that sign clients' certificates"),
  flag(["https_port", "ms"], "https_port", "port", "port for monitoring over TLS"),
  unsupported(["logtime", "T"], "logtime"),
  unsupported(["logtime_utc"], "logtime_utc"),
  unsupported(["syslog", "s"], "syslog"),
  unsupported(["remote_syslog", "r"], "remote_syslog", "address"),
  unsupported(["log_size_limit"], "log_size_limit", "size"),
  unsupported(["max_traced_msg_len"], "max_traced_msg_len", "length"),
  unsupported(["profile"], "prof_port", "port"),
  unsupported(["connect_retries"], "cluster.connect_retries", "count"),
];
