import type { V1Secret } from "@kubernetes/client-node";
import { createSecureContext } from "node:tls";
import { ROTATE_ANNOTATION } from "../../crds/broker-cluster.ts";
import { secretValue } from "../brokers/directory.ts";
import { advanceKeyring, makeKeyring, randomSecret } from "../keys/keyrings.ts";
import { BUILT_IN } from "../kube/object-types.ts";
import { clientsCaOf, type Credentials } from "../objects/broker-config.ts";
import { amqpOrigin, amqpUrl, certifiedNames, clientUrl } from "../objects/names.ts";
import { buildSecret, CA_FILE, secretName } from "../objects/secrets.ts";
import { authoritiesOf, isRotating, planKeyring, type Keyring, type KeyringInput } from "../plan/keyring.ts";
import { objectionTo } from "../plan/ownership.ts";
import type { BrokerSettings } from "../plan/settings.ts";
import { Blocked, reconciling, stalled, type Verdict } from "../plan/verdict.ts";
import type { BrokerCluster, Live } from "../resources.ts";
import type { Context } from "./context.ts";
import { findChild } from "./find-child.ts";

export const ROTATING = "Rotating";

const KEYRING_KEY = "keyring.json";
const DEFAULT_USER = "millrace";

export interface KeptCredentials extends Credentials {
  /** Of the Secret that the keyring was read from. */
  version: string;
}

/** Reads the cluster's credentials, makes those that are missing, and hands them to the Secrets that others read. */
export async function keepCredentials(
  context: Context,
  cluster: BrokerCluster,
  settings: BrokerSettings,
): Promise<KeptCredentials> {
  const kept = await keepKeyring(context, cluster, settings);
  const access = { token: kept.keyring.current.adminToken, ca: authoritiesOf(kept.keyring) };
  context.brokers.rememberAccess(cluster, access);
  const admin = buildSecret(cluster, "admin", { token: access.token, [CA_FILE]: access.ca });
  await context.children.keep(admin, await findChild(context, cluster, admin));

  const standIn = await readStandIn(context, cluster, settings);
  const login = await keepLogin(context, cluster, settings, clientsCaOf({ ...kept, standIn }, settings));
  return { ...kept, standIn, login };
}

/** Takes a renewal or a rotation one step further. The next step of the cluster gives the brokers the outcome. */
export async function renewCredentials(
  context: Context,
  cluster: BrokerCluster,
  settings: BrokerSettings,
  { keyring, version }: KeptCredentials,
  loaded: boolean,
): Promise<Verdict | undefined> {
  const making = makingOf(cluster, settings);
  const step = planKeyring(keyring, { ...making, loaded });
  if (step) {
    const secret = keyringSecret(cluster, await advanceKeyring(keyring, step, making));
    const metadata = { ...secret.metadata, resourceVersion: version };
    await context.api.replace(BUILT_IN.Secret, { ...secret, metadata });
  }
  if (step === "reissue")
    context.events.record(cluster, "Normal", "Reissued", "Made a new certificate for the brokers.");
  if (step === "retire")
    context.events.record(cluster, "Normal", "Rotated", "Replaced the CA and the brokers' secrets.");
  if (!step && !isRotating(keyring)) return undefined;
  return reconciling(ROTATING, "The brokers take new credentials, without a restart.");
}

function makingOf(cluster: BrokerCluster, settings: BrokerSettings): Omit<KeyringInput, "loaded"> {
  const request = cluster.metadata.annotations?.[ROTATE_ANNOTATION] ?? "";
  return { nowMs: Date.now(), request, names: certifiedNames(cluster, settings) };
}

function keyringSecret(cluster: BrokerCluster, keyring: Keyring | undefined): ReturnType<typeof buildSecret> {
  return buildSecret(cluster, "keys", { [KEYRING_KEY]: keyring && JSON.stringify(keyring) });
}

async function keepKeyring(
  context: Context,
  cluster: BrokerCluster,
  settings: BrokerSettings,
): Promise<{ keyring: Keyring; version: string }> {
  const secret =
    (await findChild<V1Secret>(context, cluster, keyringSecret(cluster, undefined))) ??
    (await context.api.create<Live<V1Secret>>(
      BUILT_IN.Secret,
      cluster.metadata.namespace,
      keyringSecret(cluster, await makeKeyring(makingOf(cluster, settings))),
    ));
  try {
    return {
      keyring: JSON.parse(secretValue(secret, KEYRING_KEY)) as Keyring,
      version: secret.metadata.resourceVersion,
    };
  } catch {
    // The parser's own message would quote the keys.
    throw badSecret(`The Secret ${secret.metadata.name} is damaged. Delete it, and the brokers get new keys.`);
  }
}

/** Users may bring their own Secret, to which the operator never writes. */
async function keepLogin(
  context: Context,
  cluster: BrokerCluster,
  settings: BrokerSettings,
  ca: string | undefined,
): Promise<Credentials["login"]> {
  const named = { namespace: cluster.metadata.namespace, name: secretName(cluster, "client") };
  const live = await context.api.find<Live<V1Secret>>(BUILT_IN.Secret, named);
  const login = live
    ? { user: lineOf(live, "NATS_USER"), password: lineOf(live, "NATS_PASSWORD") }
    : { user: DEFAULT_USER, password: randomSecret() };
  if (live && objectionTo("Secret", live, cluster)) return login;
  const origin = amqpOrigin(cluster, settings);
  const values = {
    NATS_URL: clientUrl(cluster, settings),
    NATS_USER: login.user,
    NATS_PASSWORD: login.password,
    AMQP_URL: origin && amqpUrl(origin, login.user, login.password),
  };
  await context.children.keep(buildSecret(cluster, "client", { ...values, [CA_FILE]: ca }), live);
  return login;
}

function lineOf(secret: Live<V1Secret>, key: string): string {
  const value = secretValue(secret, key);
  if (/^[^\r\n]+$/.test(value)) return value;
  const flaw = value === "" ? "is missing or empty" : "has a line break";
  throw badSecret(`The key ${key} of the Secret ${secret.metadata.name} ${flaw}.`);
}

/** Checked here, since a broker that restarted with a bad certificate would not start. */
async function readStandIn(
  context: Context,
  cluster: BrokerCluster,
  { tls }: BrokerSettings,
): Promise<Credentials["standIn"]> {
  const name = tls.secretName;
  if (name === undefined) return undefined;
  const secret = await context.api.find<Live<V1Secret>>(BUILT_IN.Secret, {
    namespace: cluster.metadata.namespace,
    name,
  });
  const [certificate, key, ca] = ["tls.crt", "tls.key", CA_FILE].map((file) => secretValue(secret, file));
  if (certificate === "" || key === "") {
    throw new Blocked(reconciling("WaitingForCertificate", `There is no Secret ${name} with tls.crt and tls.key.`));
  }
  try {
    createSecureContext({ cert: certificate, key });
  } catch (error) {
    throw badSecret(`The Secret ${name} does not hold a certificate with its key: ${(error as Error).message}`);
  }
  return { certificate, key, ca: ca || undefined };
}

function badSecret(message: string): Blocked {
  return new Blocked(stalled("BadSecret", message));
}
