import type { BrokerCluster } from "../resources.ts";
import { childOf, type Child } from "./child.ts";
import { baseName, clientUrl } from "./names.ts";

/** The keys that the brokers read from each of a cluster's Secrets. */
export const SECRET_KEYS = {
  client: ["NATS_USER", "NATS_PASSWORD"],
  peer: ["secret"],
  admin: ["token"],
} as const;

export type SecretRole = keyof typeof SECRET_KEYS;
export type SecretKey<Role extends SecretRole> = (typeof SECRET_KEYS)[Role][number];

export function secretName(cluster: BrokerCluster, role: SecretRole): string {
  return `${baseName(cluster)}-${role}`;
}

export function buildSecret(
  cluster: BrokerCluster,
  role: SecretRole,
  randomText: string,
): Child & { stringData: Record<string, string> } {
  const contents = {
    client: { NATS_URL: clientUrl(cluster), NATS_USER: "millrace", NATS_PASSWORD: randomText },
    peer: { secret: randomText },
    admin: { token: randomText },
  };
  return { ...childOf(cluster, "Secret", secretName(cluster, role)), stringData: contents[role] };
}
