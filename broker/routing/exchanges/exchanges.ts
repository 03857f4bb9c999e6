import { integerOf, textOf, type FieldTable } from "../../model/amqp/field-table.ts";
import { BUILT_IN_EXCHANGES, type Binding, type Exchange, type TopologyChange } from "../../model/amqp/topology.ts";
import type { ByteString } from "../../model/bytes.ts";
import { matcherFor, type Matcher } from "./matchers.ts";

const MAX_DELAY_MS = 2 ** 32 - 1;

export interface Route {
  /** The default exchange names queues that may not exist. */
  queues: Set<ByteString>;
  delayMs: number;
}

interface Node {
  exchange: Exchange;
  matcher: Matcher;
  bindings: number;
}

/** One account's exchanges, ready to be asked where a message goes. */
export class Exchanges {
  readonly #nodes = new Map<ByteString, Node>();

  constructor() {
    this.clear();
  }

  /** Leaves those that every account has. */
  clear(): void {
    this.#nodes.clear();
    for (const exchange of BUILT_IN_EXCHANGES.values()) this.#add(exchange);
  }

  find(name: ByteString): Exchange | undefined {
    return this.#nodes.get(name)?.exchange;
  }

  hasBindings(name: ByteString): boolean {
    return Boolean(this.#nodes.get(name)?.bindings);
  }

  apply(change: TopologyChange): void {
    if (change.kind === "exchange") return this.#add(change.exchange);
    if (change.kind === "exchangeDeleted") return void this.#nodes.delete(change.name);
    const node = this.#nodes.get(change.binding.source) as Node;
    node.matcher[change.kind === "bound" ? "add" : "remove"](change.binding);
    node.bindings += change.kind === "bound" ? 1 : -1;
  }

  /** Each exchange sees a message once, however they are bound to each other. */
  route(first: ByteString, keys: readonly ByteString[], headers: FieldTable | undefined): Route {
    if (first === "") return { queues: new Set(keys), delayMs: 0 };
    const route: Route = { queues: new Set(), delayMs: 0 };
    const reached = new Set([first]);
    let matched = false;
    const follow = ({ to, destination }: Binding): void => {
      matched = true;
      (to === "queue" ? route.queues : reached).add(destination);
    };
    for (const name of reached) {
      const node = this.#nodes.get(name);
      if (name === "") for (const key of keys) route.queues.add(key);
      if (!node) continue;
      matched = false;
      for (const key of keys) node.matcher.match(key, headers, follow);
      if (node.exchange.delayed) route.delayMs = delayOf(headers);
      if (!matched && node.exchange.alternate !== undefined) reached.add(node.exchange.alternate);
    }
    return route;
  }

  #add(exchange: Exchange): void {
    this.#nodes.set(exchange.name, { exchange, matcher: matcherFor(exchange.type), bindings: 0 });
  }
}

/** As in RabbitMQ's plugin, a value that is no delay delays nothing. */
function delayOf(headers: FieldTable | undefined): number {
  const field = headers?.get("x-delay");
  const delayMs = integerOf(field) ?? Number(textOf(field));
  return Number.isInteger(delayMs) && delayMs > 0 && delayMs <= MAX_DELAY_MS ? delayMs : 0;
}
