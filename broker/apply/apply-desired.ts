import { BrokerError } from "../model/errors.ts";
import type { StreamManager } from "../model/stream-manager.ts";
import { applyBindings, applyExchange, applyQueue } from "./amqp.ts";
import { applyConsumer, applyStream, describeChange, type Change } from "./apply.ts";
import { nameOf, type Desired } from "./desired.ts";

export async function applyDesired(
  manager: StreamManager,
  desired: Desired,
): Promise<{ change: Change; summary: string }> {
  const change = await changeBy(manager, desired);
  return { change, summary: describeChange(change, nameOf(desired)) };
}

async function changeBy(manager: StreamManager, desired: Desired): Promise<Change> {
  switch (desired.kind) {
    case "stream":
      return (await applyStream(manager, desired.draft)).change;
    case "consumer":
      return (await applyConsumer(manager, desired.stream, desired.draft)).change;
    case "queue":
      return (await applyQueue(manager, desired.draft)).change;
    case "exchange":
      return applyExchange(manager, desired.draft);
    case "bindings": {
      const { change, missing } = await applyBindings(manager, desired.draft);
      if (missing.length > 0) throw new BrokerError("exchangeNotFound", missing.join(", "));
      return change;
    }
  }
}
