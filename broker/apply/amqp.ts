import type { QueueDraft } from "../model/amqp/queue-draft.ts";
import { bindingId, type Binding, type Exchange } from "../model/amqp/topology.ts";
import { textOfBytes, type ByteString } from "../model/bytes.ts";
import { BrokerError, isFailure } from "../model/errors.ts";
import type { StreamInfo } from "../model/info.ts";
import type { StreamConfig } from "../model/stream-config.ts";
import type { StreamManager, TopologyManager } from "../model/stream-manager.ts";
import { applyStream, type Applied, type Change } from "./apply.ts";
import type { BindingSet } from "./desired.ts";

export interface AppliedBindings {
  change: Change;
  /** The names of the sources that do not exist. */
  missing: string[];
}

/** Creates the queue, or adopts one that was declared alike. Writes nothing if it matches the draft. */
export async function applyQueue(manager: StreamManager, draft: QueueDraft): Promise<Applied<StreamInfo>> {
  const found = await manager.findStream(draft.name);
  return applyStream(manager, found ? adopting(found.config, draft) : draft);
}

/** The draft for a queue whose stream exists. Throws unless that is a queue which was declared alike. */
export function adopting({ queue }: StreamConfig, draft: QueueDraft): QueueDraft {
  if (!queue) throw new BrokerError("declaredOtherwise", `the stream ${draft.name} exists and is no queue`);
  if (queue.owner) throw new BrokerError("declaredOtherwise", "a connection has an exclusive queue of that name");
  insistOnSame("queue", draft.queue, queue);
  return { ...draft, queue };
}

/** Creates the exchange, or adopts one that was declared alike. */
export async function applyExchange(manager: TopologyManager, exchange: Exchange): Promise<Change> {
  const found = await manager.findExchange(exchange.name);
  insistOnSame("exchange", exchange, found ?? (await manager.declareExchange(exchange)));
  return { kind: found ? "none" : "created" };
}

/** Makes the destination's managed bindings these, and leaves those that only clients have asked for. */
export async function applyBindings(manager: TopologyManager, set: BindingSet): Promise<AppliedBindings> {
  const wanted = byId(set.bindings);
  const present = byId(await managedBindings(manager, set));
  const missing = new Set<ByteString>();
  let changed = false;
  for (const [id, binding] of wanted) {
    if (present.has(id) || missing.has(binding.source)) continue;
    try {
      await manager.bind({ ...binding, managed: true });
      changed = true;
    } catch (error) {
      if (!isFailure(error, "exchangeNotFound")) throw error;
      missing.add(binding.source);
    }
  }
  // The old ones go last, so that no message falls between a binding and its successor.
  const stale = missing.size > 0 ? [] : [...present].filter(([id]) => !wanted.has(id));
  for (const [, binding] of stale) await manager.unbind(binding);
  return {
    change: changed || stale.length > 0 ? { kind: "updated", fields: ["bindings"] } : { kind: "none" },
    missing: [...missing].map(textOfBytes),
  };
}

export async function managedBindings(manager: TopologyManager, set: BindingSet): Promise<Binding[]> {
  return (await manager.bindingsTo(set.to, set.destination)).filter(({ managed }) => managed);
}

export function byId(bindings: readonly Binding[]): Map<string, Binding> {
  return new Map(bindings.map((one) => [bindingId(one), one]));
}

/** Replacing it would lose messages or clients' bindings, so that is left to a person. */
export function insistOnSame<Declared extends object>(what: string, wanted: Declared, actual: Declared): void {
  const show = (value: unknown): string => (value === undefined ? "unset" : textOfBytes(JSON.stringify(value)));
  const fields = Object.keys({ ...wanted, ...actual }) as (keyof Declared & string)[];
  const differences = fields
    .filter((field) => wanted[field] !== actual[field])
    .map((field) => `${field} is ${show(actual[field])}, not ${show(wanted[field])}`);
  if (differences.length === 0) return;
  const detail = `the ${what} exists with other settings, which cannot change: ${differences.join("; ")}`;
  throw new BrokerError("declaredOtherwise", detail);
}
