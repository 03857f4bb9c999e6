import { sameValue, textOf, unpackTable, type Field, type FieldTable } from "../../model/amqp/field-table.ts";
import { bindingId, type Binding, type ExchangeType } from "../../model/amqp/topology.ts";
import type { ByteString } from "../../model/bytes.ts";
import { TopicMatcher } from "./topic-matcher.ts";

/** One exchange's bindings. */
export interface Matcher {
  add(binding: Binding): void;
  remove(binding: Binding): void;
  /** A binding may be visited more than once. */
  match(key: ByteString, headers: FieldTable | undefined, visit: (binding: Binding) => void): void;
}

export { MATCH_MODES } from "../../model/amqp/topology.ts";

export function matcherFor(type: ExchangeType): Matcher {
  if (type === "topic") return new TopicMatcher();
  return type === "headers" ? new HeadersMatcher() : new KeyMatcher(type === "direct" ? (key) => key : () => "");
}

class KeyMatcher implements Matcher {
  readonly #reduce: (key: ByteString) => ByteString;
  readonly #byKey = new Map<ByteString, Map<string, Binding>>();

  constructor(reduce: (key: ByteString) => ByteString) {
    this.#reduce = reduce;
  }

  add(binding: Binding): void {
    const key = this.#reduce(binding.key);
    this.#byKey.set(key, (this.#byKey.get(key) ?? new Map()).set(bindingId(binding), binding));
  }

  remove(binding: Binding): void {
    const key = this.#reduce(binding.key);
    this.#byKey.get(key)?.delete(bindingId(binding));
    if (this.#byKey.get(key)?.size === 0) this.#byKey.delete(key);
  }

  match(key: ByteString, _: unknown, visit: (binding: Binding) => void): void {
    this.#byKey.get(this.#reduce(key))?.forEach((binding) => visit(binding));
  }
}

class HeadersMatcher implements Matcher {
  readonly #rules = new Map<string, { binding: Binding; needsAll: boolean; wanted: [ByteString, Field][] }>();

  add(binding: Binding): void {
    const table = unpackTable(binding.arguments);
    const mode = textOf(table.get("x-match")) ?? "all";
    const counts = (name: ByteString): boolean =>
      mode.endsWith("-with-x") ? name !== "x-match" : !name.startsWith("x-");
    const wanted = [...table].filter(([name]) => counts(name));
    this.#rules.set(bindingId(binding), { binding, needsAll: mode.startsWith("all"), wanted });
  }

  remove(binding: Binding): void {
    this.#rules.delete(bindingId(binding));
  }

  match(_: unknown, headers: FieldTable | undefined, visit: (binding: Binding) => void): void {
    const isMet = ([name, value]: [ByteString, Field]): boolean => {
      const given = headers?.get(name);
      // A void value asks only that the header is there.
      return given !== undefined && (value.type === "V" || sameValue(value, given));
    };
    for (const { binding, needsAll, wanted } of this.#rules.values()) {
      if (needsAll ? wanted.every(isMet) : wanted.some(isMet)) visit(binding);
    }
  }
}
