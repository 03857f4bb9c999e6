import type { Gateway } from "../cluster/gateway.ts";
import { envelopeOf } from "../model/amqp/envelope.ts";
import { RECEIVED_FROM } from "../model/amqp/federation.ts";
import { readProperties } from "../model/amqp/properties.ts";
import type { QueueSettings } from "../model/amqp/queue.ts";
import { closesCycle } from "../model/amqp/x-death.ts";
import type { MessageRecord } from "../model/records.ts";
import type { Lead } from "./lead.ts";

/** The queues that a queue's dead letter goes to. It gets the due time that a delayed exchange gives it. */
export function queuesFor({ around, account, leader }: Lead, letter: MessageRecord): Gateway[] {
  const { directory, parts } = around;
  const { exchange, keys, properties } = envelopeOf(letter);
  const { headers = new Map() } = readProperties(properties);
  const { queues, delayMs } = directory.exchanges(account).route(exchange, keys, headers);
  if (delayMs > 0) letter.dueMicros = Math.ceil(parts.environment.host.clock.nowMs() + delayMs) * 1000;
  const forwarded = leader.context.contents.config.queue?.forwardTo !== undefined;
  const mayTake = ({ name, type, forwardTo }: QueueSettings): boolean => {
    if (forwardTo !== undefined || (type === "feed" && headers.has(RECEIVED_FROM))) return false;
    // The history of one that is forwarded names another cluster's queues.
    return forwarded || !closesCycle(headers, name);
  };
  const gateways = [...queues].flatMap((name) => directory.findQueue(account, name) ?? []);
  return gateways.filter(({ record }) => mayTake(record.definition.config.queue as QueueSettings));
}
