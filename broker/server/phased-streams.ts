import type { ListedStream, SavedTopology } from "../model/backup-contract.ts";
import { BrokerError } from "../model/errors.ts";
import type { ClusterStatus, ReplicaStatus, StoreStatus } from "../model/info.ts";
import type { AccountStreams, ClusterUpkeep, StreamService } from "../service/streams.ts";

/**
 * The streams as the admin port sees them. That port opens before they do, so that a long recovery still answers the
 * liveness probe, and it must report a broker that is starting or leaving as not ready.
 */
export class PhasedStreams implements StreamService {
  /** Undefined during recovery. */
  opened: StreamService | undefined;
  phase: "starting" | "serving" | "stopping" = "starting";

  readonly #unfounded: ClusterStatus;

  constructor(broker: string, clustered: boolean) {
    this.#unfounded = { clusterId: "", broker, clustered, catalogLeader: "", brokers: [] };
  }

  account(name: string): AccountStreams {
    return this.#available.account(name);
  }

  accountNames(): string[] {
    return this.opened?.accountNames() ?? [];
  }

  cluster(): ClusterStatus {
    return this.opened?.cluster() ?? this.#unfounded;
  }

  upkeep(): ClusterUpkeep {
    return this.#available.upkeep();
  }

  notReadyReason(): string | undefined {
    return this.phase === "serving" ? this.opened?.notReadyReason() : `the broker is ${this.phase}`;
  }

  async listStreams(): Promise<ListedStream[]> {
    return this.#available.listStreams();
  }

  topology(): SavedTopology {
    return this.#available.topology();
  }

  async restoreTopology(topology: SavedTopology): Promise<void> {
    return this.#available.restoreTopology(topology);
  }

  localReplicas(): ReplicaStatus[] {
    return this.opened?.localReplicas() ?? [];
  }

  localStore(): StoreStatus | undefined {
    return this.opened?.localStore();
  }

  get #available(): StreamService {
    if (!this.opened) throw new BrokerError("unavailable");
    return this.opened;
  }
}
