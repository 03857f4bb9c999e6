import type { RequestHandler } from "../group/request-batch.ts";
import type { Message, StoredMessage } from "../model/message.ts";
import { compilePartitioner, partitionName, type Partition, type Partitioner } from "../model/partitions.ts";
import type { Publisher } from "../routing/subject-space.ts";
import type { Gateway } from "./gateway.ts";

/** The streams of one account. `version` rises when they change. */
export interface Gateways {
  readonly version: number;
  partitions(account: string, parent: string): Gateway[];
}

/** Picks the partition for each message of a partitioned stream. */
export class PartitionRouter {
  readonly #directory: Gateways;
  readonly #account: string;
  readonly #partition: Partition;
  readonly #indexOf: Partitioner;
  readonly #missing: RequestHandler;
  #gateways: (Gateway | undefined)[] = [];
  #version = -1;

  /** `missing` answers for a partition that has yet to be restored. */
  constructor(directory: Gateways, account: string, partition: Partition, missing: RequestHandler) {
    this.#directory = directory;
    this.#account = account;
    this.#partition = partition;
    this.#indexOf = compilePartitioner(partition);
    this.#missing = missing;
  }

  publish(message: Message, publisher: Publisher | undefined): void {
    const gateway = this.#current()[this.#indexOf(message)];
    if (gateway) gateway.publish(message, publisher);
    else this.#missing.publish(message);
  }

  /**
   * For links. Each partition remembers what it has taken, so a message that is sent again must meet the same one:
   * while any is missing, none is offered.
   */
  taker(): ((message: StoredMessage) => Gateway) | undefined {
    const gateways = this.#current().filter((gateway) => gateway !== undefined);
    return gateways.length === this.#partition.count ? (message) => gateways[this.#indexOf(message)] : undefined;
  }

  #current(): readonly (Gateway | undefined)[] {
    if (this.#version !== this.#directory.version) this.#refresh();
    return this.#gateways;
  }

  #refresh(): void {
    const { parent, count } = this.#partition;
    const serving = this.#directory.partitions(this.#account, parent).filter(({ record }) => !record.restoring);
    const byName = new Map(serving.map((gateway) => [gateway.record.definition.config.name, gateway]));
    this.#gateways = Array.from({ length: count }, (_, index) => byName.get(partitionName(parent, index)));
    this.#version = this.#directory.version;
  }
}
