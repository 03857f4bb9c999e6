import { bytesOfText, Slice, textOfBytes, type ByteString } from "../model/bytes.ts";
import type { Message } from "../model/message.ts";
import { hasWildcard } from "../model/subjects.ts";
import { isForeignReply } from "./authority.ts";
import type { Border, Crossing, StreamCrossing } from "./border.ts";
import { Gate } from "./gate.ts";
import { InterestTable } from "./interest-table.ts";
import { removeAt, type Interest } from "./interest.ts";
import type { Mappings } from "./mappings.ts";
import type { Announcement, Link, Service, ServiceChange, SpaceObserver, Subscriber } from "./recipients.ts";
import { Selection, type Reach } from "./selection.ts";
import type { Publisher, ServiceHandler, SubjectSpace } from "./subject-space.ts";

/** A stream import, as its importer sees it. */
export interface IncomingStream {
  readonly exporter: SubjectSpace;
  localSubject(target: Slice): Slice | undefined;
  listenersChanged(filter: ByteString): void;
}

/** One account's subjects. Any method may be called from within a delivery. Filters must be valid. */
export class AccountSpace implements SubjectSpace {
  readonly account: string;
  mappings: Mappings | undefined;
  /** These two are undefined when nothing leaves the account that way. */
  streamExports: Border<StreamCrossing> | undefined;
  serviceImports: Border<Crossing> | undefined;
  streamImports: readonly IncomingStream[] = [];
  /** Sees what clients publish here, and says whether it took it. Unlike a service it is no listener for deliveries. */
  tap: ((message: Message, publisher: Publisher | undefined) => boolean) | undefined;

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

  /** While a subscriber receives a message: the subject that its filter matched, which a delivery does not show. */
  get target(): Slice | undefined {
    return this.#depth > 0 ? this.#selections[this.#depth - 1].target : undefined;
  }

  serve(filter: string, handler: ServiceHandler): () => void {
    const service: Service = { handler, active: true };
    const interest = this.#interests.findOrAdd(bytesOfText(filter), "");
    const announce = (served: boolean): void => {
      this.#observer.serviceChanged({ account: this.account, filter, served });
      this.tellWatchers(interest.filter);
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
    this.streamExports?.carry(message.subject, message, undefined, true);
  }

  publishFor(publisher: Publisher | undefined, message: Message): void {
    this.#publish(publisher, message, undefined);
  }

  deliver(target: Slice, message: Message): void {
    this.#route(target, message, "delivered", undefined, undefined);
    this.streamExports?.carry(target, message, undefined, false);
  }

  deliverToAll(target: Slice, message: Message, publisher: Publisher | undefined): void {
    this.#route(target, message, "published", publisher, undefined);
    this.streamExports?.carry(target, message, publisher, false);
  }

  hasService(target: Slice): boolean {
    const count = this.#interests.match(target, this.#matches);
    for (let position = 0; position < count; position++) if (this.#matches[position].services.length > 0) return true;
    return false;
  }

  hasExactService(subject: string): boolean {
    return !hasWildcard(subject) && (this.#interests.find(bytesOfText(subject), "")?.services.length ?? 0) > 0;
  }

  hasListener(target: Slice): boolean {
    const count = this.#interests.match(target, this.#matches);
    for (let position = 0; position < count; position++) if (this.#matches[position].listened) return true;
    return this.streamExports?.ask(target, (crossing) => crossing.hasListener(target)) ?? false;
  }

  /** As in nats-server, members of a queue group do not count when no group is named. */
  hasExactListener(subject: string, queue: string): boolean {
    if (hasWildcard(subject)) return false;
    if (this.#interests.find(bytesOfText(subject), bytesOfText(queue))?.listened) return true;
    if (!this.streamExports) return false;
    const target = Slice.ofText(subject);
    return this.streamExports.ask(target, (crossing) => crossing.hasExactListener(target, queue)) ?? false;
  }

  watchExact(subject: string, changed: () => void): () => void {
    const key = bytesOfText(subject);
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
    return this.streamExports?.ask(target, (crossing) => crossing.congestion(target));
  }

  /** A client's publish. Says whether it reached anyone. A mapping changes the message's subject in place. */
  publishFrom(publisher: Publisher, message: Message, echo: boolean): boolean {
    if (this.mappings && !this.mappings.apply(message.subject, this.#fraction)) return false;
    return this.#publish(publisher, message, echo ? undefined : publisher);
  }

  /** What another account sent to this one's clients. It goes on to those who import it from here. */
  receiveImported(target: Slice, message: Message, publisher: Publisher | undefined, storable: boolean): boolean {
    const reached = this.#route(target, message, "delivered", publisher, undefined);
    return (this.streamExports?.carry(target, message, publisher, storable) ?? false) || reached;
  }

  /** What a peer forwarded: see `Link.forward`. */
  receiveForwarded(target: Slice, message: Message, queueIds: readonly number[], queueCount: number): void {
    for (let position = 0; position < queueCount; position++) {
      const group = this.#interests.group(queueIds[position]);
      if (group) group.namedIn = this.#serial + 1;
    }
    this.#route(target, message, "forwarded", undefined, undefined);
  }

  /** What a broker without streams, or an import, passed on for this broker's services. */
  receiveRelayed(message: Message, publisher: Publisher | undefined): boolean {
    return this.#route(message.subject, message, "relayed", publisher, undefined);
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

  /** Subscribes a part of the broker as if it were a client, so that it hears every broker. Returns how to end that. */
  listen(filter: string, receive: (message: Message) => void, owner: Publisher = { waitFor() {} }): () => void {
    const bytes = bytesOfText(filter);
    const subscriber: Subscriber = { owner, gate: new Gate(), receive };
    this.subscribe(bytes, "", subscriber);
    return () => this.unsubscribe(bytes, "", subscriber);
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
      .map(({ filter }) => textOfBytes(filter));
  }

  *services(): Iterable<ServiceChange> {
    for (const { filter, services } of this.#interests.all()) {
      if (services.length > 0) yield { account: this.account, filter: textOfBytes(filter), served: true };
    }
  }

  *announcements(): Iterable<Announcement> {
    for (const interest of this.#interests.all()) if (interest.announcedWeight > 0) yield this.#describe(interest);
  }

  tellWatchers(filter: ByteString): void {
    for (const imported of this.streamImports) imported.listenersChanged(filter);
    const watchers = this.#watchers.get(filter);
    if (!watchers) return;
    for (const watcher of Array.from(watchers)) if (watchers.has(watcher)) watcher.changed();
  }

  tellAllWatchers(): void {
    for (const filter of Array.from(this.#watchers.keys())) this.tellWatchers(filter);
  }

  #publish(publisher: Publisher | undefined, message: Message, excluded: Publisher | undefined): boolean {
    const { subject, reply } = message;
    if (publisher?.permissions && isForeignReply(publisher.permissions, reply) && this.#isAnswered(subject)) {
      publisher.refuseReply?.(reply);
      return true;
    }
    let reached = this.#route(subject, message, "published", publisher, excluded);
    if (this.streamExports?.carry(subject, message, publisher, true)) reached = true;
    if (this.serviceImports?.carry(subject, message, publisher, true)) reached = true;
    if (this.tap?.(message, publisher)) reached = true;
    return reached;
  }

  /** Whether an answer would come from the broker or from another account, where no permissions hold it back. */
  #isAnswered(subject: Slice): boolean {
    return this.hasService(subject) || (this.serviceImports?.ask(subject, () => true) ?? false);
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
    if (!selection.choose(this.#matches, count, reach, excluded, serial, target, message)) return false;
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
    if (interest.listened !== listened) this.tellWatchers(interest.filter);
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
