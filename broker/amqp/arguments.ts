import { MAX_TTL_MS } from "../model/amqp/envelope.ts";
import { flagOf, integerOf, textOf, type FieldTable } from "../model/amqp/field-table.ts";
import { upstreamMetadata } from "../model/amqp/queue-draft.ts";
import { DEAD_LETTER_STRATEGIES, OVERFLOWS, QUEUE_TYPES, type QueueSettings } from "../model/amqp/queue.ts";
import { EXCHANGE_TYPES, type Exchange } from "../model/amqp/topology.ts";
import { MAX_SHORT_STRING } from "../model/amqp/wire.ts";
import { textOfBytes, type ByteString } from "../model/bytes.ts";
import { MAX_REPLICAS } from "../model/replicas.ts";
import { MATCH_MODES } from "../routing/exchanges/matchers.ts";
import { AmqpError, preconditionFailed } from "./errors.ts";
import type { Method } from "./methods.ts";

const FEED_ARGUMENTS = [
  "x-queue-type",
  "x-quorum-initial-group-size",
  "x-message-ttl",
  "x-max-length",
  "x-max-length-bytes",
];
const FORWARDER_ARGUMENTS = ["x-queue-type", "x-quorum-initial-group-size", "x-upstream", "x-forward-to"];
const DELAYED_TYPE = "x-delayed-message";

/** Reads the arguments of one declaration. `owner` names what is declared. */
class Arguments {
  readonly #unread: FieldTable;
  readonly #owner: ByteString;

  constructor(table: FieldTable, owner: ByteString) {
    this.#unread = new Map(table);
    this.#owner = owner;
  }

  integer(name: string, least: number, most: number = Number.MAX_SAFE_INTEGER): number | undefined {
    const value = integerOf(this.#unread.get(name));
    return this.#take(
      name,
      value !== undefined && value >= least && value <= most,
      value,
      `a whole number from ${least} to ${most}`,
    );
  }

  flag(name: string): boolean | undefined {
    const value = flagOf(this.#unread.get(name));
    return this.#take(name, value !== undefined, value, "a boolean");
  }

  name(name: string): ByteString | undefined {
    const value = textOf(this.#unread.get(name));
    return this.#take(
      name,
      value !== undefined && value.length <= MAX_SHORT_STRING,
      value,
      `a string of at most ${MAX_SHORT_STRING} bytes`,
    );
  }

  /** Its values are never quoted, since they may be secrets. */
  texts(name: string): Record<string, ByteString> | undefined {
    const field = this.#unread.get(name);
    const entries = field?.type === "F" ? [...field.table].map(([key, value]) => [key, textOf(value)]) : undefined;
    const isRight = entries?.every(([, value]) => value !== undefined) ?? false;
    return this.#take(name, isRight, entries && Object.fromEntries(entries), "a table of strings");
  }

  oneOf<Choice extends string>(name: string, choices: readonly Choice[]): Choice | undefined {
    const value = choices.find((choice) => choice === textOf(this.#unread.get(name)));
    return this.#take(name, value !== undefined, value, `one of ${choices.join(", ")}`);
  }

  /** Names without `x-` are the application's own, and mean nothing to a broker. */
  refuseOthers(): void {
    const name = [...this.#unread.keys()].find((each) => each.startsWith("x-"));
    if (name !== undefined) throw this.invalid(name, "Millrace does not support it");
  }

  invalid(name: ByteString, why: string): AmqpError {
    return preconditionFailed(`invalid arg '${name}' for ${this.#owner}: ${why}`);
  }

  #take<Value>(name: string, isRight: boolean, value: Value, expected: string): Value {
    if (this.#unread.delete(name) && !isRight) throw this.invalid(name, `it must be ${expected}`);
    return value;
  }
}

export function readQueue(
  { durable, autoDelete, exclusive, arguments: table }: Method<"queue.declare">,
  name: ByteString,
  owner: ByteString,
): { settings: QueueSettings; replicas: number | undefined; remote: Record<string, string> } {
  const given = new Arguments(table, owner);
  const { queue: upstream, ...remote }: Record<string, ByteString | undefined> = given.texts("x-upstream") ?? {};
  const settings: QueueSettings = {
    name,
    durable,
    autoDelete,
    type: given.oneOf("x-queue-type", QUEUE_TYPES) ?? "classic",
    ttlMs: given.integer("x-message-ttl", 0, MAX_TTL_MS),
    expiresMs: given.integer("x-expires", 1, MAX_TTL_MS),
    maxLength: given.integer("x-max-length", 0),
    maxBytes: given.integer("x-max-length-bytes", 0),
    overflow: given.oneOf("x-overflow", OVERFLOWS),
    deliveryLimit: given.integer("x-delivery-limit", -1, 2 ** 31),
    maxPriority: given.integer("x-max-priority", 0, 255),
    singleActiveConsumer: given.flag("x-single-active-consumer"),
    deadLetterExchange: given.name("x-dead-letter-exchange"),
    deadLetterKey: given.name("x-dead-letter-routing-key"),
    deadLettersWait: given.oneOf("x-dead-letter-strategy", DEAD_LETTER_STRATEGIES) === "at-least-once" || undefined,
    upstream,
    forwardTo: given.name("x-forward-to"),
  };
  const replicas = given.integer("x-quorum-initial-group-size", 1, MAX_REPLICAS);
  // Every queue is on disk, which meets both values.
  given.oneOf("x-queue-mode", ["default", "lazy"]);
  given.refuseOthers();
  if (settings.deadLetterKey !== undefined && settings.deadLetterExchange === undefined)
    throw given.invalid("x-dead-letter-routing-key", "it needs x-dead-letter-exchange");
  if (table.has("x-upstream") && (upstream === undefined || remote.url === undefined))
    throw given.invalid("x-upstream", "it needs queue and url");
  if (settings.forwardTo !== undefined && upstream === undefined)
    throw given.invalid("x-forward-to", "it needs x-upstream");
  const limitedTo =
    settings.type === "feed" ? FEED_ARGUMENTS : settings.forwardTo === undefined ? undefined : FORWARDER_ARGUMENTS;
  const misfit = [...table.keys()].find((each) => each.startsWith("x-") && limitedTo && !limitedTo.includes(each));
  if (misfit) throw given.invalid(misfit, `such a queue takes only ${limitedTo?.join(", ")}`);
  const unfit = exclusive ? "exclusive-owner" : autoDelete ? "auto-delete" : durable ? undefined : "non-durable";
  if (settings.type !== "classic" && unfit) throw preconditionFailed(`invalid property '${unfit}' for ${owner}`);
  const fields = Object.entries(remote).map(([field, value]) => [field, textOfBytes(value ?? "")]);
  return { settings, replicas, remote: upstreamMetadata(Object.fromEntries(fields) as Record<string, string>) };
}

export function readExchange(method: Method<"exchange.declare">, name: ByteString, owner: ByteString): Exchange {
  const { durable, autoDelete, internal } = method;
  const given = new Arguments(method.arguments, owner);
  const delayed = method.type === DELAYED_TYPE || undefined;
  const type = delayed
    ? given.oneOf("x-delayed-type", EXCHANGE_TYPES)
    : EXCHANGE_TYPES.find((each) => each === method.type);
  if (!type && delayed) throw given.invalid("x-delayed-type", `${DELAYED_TYPE} needs it`);
  if (!type) throw preconditionFailed(`unknown exchange type '${method.type}'`);
  const alternate = given.name("alternate-exchange");
  given.refuseOthers();
  return { name, type, durable, autoDelete, internal, delayed, alternate };
}

/** The consumer's priority. */
export function readConsumer(table: FieldTable, owner: ByteString): number {
  const given = new Arguments(table, owner);
  const priority = given.integer("x-priority", -(2 ** 31), 2 ** 31) ?? 0;
  // Consumers go on through a failover, so only the wish for that can be met.
  if (given.flag("x-cancel-on-ha-failover")) throw given.invalid("x-cancel-on-ha-failover", "it must be false");
  given.refuseOthers();
  return priority;
}

/** Only a headers exchange reads the arguments of a binding, and there any name is a header to match. */
export function checkBinding(source: Exchange, table: FieldTable, owner: ByteString): void {
  const given = new Arguments(table, owner);
  if (source.type === "headers") given.oneOf("x-match", MATCH_MODES);
}

/** Each setting under the name that a client knows it by. */
const QUEUE_TERMS: Record<string, (queue: QueueSettings) => unknown> = {
  durable: (queue) => queue.owner !== undefined || queue.durable,
  auto_delete: (queue) => queue.autoDelete,
  "x-queue-type": (queue) => queue.type,
  "x-message-ttl": (queue) => queue.ttlMs,
  "x-expires": (queue) => queue.expiresMs,
  "x-max-length": (queue) => queue.maxLength,
  "x-max-length-bytes": (queue) => queue.maxBytes,
  "x-overflow": (queue) => queue.overflow,
  "x-delivery-limit": (queue) => queue.deliveryLimit,
  "x-max-priority": (queue) => queue.maxPriority,
  "x-single-active-consumer": (queue) => queue.singleActiveConsumer,
  "x-dead-letter-exchange": (queue) => queue.deadLetterExchange,
  "x-dead-letter-routing-key": (queue) => queue.deadLetterKey,
  "x-dead-letter-strategy": (queue) => (queue.deadLettersWait ? "at-least-once" : "at-most-once"),
  "x-upstream": (queue) => queue.upstream,
  "x-forward-to": (queue) => queue.forwardTo,
};

const EXCHANGE_TERMS: Record<string, (exchange: Exchange) => unknown> = {
  type: (exchange) => (exchange.delayed ? DELAYED_TYPE : exchange.type),
  "x-delayed-type": (exchange) => exchange.type,
  durable: (exchange) => exchange.durable,
  auto_delete: (exchange) => exchange.autoDelete,
  internal: (exchange) => exchange.internal,
  "alternate-exchange": (exchange) => exchange.alternate,
};

export function checkSameQueue(received: QueueSettings, current: QueueSettings, owner: ByteString): void {
  checkSame(QUEUE_TERMS, received, current, owner);
}

export function checkSameExchange(received: Exchange, current: Exchange, owner: ByteString): void {
  checkSame(EXCHANGE_TERMS, received, current, owner);
}

function checkSame<Declared>(
  terms: Record<string, (it: Declared) => unknown>,
  received: Declared,
  current: Declared,
  owner: ByteString,
): void {
  const show = (value: unknown): string => (value === undefined ? "none" : `'${value as string}'`);
  for (const [name, valueOf] of Object.entries(terms)) {
    if (valueOf(received) === valueOf(current)) continue;
    const values = `received ${show(valueOf(received))} but current is ${show(valueOf(current))}`;
    throw preconditionFailed(`inequivalent arg '${name}' for ${owner}: ${values}`);
  }
}
