import { networkInterfaces } from "node:os";
import { formatAddress, isWildcardHost, type Address } from "../model/address.ts";
import type { Endpoints } from "../model/connections.ts";

/** Where clients can reach a listener: where the configuration says, or else at each address that it listens on. */
export function urlsOf(bound: Address, advertise: Address | undefined): string[] {
  const { host, port } = advertise ?? bound;
  const hosts = isWildcardHost(host) ? outwardHosts(host === "::") : [host];
  return hosts.map((each) => formatAddress({ host: each, port: port || bound.port }));
}

/** What clients are told, in an order that does not depend on who connected first. */
export function mergeEndpoints(all: readonly Endpoints[]): Endpoints {
  return {
    tcp: [...new Set(all.flatMap(({ tcp }) => tcp))].sort(),
    websocket: [...new Set(all.flatMap(({ websocket }) => websocket))].sort(),
  };
}

function outwardHosts(withIpv6: boolean): string[] {
  return Object.values(networkInterfaces())
    .flatMap((addresses) => addresses ?? [])
    .filter(({ internal, family, scopeid }) => !internal && (family === "IPv4" || (withIpv6 && scopeid === 0)))
    .map(({ address }) => address);
}
