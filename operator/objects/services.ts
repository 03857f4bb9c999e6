import type { V1ServicePort, V1ServiceSpec } from "@kubernetes/client-node";
import type { ServiceOverrides } from "../../crds/overrides.ts";
import type { BrokerCluster } from "../resources.ts";
import { childOf, selectorOf, type Child } from "./child.ts";
import { baseName, headlessServiceName, PORTS } from "./names.ts";

type Service = Child & { spec: V1ServiceSpec };

function port(name: keyof typeof PORTS, nodePort?: number): V1ServicePort {
  // Service meshes wait for a client to speak first unless told that it is plain TCP, and in NATS the server does.
  return { name, port: PORTS[name], nodePort, targetPort: name, appProtocol: name === "monitor" ? "http" : "tcp" };
}

export function buildClientService(cluster: BrokerCluster, overrides: ServiceOverrides, amqp: boolean): Service {
  const { type = "ClusterIP", nodePort, annotations } = overrides;
  const child = childOf(cluster, "Service", baseName(cluster));
  return {
    ...child,
    metadata: { ...child.metadata, annotations },
    spec: { type, selector: selectorOf(cluster), ports: [port("nats", nodePort), ...(amqp ? [port("amqp")] : [])] },
  };
}

export function buildHeadlessService(cluster: BrokerCluster): Service {
  return {
    ...childOf(cluster, "Service", headlessServiceName(cluster)),
    spec: {
      selector: selectorOf(cluster),
      clusterIP: "None",
      // A broker is ready only after it has met its peers, so they must find it before.
      publishNotReadyAddresses: true,
      ports: [port("peers"), port("monitor"), port("admin")],
    },
  };
}
