import type { Address } from "../../model/address.ts";
import type { Slice } from "../../model/bytes.ts";
import type { Endpoints, RouteReport } from "../../model/connections.ts";
import type { Gate } from "../../routing/gate.ts";
import type { Router } from "../../routing/router.ts";
import type { BrokerIdentity, FrameKind, Lane, Peer } from "../peers.ts";
import type { Connection } from "./connection.ts";
import { MeshFrame } from "./frames.ts";
import type { Hello } from "./hello.ts";
import { TrafficLink } from "./traffic-link.ts";

/** After this much silence, heartbeats carry a byte that says so. */
const COMPLAIN_AFTER_TICKS = 3;
const COMPLAINT = [Buffer.of(1)];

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
  /** Since it began to say that it hears nothing from here. Undefined while it does hear. */
  #unheardTicks: number | undefined;

  constructor(connection: Connection, router: Router, hello: Hello, origin: Origin) {
    this.identity = hello.identity;
    this.gate = connection.gate;
    this.connection = connection;
    this.link = new TrafficLink(connection, router);
    this.address = { host: hello.address.host || connection.remote.host, port: hello.address.port };
    this.hasStreams = hello.hasStreams;
    this.origin = origin;
  }

  /** A broker that talks and hears nothing is as good as silent: whoever waited for its answers would wait in vain. */
  get silentTicks(): number {
    return Math.max(this.connection.silentTicks, this.#unheardTicks ?? 0);
  }

  tick(): void {
    const { connection } = this;
    connection.send(MeshFrame.heartbeat, "control", connection.silentTicks >= COMPLAIN_AFTER_TICKS ? COMPLAINT : []);
    if (this.#unheardTicks !== undefined) this.#unheardTicks++;
  }

  /** The ticks are counted here, so that complaints which piled up during a stall of this process weigh nothing. */
  receiveHeartbeat(body: Slice): void {
    this.#unheardTicks = body.length === 0 ? undefined : (this.#unheardTicks ?? 0);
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
