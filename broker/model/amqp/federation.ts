import type { ByteString } from "../bytes.ts";
import { MessageRecord } from "../records.ts";
import { envelopeOf, headerBlockOf, isExpiration, QUEUED_SUBJECT, type Envelope } from "./envelope.ts";
import { tableOf, text } from "./field-table.ts";
import { propertiesOf } from "./nats-headers.ts";
import { readProperties, writeProperties, type Properties } from "./properties.ts";
import { MAX_SHORT_STRING, Malformed } from "./wire.ts";

/** A message that has it has crossed a link, and no link takes it into a feed. So none can go round. */
export const RECEIVED_FROM = "x-received-from";

/** What a queue stores of a message from a feed. Nothing that the other cluster wrote is passed on unread. */
export function received(message: MessageRecord, feed: ByteString): MessageRecord {
  const { exchange, keys, properties } = unwrapped(message);
  if (!isExpiration(properties.expiration ?? "0")) delete properties.expiration;
  const hop = tableOf({ queue: text(feed), exchange: text(exchange) });
  (properties.headers ??= new Map()).set(RECEIVED_FROM, { type: "A", items: [{ type: "F", table: hop }] });
  const block = headerBlockOf({ exchange, keys, properties: writeProperties(properties) }, properties, 0);
  return MessageRecord.of(QUEUED_SUBJECT, block, message.payload.buffer().subarray(message.headerLength));
}

/** One that is no queue's message is taken as NATS has it. */
function unwrapped(message: MessageRecord): Omit<Envelope, "properties"> & { properties: Properties } {
  try {
    const envelope = envelopeOf(message);
    return { ...envelope, properties: readProperties(envelope.properties) };
  } catch (error) {
    if (!(error instanceof Malformed)) throw error;
    const key = message.subject.byteString().slice(0, MAX_SHORT_STRING);
    return { exchange: "", keys: [key], properties: propertiesOf(message) };
  }
}
