import type { ByteString, Slice } from "../model/bytes.ts";
import type { Message } from "../model/message.ts";
import { hasWildcard } from "../model/subjects.ts";
import type { Gate } from "./gate.ts";
import { InterestTable } from "./interest-table.ts";
import { removeAt, type Interest } from "./interest.ts";
import type { Mappings } from "./mappings.ts";
import type { Announcement, Link, Service, ServiceChange, SpaceObserver, Subscriber } from "./recipients.ts";
import { Selection, type Reach } from "./selection.ts";
import type { Publisher, ServiceHandler, SubjectSpace } from "./subject-space.ts";

/** One account's subjects. Any method may be called from within a delivery. Filters must be valid. */
export class AccountSpace implements SubjectSpace {
  readonly account: string;
  mappings: Mappings | undefined;

  readonly #fraction: () => number;
  readonly #observer: SpaceObserver;
  readonly #interests: InterestTable;
  readonly #watchers = new Map<ByteString, Set<{ changed: () => void }>>();
  /** Read to the end before any recipient is called, so nested deliveries can share it. */
  readonly #matches: Interest[] = [];
  /** One for each delivery in progress. */
  readonly #selections: Selection[] = [];
  #depth = 0;
  #serial = 0;

  constructor(account: string, fraction: () => number, observer: SpaceObserver) {
    this.account = account;
    this.#fraction = fraction;
    this.#observer = observer;
    this.#interests = new InterestTable(fraction() * 2 ** 32);
  }

  /** Counts the messages that were routed, which lets a service with several filters tell that it has seen one. */
  get delivery(): number {
    return this.#serial;
  }

  serve(filter: string, handler: ServiceHandler): () => void {
    const service: Service = { handler, active: true };
    const interest = this.#interests.findOrAdd(byteStringOf(filter), "");
    const announce = (served: boolean): void => {
      this.#observer.serviceChanged({ account: this.account, filter, served });
      this.#tellWatchers(interest.filter);
    };
    if (interest.services.push(service) === 1) announce(true);
    return () => {
      if (!service.active) return;
      service.active = false;
      removeAt(interest.services, interest.services.indexOf(service));
      this.#interests.removeIfUnused(interest);
      if (interest.services.length === 0) announce(false);
    };
  }

  publish(message: Message): void {
    this.#route(message.subject, message, "published", undefined, undefined);
  }

  deliver(target: Slice, message: Message): void {
    this.#route(target, message, "delivered", undefined, undefined);
  }

  deliverToAll(target: Slice, message: Message, publisher: Publisher | undefined): void {
    this.#route(target, message, "published", publisher, undefined);
  }

  hasService(target: Slice): boolean {
    const count = this.#interests.match(target, this.#matches);
    for (let position = 0; position < count; position++) if (this.#matches[position].services.length > 0) return true;
    return false;
  }

  hasExactService(subject: string): boolean {
    return !hasWildcard(subject) && (this.#interests.find(byteStringOf(subject), "")?.services.length ?? 0) > 0;
  }

  hasListener(target: Slice): boolean {
    const count = this.#interests.match(target, this.#matches);
    for (let position = 0; position < count; position++) if (this.#matches[position].listened) return true;
    return false;
  }

  /** As in nats-server, members of a queue group do not count when no group is named. */
  hasExactListener(subject: string, queue: string): boolean {
    if (hasWildcard(subject)) return false;
    return this.#interests.find(byteStringOf(subject), byteStringOf(queue))?.listened ?? false;
  }

  watchExact(subject: string, changed: () => void): () => void {
    const key = byteStringOf(subject);
    const watchers = this.#watchers.get(key) ?? new Set();
    const watcher = { changed };
    this.#watchers.set(key, watchers.add(watcher));
    return () => {
      if (watchers.delete(watcher) && watchers.size === 0) this.#watchers.delete(key);
    };
  }

  congestion(target: Slice): Gate | undefined {
    const count = this.#interests.match(target, this.#matches);
    for (let position = 0; position < count; position++) {
      const { subscribers, remotes } = this.#matches[position];
      for (const { gate } of subscribers) if (gate.closed) return gate;
      for (const { link } of remotes) if (link.gate.closed) return link.gate;
    }
    return undefined;
  }

  /** A client's publish. Says whether it reached anyone. A mapping changes the message's subject in place. */
  publishFrom(publisher: Publisher, message: Message, echo: boolean): boolean {
    if (this.mappings && !this.mappings.apply(message.subject, this.#fraction)) return false;
    return this.#route(message.subject, message, "published", publisher, echo ? undefined : publisher);
  }

  /** What a peer forwarded: see `Link.forward`. */
  receiveForwarded(target: Slice, message: Message, queueIds: readonly number[], queueCount: number): void {
    for (let position = 0; position < queueCount; position++) {
      const group = this.#interests.group(queueIds[position]);
      if (group) group.namedIn = this.#serial + 1;
    }
    this.#route(target, message, "forwarded", undefined, undefined);
  }

  /** What a broker without streams passed on for this one's services. */
  receiveRelayed(message: Message): void {
    this.#route(message.subject, message, "relayed", undefined, undefined);
  }

  /** One of the connection's own subscriptions that match the subject, outside any queue group. */
  subscriberOf(owner: Publisher, subject: Slice): Subscriber | undefined {
    const count = this.#interests.match(subject, this.#matches);
    for (let position = 0; position < count; position++) {
      const { queue, subscribers } = this.#matches[position];
      if (!queue) for (const subscriber of subscribers) if (subscriber.owner === owner) return subscriber;
    }
    return undefined;
  }

  subscribe(filter: ByteString, queue: ByteString, subscriber: Subscriber): void {
    const interest = this.#interests.findOrAdd(filter, queue);
    this.#change(interest, () => interest.add(subscriber));
  }

  unsubscribe(filter: ByteString, queue: ByteString, subscriber: Subscriber): void {
    const interest = this.#interests.find(filter, queue);
    if (!interest) return;
    this.#change(interest, () => interest.remove(subscriber));
  }

  /** Replaces what the peer said before about that filter and queue group. */
  setRemoteInterest(link: Link, { filter, queue, queueId, weight }: Announcement): void {
    const interest = this.#interests.findOrAdd(filter, queue);
    this.#change(interest, () => {
      removeAt(interest.remotes, positionOf(link, interest));
      if (weight > 0) interest.remotes.push({ link, weight, queueId });
    });
  }

  dropLink(link: Link): void {
    for (const interest of this.#interests.all()) {
      const position = positionOf(link, interest);
      if (position !== -1) this.#change(interest, () => removeAt(interest.remotes, position));
    }
  }

  filtersOf(link: Link): string[] {
    return [...this.#interests.all()]
      .filter((interest) => positionOf(link, interest) !== -1)
      .map(({ filter }) => textOf(filter));
  }

  *services(): Iterable<ServiceChange> {
    for (const { filter, services } of this.#interests.all()) {
      if (services.length > 0) yield { account: this.account, filter: textOf(filter), served: true };
    }
  }

  *announcements(): Iterable<Announcement> {
    for (const interest of this.#interests.all()) if (interest.announcedWeight > 0) yield this.#describe(interest);
  }

  #route(
    target: Slice,
    message: Message,
    reach: Reach,
    publisher: Publisher | undefined,
    excluded: Publisher | undefined,
  ): boolean {
    const serial = ++this.#serial;
    const count = this.#interests.match(target, this.#matches);
    if (count === 0) return false;
    if (this.#depth === this.#selections.length) this.#selections.push(new Selection(this.#fraction));
    const selection = this.#selections[this.#depth];
    if (!selection.choose(this.#matches, count, reach, excluded, serial)) return false;
    this.#depth++;
    try {
      selection.send(this.account, target, message, publisher);
    } finally {
      this.#depth--;
    }
    return true;
  }

  /** Peers are told before watchers, whose reaction may be a request that needs the subscription to be known. */
  #change(interest: Interest, edit: () => void): void {
    const { announcedWeight, listened } = interest;
    edit();
    this.#interests.removeIfUnused(interest);
    if (interest.announcedWeight !== announcedWeight) this.#observer.announce(this.#describe(interest));
    if (interest.listened !== listened) this.#tellWatchers(interest.filter);
  }

  #tellWatchers(filter: ByteString): void {
    const watchers = this.#watchers.get(filter);
    if (!watchers) return;
    for (const watcher of Array.from(watchers)) if (watchers.has(watcher)) watcher.changed();
  }

  #describe({ filter, queue, announcedWeight }: Interest): Announcement {
    return {
      account: this.account,
      filter,
      queue: queue?.name ?? "",
      queueId: queue?.id ?? 0,
      weight: announcedWeight,
    };
  }
}

function positionOf(link: Link, interest: Interest): number {
  return interest.remotes.findIndex((remote) => remote.link === link);
}

function textOf(bytes: ByteString): string {
  return Buffer.from(bytes, "latin1").toString();
}

function byteStringOf(text: string): ByteString {
  return Buffer.from(text).toString("latin1");
}
