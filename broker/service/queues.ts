import { isDeepStrictEqual } from "node:util";
import type { Gateway } from "../cluster/gateway.ts";
import type { Mail } from "../cluster/mail.ts";
import { streamDraftOf } from "../model/amqp/queue-draft.ts";
import type { QueueSettings } from "../model/amqp/queue.ts";
import type { TopologyRequest } from "../model/amqp/topology.ts";
import type { ByteString } from "../model/bytes.ts";
import { isFailure, unless } from "../model/errors.ts";
import type { Exchanges } from "../routing/exchanges/exchanges.ts";
import type { Cluster } from "./cluster.ts";
import type { AccountStreams } from "./streams.ts";

export type { Disturbance } from "../cluster/gateway.ts";
export type { Mailbox } from "../cluster/mail.ts";

const DEFAULT_REPLICAS = 3;

/** The way to one queue's leader. Requests take effect in the order in which it was given them. */
export type QueueLine = Pick<
  Gateway,
  "record" | "closed" | "watchers" | "publish" | "acknowledge" | "command" | "call"
>;

type WithoutAccount<Request> = Request extends unknown ? Omit<Request, "account"> : never;

export function settingsOf({ record }: QueueLine): QueueSettings {
  return record.definition.config.queue as QueueSettings;
}

/** One account's queues and exchanges. What is found here may lag behind other brokers by a moment, until `refresh`. */
export class AccountQueues {
  readonly exchanges: Exchanges;
  readonly mail: Mail;
  readonly #name: string;
  readonly #cluster: Cluster;
  readonly #streams: AccountStreams;

  constructor(name: string, cluster: Cluster, streams: AccountStreams) {
    this.exchanges = cluster.directory.exchanges(name);
    this.mail = cluster.parts.mail;
    this.#name = name;
    this.#cluster = cluster;
    this.#streams = streams;
  }

  find(name: ByteString): QueueLine | undefined {
    return this.#cluster.directory.findQueue(this.#name, name);
  }

  /** Without a catalog that answers, what this broker knows has to do. */
  async refresh(): Promise<void> {
    await this.#cluster.seat.suggest({ kind: "barrier" });
  }

  /** Resolves to the queue of that name, which may be one that somebody else has declared otherwise. */
  async create(
    queue: QueueSettings,
    replicas: number | undefined,
    metadata: Record<string, string> = {},
  ): Promise<QueueLine | undefined> {
    const { seat, parts } = this.#cluster;
    // In a cluster's first moments, brokers are connected that have yet to join.
    const brokers = Math.max(seat.catalog.brokers.size, parts.peers.connected.size + 1);
    const copies = Math.min(replicas ?? (brokers < DEFAULT_REPLICAS ? 1 : DEFAULT_REPLICAS), brokers);
    const draft = { ...streamDraftOf(queue, copies), metadata };
    try {
      await this.#streams.createStream(draft, false);
    } catch (error) {
      if (!isFailure(error, "streamNameInUse")) throw error;
      await this.refresh();
      if (!this.find(queue.name)) throw error;
    }
    return this.find(queue.name);
  }

  /** Of a queue that is fed: where the other cluster is, and the login there. */
  async setRemote({ record }: QueueLine, metadata: Record<string, string>): Promise<void> {
    const { config } = record.definition;
    if (!isDeepStrictEqual(config.metadata, metadata)) await this.#streams.updateStream({ ...config, metadata }, false);
  }

  /** With its bindings. One that has gone already is no error. */
  async delete({ record }: QueueLine): Promise<void> {
    await unless("streamNotFound", this.#streams.deleteStream(record.definition.config.name, record.id));
  }

  /** Of an exclusive queue whose owner seems gone from here, which the catalog's leader may know better. */
  async deleteOrphan(line: QueueLine): Promise<boolean> {
    const { seat, parts } = this.#cluster;
    const { id, definition } = line.record;
    const broker = settingsOf(line).owner?.broker;
    const ifAway = broker === parts.identity.id ? undefined : broker;
    try {
      await seat.request({ kind: "delete", account: this.#name, name: definition.config.name, id, ifAway });
    } catch (error) {
      if (isFailure(error, "queueLocked")) return false;
      if (!isFailure(error, "streamNotFound")) throw error;
    }
    return true;
  }

  async change(request: WithoutAccount<TopologyRequest>): Promise<void> {
    await this.#cluster.seat.request({ kind: "topology", request: { ...request, account: this.#name } });
  }
}

/** What AMQP can ask of the streams side of a broker. */
export class QueueService {
  readonly #cluster: Cluster;
  readonly #streams: (account: string) => AccountStreams;
  readonly #accounts = new Map<string, AccountQueues>();

  constructor(cluster: Cluster, streams: (account: string) => AccountStreams) {
    this.#cluster = cluster;
    this.#streams = streams;
  }

  get broker(): string {
    return this.#cluster.parts.identity.id;
  }

  /** Whether the disk of any broker that is here has no room. */
  get isDiskFull(): boolean {
    const { environment, peers, room } = this.#cluster.parts;
    return environment.space.tight || [...peers.connected.keys()].some((broker) => room.spareBytesOf(broker) <= 0);
  }

  account(name: string): AccountQueues {
    const account = this.#accounts.get(name) ?? new AccountQueues(name, this.#cluster, this.#streams(name));
    this.#accounts.set(name, account);
    return account;
  }

  isConnected(broker: string): boolean {
    return broker === this.broker || this.#cluster.parts.peers.connected.has(broker);
  }

  /** Of every account. */
  exclusiveQueues(): QueueLine[] {
    const { seat, directory } = this.#cluster;
    return [...seat.catalog.streams.values()].flatMap(({ account, definition: { config } }) =>
      config.queue?.owner ? (directory.find(account, config.name) ?? []) : [],
    );
  }
}
