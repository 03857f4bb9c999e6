import type { Policy } from "../auth/policy.ts";
import { textOfBytes, type ByteString, type Slice } from "../model/bytes.ts";
import type { SubscriptionReport } from "../model/connections.ts";
import type { Message } from "../model/message.ts";
import type { AccountSpace } from "../routing/account-space.ts";
import type { Gate } from "../routing/gate.ts";
import type { Subscriber } from "../routing/recipients.ts";
import type { Publisher } from "../routing/subject-space.ts";

export interface SubscriptionOwner extends Publisher {
  readonly congestion: Gate;
  send(sid: ByteString, message: Message, publisher: Publisher | undefined): void;
  cancel(subscription: Subscription): void;
}

export class Subscription implements Subscriber {
  readonly owner: SubscriptionOwner;
  readonly gate: Gate;
  readonly sid: ByteString;
  readonly filter: ByteString;
  readonly queue: ByteString;
  active = true;
  received = 0;
  /** It ends with this many messages received; 0 for never. */
  limit = 0;
  /** Set where the filter matches subjects that the user is denied. */
  withholds: ((message: Message, target?: Slice) => boolean) | undefined = undefined;

  constructor(owner: SubscriptionOwner, sid: ByteString, filter: ByteString, queue: ByteString) {
    this.owner = owner;
    this.gate = owner.congestion;
    this.sid = sid;
    this.filter = filter;
    this.queue = queue;
  }

  /** Holds it to the user's present permissions. */
  screen(policy: Policy | undefined, space: AccountSpace): void {
    const denied = policy?.screenFor(this.filter, this.queue);
    // A consumer's delivery is sent to one subject, and shows another.
    this.withholds =
      denied && ((message, target = space.target) => denied(message.subject) || denied(target ?? message.subject));
  }

  receive(message: Message, publisher: Publisher | undefined): void {
    if (!this.active || this.withholds?.(message)) return;
    this.owner.send(this.sid, message, publisher);
    if (++this.received === this.limit) this.owner.cancel(this);
  }

  report(): SubscriptionReport {
    const [filter, queue, sid] = [this.filter, this.queue, this.sid].map((bytes) => textOfBytes(bytes));
    return { filter, queue, sid, received: this.received, limit: this.limit };
  }
}
