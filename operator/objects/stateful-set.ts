import type {
  V1Container,
  V1EnvVar,
  V1PersistentVolumeClaim,
  V1PodSpec,
  V1Probe,
  V1StatefulSet,
  V1StatefulSetSpec,
} from "@kubernetes/client-node";
import { LIVENESS_PATH, READINESS_PATH } from "../../broker/model/admin-contract.ts";
import { API_GROUP } from "../../crds/kind.ts";
import type { BrokerSettings, Storage } from "../plan/settings.ts";
import type { BrokerCluster, Live } from "../resources.ts";
import { childOf, labelsOf, selectorOf, type Child } from "./child.ts";
import { baseName, headlessServiceName, peerAddress, PORTS } from "./names.ts";
import { secretName, type SecretKey, type SecretRole } from "./secrets.ts";

export interface StatefulSetInput {
  settings: BrokerSettings;
  brokers: number;
  /** Changes with the credentials, which restarts the pods: they read them only as they start. */
  credentialsDigest: string;
}

const VOLUME = "data";
const VOLUME_PATH = "/data";
const NODE_USER = 1000;

/** Recovery takes as long as it takes; this only ends a process that never comes up. */
const MAX_STARTUP_SECONDS = 3600;

export function buildStatefulSet(cluster: BrokerCluster, input: StatefulSetInput): Child & { spec: V1StatefulSetSpec } {
  return {
    ...childOf(cluster, "StatefulSet", baseName(cluster)),
    spec: {
      replicas: input.brokers,
      serviceName: headlessServiceName(cluster),
      // No founder is ready before all of them run.
      podManagementPolicy: "Parallel",
      selector: { matchLabels: selectorOf(cluster) },
      template: {
        metadata: { labels: labelsOf(cluster), annotations: { [`${API_GROUP}/credentials`]: input.credentialsDigest } },
        spec: podSpec(cluster, input.settings),
      },
      volumeClaimTemplates: [claimTemplate(input.settings)],
    },
  };
}

/** What an existing StatefulSet makes its claims with. */
export function storageOf(statefulSet: Live<V1StatefulSet>): Storage | undefined {
  const claim = statefulSet.spec?.volumeClaimTemplates?.[0]?.spec;
  const size = claim?.resources?.requests?.storage;
  return size === undefined ? undefined : { size, storageClassName: claim?.storageClassName };
}

function claimTemplate({ storage }: BrokerSettings): V1PersistentVolumeClaim {
  return {
    metadata: { name: VOLUME },
    spec: {
      accessModes: ["ReadWriteOnce"],
      storageClassName: storage.storageClassName,
      resources: { requests: { storage: String(storage.size) } },
    },
  };
}

function podSpec(cluster: BrokerCluster, settings: BrokerSettings): V1PodSpec {
  const labelSelector = { matchLabels: selectorOf(cluster) };
  return {
    containers: [container(cluster, settings)],
    automountServiceAccountToken: false,
    // Every Service named millrace-… would turn into MILLRACE_… variables.
    enableServiceLinks: false,
    terminationGracePeriodSeconds: 60,
    securityContext: {
      runAsNonRoot: true,
      runAsUser: NODE_USER,
      runAsGroup: NODE_USER,
      fsGroup: NODE_USER,
      fsGroupChangePolicy: "OnRootMismatch",
      seccompProfile: { type: "RuntimeDefault" },
    },
    affinity: {
      podAntiAffinity: {
        preferredDuringSchedulingIgnoredDuringExecution: [
          { weight: 100, podAffinityTerm: { labelSelector, topologyKey: "kubernetes.io/hostname" } },
          { weight: 50, podAffinityTerm: { labelSelector, topologyKey: "topology.kubernetes.io/zone" } },
        ],
      },
    },
  };
}

function container(cluster: BrokerCluster, settings: BrokerSettings): V1Container {
  return {
    name: "broker",
    image: settings.image,
    imagePullPolicy: settings.imagePullPolicy,
    command: ["millrace", "serve"],
    args: Object.entries({
      "-a": "0.0.0.0",
      "-p": String(PORTS.nats),
      "-m": String(PORTS.monitor),
      // Below the mount, which may hold a lost+found.
      "-sd": `${VOLUME_PATH}/millrace`,
      "--server_name": "$(POD_NAME)",
      "--cluster": `nats://0.0.0.0:${PORTS.peers}`,
      "--cluster_name": cluster.metadata.name,
      "--cluster_advertise": peerAddress(cluster, "$(POD_NAME)"),
    }).flat(),
    envFrom: [{ configMapRef: { name: baseName(cluster) } }],
    env: environment(cluster, settings),
    ports: Object.entries(PORTS).map(([name, containerPort]) => ({ name, containerPort })),
    resources: settings.resources,
    volumeMounts: [{ name: VOLUME, mountPath: VOLUME_PATH }],
    startupProbe: probe(LIVENESS_PATH, 1, MAX_STARTUP_SECONDS),
    livenessProbe: probe(LIVENESS_PATH, 10, 6),
    readinessProbe: probe(READINESS_PATH, 2, 3),
    terminationMessagePolicy: "FallbackToLogsOnError",
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ["ALL"] } },
  };
}

function probe(path: string, periodSeconds: number, failureThreshold: number): V1Probe {
  return { httpGet: { path, port: "monitor" }, periodSeconds, failureThreshold, timeoutSeconds: 5 };
}

function environment(cluster: BrokerCluster, settings: BrokerSettings): V1EnvVar[] {
  function fromSecret<Role extends SecretRole>(name: string, role: Role, key: SecretKey<Role>): V1EnvVar {
    return { name, valueFrom: { secretKeyRef: { name: secretName(cluster, role), key } } };
  }
  const credentials = [
    fromSecret("MILLRACE_USER", "client", "NATS_USER"),
    fromSecret("MILLRACE_PASSWORD", "client", "NATS_PASSWORD"),
    // For the command line, under `kubectl exec`.
    fromSecret("NATS_USER", "client", "NATS_USER"),
    fromSecret("NATS_PASSWORD", "client", "NATS_PASSWORD"),
  ];
  const values = Object.entries({
    MILLRACE_LOG_LEVEL: settings.logLevel,
    MILLRACE_MAX_PAYLOAD: settings.maxPayloadBytes,
    MILLRACE_MAX_FILE_STORE: settings.maxFileStoreBytes,
    MILLRACE_MAX_MEMORY_STORE: settings.maxMemoryStoreBytes,
  });
  return [
    { name: "POD_NAME", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
    fromSecret("MILLRACE_CLUSTER_SECRET", "peer", "secret"),
    fromSecret("MILLRACE_ADMIN_TOKEN", "admin", "token"),
    ...(settings.allowAnonymous ? [] : credentials),
    ...values.flatMap(([name, value]) => (value === undefined ? [] : [{ name, value: String(value) }])),
  ];
}
