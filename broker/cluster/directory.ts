import type { CatalogChange, StreamRecord } from "../catalog/catalog.ts";
import type { RequestHandler } from "../group/request-batch.ts";
import { streamNameOf } from "../model/amqp/queue.ts";
import type { ByteString } from "../model/bytes.ts";
import { BrokerError } from "../model/errors.ts";
import type { StoredMessage } from "../model/message.ts";
import { ownedSubjects, partitionOf, publicName } from "../model/partitions.ts";
import { Exchanges } from "../routing/exchanges/exchanges.ts";
import type { ServiceHandler } from "../routing/subject-space.ts";
import type { CatalogSeat } from "./catalog-seat.ts";
import { Gateway } from "./gateway.ts";
import type { LocalStreams } from "./local-streams.ts";
import { PartitionRouter } from "./partition-router.ts";
import type { ClusterParts } from "./parts.ts";
import { refuser } from "./refuser.ts";
import { scheduleRefusal } from "./schedule-permissions.ts";

/** Chooses the stream that stores a message. */
export type Taker = (message: StoredMessage) => Gateway;

interface Listing {
  gateway: Gateway;
  /** Of the partition that owns the subjects. */
  router: PartitionRouter | undefined;
  /** End the capture of each of the stream's subjects. */
  stops: (() => void)[];
}

/** Follows the committed catalog: it routes every stream's subjects on this broker, and has its replicas made. */
export class Directory {
  /** Rises whenever a stream comes or goes, so that a caller may keep a gateway until then. */
  version = 0;
  readonly #parts: ClusterParts;
  readonly #seat: CatalogSeat;
  readonly #local: LocalStreams;
  readonly #exchanges = new Map<string, Exchanges>();
  readonly #listings = new Map<string, Listing>();

  constructor(parts: ClusterParts, seat: CatalogSeat, local: LocalStreams) {
    this.#parts = parts;
    this.#seat = seat;
    this.#local = local;
    seat.changed = (changes) => this.#follow(changes);
    parts.spaces.accounts.observe({ changed: () => this.#followAccounts() });
    parts.links.claimWatchers.push((group) => this.#listings.get(group)?.gateway.pump());
  }

  find(account: string, name: string): Gateway | undefined {
    const record = this.#seat.catalog.find(account, name);
    return record && this.#listings.get(record.id)?.gateway;
  }

  findQueue(account: string, name: ByteString): Gateway | undefined {
    const gateway = this.find(account, streamNameOf(name));
    return gateway?.record.definition.config.queue && !gateway.record.restoring ? gateway : undefined;
  }

  /** The same object for good. */
  exchanges(account: string): Exchanges {
    const exchanges = this.#exchanges.get(account) ?? new Exchanges();
    this.#exchanges.set(account, exchanges);
    return exchanges;
  }

  /** In order. Empty unless the name is that of a partitioned stream. */
  partitions(account: string, name: string): Gateway[] {
    return this.#seat.catalog.partitionsOf(account, name).flatMap(({ id }) => this.#listings.get(id)?.gateway ?? []);
  }

  /** Undefined if no stream takes the subject now. */
  takerOf(account: string, subject: string): Taker | undefined {
    const [name] = this.#seat.catalog.claimantsOf(account, subject);
    const gateway = name === undefined ? undefined : (this.find(account, name) ?? this.partitions(account, name).at(0));
    if (!gateway || this.#subjectsOf(gateway.record).length === 0) return undefined;
    const router = this.#listings.get(gateway.record.id)?.router;
    return router ? router.taker() : () => gateway;
  }

  tick(): void {
    for (const { gateway } of this.#listings.values()) gateway.tick();
  }

  close(): void {
    this.#seat.changed = () => {};
    for (const id of this.#listings.keys()) this.#unlist(id, "unavailable");
  }

  #follow(changes: readonly CatalogChange[] | undefined): void {
    const { streams, tombstones } = this.#seat.catalog;
    if (!changes) for (const exchanges of this.#exchanges.values()) exchanges.clear();
    for (const change of changes ?? this.#seat.catalog.topology())
      if ("account" in change) this.exchanges(change.account).apply(change);
    const ids = changes?.flatMap(streamOf) ?? [...this.#listings.keys(), ...streams.keys(), ...tombstones.keys()];
    for (const id of new Set(ids)) {
      const record = streams.get(id);
      if (record) this.#list(record);
      else this.#unlist(id, "streamNotFound");
      this.#local.reconcile(id);
    }
  }

  #followAccounts(): void {
    for (const { gateway, stops } of this.#listings.values()) {
      if (stops.length !== this.#subjectsOf(gateway.record).length) this.#list(gateway.record);
    }
  }

  /** The streams of an account that is gone, or has lost JetStream, stay as they are and take no more. */
  #subjectsOf({ account, restoring, definition }: StreamRecord): string[] {
    return restoring || !this.#parts.spaces.accounts.find(account)?.jetStream ? [] : ownedSubjects(definition.config);
  }

  #routerOf(record: StreamRecord): PartitionRouter | undefined {
    const partition = partitionOf(record.definition.config);
    if (partition?.index !== 0) return undefined;
    const missing = this.#refuser(record, new BrokerError("streamNotFound"));
    return new PartitionRouter(this, record.account, partition, missing);
  }

  #refuser({ account, definition: { config } }: StreamRecord, error: BrokerError): RequestHandler {
    return refuser(this.#parts.sinks(account, publicName(config)), config, error);
  }

  #list(record: StreamRecord): void {
    const known = this.#listings.get(record.id);
    const gateway = known?.gateway ?? new Gateway(this.#parts, this.#local, record);
    const space = this.#parts.spaces.space(record.account);
    gateway.record = record;
    const router = this.#routerOf(record);
    const stream = router ?? gateway;
    const take: ServiceHandler = (message, publisher) => {
      const refusal = scheduleRefusal(message, publisher);
      if (refusal) this.#refuser(gateway.record, refusal).publish(message);
      else stream.publish(message, publisher);
    };
    const stops = this.#subjectsOf(record).map((subject) => space.serve(subject, take));
    for (const stop of known?.stops ?? []) stop();
    this.#listings.set(record.id, { gateway, router, stops });
    this.version++;
  }

  #unlist(id: string, failure: "streamNotFound" | "unavailable"): void {
    const listing = this.#listings.get(id);
    if (!listing) return;
    this.#listings.delete(id);
    this.version++;
    for (const stop of listing.stops) stop();
    listing.gateway.close(failure);
  }
}

function streamOf(change: CatalogChange): string[] {
  if (change.kind === "stream") return [change.stream.id];
  return change.kind !== "brokerGone" && "id" in change ? [change.id] : [];
}
