import type { V1Secret } from "@kubernetes/client-node";
import { createHmac, randomBytes } from "node:crypto";
import { secretValue } from "../brokers/directory.ts";
import { BUILT_IN } from "../kube/object-types.ts";
import { buildSecret, SECRET_KEYS, type SecretRole } from "../objects/secrets.ts";
import { Blocked, stalled } from "../plan/verdict.ts";
import type { BrokerCluster, Live } from "../resources.ts";
import type { Context } from "./context.ts";
import { findChild } from "./find-child.ts";

/** Creates the cluster's Secrets where they are missing. Resolves to a digest of what the pods must restart for. */
export async function keepCredentials(context: Context, cluster: BrokerCluster): Promise<string> {
  const client = await keepSecret(context, cluster, "client");
  const [token] = await keepSecret(context, cluster, "admin");
  // Left out of the digest: restarted one at a time, the first broker with a new peer secret would never be let in.
  await keepSecret(context, cluster, "peer");
  context.brokers.rememberToken(cluster, token);
  // Keyed, so that the pod template is no help in guessing a password that a user chose.
  return createHmac("sha256", token).update(JSON.stringify(client)).digest("hex").slice(0, 16);
}

async function keepSecret(context: Context, cluster: BrokerCluster, role: SecretRole): Promise<string[]> {
  const fresh = buildSecret(cluster, role, randomBytes(24).toString("hex"));
  const secret =
    (await findChild<V1Secret>(context, cluster, fresh)) ??
    (await context.api.create<Live<V1Secret>>(BUILT_IN.Secret, cluster.metadata.namespace, fresh));
  return SECRET_KEYS[role].map((key) => {
    const value = secretValue(secret, key);
    if (/^[^\r\n]+$/.test(value)) return value;
    const flaw = value === "" ? "is missing or empty" : "has a line break";
    throw new Blocked(stalled("BadSecret", `The key ${key} of the Secret ${secret.metadata.name} ${flaw}.`));
  });
}
