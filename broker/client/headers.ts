import type { MsgHdrs } from "@nats-io/transport-node";

export type Header = readonly [name: string, value: string];

export function headerPairs(headers: MsgHdrs | undefined): Header[] {
  return [...(headers ?? [])].flatMap(([name, values]) => values.map((value): Header => [name, value]));
}
