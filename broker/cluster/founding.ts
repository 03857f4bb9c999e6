import type { Logger } from "pino";
import { FrameKind, type Peer, type Peers } from "./peers.ts";

/** What a broker tells its peers about the cluster that it belongs to. */
export interface Standing {
  /** Empty while it belongs to none. */
  clusterId: string;
  /** Whether it is empty and every route that it was given has answered. */
  willing: boolean;
  /** Itself and the brokers that it is connected to, sorted. */
  view: string[];
}

export type FoundingStep = { kind: "wait" } | { kind: "found" } | { kind: "join"; clusterId: string };

/** A cluster is founded by the lowest id, once all that it can see are willing and see exactly the same brokers. */
export function planFounding(self: string, own: Standing, others: readonly Standing[]): FoundingStep {
  const member = others.find(({ clusterId }) => clusterId !== "");
  if (member) return { kind: "join", clusterId: member.clusterId };
  const agreed = [own, ...others].every(({ willing, view }) => willing && view.join() === own.view.join());
  return { kind: agreed && others.length === own.view.length - 1 && own.view[0] === self ? "found" : "wait" };
}

/** Finds out which cluster an empty broker belongs to, and keeps brokers of other clusters away. */
export class Founding {
  /** Empty until it is known. */
  clusterId = "";
  mayFound = false;
  readonly #self: string;
  readonly #peers: Peers;
  readonly #logger: Logger;
  readonly #changed: () => void;
  readonly #standings = new Map<Peer, Standing>();
  #told = "";

  constructor(self: string, peers: Peers, logger: Logger, changed: () => void) {
    this.#self = self;
    this.#peers = peers;
    this.#logger = logger;
    this.#changed = changed;
    peers.handle(FrameKind.founding, (peer, frame) => this.#heard(peer, JSON.parse(frame.text()) as Standing));
    peers.watch({
      joined: (peer) => peer.send(FrameKind.founding, "control", [Buffer.from(JSON.stringify(this.#standing))]),
      left: (peer) => this.#standings.delete(peer),
    });
  }

  plan(): FoundingStep {
    return planFounding(this.#self, this.#standing, [...this.#standings.values()]);
  }

  /** Tells the peers if this broker's standing has changed. */
  tell(): void {
    const standing = JSON.stringify(this.#standing);
    if (standing === this.#told) return;
    this.#told = standing;
    for (const peer of this.#peers.connected.values())
      peer.send(FrameKind.founding, "control", [Buffer.from(standing)]);
  }

  get #standing(): Standing {
    const { clusterId } = this;
    if (clusterId !== "") return { clusterId, willing: false, view: [] };
    const view = [this.#self, ...this.#peers.connected.keys()].sort();
    return { clusterId, willing: this.mayFound && this.#peers.routesAnswered, view };
  }

  #heard(peer: Peer, standing: Standing): void {
    const { clusterId } = standing;
    if (clusterId !== "" && this.clusterId !== "" && clusterId !== this.clusterId) {
      const reason = `its data belongs to cluster ${clusterId}, and this broker's to ${this.clusterId}`;
      this.#logger.error({ broker: peer.identity.name }, `Refused a broker: ${reason}`);
      return peer.disconnect(reason);
    }
    this.#standings.set(peer, standing);
    this.#changed();
  }
}
