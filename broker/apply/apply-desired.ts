import { BrokerError } from "../model/errors.ts";
import type { AssetManager, StreamManager } from "../model/stream-manager.ts";
import { applyBindings, applyExchange, applyQueue } from "./amqp.ts";
import { applyConsumer, applyStream, describeChange, type Change } from "./apply.ts";
import { nameOf, type Desired } from "./desired.ts";

/** One account of one cluster, which a client reaches in two ways. */
export interface Target {
  jetStream: AssetManager;
  /** For queues and exchanges. It throws if they are out of reach. */
  amqp(): Promise<StreamManager>;
}

export function targetOf(manager: StreamManager): Target {
  return { jetStream: manager, amqp: () => Promise.resolve(manager) };
}

export async function applyDesired(target: Target, desired: Desired): Promise<{ change: Change; summary: string }> {
  const change = await changeBy(target, desired);
  return { change, summary: describeChange(change, nameOf(desired)) };
}

async function changeBy(target: Target, desired: Desired): Promise<Change> {
  switch (desired.kind) {
    case "stream":
      return (await applyStream(target.jetStream, desired.draft)).change;
    case "consumer":
      return (await applyConsumer(target.jetStream, desired.stream, desired.draft)).change;
    case "queue":
      return (await applyQueue(await target.amqp(), desired.draft)).change;
    case "exchange":
      return applyExchange(await target.amqp(), desired.draft);
    case "bindings": {
      const { change, missing } = await applyBindings(await target.amqp(), desired.draft);
      if (missing.length > 0) throw new BrokerError("exchangeNotFound", missing.join(", "));
      return change;
    }
  }
}
