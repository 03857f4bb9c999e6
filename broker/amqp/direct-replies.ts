import type { ByteString } from "../model/bytes.ts";
import type { Message } from "../model/message.ts";
import { Delivery } from "../model/outputs.ts";
import type { Tenant } from "./tenant.ts";

// RabbitMQ's direct reply-to: a requester consumes from a queue that does not exist, and replies pass no disk.

export const REPLY_QUEUE = "amq.rabbitmq.reply-to";
const ADDRESS_PREFIX = `${REPLY_QUEUE}.`;

export function isReplyAddress(name: ByteString): boolean {
  return name.startsWith(ADDRESS_PREFIX) || name === REPLY_QUEUE;
}

export interface ReplyAddress {
  name: ByteString;
  close(): void;
}

export function openReplyAddress(tenant: Tenant, receive: (delivery: Delivery) => void): ReplyAddress {
  const token = tenant.newId();
  const close = tenant.queues.mail.awaitReplies(tenant.identity.account, token, receive);
  return { name: `${ADDRESS_PREFIX}${tenant.queues.mail.broker}.${token}`, close };
}

/** False if nobody waits for it. */
export function sendReply(
  { queues, identity }: Tenant,
  address: ByteString,
  { payload, headerLength }: Message,
): boolean {
  const [broker, token = ""] = address.slice(ADDRESS_PREFIX.length).split(".");
  const delivery = new Delivery();
  delivery.message.payload.pointAt(payload);
  delivery.message.headerLength = headerLength;
  return queues.mail.reply(broker, identity.account, token, delivery);
}
