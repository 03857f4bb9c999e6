import { packTable, type FieldTable } from "../model/amqp/field-table.ts";
import { SERVER_NAMED_PREFIX, type QueueStatus } from "../model/amqp/queue.ts";
import { SHARED_EXCHANGE, type Binding, type Exchange } from "../model/amqp/topology.ts";
import type { ByteString } from "../model/bytes.ts";
import { isFailure, unless } from "../model/errors.ts";
import { settingsOf, type QueueLine } from "../service/queues.ts";
import { checkBinding, checkSameExchange, checkSameQueue, readExchange, readQueue } from "./arguments.ts";
import { isReplyAddress } from "./direct-replies.ts";
import { AmqpError, describe, notFound, preconditionFailed } from "./errors.ts";
import type { Method } from "./methods.ts";
import { requireAccess, requireDialling, requireSubscription } from "./permissions.ts";
import type { Tenant } from "./tenant.ts";

const RESERVED_PREFIX = "amq.";
/** A binding's, since every broker keeps them in memory. */
const MAX_ARGUMENT_BYTES = 8 * 1024;

/** One channel's methods that declare, bind and delete. Each returns its answer. */
export class Declarations {
  readonly #tenant: Tenant;
  /** An empty name stands for it. */
  #lastQueue: ByteString | undefined;

  constructor(tenant: Tenant) {
    this.#tenant = tenant;
  }

  async declareExchange(method: Method<"exchange.declare">): Promise<Method> {
    const { queues, vhost } = this.#tenant;
    const name = exchangeName(method.exchange);
    const answer = { name: "exchange.declare-ok" } as const;
    if (method.passive) return this.exchange(name).then(() => answer);
    const exchange = readExchange(method, name, describe("exchange", name, vhost));
    requireAccess(this.#tenant, "configure", "exchange", name);
    if (!queues.exchanges.find(name)) {
      refuseReserved("exchange", name);
      if (exchange.alternate !== undefined) this.#requireOnward("exchange", name, exchange.alternate);
      await queues.change({ kind: "declareExchange", exchange });
    }
    checkSameExchange(exchange, queues.exchanges.find(name) ?? exchange, describe("exchange", name, vhost));
    return answer;
  }

  async deleteExchange({ exchange, ifUnused }: Method<"exchange.delete">): Promise<Method> {
    const name = exchangeName(exchange);
    const described = describe("exchange", name, this.#tenant.vhost);
    if (name.startsWith(RESERVED_PREFIX))
      throw new AmqpError("ACCESS_REFUSED", `deletion of system ${described} not allowed`);
    requireAccess(this.#tenant, "configure", "exchange", name);
    await this.#tenant.queues.change({ kind: "deleteExchange", name, ifUnused }).catch((error: unknown) => {
      throw isFailure(error, "exchangeInUse") ? preconditionFailed(`${described} in use`) : error;
    });
    return { name: "exchange.delete-ok" };
  }

  async bindExchange(method: Method<"exchange.bind" | "exchange.unbind">): Promise<Method> {
    const [source, destination] = [exchangeName(method.source), exchangeName(method.destination)];
    const kind = method.name === "exchange.bind" ? "bind" : "unbind";
    await this.#bind(kind, { source, to: "exchange", destination, key: method.key }, method.arguments);
    return { name: `exchange.${kind}-ok` };
  }

  async bindQueue(method: Method<"queue.bind" | "queue.unbind">): Promise<Method> {
    const destination = this.queueName(method.queue);
    const key = method.queue === "" && method.key === "" ? destination : method.key;
    const kind = method.name === "queue.bind" ? "bind" : "unbind";
    await this.#bind(kind, { source: exchangeName(method.exchange), to: "queue", destination, key }, method.arguments);
    return { name: `queue.${kind}-ok` };
  }

  async declareQueue(method: Method<"queue.declare">): Promise<Method> {
    const tenant = this.#tenant;
    // Servers ask this before they send a direct reply.
    if (isReplyAddress(method.queue))
      return { name: "queue.declare-ok", queue: method.queue, messages: 0, consumers: 1 };
    const name = method.passive
      ? this.queueName(method.queue)
      : withoutLineEnds(method.queue) || SERVER_NAMED_PREFIX + tenant.newId();
    let status: QueueStatus | undefined;
    // One that is found here may have just been deleted through another broker.
    while (!status)
      status = await this.#statusOf(await (method.passive ? this.queue(name) : this.#provide(method, name)), true);
    this.#lastQueue = name;
    return { name: "queue.declare-ok", queue: name, messages: status.ready, consumers: status.subscribers };
  }

  async purgeQueue({ queue }: Method<"queue.purge">): Promise<Method> {
    const name = this.queueName(queue);
    requireAccess(this.#tenant, "read", "queue", name);
    const { purged } = await (await this.queue(name)).call("purge", {}).catch((error: unknown) => {
      throw isFailure(error, "streamNotFound") ? notFound("queue", name, this.#tenant.vhost) : error;
    });
    return { name: "queue.purge-ok", messages: purged };
  }

  async deleteQueue({ queue, ifEmpty, ifUnused }: Method<"queue.delete">): Promise<Method> {
    const name = this.queueName(queue);
    const described = describe("queue", name, this.#tenant.vhost);
    requireAccess(this.#tenant, "configure", "queue", name);
    if (!this.#tenant.queues.find(name)) await this.#tenant.queues.refresh();
    const line = await this.#findQueue(name, "configure");
    const status = line && (await this.#statusOf(line, false));
    if (ifEmpty && status?.ready) throw preconditionFailed(`${described} not empty`);
    if (ifUnused && status?.subscribers) throw preconditionFailed(`${described} in use`);
    if (line) await this.#tenant.queues.delete(line);
    return { name: "queue.delete-ok", messages: status?.ready ?? 0 };
  }

  queueName(given: ByteString): ByteString {
    const name = withoutLineEnds(given) || this.#lastQueue;
    if (name === undefined) throw new AmqpError("NOT_FOUND", "no previously declared queue");
    return name;
  }

  /** Rejects unless it exists, and is no other connection's own. */
  async queue(name: ByteString): Promise<QueueLine> {
    const line = await this.#findQueue(name, "use");
    if (!line) throw notFound("queue", name, this.#tenant.vhost);
    return line;
  }

  async exchange(name: ByteString): Promise<Exchange> {
    const { queues, vhost } = this.#tenant;
    if (!queues.exchanges.find(name)) await queues.refresh();
    const exchange = queues.exchanges.find(name);
    if (!exchange) throw notFound("exchange", name, vhost);
    return exchange;
  }

  /** Only a use has to make sure that it is missing, since the others go on to ask the catalog. */
  async #findQueue(name: ByteString, purpose: "use" | "configure" | "bind"): Promise<QueueLine | undefined> {
    const { queues, owners, id } = this.#tenant;
    const isForeign = (line: QueueLine | undefined): boolean =>
      ((line && settingsOf(line).owner?.connection) ?? id) !== id;
    if ((purpose === "use" && !queues.find(name)) || isForeign(queues.find(name))) await queues.refresh();
    const line = queues.find(name);
    if (!line || !isForeign(line)) return line;
    if (purpose !== "configure" || !owners.isOrphan(line) || !(await queues.deleteOrphan(line)))
      throw this.#locked(name);
    return undefined;
  }

  async #provide(method: Method<"queue.declare">, name: ByteString): Promise<QueueLine | undefined> {
    const tenant = this.#tenant;
    const described = describe("queue", name, tenant.vhost);
    const { settings, replicas, remote } = readQueue(method, name, described);
    if (method.exclusive) settings.owner = tenant.owners.ownerFor(tenant.id);
    requireAccess(tenant, "configure", "queue", name);
    if (settings.upstream !== undefined) requireDialling(tenant);
    if (settings.forwardTo !== undefined) this.#requireOnward("queue", name, settings.forwardTo);
    let line = await this.#findQueue(name, "configure");
    if (!line) {
      if (method.queue !== "") refuseReserved("queue", name);
      if (settings.deadLetterExchange !== undefined) this.#requireOnward("queue", name, settings.deadLetterExchange);
      line = await tenant.queues.create(settings, replicas, remote);
    }
    if (!line) return undefined;
    if (settingsOf(line).owner?.connection !== settings.owner?.connection) throw this.#locked(name);
    if (method.exclusive) tenant.owners.declared(tenant.id, line);
    checkSameQueue(settings, settingsOf(line), described);
    if (settings.upstream !== undefined) await tenant.queues.setRemote(line, remote);
    return line;
  }

  /** Undefined if the queue has gone, which this broker then knows. */
  async #statusOf(line: QueueLine | undefined, counts: boolean): Promise<QueueStatus | undefined> {
    return line && unless("streamNotFound", line.call("queueStatus", { counts }));
  }

  async #bind(kind: "bind" | "unbind", ends: Omit<Binding, "arguments">, table: FieldTable): Promise<void> {
    const tenant = this.#tenant;
    const { source, to, destination, key } = ends;
    const binding = { ...ends, arguments: packTable(table) };
    requireAccess(tenant, "write", to, destination);
    requireAccess(tenant, "read", "exchange", source);
    if (source === SHARED_EXCHANGE) requireSubscription(tenant, key);
    if (to === "queue") await this.#findQueue(destination, "bind");
    if (kind === "bind") checkBinding(await this.exchange(source), table, describe("exchange", source, tenant.vhost));
    if (Buffer.byteLength(binding.arguments, "base64") > MAX_ARGUMENT_BYTES)
      throw preconditionFailed(`the arguments of a binding may have at most ${MAX_ARGUMENT_BYTES} bytes`);
    await tenant.queues.change({ kind, binding }).catch((error: unknown) => {
      if (isFailure(error, "exchangeNotFound")) throw notFound("exchange", error.detail, tenant.vhost);
      throw isFailure(error, "streamNotFound") ? notFound("queue", destination, tenant.vhost) : error;
    });
  }

  /** For a dead-letter exchange or an alternate one, which messages reach without anybody publishing there. */
  #requireOnward(kind: "queue" | "exchange", name: ByteString, exchange: ByteString): void {
    requireAccess(this.#tenant, "read", kind, name);
    requireAccess(this.#tenant, "write", "exchange", exchange);
  }

  #locked(name: ByteString): AmqpError {
    const why = "another connection has it, or it was declared with another value of exclusive";
    return new AmqpError(
      "RESOURCE_LOCKED",
      `cannot obtain exclusive access to locked ${describe("queue", name, this.#tenant.vhost)}: ${why}`,
    );
  }
}

/** RabbitMQ drops them, so that a name which was read from a file finds what it should. */
function withoutLineEnds(name: ByteString): ByteString {
  return name.replace(/[\r\n]/g, "");
}

function exchangeName(given: ByteString): ByteString {
  const name = withoutLineEnds(given);
  if (name === "") throw new AmqpError("ACCESS_REFUSED", "operation not permitted on the default exchange");
  return name;
}

function refuseReserved(kind: "queue" | "exchange", name: ByteString): void {
  if (name.startsWith(RESERVED_PREFIX))
    throw new AmqpError("ACCESS_REFUSED", `${kind} name '${name}' contains reserved prefix '${RESERVED_PREFIX}*'`);
}
