import { streamNameOf } from "../model/amqp/queue.ts";
import {
  bindingId,
  BUILT_IN_EXCHANGES,
  type Binding,
  type Exchange,
  type TopologyChange,
  type TopologyRequest,
} from "../model/amqp/topology.ts";
import type { ByteString } from "../model/bytes.ts";
import { BrokerError } from "../model/errors.ts";

/** Of one account. Every broker keeps them all in memory. */
const MAX_EXCHANGES = 100_000;
const MAX_BINDINGS = 1_000_000;

type End = "source" | Binding["to"];

/** One account's exchanges and bindings. */
export class Topology {
  readonly #account: string;
  readonly #exchanges = new Map<ByteString, Exchange>();
  readonly #bindings = new Map<string, Binding>();
  /** Each binding is listed under both its ends. */
  readonly #byEnd = new Map<string, Set<Binding>>();

  constructor(account: string) {
    this.#account = account;
  }

  /** What would build it again. */
  changes(): TopologyChange[] {
    const account = this.#account;
    return [
      ...[...this.#exchanges.values()].map((exchange) => ({ kind: "exchange" as const, account, exchange })),
      ...[...this.#bindings.values()].map((binding) => ({ kind: "bound" as const, account, binding })),
    ];
  }

  /** Not one that is built in. */
  find(name: ByteString): Exchange | undefined {
    return this.#exchanges.get(name);
  }

  bindingsTo(to: Binding["to"], destination: ByteString): Binding[] {
    return this.#at(to, destination);
  }

  apply(change: TopologyChange): void {
    if (change.kind === "exchange") return void this.#exchanges.set(change.exchange.name, change.exchange);
    if (change.kind === "exchangeDeleted") return void this.#exchanges.delete(change.name);
    const id = bindingId(change.binding);
    const binding = this.#bindings.get(id) ?? change.binding;
    const bound = change.kind === "bound";
    if (bound) this.#bindings.set(id, binding);
    else this.#bindings.delete(id);
    for (const end of [`source ${binding.source}`, `${binding.to} ${binding.destination}`]) {
      const listed = this.#byEnd.get(end) ?? new Set();
      listed[bound ? "add" : "delete"](binding);
      if (listed.size > 0) this.#byEnd.set(end, listed);
      else this.#byEnd.delete(end);
    }
  }

  /** Each change must be applied before the next is asked for. */
  *decide(request: TopologyRequest, hasStream: (name: string) => boolean): Iterable<TopologyChange> {
    const account = this.#account;
    if (request.kind === "declareExchange") {
      if (this.#has(request.exchange.name)) return;
      if (this.#exchanges.size >= MAX_EXCHANGES) throw new BrokerError("topologyFull", `${MAX_EXCHANGES} exchanges`);
      return yield { kind: "exchange", account, exchange: request.exchange };
    }
    if (request.kind === "deleteExchange") {
      if (request.ifUnused && this.#at("source", request.name).length > 0) throw new BrokerError("exchangeInUse");
      return yield* this.#remove([], [request.name]);
    }
    const { binding } = request;
    const known = this.#bindings.get(bindingId(binding));
    if (request.kind === "unbind") return yield* this.#remove(known ? [known] : [], []);
    if (known && (known.managed || !binding.managed)) return;
    if (known) {
      // A manifest takes over a client's binding. Not by `#remove`, which could take the source along.
      yield { kind: "unbound", account, binding: known };
      return yield { kind: "bound", account, binding };
    }
    const { source, to, destination } = binding;
    if (!this.#has(source)) throw new BrokerError("exchangeNotFound", source);
    if (to === "exchange" && !this.#has(destination)) throw new BrokerError("exchangeNotFound", destination);
    if (to === "queue" && !hasStream(streamNameOf(destination))) throw new BrokerError("streamNotFound");
    if (this.#bindings.size >= MAX_BINDINGS) throw new BrokerError("topologyFull", `${MAX_BINDINGS} bindings`);
    yield { kind: "bound", account, binding };
  }

  /** Like `decide`. */
  decideQueueRemoval(queue: ByteString): Iterable<TopologyChange> {
    return this.#remove(this.#at("queue", queue), []);
  }

  /** An exchange that deletes itself goes with its last binding, which may be the last of another. */
  *#remove(bindings: Binding[], exchanges: ByteString[]): Iterable<TopologyChange> {
    const account = this.#account;
    for (let unbound = bindings, gone: ByteString | undefined; ;) {
      for (const binding of unbound) {
        yield { kind: "unbound", account, binding };
        const { source } = binding;
        if (this.#exchanges.get(source)?.autoDelete && !this.#byEnd.has(`source ${source}`)) exchanges.push(source);
      }
      if (gone !== undefined && this.#exchanges.has(gone)) yield { kind: "exchangeDeleted", account, name: gone };
      gone = exchanges.pop();
      if (gone === undefined) return;
      unbound = [...new Set([...this.#at("source", gone), ...this.#at("exchange", gone)])];
    }
  }

  #has(exchange: ByteString): boolean {
    return this.#exchanges.has(exchange) || BUILT_IN_EXCHANGES.has(exchange);
  }

  #at(end: End, name: ByteString): Binding[] {
    return [...(this.#byEnd.get(`${end} ${name}`) ?? [])];
  }
}
