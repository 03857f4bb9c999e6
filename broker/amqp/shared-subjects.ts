import { flagOf, numberOf, text, textOf, type FieldTable } from "../model/amqp/field-table.ts";
import type { Properties } from "../model/amqp/properties.ts";
import { MAX_SHORT_STRING } from "../model/amqp/wire.ts";
import { Region, Slice, type ByteString } from "../model/bytes.ts";
import { Message } from "../model/message.ts";
import { isPublishable } from "../model/subjects.ts";
import type { Tenant } from "./tenant.ts";

// A routing key of `amq.topic` is a NATS subject, and a message is translated between the two.

const CONTENT_TYPE = "Content-Type";
/** The broker's own subjects, and the replies that are meant for one client. */
const PRIVATE = /^(\$|_INBOX|_R_\.|_GR_\.)/;
const HEADER_NAME = /^[!-9;-~]+$/;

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
  message.subject.set(subject.region, subject.start, subject.end);
  message.payload.set(payload, 0, payload.bytes.length);
  message.headerLength = block.length;
  return tenant.space.publishFrom(tenant, message, true);
}

/** Only what can be written as one line of text. */
function natsHeadersOf({ contentType, headers = new Map() }: Properties): ByteString {
  const values = [...headers].map(
    ([name, field]) => [name, textOf(field) ?? numberOf(field) ?? flagOf(field)] as const,
  );
  const lines = [[CONTENT_TYPE, contentType] as const, ...values]
    .filter(([name, value]) => value !== undefined && HEADER_NAME.test(name) && !/[\r\n]/.test(String(value)))
    .map(([name, value]) => `${name}: ${value}\r\n`);
  return lines.length === 0 ? "" : `NATS/1.0\r\n${lines.join("")}\r\n`;
}

/** A header that is given several times becomes an array. */
export function propertiesOf({ payload, headerLength }: Message): Properties {
  const block = payload.region.bytes.toString("latin1", payload.start, payload.start + headerLength);
  const headers: FieldTable = new Map();
  let contentType: ByteString | undefined;
  for (const line of block.split("\r\n").slice(1)) {
    const colon = line.indexOf(":");
    if (colon <= 0 || colon > MAX_SHORT_STRING) continue;
    const [name, value] = [line.slice(0, colon), line.slice(colon + 1).replace(/^[ \t]+/, "")];
    const earlier = headers.get(name);
    if (name === CONTENT_TYPE && value.length <= MAX_SHORT_STRING) contentType = value;
    else if (earlier?.type === "A") earlier.items.push(text(value));
    else headers.set(name, earlier ? { type: "A", items: [earlier, text(value)] } : text(value));
  }
  return { contentType, headers: headers.size > 0 ? headers : undefined };
}
