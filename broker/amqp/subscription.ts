import type { Grant, Subscriber } from "../model/amqp/lease.ts";
import type { ByteString } from "../model/bytes.ts";
import type { Delivery } from "../model/outputs.ts";
import type { Lease, Reader } from "./lease.ts";

/** What may be on its way to a consumer's socket, whatever its prefetch allows. One message may go past it. */
const WINDOW_BYTES = 512 * 1024;
/** JSON has no infinity. */
const UNLIMITED = Number.MAX_SAFE_INTEGER;

export interface SubscriptionTerms {
  consumerTag: ByteString;
  noAck: boolean;
  exclusive: boolean;
  priority: number;
  /** Infinity for none. */
  prefetch: number;
}

export interface SubscriptionOwner {
  /** Of the whole channel; Infinity for none. */
  readonly prefetch: number;
  /** While the client is behind with reading, it says so and has the subscription asked again later. */
  isCongested(subscription: Subscription): boolean;
  deliver(subscription: Subscription, delivery: Delivery): void;
  queueDeleted(subscription: Subscription): void;
}

/** One consumer. It turns its prefetch, and the room in its socket, into what the queue may send. */
export class Subscription implements Reader {
  readonly terms: SubscriptionTerms;
  readonly lease: Lease;
  readonly #owner: SubscriptionOwner;
  #unsettled = 0;
  #received = 0;
  /** What has gone on to the socket, of all that the leader counts. */
  #sentBytes = 0;
  #waitingBytes = 0;
  #grant: Grant = { tag: 0, messages: 0, bytes: 0 };

  constructor(terms: SubscriptionTerms, lease: Lease, owner: SubscriptionOwner) {
    this.terms = terms;
    this.lease = lease;
    this.#owner = owner;
  }

  begin(tag: number): Subscriber {
    const { priority, exclusive } = this.terms;
    this.#received = 0;
    this.#sentBytes = -this.#waitingBytes;
    this.#grant = {
      tag,
      messages: this.#allowedMessages,
      bytes: this.#owner.isCongested(this) ? 0 : this.#sentBytes + WINDOW_BYTES,
    };
    return { ...this.#grant, priority, exclusive };
  }

  takeGrant(): Grant | undefined {
    const before = this.#grant;
    const refills = this.#isWindowLow && !this.#owner.isCongested(this);
    const messages = this.#allowedMessages;
    if (!refills && messages === before.messages) return undefined;
    return (this.#grant = {
      tag: before.tag,
      messages,
      bytes: refills ? this.#sentBytes + WINDOW_BYTES : before.bytes,
    });
  }

  delivered(delivery: Delivery): void {
    this.#received++;
    this.#waitingBytes += delivery.message.payload.length;
    this.#unsettled++;
    this.#owner.deliver(this, delivery);
  }

  sent({ message }: Delivery): void {
    this.#waitingBytes -= message.payload.length;
    this.#sentBytes += message.payload.length;
    if (this.#isWindowLow) this.lease.granted();
  }

  settled(): void {
    this.#unsettled--;
    if (this.#grant.messages < UNLIMITED) this.lease.granted();
  }

  queueDeleted(): void {
    this.#owner.queueDeleted(this);
  }

  get #isWindowLow(): boolean {
    return this.#grant.bytes - this.#sentBytes <= WINDOW_BYTES / 2;
  }

  get #allowedMessages(): number {
    const limit = this.terms.noAck ? Infinity : Math.min(this.terms.prefetch, this.#owner.prefetch);
    return Math.min(this.#received - this.#unsettled + limit, UNLIMITED);
  }
}
