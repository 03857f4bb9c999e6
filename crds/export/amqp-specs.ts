import { flagOf, numberOf, textOf, unpackTable, type Field } from "../../broker/model/amqp/field-table.ts";
import type { QueueSettings } from "../../broker/model/amqp/queue.ts";
import type { Binding, Exchange } from "../../broker/model/amqp/topology.ts";
import { textOfBytes, type ByteString } from "../../broker/model/bytes.ts";
import { msToNanos } from "../../broker/model/nanos.ts";
import type { StreamConfig } from "../../broker/model/stream-config.ts";
import type { ExchangeSpec } from "../exchange.ts";
import { withoutUnset } from "../kind.ts";
import type { QueueSpec } from "../queue.ts";
import { durationText, sizeText } from "../units.ts";
import { setFields, type Spec, type Whole } from "./specs.ts";

// To AMQP an argument that is 0, false or empty is not one that is left out.

export function queueSpecOf(config: StreamConfig, queue: QueueSettings): Spec {
  return withoutUnset({
    name: textOfBytes(queue.name),
    description: config.description || undefined,
    type: queue.type,
    durable: queue.durable,
    autoDelete: queue.autoDelete || undefined,
    replicas: config.replicas,
    placement: config.placement && setFields(config.placement),
    compression: config.compression === "s2" || undefined,
    messageTtl: durationIfSet(queue.ttlMs),
    expires: durationIfSet(queue.expiresMs),
    maxLength: queue.maxLength,
    maxLengthBytes: queue.maxBytes && sizeText(queue.maxBytes),
    overflow: queue.overflow,
    deliveryLimit: queue.deliveryLimit,
    maxPriority: queue.maxPriority,
    singleActiveConsumer: queue.singleActiveConsumer,
    deadLetterExchange: textIfSet(queue.deadLetterExchange),
    deadLetterRoutingKey: textIfSet(queue.deadLetterKey),
    deadLetterStrategy: queue.deadLettersWait ? "at-least-once" : undefined,
  } satisfies Omit<Whole<QueueSpec>, "bindings">);
}

export function exchangeSpecOf(exchange: Exchange): Spec {
  return withoutUnset({
    name: textOfBytes(exchange.name),
    type: exchange.type,
    durable: exchange.durable,
    autoDelete: exchange.autoDelete || undefined,
    internal: exchange.internal || undefined,
    delayed: exchange.delayed,
    alternateExchange: textIfSet(exchange.alternate),
  } satisfies Omit<Whole<ExchangeSpec>, "bindings">);
}

/** An argument of a type that a spec cannot hold is null. */
export function bindingSpecOf(binding: Binding): Spec {
  const given = [...unpackTable(binding.arguments)].map(([name, field]) => [textOfBytes(name), scalarOf(field)]);
  return setFields({
    source: textOfBytes(binding.source),
    routingKey: textOfBytes(binding.key),
    arguments: Object.fromEntries(given) as Spec,
  });
}

function scalarOf(field: Field): string | number | boolean | null {
  return textIfSet(textOf(field)) ?? flagOf(field) ?? numberOf(field) ?? null;
}

function textIfSet(bytes: ByteString | undefined): string | undefined {
  return bytes === undefined ? undefined : textOfBytes(bytes);
}

function durationIfSet(milliseconds: number | undefined): string | undefined {
  return milliseconds === undefined ? undefined : durationText(msToNanos(milliseconds));
}
