import { EnvelopeView } from "../model/amqp/envelope.ts";
import { long } from "../model/amqp/field-table.ts";
import { readProperties, writeProperties } from "../model/amqp/properties.ts";
import { Slice, type ByteString } from "../model/bytes.ts";
import { Delivery } from "../model/outputs.ts";
import { AckKind } from "../model/requests.ts";
import { settingsOf } from "../service/queues.ts";
import { readConsumer } from "./arguments.ts";
import type { Declarations } from "./declarations.ts";
import { openReplyAddress, REPLY_QUEUE, type ReplyAddress } from "./direct-replies.ts";
import { AmqpError, describe, preconditionFailed } from "./errors.ts";
import type { Outgoing } from "./frames.ts";
import type { Lease } from "./lease.ts";
import type { Leases } from "./leases.ts";
import type { Method } from "./methods.ts";
import { requireAccess } from "./permissions.ts";
import { Subscription, type SubscriptionOwner } from "./subscription.ts";
import type { ChannelView, Tenant } from "./tenant.ts";
import { Unsettled, type Settlement } from "./unsettled.ts";

const MAX_CONSUMERS = 1024;
/** Filled for each delivery, of any channel. */
const OUTGOING: Outgoing = {
  consumerTag: "",
  tag: 0,
  redelivered: false,
  envelope: new EnvelopeView(),
  body: new Slice(),
};

/** One channel's consumers, gets and acks. */
export class Consuming implements SubscriptionOwner {
  prefetch = Infinity;
  readonly unsettled: Unsettled = new Unsettled();
  readonly #tenant: Tenant;
  readonly #channel: ChannelView;
  readonly #leases: Leases;
  readonly #declarations: Declarations;
  readonly #subscriptions = new Map<ByteString, Subscription>();
  readonly #congested = new Set<Lease>();
  #consumerPrefetch = Infinity;
  /** Deliveries to consumers that count against the channel's prefetch. */
  #prefetched = 0;
  /** Each queue may send as many as the channel's prefetch, so those of several may have to wait here. */
  #waiting: { subscription: Subscription; delivery: Delivery }[] = [];
  /** Its client has not been told yet that it exists. */
  #starting: Subscription | undefined;
  #stopped = false;
  #replies: (ReplyAddress & { consumerTag: ByteString }) | undefined;

  constructor(tenant: Tenant, channel: ChannelView, leases: Leases, declarations: Declarations) {
    this.#tenant = tenant;
    this.#channel = channel;
    this.#leases = leases;
    this.#declarations = declarations;
  }

  get replyAddress(): ByteString | undefined {
    return this.#replies?.name;
  }

  setPrefetch({ size, count, global }: Method<"basic.qos">): Method {
    if (size !== 0) throw new AmqpError("NOT_IMPLEMENTED", `prefetch_size!=0 (${size})`);
    if (global) this.prefetch = count || Infinity;
    else this.#consumerPrefetch = count || Infinity;
    for (const { lease } of this.#subscriptions.values()) lease.granted();
    this.#tenant.soon(this.#sendWaiting);
    return { name: "basic.qos-ok" };
  }

  /** It sends its own answer, which must come before the first delivery. */
  async consume({
    queue,
    consumerTag: given,
    noAck,
    exclusive,
    noWait,
    arguments: table,
  }: Method<"basic.consume">): Promise<undefined> {
    const tenant = this.#tenant;
    const consumerTag = given || `amq.ctag-${tenant.newId()}`;
    const confirm = (): undefined => {
      if (!noWait) tenant.send(this.#channel.number, { name: "basic.consume-ok", consumerTag });
    };
    if (this.#subscriptions.has(consumerTag) || consumerTag === this.#replies?.consumerTag)
      throw new AmqpError("NOT_ALLOWED", `attempt to reuse consumer tag '${consumerTag}'`);
    if (this.#subscriptions.size >= MAX_CONSUMERS)
      throw new AmqpError("NOT_ALLOWED", `reached maximum (${MAX_CONSUMERS}) of consumers per channel`);
    if (queue === REPLY_QUEUE) {
      this.#awaitReplies(consumerTag, noAck);
      return confirm();
    }
    const lease = await this.#leaseOf(queue);
    const described = describe("queue", lease.settings.name, tenant.vhost);
    const terms = {
      consumerTag,
      noAck,
      exclusive,
      priority: readConsumer(table, described),
      prefetch: this.#consumerPrefetch,
    };
    const subscription = (this.#starting = new Subscription(terms, lease, this));
    const refused =
      (exclusive && lease.settings.singleActiveConsumer) || (await lease.subscribe(subscription)) !== "done";
    if (refused) throw new AmqpError("ACCESS_REFUSED", `${described} in exclusive use`);
    this.#starting = undefined;
    this.#subscriptions.set(consumerTag, subscription);
    confirm();
    this.#sendWaiting();
    return undefined;
  }

  async cancel({ consumerTag }: Method<"basic.cancel">): Promise<Method> {
    const subscription = this.#subscriptions.get(consumerTag);
    if (consumerTag === this.#replies?.consumerTag) this.#stopReplies();
    if (subscription) {
      this.#subscriptions.delete(consumerTag);
      await subscription.lease.unsubscribe(subscription).catch((error: unknown) => {
        if (!subscription.lease.line.closed) throw error;
      });
      this.#dropWaiting(subscription);
    }
    return { name: "basic.cancel-ok", consumerTag };
  }

  async get({ queue, noAck }: Method<"basic.get">): Promise<Method | undefined> {
    const lease = await this.#leaseOf(queue);
    const answer = await lease.get((delivery) => {
      if (this.#stopped) return;
      const { deliveries } = delivery;
      const { sequence } = delivery.message;
      const tag = this.unsettled.add(noAck ? undefined : { lease, sequence, deliveries, subscription: undefined });
      const { redelivered, envelope, body } = outgoingOf(delivery, lease, "", tag);
      const method = {
        name: "basic.get-ok",
        tag,
        redelivered,
        ...envelope.route(),
        messages: delivery.pending,
      } as const;
      this.#tenant.sendContent(this.#channel.number, method, envelope.properties.buffer(), body);
      if (noAck) lease.settleSoon(sequence);
    });
    return answer === "empty" ? { name: "basic.get-empty" } : undefined;
  }

  settle({ taken, kind }: Settlement): void {
    for (const [, { lease, sequence, deliveries, subscription }] of taken) {
      lease.settle(sequence, kind, deliveries);
      subscription?.settled();
      if (subscription) this.#prefetched--;
    }
    if (this.#waiting.length > 0) this.#tenant.soon(this.#sendWaiting);
  }

  /** The client gets nothing more. What still comes stays with its lease, until that is released. */
  stop(): void {
    this.#stopped = true;
    this.#stopReplies();
    this.#waiting = [];
  }

  isCongested({ lease }: Subscription): boolean {
    const { congestion } = this.#tenant;
    if (!congestion.closed || this.#congested.has(lease)) return congestion.closed;
    this.#congested.add(lease);
    congestion.whenOpen(() => this.#congested.delete(lease) && lease.granted());
    return true;
  }

  deliver(subscription: Subscription, delivery: Delivery): void {
    if (this.#stopped) return;
    const isFull = !subscription.terms.noAck && (this.#prefetched >= this.prefetch || this.#waiting.length > 0);
    if (isFull || subscription === this.#starting) this.#waiting.push({ subscription, delivery: kept(delivery) });
    else this.#deliverNow(subscription, delivery);
  }

  queueDeleted(subscription: Subscription): void {
    const { consumerTag } = subscription.terms;
    this.#dropWaiting(subscription);
    if (this.#subscriptions.delete(consumerTag) && this.#tenant.takesCancels)
      this.#channel.notify({ name: "basic.cancel", consumerTag, noWait: true });
  }

  async #leaseOf(given: ByteString): Promise<Lease> {
    const name = this.#declarations.queueName(given);
    requireAccess(this.#tenant, "read", "queue", name);
    const line = await this.#declarations.queue(name);
    const { type, forwardTo } = settingsOf(line);
    const described = describe("queue", name, this.#tenant.vhost);
    if (type === "feed") throw preconditionFailed(`${described} is a feed, which only another cluster can read`);
    if (forwardTo !== undefined) throw preconditionFailed(`${described} forwards its messages to '${forwardTo}'`);
    return this.#leases.of(line, name);
  }

  #deliverNow(subscription: Subscription, delivery: Delivery): void {
    const { lease, terms } = subscription;
    const { deliveries } = delivery;
    const { sequence } = delivery.message;
    const tag = this.unsettled.add(terms.noAck ? undefined : { lease, sequence, deliveries, subscription });
    this.#tenant.sendDelivery(this.#channel.number, outgoingOf(delivery, lease, terms.consumerTag, tag));
    subscription.sent(delivery);
    if (terms.noAck) {
      subscription.settled();
      lease.settleSoon(sequence);
    } else this.#prefetched++;
  }

  readonly #sendWaiting = (): void => {
    this.#waiting = this.#waiting.filter(({ subscription, delivery }) => {
      const waits = subscription === this.#starting || (!subscription.terms.noAck && this.#prefetched >= this.prefetch);
      if (!waits) this.#deliverNow(subscription, delivery);
      return waits;
    });
  };

  #dropWaiting(ended: Subscription): void {
    this.#waiting = this.#waiting.filter(({ subscription, delivery }) => {
      if (subscription === ended)
        subscription.lease.settle(delivery.message.sequence, AckKind.nak, delivery.deliveries);
      return subscription !== ended;
    });
  }

  #awaitReplies(consumerTag: ByteString, noAck: boolean): void {
    if (this.#stopped) return;
    if (this.#replies) throw preconditionFailed("reply consumer already set");
    if (!noAck) throw preconditionFailed("reply consumer cannot acknowledge");
    const receive = (reply: Delivery): void => {
      const tag = this.unsettled.add(undefined);
      this.#tenant.sendDelivery(this.#channel.number, outgoingOf(reply, undefined, consumerTag, tag));
    };
    this.#replies = { consumerTag, ...openReplyAddress(this.#tenant, receive) };
  }

  #stopReplies(): void {
    this.#replies?.close();
    this.#replies = undefined;
  }
}

/** Valid until the next call. Only a quorum queue's redelivery changes the properties, and so has to parse them. */
function outgoingOf(
  { message, deliveries }: Delivery,
  lease: Lease | undefined,
  consumerTag: ByteString,
  tag: number,
): Outgoing {
  const { region, start, end } = message.payload;
  const { properties } = OUTGOING.envelope.open(message);
  OUTGOING.consumerTag = consumerTag;
  OUTGOING.tag = tag;
  OUTGOING.redelivered = deliveries > 1;
  OUTGOING.body.set(region, start + message.headerLength, end);
  if (deliveries > 1 && lease?.settings.type === "quorum")
    properties.pointAt(Slice.ofBytes(withDeliveryCount(properties.buffer(), deliveries - 1)));
  return OUTGOING;
}

/** The bytes of a delivery never change, so they need no copy. */
function kept({ message, deliveries }: Delivery): Delivery {
  const copy = new Delivery();
  copy.deliveries = deliveries;
  copy.message.sequence = message.sequence;
  copy.message.headerLength = message.headerLength;
  copy.message.payload.pointAt(message.payload);
  return copy;
}

function withDeliveryCount(given: Buffer, count: number): Buffer {
  const properties = readProperties(given);
  (properties.headers ??= new Map()).set("x-delivery-count", long(count));
  return writeProperties(properties);
}
