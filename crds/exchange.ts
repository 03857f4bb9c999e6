import { z } from "zod";
import { EXCHANGE_TYPES, type Exchange } from "../broker/model/amqp/topology.ts";
import { bytesOfText } from "../broker/model/bytes.ts";
import { AMQP_NAMING, amqpName, bindings, byteStringIfSet, NAME_NOT_RESERVED, shortString } from "./amqp-fields.ts";
import * as field from "./fields.ts";
import { withoutUnset, type Kind } from "./kind.ts";
import { fixed, withRules } from "./rules.ts";
import { assetStatus, columnsWith } from "./status.ts";

const fields = z.strictObject({
  name: amqpName.optional().describe("The exchange's name. The resource's name by default."),
  cluster: field.cluster,
  account: field.account,
  deletionPolicy: field.deletionPolicy("the exchange, with every binding from it and to it"),
  type: z.enum(EXCHANGE_TYPES).default("direct").describe("How it matches messages to bindings."),
  durable: z.boolean().default(true).describe("What a client must say when it declares it too."),
  autoDelete: field.flag("Delete it when its last binding goes. The operator then creates it again."),
  internal: field.flag("Take messages only from other exchanges."),
  delayed: field.flag("Hold a message back for its x-delay. Clients declare this as x-delayed-message."),
  alternateExchange: shortString.optional().describe("Where a message goes that matches no binding."),
  bindings,
});

export type ExchangeSpec = z.infer<typeof fields>;

export function exchangeOf(spec: ExchangeSpec, resourceName: string): Exchange {
  return withoutUnset({
    name: bytesOfText(spec.name ?? resourceName),
    type: spec.type,
    durable: spec.durable,
    autoDelete: spec.autoDelete ?? false,
    internal: spec.internal ?? false,
    delayed: spec.delayed || undefined,
    alternate: byteStringIfSet(spec.alternateExchange),
  });
}

export const EXCHANGE: Kind<ExchangeSpec> = {
  kind: "Exchange",
  plural: "exchanges",
  shortName: "mexchange",
  description: "An AMQP exchange, with the bindings that lead to it from other exchanges.",
  naming: AMQP_NAMING,
  spec: withRules(fields, [
    NAME_NOT_RESERVED,
    ...(["cluster", "account", "type", "durable", "alternateExchange"] as const).map((name) => fixed(name)),
    ...(["autoDelete", "internal", "delayed"] as const).map((name) => fixed(name, false)),
  ]),
  status: assetStatus,
  columns: columnsWith([{ name: "Type", type: "string", jsonPath: ".spec.type" }]),
};
