import { z } from "zod";
import { streamDraftOf, type QueueDraft } from "../broker/model/amqp/queue-draft.ts";
import { DEAD_LETTER_STRATEGIES, OVERFLOWS, type QueueSettings } from "../broker/model/amqp/queue.ts";
import { bytesOfText } from "../broker/model/bytes.ts";
import { AMQP_NAMING, amqpName, bindings, byteStringIfSet, NAME_NOT_RESERVED, shortString } from "./amqp-fields.ts";
import * as field from "./fields.ts";
import { withoutUnset, type Kind } from "./kind.ts";
import { fixed, needs, withRules } from "./rules.ts";
import { placementDraft, queueKindParts, storedFields } from "./stored.ts";
import { bytesIfSet, DURATION_PATTERN, durationNanos } from "./units.ts";

const MILLISECOND_NS = 1_000_000n;
const LONGEST = "10y";

function milliseconds(shortest: string): z.ZodString {
  function fits(value: string): boolean {
    const nanos = BigInt(durationNanos(value));
    return nanos % MILLISECOND_NS === 0n && nanos >= durationNanos(shortest) && nanos <= durationNanos(LONGEST);
  }
  const rule = `must be whole milliseconds, from ${shortest} to ${LONGEST}`;
  return field.duration
    .refine((value) => !DURATION_PATTERN.test(value) || fits(value), rule)
    .meta({ typeName: "duration" });
}

function msIfSet(duration: string | undefined): number | undefined {
  return duration === undefined ? undefined : Number(BigInt(durationNanos(duration)) / MILLISECOND_NS);
}

// An argument has no default here, since a client that declares the queue too must leave out the same ones.
const declared = {
  type: z.enum(["classic", "quorum"]).default("classic").describe("x-queue-type. Both are replicated."),
  durable: z.boolean().default(true).describe("What a client must say when it declares it too."),
  messageTtl: milliseconds("0").optional().describe("x-message-ttl: how long a message may wait."),
  expires: milliseconds("1ms")
    .optional()
    .describe("x-expires: delete it when it has been unused for so long. The operator then creates it again."),
  maxLength: field.count.optional().describe("x-max-length: how many messages may be ready."),
  maxLengthBytes: field.size.optional().describe("x-max-length-bytes: how large their bodies may be in all."),
  overflow: z.enum(OVERFLOWS).optional().describe("x-overflow: what happens at those limits. Unset, the oldest go."),
  deliveryLimit: z
    .int()
    .min(-1)
    .max(2 ** 31)
    .optional()
    .describe("x-delivery-limit: how often a message may be returned, or -1 for any number."),
  maxPriority: z.int().min(0).max(255).optional().describe("x-max-priority: the highest priority that counts."),
  singleActiveConsumer: field.flag("x-single-active-consumer: deliver to one consumer at a time."),
  deadLetterExchange: shortString
    .optional()
    .describe('x-dead-letter-exchange: where dead letters go. "" is the default exchange.'),
  deadLetterRoutingKey: shortString.optional().describe("x-dead-letter-routing-key: replaces their own key."),
  deadLetterStrategy: z
    .enum(DEAD_LETTER_STRATEGIES)
    .optional()
    .describe("x-dead-letter-strategy: with at-least-once, a dead letter waits for a queue that is full."),
};

const fields = z.strictObject({
  name: amqpName.optional().describe("The queue's name. The resource's name by default."),
  cluster: field.cluster,
  account: field.account,
  deletionPolicy: field.deletionPolicy("the queue, with its messages and bindings"),
  description: field.description,
  replicas: storedFields.replicas,
  placement: storedFields.placement,
  compression: field.flag("Compress the files."),
  autoDelete: field.flag("Delete it when its last consumer goes. The operator then creates it again."),
  ...declared,
  bindings,
});

export type QueueSpec = z.infer<typeof fields>;

export function queueDraft(spec: QueueSpec, resourceName: string): QueueDraft {
  const settings: QueueSettings = withoutUnset({
    name: bytesOfText(spec.name ?? resourceName),
    durable: spec.durable,
    autoDelete: spec.autoDelete ?? false,
    type: spec.type,
    ttlMs: msIfSet(spec.messageTtl),
    expiresMs: msIfSet(spec.expires),
    maxLength: spec.maxLength,
    maxBytes: bytesIfSet(spec.maxLengthBytes),
    overflow: spec.overflow,
    deliveryLimit: spec.deliveryLimit,
    maxPriority: spec.maxPriority,
    singleActiveConsumer: spec.singleActiveConsumer,
    deadLetterExchange: byteStringIfSet(spec.deadLetterExchange),
    deadLetterKey: byteStringIfSet(spec.deadLetterRoutingKey),
    deadLettersWait: spec.deadLetterStrategy === "at-least-once" || undefined,
  });
  return withoutUnset({
    ...streamDraftOf(settings, spec.replicas),
    description: spec.description,
    placement: placementDraft(spec.placement),
    compression: spec.compression ? "s2" : "none",
  });
}

export const QUEUE: Kind<QueueSpec> = {
  kind: "Queue",
  plural: "queues",
  shortName: "mqueue",
  description: "An AMQP queue with the bindings that lead to it, kept in the stream AMQP_<name>.",
  naming: AMQP_NAMING,
  spec: withRules(fields, [
    NAME_NOT_RESERVED,
    needs("deadLetterRoutingKey", "deadLetterExchange"),
    {
      field: "type",
      message: "can be quorum only if durable and without autoDelete",
      cel: 'self.type != "quorum" || (self.durable && !self.?autoDelete.orValue(false))',
      holds: (self) => self.type !== "quorum" || (self.durable && !self.autoDelete),
    },
    fixed("cluster"),
    fixed("account"),
    fixed("autoDelete", false),
    ...(Object.keys(declared) as (keyof typeof declared)[]).map((name) => fixed(name)),
  ]),
  ...queueKindParts,
};
