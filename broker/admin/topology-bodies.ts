import { z } from "zod";
import { unpackTable } from "../model/amqp/field-table.ts";
import { EXCHANGE_TYPES, type Binding, type Exchange } from "../model/amqp/topology.ts";
import { MAX_SHORT_STRING } from "../model/amqp/wire.ts";
import type { SavedTopology } from "../model/backup-contract.ts";

const shortString = z
  .string()
  .max(MAX_SHORT_STRING)
  .regex(/^[^\u0100-\uffff]*$/, "must have one character for each byte");

const name = shortString.min(1);

/** Every broker unpacks it as it applies the catalog, where it is too late to refuse. */
function isPackedTable(packed: string): boolean {
  try {
    unpackTable(packed);
    return true;
  } catch {
    return false;
  }
}

export const exchangeBody: z.ZodType<Exchange> = z.strictObject({
  name,
  type: z.enum(EXCHANGE_TYPES),
  durable: z.boolean(),
  autoDelete: z.boolean(),
  internal: z.boolean(),
  delayed: z.literal(true).optional(),
  alternate: shortString.optional(),
});

export const destinationKind: z.ZodType<Binding["to"]> = z.enum(["queue", "exchange"]);

export const bindingBody: z.ZodType<Binding> = z.strictObject({
  source: name,
  to: destinationKind,
  destination: name,
  key: shortString,
  arguments: z.string().refine(isPackedTable, "must be an AMQP field table in base64"),
  managed: z.literal(true).optional(),
});

export const topologyBody: z.ZodType<SavedTopology> = z.strictObject({
  exchanges: z.array(z.strictObject({ account: z.string(), exchange: exchangeBody })),
  bindings: z.array(z.strictObject({ account: z.string(), binding: bindingBody })),
});
