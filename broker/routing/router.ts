import type { Random } from "../host/host.ts";
import { AccountSpace } from "./account-space.ts";
import type { Announcement, Link } from "./recipients.ts";
import type { SubjectSpaces } from "./subject-space.ts";

/** The subscriptions of every account that this broker knows. */
export class Router implements SubjectSpaces {
  readonly #fraction: () => number;
  readonly #spaces = new Map<string, AccountSpace>();
  readonly #links = new Map<Link, (announcement: Announcement) => void>();

  constructor(random: Pick<Random, "fraction">) {
    this.#fraction = () => random.fraction();
  }

  space(account: string): AccountSpace {
    let space = this.#spaces.get(account);
    if (!space) {
      space = new AccountSpace(account, this.#fraction, (announcement) => {
        for (const announce of this.#links.values()) announce(announcement);
      });
      this.#spaces.set(account, space);
    }
    return space;
  }

  /** Announces every subscription of this broker's clients to the peer: those that exist, then each change. */
  addLink(link: Link, announce: (announcement: Announcement) => void): void {
    this.#links.set(link, announce);
    for (const space of this.#spaces.values()) for (const announcement of space.announcements()) announce(announcement);
  }

  /** Forgets what the peer subscribed to. */
  dropLink(link: Link): void {
    this.#links.delete(link);
    for (const space of this.#spaces.values()) space.dropLink(link);
  }
}
