import { createHash } from "node:crypto";
import { authoritiesOf, chainOf, keySetsOf, type Keyring } from "../plan/keyring.ts";
import type { BrokerSettings } from "../plan/settings.ts";
import type { BrokerCluster } from "../resources.ts";
import { peerAddress, podNames } from "./names.ts";
import { CA_FILE } from "./secrets.ts";

export const CONFIG_PATH = "/etc/millrace";

export const CONFIG_FILES = {
  options: "millrace.conf",
  certificate: "tls.crt",
  key: "tls.key",
  ca: CA_FILE,
  clientsCertificate: "clients.crt",
  clientsKey: "clients.key",
  /** These two are for the command line. */
  clientsCa: "clients-ca.crt",
  consoleSeed: "console.nk",
} as const;

export interface Credentials {
  keyring: Keyring;
  /** Of the default account. */
  login: { user: string; password: string };
  /** What stands in for the keyring's certificate before clients. */
  standIn?: { certificate: string; key: string; ca: string | undefined };
}

export interface ConfigInput {
  settings: BrokerSettings;
  credentials: Credentials;
  brokers: number;
  maxFileStoreBytes: number;
  /** In nats-server's syntax. */
  accounts: object | undefined;
  nowMs: number;
}

/** What clients should trust; undefined when they need nothing, or only the public authorities. */
export function clientsCaOf(
  { keyring, standIn }: Omit<Credentials, "login">,
  { tls }: BrokerSettings,
): string | undefined {
  if (tls.mode === "Off") return undefined;
  return standIn ? standIn.ca : authoritiesOf(keyring);
}

/**
 * All that the brokers reload. The files share one Secret, which a kubelet replaces at once, so a broker that reports
 * the revision has every one of them.
 */
export function buildConfigFiles(
  cluster: BrokerCluster,
  input: ConfigInput,
  directory: string = CONFIG_PATH,
): { files: Record<string, string | undefined>; revision: string } {
  const { keyring, standIn } = input.credentials;
  const others = {
    [CONFIG_FILES.certificate]: chainOf(keyring.current, input.nowMs),
    [CONFIG_FILES.key]: keyring.current.server.key,
    [CONFIG_FILES.ca]: authoritiesOf(keyring),
    [CONFIG_FILES.clientsCertificate]: standIn?.certificate,
    [CONFIG_FILES.clientsKey]: standIn?.key,
    [CONFIG_FILES.clientsCa]: standIn?.ca ?? authoritiesOf(keyring),
    [CONFIG_FILES.consoleSeed]: keyring.current.console.seed,
  };
  const options = optionsOf(cluster, input, (file) => `${directory}/${CONFIG_FILES[file]}`);
  const revision = createHash("sha256")
    .update(JSON.stringify([options, others]))
    .digest("hex")
    .slice(0, 12);
  const text = JSON.stringify({ config_revision: revision, ...options }, undefined, 1);
  return { files: { [CONFIG_FILES.options]: text, ...others }, revision };
}

/** Brokers of the release before read these too, until they have rolled, and refuse an option that they do not know. */
function optionsOf(
  cluster: BrokerCluster,
  { settings, credentials: { keyring, login, standIn }, brokers, maxFileStoreBytes, accounts }: ConfigInput,
  pathOf: (file: keyof typeof CONFIG_FILES) => string,
): object {
  const sets = keySetsOf(keyring);
  const [current, ...accepted] = sets;
  const peers = podNames(cluster, brokers).map((pod) => peerAddress(cluster, pod));
  const own = { cert_file: pathOf("certificate"), key_file: pathOf("key") };
  const forClients = standIn ? { cert_file: pathOf("clientsCertificate"), key_file: pathOf("clientsKey") } : own;
  return {
    log_level: settings.logLevel,
    open_monitoring: settings.openMonitoring,
    max_payload: settings.maxPayloadBytes,
    max_connections: settings.maxConnections,
    max_subscriptions: settings.maxSubscriptions,
    jetstream: { max_file_store: maxFileStoreBytes, remotes: settings.remotes },
    tls: settings.tls.mode === "Off" ? undefined : forClients,
    allow_non_tls: settings.tls.mode === "Optional" || undefined,
    amqp: settings.amqp?.maxMessageBytes ? { max_message_size: settings.amqp.maxMessageBytes } : undefined,
    admin_tls: own,
    admin_token: current.adminToken,
    accepted_admin_tokens: accepted.map(({ adminToken }) => adminToken),
    cluster: {
      routes: peers.map((address) => `nats://${address}`),
      tls: { ...own, ca_file: pathOf("ca") },
      secret: current.peerSecret,
      accepted_secrets: accepted.map(({ peerSecret }) => peerSecret),
    },
    authorization: { users: [login, ...sets.map(({ console }) => ({ nkey: console.publicKey }))] },
    no_auth_user: settings.allowAnonymous ? login.user : undefined,
    accounts,
  };
}
