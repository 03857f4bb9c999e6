import { networkInterfaces } from "node:os";
import type { Mesh } from "../cluster/mesh/mesh.ts";
import { formatAddress, isWildcardHost, type Address } from "../model/address.ts";
import type { Endpoints, Transport } from "../model/connections.ts";
import type { ClientServer } from "../nats/client-server.ts";

const NOWHERE: Endpoints = { tcp: [], websocket: [] };

/** Tells peers where clients reach this broker, and clients where they reach every broker. */
export class Advertiser {
  readonly #clients: ClientServer;
  readonly #mesh: Mesh | undefined;
  #enabled: boolean;
  #own = NOWHERE;
  /** Like nats-server, a broker that has never had a peer names no brokers to its clients. */
  #hadPeers = false;

  constructor(clients: ClientServer, mesh: Mesh | undefined, enabled: boolean) {
    this.#clients = clients;
    this.#mesh = mesh;
    this.#enabled = enabled;
  }

  /** The other brokers alone. */
  get elsewhere(): Endpoints {
    return this.#together(NOWHERE);
  }

  setEnabled(enabled: boolean): void {
    this.#enabled = enabled;
    this.#tellEveryone();
  }

  addListener(transport: Transport, bound: Address, advertise: Address | undefined): void {
    this.#own = { ...this.#own, [transport]: urlsOf(bound, advertise) };
    this.#tellEveryone();
  }

  withdraw(): void {
    this.#own = NOWHERE;
    this.#tellEveryone();
  }

  tellClients(): void {
    this.#clients.setEndpoints(this.#together(this.#own));
  }

  #tellEveryone(): void {
    this.#mesh?.advertise(this.#enabled ? this.#own : NOWHERE);
    this.tellClients();
  }

  #together(own: Endpoints): Endpoints {
    const others = this.#mesh?.endpoints ?? [];
    // A peer connects before it listens for clients, and is no news to them until it does.
    this.#hadPeers ||= others.some(({ tcp }) => tcp.length > 0);
    return this.#hadPeers && this.#enabled ? mergeEndpoints([own, ...others]) : NOWHERE;
  }
}

/** Where clients can reach a listener: where the configuration says, or else at each address that it listens on. */
function urlsOf(bound: Address, advertise: Address | undefined): string[] {
  const { host, port } = advertise ?? bound;
  const hosts = isWildcardHost(host) ? outwardHosts(host === "::") : [host];
  return hosts.map((each) => formatAddress({ host: each, port: port || bound.port }));
}

/** What clients are told, in an order that does not depend on who connected first. */
function mergeEndpoints(all: readonly Endpoints[]): Endpoints {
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
