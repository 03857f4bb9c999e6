import type { Policy } from "../auth/policy.ts";
import type { ByteString } from "../model/bytes.ts";
import type { AccountSpace } from "../routing/account-space.ts";
import type { ConnectionLimits } from "./connection-limits.ts";
import type { ClientCounters } from "./session-context.ts";
import { subscriptionBytes, subscriptionRefusal } from "./subscription-rules.ts";
import type { Subscription } from "./subscription.ts";

/** One connection's subscriptions by their ids. It keeps the account's subjects and the broker's counters in step. */
export class SubscriptionTable {
  readonly #counters: ClientCounters;
  readonly #bySid = new Map<ByteString, Subscription>();
  #bytes = 0;

  constructor(counters: ClientCounters) {
    this.#counters = counters;
  }

  get size(): number {
    return this.#bySid.size;
  }

  find(sid: ByteString): Subscription | undefined {
    return this.#bySid.get(sid);
  }

  /** Any may be removed meanwhile. */
  all(): Iterable<Subscription> {
    return this.#bySid.values();
  }

  /** Why it may not be added, in the words that the client gets. */
  refusalOf(subscription: Subscription, limits: ConnectionLimits, policy: Policy | undefined): string | undefined {
    const use = { count: this.size, ownBytes: this.#bytes, totalBytes: this.#counters.subscriptionBytes };
    return subscriptionRefusal(subscription, use, limits, policy);
  }

  add(subscription: Subscription, space: AccountSpace): void {
    this.#bySid.set(subscription.sid, subscription);
    this.#count(subscription, 1);
    space.subscribe(subscription.filter, subscription.queue, subscription);
  }

  remove(subscription: Subscription, space: AccountSpace): void {
    if (!subscription.active) return;
    subscription.active = false;
    this.#bySid.delete(subscription.sid);
    this.#count(subscription, -1);
    space.unsubscribe(subscription.filter, subscription.queue, subscription);
  }

  #count(subscription: Subscription, change: 1 | -1): void {
    const bytes = change * subscriptionBytes(subscription);
    this.#counters.subscriptions += change;
    this.#counters.subscriptionBytes += bytes;
    this.#bytes += bytes;
  }
}
