import type { V1Container, V1EnvVar, V1Probe } from "@kubernetes/client-node";
import { LIVENESS_PATH, READINESS_PATH } from "../../broker/model/admin-contract.ts";
import type { BrokerSettings } from "../plan/settings.ts";
import type { BrokerCluster } from "../resources.ts";
import { CONFIG_FILES, CONFIG_PATH } from "./broker-config.ts";
import { START_VARIABLES } from "./config-map.ts";
import { baseName, CONTAINER, peerAddress, PORTS, VOLUMES } from "./names.ts";
import { RESTRICTED_CONTAINER } from "./restricted.ts";

const DATA_PATH = "/data";

/** Recovery takes as long as it takes; this only ends a process that never comes up. */
const MAX_STARTUP_SECONDS = 3600;

/** Clients have the first to leave by themselves, and are all gone after the second. */
const LAME_DUCK_GRACE_SECONDS = 2;
export const LAME_DUCK_SECONDS = 20;

export function buildBrokerContainer(cluster: BrokerCluster, settings: BrokerSettings): V1Container {
  return {
    name: CONTAINER,
    image: settings.image,
    imagePullPolicy: settings.imagePullPolicy,
    command: ["millrace", "serve"],
    args: Object.entries({
      "-c": `${CONFIG_PATH}/${CONFIG_FILES.options}`,
      "-a": "0.0.0.0",
      "-p": String(PORTS.nats),
      "-m": String(PORTS.monitor),
      "--https_port": String(PORTS.admin),
      // Below the mount, which may hold a lost+found.
      "-sd": `${DATA_PATH}/millrace`,
      "--server_name": "$(POD_NAME)",
      "--cluster": `nats://0.0.0.0:${PORTS.peers}`,
      "--cluster_name": cluster.metadata.name,
      "--cluster_advertise": peerAddress(cluster, "$(POD_NAME)"),
      // Not in the config file, since a reload cannot open a port.
      ...(settings.amqp && { "--amqp_port": String(PORTS.amqp) }),
    }).flat(),
    env: [...references(cluster), ...values(settings)],
    ports: Object.entries(PORTS)
      .filter(([name]) => name !== "amqp" || settings.amqp)
      .map(([name, containerPort]) => ({ name, containerPort })),
    resources: settings.resources,
    volumeMounts: [
      { name: VOLUMES.data, mountPath: DATA_PATH },
      { name: VOLUMES.config, mountPath: CONFIG_PATH, readOnly: true },
    ],
    startupProbe: probe(LIVENESS_PATH, 1, MAX_STARTUP_SECONDS),
    livenessProbe: probe(LIVENESS_PATH, 10, 6),
    readinessProbe: probe(READINESS_PATH, 1, 6),
    terminationMessagePolicy: "FallbackToLogsOnError",
    securityContext: RESTRICTED_CONTAINER,
  };
}

function probe(path: string, periodSeconds: number, failureThreshold: number): V1Probe {
  return { httpGet: { path, port: "monitor" }, periodSeconds, failureThreshold, timeoutSeconds: 5 };
}

function references(cluster: BrokerCluster): V1EnvVar[] {
  return [
    { name: "POD_NAME", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
    ...START_VARIABLES.map((key) => ({ name: key, valueFrom: { configMapKeyRef: { name: baseName(cluster), key } } })),
  ];
}

function values({ heapMiB, healAfterMs, service, ...settings }: BrokerSettings): V1EnvVar[] {
  const reachedFromOutside = (service.type ?? "ClusterIP") !== "ClusterIP";
  return Object.entries({
    NODE_OPTIONS: heapMiB && `--max-old-space-size=${heapMiB}`,
    // For the command line, under `kubectl exec`. Files stay current, where a variable's value would not.
    NATS_NKEY: `${CONFIG_PATH}/${CONFIG_FILES.consoleSeed}`,
    NODE_EXTRA_CA_CERTS: `${CONFIG_PATH}/${CONFIG_FILES.clientsCa}`,
    MILLRACE_WATCH_CONFIG: true,
    MILLRACE_LAME_DUCK_ON_TERM: true,
    MILLRACE_LAME_DUCK_GRACE_PERIOD: LAME_DUCK_GRACE_SECONDS,
    MILLRACE_LAME_DUCK_DURATION: LAME_DUCK_SECONDS,
    MILLRACE_BALANCE: true,
    MILLRACE_REBUILD_AFTER: healAfterMs > 0 ? `${healAfterMs}ms` : undefined,
    MILLRACE_MAX_MEMORY_STORE: settings.maxMemoryStoreBytes,
    MILLRACE_CACHE_SIZE: settings.cacheBytes,
    MILLRACE_CLIENT_ADVERTISE: service.advertise,
    // The pods' addresses would lead such clients nowhere.
    MILLRACE_NO_ADVERTISE: reachedFromOutside && !service.advertise ? true : undefined,
  }).flatMap(([name, value]) => (value === undefined ? [] : [{ name, value: String(value) }]));
}
