import { z } from "zod";
import type { Slice } from "../../model/bytes.ts";
import { isValidFilter } from "../../model/subjects.ts";
import type { Router } from "../../routing/router.ts";
import { MeshFrame } from "./frames.ts";
import type { Neighbor } from "./neighbor.ts";

const serviceSchema = z.object({ account: z.string(), filter: z.string().refine(isValidFilter), served: z.boolean() });

/**
 * Lets the clients of a broker without streams use the cluster's. Such a broker asks one neighbor what its services
 * take, and passes matching messages on to it. It stays with that neighbor, so a client's publishes keep their order.
 */
export class ServiceRelay {
  readonly #router: Router;
  /** On a broker with streams: how to stop telling each neighbor that asked. */
  readonly #watches = new Map<Neighbor, () => void>();
  /** On a broker without: whom it asked, and how to end each service that stands in for one of theirs. */
  #provider: Neighbor | undefined;
  readonly #standIns = new Map<string, () => void>();

  constructor(router: Router) {
    this.#router = router;
  }

  /** Does nothing while there is a provider. */
  chooseProvider(candidates: readonly Neighbor[], fraction: number): void {
    if (this.#provider || candidates.length === 0) return;
    this.#provider = candidates[Math.floor(fraction * candidates.length)];
    this.#provider.connection.send(MeshFrame.servicesWanted, "control", []);
  }

  /** In the control lane, so a new stream's subjects are known before the answer to its creation arrives. */
  provideFor(neighbor: Neighbor): void {
    if (this.#watches.has(neighbor)) return;
    const stop = this.#router.watchServices((service) => neighbor.connection.sendJson(MeshFrame.service, service));
    this.#watches.set(neighbor, stop);
  }

  receiveService(neighbor: Neighbor, frame: Slice): void {
    if (neighbor !== this.#provider) return;
    const { account, filter, served } = serviceSchema.parse(JSON.parse(frame.text()));
    const key = JSON.stringify([account, filter]);
    this.#standIns.get(key)?.();
    this.#standIns.delete(key);
    if (served) this.#standIns.set(key, neighbor.link.standIn(account, filter));
  }

  forget(neighbor: Neighbor): void {
    this.#watches.get(neighbor)?.();
    this.#watches.delete(neighbor);
    if (neighbor !== this.#provider) return;
    this.#provider = undefined;
    for (const end of this.#standIns.values()) end();
    this.#standIns.clear();
  }
}
