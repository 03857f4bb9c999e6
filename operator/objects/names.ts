import type { ServiceOverrides } from "../../crds/overrides.ts";
import type { TlsSettings } from "../../crds/tls.ts";
import type { BrokerCluster } from "../resources.ts";

export const PORTS = { nats: 4222, peers: 6222, monitor: 8222, admin: 8443, amqp: 5672 } as const;
export const CONTAINER = "broker";
export const VOLUMES = { data: "data", config: "config" } as const;

/** Of the StatefulSet, the client Service, the ConfigMap and the disruption budget. */
export function baseName(cluster: BrokerCluster): string {
  return `millrace-${cluster.metadata.name}`;
}

export function headlessServiceName(cluster: BrokerCluster): string {
  return `${baseName(cluster)}-headless`;
}

export function podName(cluster: BrokerCluster, ordinal: number): string {
  return `${baseName(cluster)}-${ordinal}`;
}

export function podNames(cluster: BrokerCluster, brokers: number): string[] {
  return Array.from({ length: brokers }, (_, ordinal) => podName(cluster, ordinal));
}

export function claimName(pod: string): string {
  return `${VOLUMES.data}-${pod}`;
}

/** Of a pod, a claim or a broker; NaN when the name has none. */
export function ordinalOf(name: string): number {
  return Number(/-(\d+)$/.exec(name)?.[1]);
}

// Hosts end in ".svc" and leave the rest to the search path, so that any cluster domain works.

export function headlessHost(cluster: BrokerCluster): string {
  return `${headlessServiceName(cluster)}.${cluster.metadata.namespace}.svc`;
}

export function peerAddress(cluster: BrokerCluster, pod: string): string {
  return `${pod}.${headlessHost(cluster)}:${PORTS.peers}`;
}

export function clientUrl(cluster: BrokerCluster, { tls }: { tls: TlsSettings }): string {
  return `${tls.mode === "Off" ? "nats" : "tls"}://${baseName(cluster)}.${cluster.metadata.namespace}.svc:${PORTS.nats}`;
}

/** Without a login or a virtual host. Undefined while the port is closed. */
export function amqpOrigin(
  cluster: BrokerCluster,
  { tls, amqp }: { tls: TlsSettings; amqp?: object },
): string | undefined {
  const scheme = tls.mode === "Off" ? "amqp" : "amqps";
  return amqp && `${scheme}://${baseName(cluster)}.${cluster.metadata.namespace}.svc:${PORTS.amqp}`;
}

/** AMQP clients take all from the one URL. Without a path, they ask for the default account's virtual host. */
export function amqpUrl(origin: string, user: string, password: string, account?: string): string {
  const login = [user, password].map(encodeURIComponent).join(":");
  const [scheme, address] = origin.split("://");
  return `${scheme}://${login}@${address}${account === undefined ? "" : `/${account}`}`;
}

/** Every name under which a broker is reached, `kubectl port-forward` included. */
export function certifiedNames(
  cluster: BrokerCluster,
  { service, tls }: { service: ServiceOverrides; tls: TlsSettings },
): string[] {
  const inNamespace = `${baseName(cluster)}.${cluster.metadata.namespace}`;
  const advertised = service.advertise?.replace(/:\d+$/, "").replace(/^\[|\]$/g, "");
  return [
    baseName(cluster),
    inNamespace,
    `${inNamespace}.svc`,
    `${inNamespace}.svc.cluster.local`,
    headlessHost(cluster),
    `*.${headlessHost(cluster)}`,
    "localhost",
    "127.0.0.1",
    ...(advertised ? [advertised] : []),
    ...(tls.extraNames ?? []),
  ];
}
