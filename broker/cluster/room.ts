import type { GroupEnvironment } from "../group/environment.ts";
import type { PeerCalls } from "./peer-calls.ts";
import { isHeard, type Peer, type Peers } from "./peers.ts";

const MEASURE_TICKS = 3;

/** Knows which brokers' disks are full, since a leader must take no more than its followers can store. */
export class Room {
  readonly #environment: GroupEnvironment;
  readonly #peers: Peers;
  readonly #calls: PeerCalls;
  readonly #full = new Set<string>();
  /** The peers that take this broker's disk to be full. */
  readonly #warned = new Set<Peer>();
  #ticks = 0;

  constructor(environment: GroupEnvironment, peers: Peers, calls: PeerCalls) {
    this.#environment = environment;
    this.#peers = peers;
    this.#calls = calls;
    calls.serve("room", async ({ broker, full }) => {
      this.#note(broker, full);
      return { kind: "answered", reply: null };
    });
    peers.watch({
      joined: () => {},
      left: (peer) => {
        this.#warned.delete(peer);
        this.#note(peer.identity.id, false);
      },
    });
  }

  isFull(broker: string): boolean {
    return this.#full.has(broker);
  }

  tick(): void {
    const { space, broker, logger, failed } = this.#environment;
    if (this.#ticks++ % MEASURE_TICKS === 0) space.measure().catch(failed);
    const full = space.tight;
    if (full && !this.isFull(broker)) logger.error("The disk is full: publishes are refused until there is room");
    if (!full && this.isFull(broker)) logger.info("The disk has room again");
    this.#note(broker, full);
    for (const [id, peer] of this.#peers.connected) {
      if (this.#warned.has(peer) === full || !isHeard(peer)) continue;
      if (full) this.#warned.add(peer);
      else this.#warned.delete(peer);
      void this.#calls.call(id, "room", { broker, full });
    }
  }

  #note(broker: string, full: boolean): void {
    if (full) this.#full.add(broker);
    else this.#full.delete(broker);
  }
}
