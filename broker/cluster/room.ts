import type { GroupEnvironment } from "../group/environment.ts";
import type { PeerCalls } from "./peer-calls.ts";
import { isHeard, type Peer, type Peers } from "./peers.ts";

const MEASURE_TICKS = 3;
/** More room than this cannot be used up between two reports, so the peers need not know it exactly. */
const PLENTY_BYTES = 256 * 1024 * 1024;

/** Knows how much room the other brokers' disks have, since a leader must take no more than its followers can store. */
export class Room {
  readonly #environment: GroupEnvironment;
  readonly #peers: Peers;
  readonly #calls: PeerCalls;
  readonly #spareBytes = new Map<string, number>();
  readonly #told = new WeakMap<Peer, number>();
  #wasFull = false;
  #ticks = 0;

  constructor(environment: GroupEnvironment, peers: Peers, calls: PeerCalls) {
    this.#environment = environment;
    this.#peers = peers;
    this.#calls = calls;
    calls.serve("room", async ({ broker, spareBytes }) => {
      this.#spareBytes.set(broker, spareBytes < PLENTY_BYTES ? spareBytes : Infinity);
      return { kind: "answered", reply: null };
    });
    peers.watch({ joined: () => {}, left: (peer) => this.#spareBytes.delete(peer.identity.id) });
  }

  /** As that peer last said. Infinity for plenty, and for a broker that is away. */
  spareBytesOf(broker: string): number {
    return this.#spareBytes.get(broker) ?? Infinity;
  }

  /** Whether the room on any other broker has to be reckoned with. */
  get scarce(): boolean {
    return [...this.#spareBytes.values()].some((bytes) => bytes < Infinity);
  }

  tick(): void {
    const { space, broker, logger, failed } = this.#environment;
    if (this.#ticks++ % MEASURE_TICKS === 0) space.measure().catch(failed);
    if (space.tight && !this.#wasFull) logger.error("The disk is full: publishes are refused until there is room");
    if (!space.tight && this.#wasFull) logger.info("The disk has room again");
    this.#wasFull = space.tight;
    const spareBytes = Math.min(space.spareBytes, PLENTY_BYTES);
    for (const [id, peer] of this.#peers.connected) {
      if ((this.#told.get(peer) ?? PLENTY_BYTES) === spareBytes || !isHeard(peer)) continue;
      this.#told.set(peer, spareBytes);
      void this.#calls.call(id, "room", { broker, spareBytes });
    }
  }
}
