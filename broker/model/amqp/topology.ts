import type { ByteString } from "../bytes.ts";

export const EXCHANGE_TYPES = ["direct", "fanout", "topic", "headers"] as const;
export type ExchangeType = (typeof EXCHANGE_TYPES)[number];

/** The values of `x-match` in a headers exchange's binding. */
export const MATCH_MODES: readonly string[] = ["all", "any", "all-with-x", "any-with-x"];

export interface Exchange {
  name: ByteString;
  type: ExchangeType;
  durable: boolean;
  autoDelete: boolean;
  internal: boolean;
  /** It was declared as `x-delayed-message`, and so honours `x-delay`. */
  delayed?: true;
  alternate?: ByteString;
}

export interface Binding {
  source: ByteString;
  to: "queue" | "exchange";
  destination: ByteString;
  key: ByteString;
  /** By `packTable`. */
  arguments: string;
  /** A manifest lists it, and so takes it away again. It is no part of what makes two bindings the same. */
  managed?: true;
}

/** A binding is removed before its source or its destination is. */
export type TopologyChange = { account: string } & (
  | { kind: "exchange"; exchange: Exchange }
  | { kind: "exchangeDeleted"; name: ByteString }
  | { kind: "bound" | "unbound"; binding: Binding }
);

/** Each changes nothing where it has been done already. */
export type TopologyRequest = { account: string } & (
  | { kind: "declareExchange"; exchange: Exchange }
  | { kind: "deleteExchange"; name: ByteString; ifUnused: boolean }
  | { kind: "bind" | "unbind"; binding: Binding }
);

/** Its routing keys are NATS subjects too. */
export const SHARED_EXCHANGE = "amq.topic";

/** Every account has these. */
export const BUILT_IN_EXCHANGES: ReadonlyMap<ByteString, Exchange> = new Map(
  (
    [
      ["", "direct"],
      ["amq.direct", "direct"],
      ["amq.fanout", "fanout"],
      [SHARED_EXCHANGE, "topic"],
      ["amq.headers", "headers"],
      ["amq.match", "headers"],
    ] as const
  ).map(([name, type]) => [name, { name, type, durable: true, autoDelete: false, internal: false }]),
);

export function bindingId({ source, to, destination, key, arguments: packed }: Binding): string {
  return JSON.stringify([source, to, destination, key, packed]);
}
