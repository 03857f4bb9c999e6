import type { QueueSettings } from "../model/amqp/queue.ts";
import { BrokerError } from "../model/errors.ts";
import { settingsOf, type QueueLine, type QueueService } from "../service/queues.ts";

/** A broker that has been away for this many sweeps has lost its clients. */
const AWAY_SWEEPS = 30;

/** Ends exclusive queues with their connections, also when the broker that had those has died. */
export class QueueOwners {
  readonly #service: QueueService;
  /** By open connection. */
  readonly #owned = new Map<string, Set<QueueLine>>();
  #awaySweeps = new Map<string, number>();

  constructor(service: QueueService) {
    this.#service = service;
  }

  opened(connection: string): void {
    this.#owned.set(connection, new Set());
  }

  ownerFor(connection: string): QueueSettings["owner"] {
    return { broker: this.#service.broker, connection };
  }

  declared(connection: string, queue: QueueLine): void {
    const owned = this.#owned.get(connection);
    if (!owned || owned.has(queue)) return;
    owned.add(queue);
    queue.watchers.add((disturbance) => disturbance === "streamNotFound" && owned.delete(queue));
  }

  /** What cannot be deleted now is left to a sweep. */
  async closed(connection: string): Promise<void> {
    const owned = [...(this.#owned.get(connection) ?? [])];
    this.#owned.delete(connection);
    await Promise.all(owned.map((queue) => this.#delete(queue)));
  }

  /** For a client that wants the name, as one does that comes back after its broker has died. */
  isOrphan(queue: QueueLine): boolean {
    const { owner } = settingsOf(queue);
    if (!owner) return false;
    return owner.broker === this.#service.broker
      ? !this.#owned.has(owner.connection)
      : !this.#service.isConnected(owner.broker);
  }

  async sweep(): Promise<void> {
    const before = this.#awaySweeps;
    this.#awaySweeps = new Map();
    for (const queue of this.#service.exclusiveQueues().filter((each) => this.isOrphan(each))) {
      const broker = settingsOf(queue).owner?.broker as string;
      const sweeps = (before.get(broker) ?? 0) + 1;
      this.#awaySweeps.set(broker, sweeps);
      const isGone = broker === this.#service.broker || sweeps > AWAY_SWEEPS;
      if (isGone && this.isOrphan(queue)) await this.#delete(queue);
    }
  }

  async #delete(queue: QueueLine): Promise<void> {
    try {
      await this.#service.account(queue.record.account).deleteOrphan(queue);
    } catch (error) {
      if (!(error instanceof BrokerError)) throw error;
    }
  }
}
