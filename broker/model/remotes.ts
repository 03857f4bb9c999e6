import type { Address } from "./address.ts";
import { WrongValue } from "./wrong-value.ts";

/** Another cluster, as a stream's `millrace.remote.<name>.*` keys describe it. No value is a path. */
export interface Remote {
  servers: Address[];
  /** Whether a URL demands TLS. */
  tls: boolean;
  tlsFirst: boolean;
  ca?: string;
  cert?: string;
  key?: string;
  user?: string;
  password?: string;
  token?: string;
  creds?: string;
  nkey?: string;
  /** The JetStream domain to address there. */
  domain?: string;
  /** Which consumers of a mirror follow the origin's. See `followedConsumers` for the default. */
  consumers?: (typeof FOLLOWED_CONSUMERS)[number];
}

const FOLLOWED_CONSUMERS = ["declared", "all", "none"] as const;
const DEFAULT_PORT = 4222;
const MAX_SERVERS = 16;
const NAME = "[\\w-]{1,64}";
const DOMAIN_API = new RegExp(`^\\$JS\\.(${NAME})\\.API$`);

/** Stands for a secret in what the JetStream API reports. Sent back in an update, it keeps that secret. */
export const REDACTED = "[redacted]";

const SEED = /\bSU[A-Z2-7]{56}\b/;
const CERTIFICATE = /-----BEGIN CERTIFICATE-----/;

const FIELDS: Record<string, (value: string) => Partial<Remote>> = {
  url: readUrls,
  user: (value) => ({ user: matching(value, /./, "must not be empty") }),
  password: (value) => ({ password: secret(value, /./, "must not be empty") }),
  token: (value) => ({ token: secret(value, /./, "must not be empty") }),
  creds: (value) => ({ creds: secret(value, SEED, "must be the contents of a creds file, not its path") }),
  nkey: (value) => ({ nkey: secret(value, SEED, "must be a user's seed, which starts with SU") }),
  ca: (value) => ({ ca: matching(value, CERTIFICATE, "must be certificates in PEM format, not a path") }),
  cert: (value) => ({ cert: matching(value, CERTIFICATE, "must be a certificate in PEM format, not a path") }),
  key: (value) => ({ key: secret(value, /PRIVATE KEY-----/, "must be a private key in PEM format, not a path") }),
  tls_first: (value) => ({ tlsFirst: matching(value, /^(true|false)$/, "must be true or false") === "true" }),
  domain: (value) => ({ domain: matching(value, /^[^\s.*>]+$/, "must be a name without spaces, ., * or >") }),
  consumers(value) {
    const consumers = FOLLOWED_CONSUMERS.find((choice) => choice === value);
    if (!consumers) throw new WrongValue("must be declared, all or none");
    return { consumers };
  },
};

/** Captures the remote's name and the field. */
export const REMOTE_KEY: RegExp = new RegExp(`^millrace\\.remote\\.(${NAME})\\.(${Object.keys(FIELDS).join("|")})$`);

export function remoteKey(name: string, field: string): string {
  return `millrace.remote.${name}.${field}`;
}

/** The `external.api` by which a mirror or source names a remote. Clients send it for their option `domain`. */
export function apiOfRemote(name: string): string {
  return `$JS.${name}.API`;
}

/** The name that an `external.api` would have, if it were a remote's. */
export function remoteNameOf(api: string | undefined): string | undefined {
  return DOMAIN_API.exec(api ?? "")?.[1];
}

export function readRemoteKey(
  into: { remotes?: Map<string, Remote> },
  value: string,
  match: RegExpExecArray | undefined,
): void {
  const [, name, field] = match as RegExpExecArray;
  const remotes = (into.remotes ??= new Map<string, Remote>());
  remotes.set(name, { servers: [], tls: false, tlsFirst: false, ...remotes.get(name), ...FIELDS[field](value) });
}

/** A rule is `host` or `host:port`, where the host may be `*` or start with `*.`. */
export function isHostRule(rule: string): boolean {
  return /^(\*|(\*\.)?[\w-]+(\.[\w-]+)*|\[[\da-f:]+\])(:[1-9]\d{0,4})?$/i.test(rule);
}

export function isAllowed({ host, port }: Address, rules: readonly string[]): boolean {
  return rules.some((rule) => {
    const [, hosts, onlyPort] = /^\[?(.*?)\]?(?::(\d+))?$/.exec(rule.toLowerCase()) as RegExpExecArray;
    if (onlyPort && Number(onlyPort) !== port) return false;
    return hosts.startsWith("*") ? host.endsWith(hosts.slice(1)) : host === hosts;
  });
}

function readUrls(list: string): Partial<Remote> {
  const urls = list.split(",").map((text) => readUrl(text.trim()));
  if (urls.length > MAX_SERVERS) throw new WrongValue(`may have at most ${MAX_SERVERS} URLs`);
  return {
    servers: urls.map(({ hostname, port }) => ({
      host: hostname.replace(/^\[|\]$/g, "").toLowerCase(),
      port: Number(port || DEFAULT_PORT),
    })),
    tls: urls.some((url) => url.protocol === "tls:"),
  };
}

function readUrl(text: string): URL {
  const url = URL.parse(text.includes("://") ? text : `nats://${text}`);
  if (url?.username || url?.password) throw new WrongValue("must hold no login: use user and password, or token");
  // The host has to mean the same to the list of allowed hosts and to the client library, which parses it again.
  if (url && /^(nats|tls):\/\/([\w.-]+|\[[\da-f:]+\])(:[1-9]\d*)?\/?$/.test(url.href)) return url;
  throw new WrongValue("must be URLs such as nats://HOST:4222 or tls://HOST:4222, separated by commas");
}

function matching(value: string, pattern: RegExp, rule: string): string {
  if (!pattern.test(value)) throw new WrongValue(rule);
  return value;
}

function secret(value: string, pattern: RegExp, rule: string): string {
  return isPlaceholder(value) ? value : matching(value, pattern, rule);
}

/** `REDACTED`, or the digest that the admin API reports. */
export function isPlaceholder(value: string): boolean {
  return /^\[redacted( [\da-f]+)?\]$/.test(value);
}
