import {
  headerBlockOf,
  isExpiration,
  MAX_PROPERTY_BYTES,
  MAX_TTL_MS,
  QUEUED_SUBJECT,
  type Envelope,
} from "../model/amqp/envelope.ts";
import { MAX_FIELDS } from "../model/amqp/field-table.ts";
import { readProperties, writeProperties, type Properties } from "../model/amqp/properties.ts";
import { SHARED_EXCHANGE } from "../model/amqp/topology.ts";
import { MAX_SHORT_STRING } from "../model/amqp/wire.ts";
import { keysOf } from "../model/amqp/x-death.ts";
import { bytesOfText, Region, Slice, textOfBytes, type ByteString } from "../model/bytes.ts";
import { Message } from "../model/message.ts";
import type { Confirms } from "./confirms.ts";
import { isReplyAddress, REPLY_QUEUE, sendReply } from "./direct-replies.ts";
import { AmqpError, describe, notFound, preconditionFailed } from "./errors.ts";
import type { Lease } from "./lease.ts";
import type { Leases } from "./leases.ts";
import type { Method } from "./methods.ts";
import { requireAccess, requirePublishing } from "./permissions.ts";
import { sharedSubjectOf, shareWithSubscribers } from "./shared-subjects.ts";
import type { Tenant } from "./tenant.ts";

const NO_ROUTE = 312;
const MAX_COPIED_KEYS = 48;

/** A whole message that has passed every check which needs no catalog. */
export interface Publish {
  envelope: Envelope;
  properties: Properties;
  body: Buffer;
  mandatory: boolean;
}

const MESSAGE = new Message();
MESSAGE.subject.pointAt(QUEUED_SUBJECT);

/** Throws the refusal. `replyAddress` is that of the channel's consumer of direct replies. */
export function readPublish(
  tenant: Tenant,
  { exchange, key, mandatory, immediate }: Method<"basic.publish">,
  given: Buffer,
  body: Buffer,
  replyAddress: ByteString | undefined,
): Publish {
  if (immediate) throw new AmqpError("NOT_IMPLEMENTED", "immediate=true");
  requireAccess(tenant, "write", "exchange", exchange);
  const subject = exchange === SHARED_EXCHANGE && sharedSubjectOf(key);
  if (subject) requirePublishing(tenant, subject);
  if (given.length > MAX_PROPERTY_BYTES)
    throw preconditionFailed(`the properties and headers of a message may have at most ${MAX_PROPERTY_BYTES} bytes`);
  const properties = readProperties(given, MAX_FIELDS);
  checkProperties(tenant, properties);
  const keys = [key, ...copiedKeys(properties, "CC"), ...copiedKeys(properties, "BCC")];
  if (keys.length > MAX_COPIED_KEYS + 1)
    throw preconditionFailed(`CC and BCC may name at most ${MAX_COPIED_KEYS} keys`);
  const repliesDirectly = properties.replyTo === REPLY_QUEUE;
  if (repliesDirectly && replyAddress === undefined) throw preconditionFailed("fast reply consumer does not exist");
  if (repliesDirectly) properties.replyTo = replyAddress;
  const changed = properties.headers?.delete("BCC") || repliesDirectly;
  return {
    envelope: { exchange, keys, properties: changed ? writeProperties(properties) : given },
    properties,
    body,
    mandatory,
  };
}

function checkProperties({ identity: { user } }: Tenant, { expiration, userId }: Properties): void {
  if (expiration !== undefined && !isExpiration(expiration))
    throw preconditionFailed(
      `invalid expiration '${expiration}': it must be a number of milliseconds up to ${MAX_TTL_MS}`,
    );
  // Where nobody logs in, there is nobody to pass for.
  if (userId === undefined || user === "" || textOfBytes(userId) === user) return;
  throw preconditionFailed(`user_id property set to '${userId}' but authenticated user was '${bytesOfText(user)}'`);
}

function copiedKeys({ headers }: Properties, name: "CC" | "BCC"): ByteString[] {
  const field = headers?.get(name);
  if (!field) return [];
  if (field.type === "A" && keysOf(field).every((key) => key.length <= MAX_SHORT_STRING)) return keysOf(field);
  throw preconditionFailed(`invalid message: the header ${name} must be an array of routing keys`);
}

/** As a queue stores it. It is lent until the next call. */
export function queuedMessage({ envelope, properties, body }: Omit<Publish, "mandatory">, delayMs: number): Message {
  const block = headerBlockOf(envelope, properties, delayMs);
  const payload = Region.allocate(block.length + body.length);
  payload.bytes.write(block, "latin1");
  payload.bytes.set(body, block.length);
  MESSAGE.payload.set(payload, 0, payload.bytes.length);
  MESSAGE.headerLength = block.length;
  MESSAGE.reply.clear();
  return MESSAGE;
}

/** Routes one channel's messages. */
export class Publishing {
  /** Undefined unless the channel has confirms or transactions. */
  confirms: Confirms | undefined;
  readonly #tenant: Tenant;
  readonly #channel: number;
  readonly #leases: Leases;

  constructor(tenant: Tenant, channel: number, leases: Leases) {
    this.#tenant = tenant;
    this.#channel = channel;
    this.#leases = leases;
  }

  /**
   * Unless this broker's catalog is `fresh`, it does nothing and returns false for a message that finds no queue, since
   * the client may know of one that was just declared elsewhere.
   */
  send(publish: Publish, fresh: boolean): boolean {
    const tenant = this.#tenant;
    const { exchanges } = tenant.queues;
    const { exchange: name, keys } = publish.envelope;
    const exchange = exchanges.find(name);
    if (!exchange && fresh) throw notFound("exchange", name, tenant.vhost);
    if (exchange?.internal)
      throw new AmqpError("ACCESS_REFUSED", `cannot publish to internal ${describe("exchange", name, tenant.vhost)}`);
    const { queues, delayMs } = exchanges.route(name, keys, publish.properties.headers);
    const targets: Lease[] = [];
    for (const queue of queues) {
      const lease = this.#leases.find(queue);
      if (lease) targets.push(lease);
    }
    const isReply = name === "" && isReplyAddress(keys[0]);
    if (targets.length === 0 && !fresh && !isReply) return false;

    const shared = name === SHARED_EXCHANGE && shareWithSubscribers(tenant, keys[0], publish);
    const message = queuedMessage(publish, delayMs);
    const replied = isReply && sendReply(tenant, keys[0], message);
    if (publish.mandatory && targets.length === 0 && !shared && !replied) {
      const method = { name: "basic.return", code: NO_ROUTE, text: "NO_ROUTE", exchange: name, key: keys[0] } as const;
      tenant.sendContent(this.#channel, method, publish.envelope.properties, Slice.ofBytes(publish.body));
    }
    const number = this.confirms?.begin(targets.length) ?? 0;
    for (const lease of targets) lease.publish(message, number);
    return true;
  }
}
