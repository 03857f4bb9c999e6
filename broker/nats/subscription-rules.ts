import type { Policy } from "../auth/policy.ts";
import { textOfBytes, type ByteString } from "../model/bytes.ts";
import { isValidFilter } from "../model/subjects.ts";
import type { ClientLimits } from "./session-context.ts";

/** Rounded up from the heap that a subscription takes, and a level of the subject tree that it shares with no other. */
const SUBSCRIPTION_BYTES = 1024;
const TOKEN_BYTES = 512;
/** Names are kept by the subscription, its interest and the tree. */
const COPIES_OF_NAMES = 3;

export interface Subscribing {
  filter: ByteString;
  queue: ByteString;
  sid: ByteString;
}

/** What is taken already, by this connection and by all. */
export interface SubscriptionUse {
  count: number;
  ownBytes: number;
  totalBytes: number;
}

/** What a subscription counts against `max_subscription_memory`. */
export function subscriptionBytes({ filter, queue, sid }: Subscribing): number {
  const nameBytes = filter.length + queue.length + sid.length;
  return SUBSCRIPTION_BYTES + TOKEN_BYTES * tokenCount(filter) + COPIES_OF_NAMES * nameBytes;
}

/** The text of the `-ERR`, or undefined if the subscription may be made. */
export function subscriptionRefusal(
  wanted: Subscribing,
  use: SubscriptionUse,
  limits: Pick<ClientLimits, "maxSubscriptions" | "maxSubscriptionTokens" | "maxSubscriptionBytes">,
  policy?: Policy,
): string | undefined {
  const { filter } = wanted;
  if (!isValidFilter(filter)) return "Invalid Subject";
  if (tokenCount(filter) > limits.maxSubscriptionTokens) {
    return `Permissions Violation for Subscription to ${quoted(filter)}, too many tokens`;
  }
  if (policy && !policy.admitsSubscription(filter, wanted.queue)) return subscriptionViolation(wanted);
  // A connection may hold as much as it leaves free, so the greedy are refused while there is room for the modest.
  const bytes = subscriptionBytes(wanted);
  const fits = use.ownBytes + bytes <= limits.maxSubscriptionBytes - use.totalBytes - bytes;
  return fits && use.count < limits.maxSubscriptions ? undefined : "maximum subscriptions exceeded";
}

function subscriptionViolation({ filter, queue }: Subscribing): string {
  return `Permissions Violation for Subscription to ${quoted(filter)}${queue && ` using queue ${quoted(queue)}`}`;
}

/** For one that the user's new permissions no longer allow. */
export function withdrawalViolation(subscription: Subscribing): string {
  return `${subscriptionViolation(subscription)} (sid ${quoted(subscription.sid)})`;
}

function quoted(bytes: ByteString): string {
  return JSON.stringify(textOfBytes(bytes));
}

function tokenCount(filter: ByteString): number {
  let count = 1;
  for (let dot = filter.indexOf("."); dot !== -1; dot = filter.indexOf(".", dot + 1)) count++;
  return count;
}
