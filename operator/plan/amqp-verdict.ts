import type { Change } from "../../broker/apply/apply.ts";
import { reconciling, type Verdict } from "./verdict.ts";

export const WAITING_FOR_EXCHANGE = "WaitingForExchange";
export const AMQP_OFF = "AmqpOff";

/** Of a queue or an exchange that is in place itself. `missing` are the sources of its bindings that are not. */
export function judgeRouting(own: Verdict, missing: readonly string[], amqpEnabled: boolean): Verdict {
  if (missing.length > 0) return reconciling(WAITING_FOR_EXCHANGE, `There is no exchange ${missing[0]} to bind to.`);
  if (amqpEnabled || own.state !== "ready") return own;
  const message = "It is in place, but its cluster has no AMQP port; set amqp.enabled on the BrokerCluster.";
  return { state: "ready", reason: AMQP_OFF, message };
}

export function withBindings(own: Change, bindings: Change): Change {
  if (own.kind === "none") return bindings;
  if (own.kind === "created" || bindings.kind !== "updated") return own;
  return { kind: "updated", fields: [...own.fields, ...bindings.fields] };
}
