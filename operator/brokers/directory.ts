import type { V1Pod, V1Secret } from "@kubernetes/client-node";
import { Agent } from "node:https";
import { LRUCache } from "lru-cache";
import type { KubeApi } from "../kube/api.ts";
import { BUILT_IN } from "../kube/object-types.ts";
import type { Watched } from "../kube/watched.ts";
import { baseName, headlessHost, PORTS } from "../objects/names.ts";
import { CA_FILE, secretName } from "../objects/secrets.ts";
import { observePod, type BrokerPod } from "../plan/pods.ts";
import type { BrokerCluster, Live } from "../resources.ts";
import { AdminClient, AdminError, type AdminAccess } from "./admin-client.ts";

const MAX_CACHED_CLUSTERS = 2000;
/** Shorter than the brokers keep an idle connection, so that no request meets one that is closing. */
const IDLE_CONNECTION_MS = 4000;

export function secretValue(secret: Live<V1Secret> | undefined, key: string): string {
  return Buffer.from(secret?.data?.[key] ?? "", "base64").toString();
}

/** Finds a cluster's brokers by their pods' addresses, which work before DNS and Services have caught up. */
export class BrokerDirectory {
  readonly #api: KubeApi;
  readonly #pods: Watched<Live<V1Pod>>;
  /** By the cluster's uid. */
  readonly #accesses = new LRUCache<string, AdminAccess & { ca: string }>({ max: MAX_CACHED_CLUSTERS });

  constructor(api: KubeApi, pods: Watched<Live<V1Pod>>) {
    this.#api = api;
    this.#pods = pods;
  }

  podsOf(cluster: BrokerCluster): BrokerPod[] {
    const isBroker = ({ metadata }: Live): boolean =>
      metadata.ownerReferences?.some(({ kind, name }) => kind === "StatefulSet" && name === baseName(cluster)) ?? false;
    return this.#pods.list(cluster.metadata.namespace).filter(isBroker).map(observePod);
  }

  rememberAccess(cluster: BrokerCluster, { token, ca }: { token: string; ca: string }): AdminAccess {
    const known = this.#accesses.get(cluster.metadata.uid);
    const options = { ca, servername: headlessHost(cluster), keepAlive: true, timeout: IDLE_CONNECTION_MS };
    const access = { token, ca, agent: known?.ca === ca ? known.agent : new Agent(options) };
    this.#accesses.set(cluster.metadata.uid, access);
    return access;
  }

  /** Undefined while no broker is ready. */
  async connect(cluster: BrokerCluster): Promise<AdminClient | undefined> {
    const ips = this.podsOf(cluster).flatMap(({ ready, ip }) => (ready && ip ? [ip] : []));
    return ips.length === 0 ? undefined : this.connectTo(cluster, ips);
  }

  /** Throws an `AdminError` while no broker is ready. */
  async insistOnConnection(cluster: BrokerCluster): Promise<AdminClient> {
    const client = await this.connect(cluster);
    if (!client) throw new AdminError("No broker is ready.");
    return client;
  }

  async connectTo(cluster: BrokerCluster, ips: readonly string[]): Promise<AdminClient> {
    const addresses = ips.map((host) => ({ host, port: PORTS.admin }));
    return new AdminClient(addresses, this.#accesses.get(cluster.metadata.uid) ?? (await this.#readAccess(cluster)));
  }

  async #readAccess(cluster: BrokerCluster): Promise<AdminAccess> {
    const named = { namespace: cluster.metadata.namespace, name: secretName(cluster, "admin") };
    const secret = await this.#api.find<Live<V1Secret>>(BUILT_IN.Secret, named);
    return this.rememberAccess(cluster, { token: secretValue(secret, "token"), ca: secretValue(secret, CA_FILE) });
  }
}
