import type { ByteString } from "../bytes.ts";
import type { DeadLetter } from "../dead-letter.ts";
import { MessageRecord } from "../records.ts";
import { envelopeOf, headerBlockOf, QUEUED_SUBJECT } from "./envelope.ts";
import { integerOf, long, tableOf, text, textOf, timestamp, type Field, type FieldTable } from "./field-table.ts";
import { readProperties, writeProperties } from "./properties.ts";
import type { QueueSettings } from "./queue.ts";

/** A queue's message as its dead-letter exchange gets it, with the history that RabbitMQ would write. One that is only forwarded gains none. */
export function deadLettered(message: MessageRecord, letter: DeadLetter, queue: QueueSettings): MessageRecord {
  const { exchange, keys, properties: given } = envelopeOf(message);
  const body = message.payload.buffer().subarray(message.headerLength);
  if (queue.forwardTo !== undefined) {
    const block = headerBlockOf({ exchange: queue.forwardTo, keys, properties: given }, readProperties(given), 0);
    return MessageRecord.of(QUEUED_SUBJECT, block, body);
  }
  const { expiration, ...properties } = readProperties(given);
  const headers = (properties.headers ??= new Map());
  const copied = headers.get("CC");
  const shownKeys = keys.slice(0, 1 + (copied?.type === "A" ? keysOf(copied).length : 0));
  const facts = { queue: text(queue.name), reason: text(letter.reason), exchange: text(exchange) };
  const history = historyOf(headers);
  const same = (death: FieldTable): boolean => queueOf(death) === queue.name && reasonOf(death) === letter.reason;
  const death =
    history.find(same) ??
    tableOf({
      ...facts,
      time: timestamp(Math.floor(letter.number / 1e6)),
      "routing-keys": { type: "A", items: shownKeys.map(text) },
      ...(expiration !== undefined && { "original-expiration": text(expiration) }),
    });
  death.set("count", long(Math.min((integerOf(death.get("count")) ?? 0) + 1, Number.MAX_SAFE_INTEGER)));
  const items = [death, ...history.filter((each) => !same(each))].map((table): Field => ({ type: "F", table }));
  headers.set("x-death", { type: "A", items });
  for (const [name, value] of Object.entries(facts)) {
    if (history.length === 0) headers.set(`x-first-death-${name}`, value);
    headers.set(`x-last-death-${name}`, value);
  }
  if (queue.deadLetterKey !== undefined) headers.delete("CC");
  const envelope = {
    exchange: queue.deadLetterExchange ?? "",
    keys: queue.deadLetterKey === undefined ? keys : [queue.deadLetterKey],
    properties: writeProperties(properties),
  };
  return MessageRecord.of(QUEUED_SUBJECT, headerBlockOf(envelope, properties, 0), body);
}

/** Whether a dead letter would come back to a queue with no consumer having rejected it on the way round. */
export function closesCycle(headers: FieldTable, queue: ByteString): boolean {
  for (const death of historyOf(headers)) {
    if (reasonOf(death) === "rejected") return false;
    if (queueOf(death) === queue) return true;
  }
  return false;
}

/** Of a `CC` or `BCC` header. */
export function keysOf({ items }: Extract<Field, { type: "A" }>): ByteString[] {
  return items.flatMap((item) => textOf(item) ?? []);
}

/** Newest first. */
function historyOf(headers: FieldTable): FieldTable[] {
  const history = headers.get("x-death");
  return history?.type === "A" ? history.items.flatMap((item) => (item.type === "F" ? [item.table] : [])) : [];
}

const queueOf = (death: FieldTable): ByteString | undefined => textOf(death.get("queue"));
const reasonOf = (death: FieldTable): ByteString | undefined => textOf(death.get("reason"));
