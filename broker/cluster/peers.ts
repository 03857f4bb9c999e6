import type { Slice } from "../model/bytes.ts";
import type { Gate } from "../routing/gate.ts";

/** How often peers exchange heartbeats. Timeouts count these ticks, never elapsed time. */
export const TICK_MS = 100;

/** The kinds of frames that the layers above the mesh exchange. The mesh keeps 0 to 31 for itself. */
export const FrameKind = { raft: 32, call: 33, founding: 34, leadership: 35, mail: 36 } as const;
export type FrameKind = (typeof FrameKind)[keyof typeof FrameKind];

/** Frames keep their order within a lane. Control frames overtake bulk frames that still wait for the socket. */
export type Lane = "control" | "bulk";

export interface BrokerIdentity {
  /** Minted with the data directory, so an empty volume is a new broker. */
  id: string;
  name: string;
  tags: string[];
}

/** One connection to another broker. A reconnection is a new `Peer`. */
export interface Peer {
  readonly identity: BrokerIdentity;
  /** Ticks since any byte came from it, or since it began to say that it hears nothing from here. */
  readonly silentTicks: number;
  /** Closed while the bulk lane is backlogged. */
  readonly gate: Gate;
  /**
   * Queues one frame, made of these parts, which must not change afterwards. It leaves at the end of the turn, or at
   * `flush`. Subscriptions that were made before this call reach the peer before the frame does.
   */
  send(kind: FrameKind, lane: Lane, parts: readonly Buffer[]): void;
  flush(): void;
  /** Drops the connection, which the mesh will try to make again. */
  disconnect(reason: string): void;
}

export interface PeerListener {
  joined(peer: Peer): void;
  left(peer: Peer): void;
}

/** The other brokers that this one is connected to. */
export interface Peers {
  /** False on a lone broker, which has no listener for peers. */
  readonly clustered: boolean;
  /** By broker id. */
  readonly connected: ReadonlyMap<string, Peer>;
  /** Whether every configured route now leads to a connected peer or to this broker itself. */
  readonly routesAnswered: boolean;
  /** The handler may keep the frame's bytes but not the slice. If it throws, the connection is dropped. */
  handle(kind: FrameKind, handler: (peer: Peer, frame: Slice) => void): void;
  watch(listener: PeerListener): void;
  /** Stops looking for a broker that has left for good. */
  forget(broker: string): void;
}

/** After a second of silence a broker counts as away, though its connection may yet recover. */
const HEARD_TICKS = 10;

export function isHeard(peer: Peer | undefined): boolean {
  return peer !== undefined && peer.silentTicks < HEARD_TICKS;
}
