import type { Gateway } from "../cluster/gateway.ts";
import { envelopeOf } from "../model/amqp/envelope.ts";
import { readProperties } from "../model/amqp/properties.ts";
import { closesCycle } from "../model/amqp/x-death.ts";
import type { MessageRecord } from "../model/records.ts";
import type { Lead } from "./lead.ts";

/** The queues that a queue's dead letter goes to. It gets the due time that a delayed exchange gives it. */
export function queuesFor({ around, account }: Lead, letter: MessageRecord): Gateway[] {
  const { directory, parts } = around;
  const { exchange, keys, properties } = envelopeOf(letter);
  const { headers = new Map() } = readProperties(properties);
  const { queues, delayMs } = directory.exchanges(account).route(exchange, keys, headers);
  if (delayMs > 0) letter.dueMicros = Math.ceil(parts.environment.host.clock.nowMs() + delayMs) * 1000;
  return [...queues].flatMap((name) => (closesCycle(headers, name) ? [] : (directory.findQueue(account, name) ?? [])));
}
