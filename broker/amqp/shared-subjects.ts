import { natsHeadersOf } from "../model/amqp/nats-headers.ts";
import type { Properties } from "../model/amqp/properties.ts";
import { MAX_SHORT_STRING } from "../model/amqp/wire.ts";
import { Region, Slice, type ByteString } from "../model/bytes.ts";
import { Message } from "../model/message.ts";
import { isPublishable } from "../model/subjects.ts";
import type { Tenant } from "./tenant.ts";

// A routing key of `amq.topic` is a NATS subject, and a message is translated between the two.

/** The broker's own subjects, and the replies that are meant for one client. */
const PRIVATE = /^(\$|_INBOX|_R_\.|_GR_\.)/;

/** Undefined if the key stays on its own side. */
export function sharedSubjectOf(key: ByteString): Slice | undefined {
  return key.length <= MAX_SHORT_STRING && !PRIVATE.test(key) && isPublishable(key)
    ? Slice.ofByteString(key)
    : undefined;
}

/** Says whether any subscriber or stream got it. */
export function shareWithSubscribers(
  tenant: Tenant,
  key: ByteString,
  { properties, body }: { properties: Properties; body: Buffer },
): boolean {
  const subject = sharedSubjectOf(key);
  if (!subject) return false;
  const block = natsHeadersOf(properties);
  if (block.length + body.length > tenant.maxSharedBytes) return false;
  const payload = new Region(Buffer.concat([Buffer.from(block, "latin1"), body]));
  const message = new Message();
  message.subject.pointAt(subject);
  message.payload.set(payload, 0, payload.bytes.length);
  message.headerLength = block.length;
  return tenant.space.publishFrom(tenant, message, true);
}
