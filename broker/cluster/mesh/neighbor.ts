import type { Address } from "../../model/address.ts";
import type { Endpoints, RouteReport } from "../../model/connections.ts";
import type { Gate } from "../../routing/gate.ts";
import type { Router } from "../../routing/router.ts";
import type { BrokerIdentity, FrameKind, Lane, Peer } from "../peers.ts";
import type { Connection } from "./connection.ts";
import type { Hello } from "./hello.ts";
import { TrafficLink } from "./traffic-link.ts";

/** How a connection came about. */
type Origin = Pick<RouteReport, "serial" | "dialed" | "startMs">;

/** Another broker, for as long as one connection to it lasts. */
export class Neighbor implements Peer {
  readonly identity: BrokerIdentity;
  readonly gate: Gate;
  readonly connection: Connection;
  readonly link: TrafficLink;
  /** Where other brokers reach it. */
  readonly address: Address;
  readonly hasStreams: boolean;
  readonly origin: Origin;
  endpoints: Endpoints = { tcp: [], websocket: [] };

  constructor(connection: Connection, router: Router, hello: Hello, origin: Origin) {
    this.identity = hello.identity;
    this.gate = connection.gate;
    this.connection = connection;
    this.link = new TrafficLink(connection, router);
    this.address = { host: hello.address.host || connection.remote.host, port: hello.address.port };
    this.hasStreams = hello.hasStreams;
    this.origin = origin;
  }

  get silentTicks(): number {
    return this.connection.silentTicks;
  }

  send(kind: FrameKind, lane: Lane, parts: readonly Buffer[]): void {
    this.connection.send(kind, lane, parts);
  }

  flush(): void {
    this.connection.flush();
  }

  disconnect(reason: string): void {
    this.connection.destroy(reason);
  }
}
