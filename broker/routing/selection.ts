import type { Slice } from "../model/bytes.ts";
import type { Message } from "../model/message.ts";
import type { Interest, QueueGroup, RemoteInterest } from "./interest.ts";
import type { Link, Service, Subscriber } from "./recipients.ts";
import type { Publisher } from "./subject-space.ts";

/**
 * `published` reaches everyone, `delivered` all but services, `forwarded` only this broker's clients, and `relayed`
 * only services.
 */
export type Reach = "published" | "delivered" | "forwarded" | "relayed";

/**
 * The recipients of one message. They are all chosen before any is called, so recipients are free to subscribe,
 * unsubscribe and publish. Instances are reused, and the lists are valid up to their counts.
 */
export class Selection {
  /** Of the message that is being sent. */
  target!: Slice;
  readonly #fraction: () => number;
  readonly #subscribers: Subscriber[] = [];
  #subscriberCount = 0;
  readonly #services: Service[] = [];
  #serviceCount = 0;
  readonly #links: Link[] = [];
  #linkCount = 0;
  readonly #remoteMembers: RemoteInterest[] = [];
  #remoteMemberCount = 0;
  readonly #groups: QueueGroup[] = [];
  readonly #queueIds: number[] = [];

  constructor(fraction: () => number) {
    this.#fraction = fraction;
  }

  /** Says whether anyone was chosen. `serial` differs for each call; `excluded` gets nothing. */
  choose(
    matches: Interest[],
    count: number,
    reach: Reach,
    excluded: Publisher | undefined,
    serial: number,
    target: Slice,
    message: Message,
  ): boolean {
    this.#subscriberCount = this.#serviceCount = this.#linkCount = this.#remoteMemberCount = 0;
    let groupCount = 0;
    for (let position = 0; position < count; position++) {
      const interest = matches[position];
      const group = interest.queue;
      if (reach === "relayed") this.#chooseServices(interest);
      else if (!group) this.#chooseAll(interest, reach, excluded);
      else if (reach !== "forwarded" || group.namedIn === serial) {
        if (group.drawnIn !== serial) {
          group.drawnIn = serial;
          group.drawWeight = 0;
          group.drawn = undefined;
          this.#groups[groupCount++] = group;
        }
        // Each filter displaces those before it in proportion to its members, which leaves every member an equal chance.
        const weight = weightOf(interest, reach, excluded);
        group.drawWeight += weight;
        if (weight > 0 && (!group.drawn || this.#fraction() * group.drawWeight < weight)) group.drawn = interest;
      }
    }
    for (let position = 0; position < groupCount; position++) {
      const group = this.#groups[position];
      const member = group.drawn && this.#chooseMember(group.drawn, reach, excluded);
      if (member?.withholds?.(message, target)) {
        const interests = interestsOf(group, matches, count);
        const remotes = reach === "forwarded" ? [] : interests.flatMap((interest) => interest.remotes);
        this.#drawAgain(willingMembers(interests, excluded, target, message), remotes);
      }
    }
    return this.#subscriberCount + this.#serviceCount + this.#linkCount > 0;
  }

  /** Services come last, so that nobody sees an answer before the message that caused it. */
  send(account: string, target: Slice, message: Message, publisher: Publisher | undefined): void {
    if (this.target !== target) this.target = target;
    for (let position = 0; position < this.#subscriberCount; position++) {
      this.#subscribers[position].receive(message, publisher);
    }
    for (let position = 0; position < this.#linkCount; position++) {
      const link = this.#links[position];
      link.forward(account, target, message, this.#queueIds, this.#listQueues(link));
      if (link.gate.closed) publisher?.waitFor(link.gate);
    }
    for (let position = 0; position < this.#serviceCount; position++) {
      const service = this.#services[position];
      if (service.active) service.handler(message, publisher);
    }
  }

  #chooseAll(interest: Interest, reach: Reach, excluded: Publisher | undefined): void {
    const { subscribers, remotes } = interest;
    for (let position = 0; position < subscribers.length; position++) {
      const subscriber = subscribers[position];
      if (subscriber.owner === excluded) continue;
      // Storing a pointer costs a call to the collector, and a run of messages shares its recipients.
      if (this.#subscribers[this.#subscriberCount] !== subscriber)
        this.#subscribers[this.#subscriberCount] = subscriber;
      this.#subscriberCount++;
    }
    if (reach === "forwarded") return;
    for (let position = 0; position < remotes.length; position++) this.#addLink(remotes[position].link);
    if (reach === "published") this.#chooseServices(interest);
  }

  #chooseServices({ services }: Interest): void {
    for (let position = 0; position < services.length; position++, this.#serviceCount++) {
      if (this.#services[this.#serviceCount] !== services[position])
        this.#services[this.#serviceCount] = services[position];
    }
  }

  /** Returns the member if it is on this broker. */
  #chooseMember(interest: Interest, reach: Reach, excluded: Publisher | undefined): Subscriber | undefined {
    const { subscribers, remotes } = interest;
    let ticket = Math.floor(this.#fraction() * weightOf(interest, reach, excluded));
    if (excluded) {
      for (const subscriber of subscribers) {
        if (subscriber.owner === excluded || ticket-- > 0) continue;
        return (this.#subscribers[this.#subscriberCount++] = subscriber);
      }
    } else if (ticket < subscribers.length) {
      return (this.#subscribers[this.#subscriberCount++] = subscribers[ticket]);
    } else ticket -= subscribers.length;
    this.#chooseRemote(remotes, ticket);
    return undefined;
  }

  /** Replaces the member that was chosen last, if there is any other. Peers judge their own members. */
  #drawAgain(members: readonly Subscriber[], remotes: readonly RemoteInterest[]): void {
    const weight = remotes.reduce((sum, remote) => sum + remote.weight, members.length);
    if (weight === 0) return;
    this.#subscriberCount--;
    const ticket = Math.floor(this.#fraction() * weight);
    if (ticket < members.length) this.#subscribers[this.#subscriberCount++] = members[ticket];
    else this.#chooseRemote(remotes, ticket - members.length);
  }

  #chooseRemote(remotes: readonly RemoteInterest[], ticket: number): void {
    for (const remote of remotes) {
      ticket -= remote.weight;
      if (ticket >= 0) continue;
      this.#remoteMembers[this.#remoteMemberCount++] = remote;
      this.#addLink(remote.link);
      return;
    }
  }

  #addLink(link: Link): void {
    for (let position = 0; position < this.#linkCount; position++) if (this.#links[position] === link) return;
    this.#links[this.#linkCount++] = link;
  }

  #listQueues(link: Link): number {
    let count = 0;
    for (let position = 0; position < this.#remoteMemberCount; position++) {
      const member = this.#remoteMembers[position];
      if (member.link === link) this.#queueIds[count++] = member.queueId;
    }
    return count;
  }
}

function weightOf({ subscribers, remotes }: Interest, reach: Reach, excluded: Publisher | undefined): number {
  let weight = subscribers.length;
  if (excluded) for (const subscriber of subscribers) if (subscriber.owner === excluded) weight--;
  if (reach !== "forwarded") for (const remote of remotes) weight += remote.weight;
  return weight;
}

function interestsOf(group: QueueGroup, matches: readonly Interest[], count: number): Interest[] {
  return matches.slice(0, count).filter(({ queue }) => queue === group);
}

function willingMembers(
  interests: readonly Interest[],
  excluded: Publisher | undefined,
  target: Slice,
  message: Message,
): Subscriber[] {
  const members = interests.flatMap(({ subscribers }) => subscribers);
  return members.filter((member) => member.owner !== excluded && !member.withholds?.(message, target));
}
