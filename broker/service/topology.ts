import type { Topology } from "../catalog/topology.ts";
import { BUILT_IN_EXCHANGES, type Exchange } from "../model/amqp/topology.ts";
import type { SavedTopology } from "../model/backup-contract.ts";
import type { ByteString } from "../model/bytes.ts";
import { BrokerError } from "../model/errors.ts";
import type { TopologyManager } from "../model/stream-manager.ts";
import type { Cluster } from "./cluster.ts";

/** `admit` throws if the account may have no queues. */
export function topologyManagerOf({ seat }: Cluster, account: string, admit: () => void): TopologyManager {
  async function current(): Promise<Topology> {
    await seat.request({ kind: "barrier" });
    return seat.catalog.topologyOf(account);
  }

  async function findExchange(name: ByteString): Promise<Exchange | undefined> {
    return BUILT_IN_EXCHANGES.get(name) ?? (await current()).find(name);
  }

  return {
    findExchange,
    async declareExchange(exchange) {
      admit();
      await seat.request({ kind: "topology", request: { kind: "declareExchange", account, exchange } });
      const standing = await findExchange(exchange.name);
      if (!standing) throw new BrokerError("unavailable");
      return standing;
    },
    async deleteExchange(name) {
      await seat.request({ kind: "topology", request: { kind: "deleteExchange", account, name, ifUnused: false } });
    },
    bindingsTo: async (to, destination) => (await current()).bindingsTo(to, destination),
    async bind(binding) {
      admit();
      await seat.request({ kind: "topology", request: { kind: "bind", account, binding } });
    },
    async unbind(binding) {
      await seat.request({ kind: "topology", request: { kind: "unbind", account, binding } });
    },
  };
}

export function savedTopologyOf({ seat }: Cluster): SavedTopology {
  const saved: SavedTopology = { exchanges: [], bindings: [] };
  for (const change of seat.catalog.topology()) {
    if (change.kind === "exchange") saved.exchanges.push({ account: change.account, exchange: change.exchange });
    if (change.kind === "bound") saved.bindings.push({ account: change.account, binding: change.binding });
  }
  return saved;
}

export async function restoreTopology({ seat }: Cluster, { exchanges, bindings }: SavedTopology): Promise<void> {
  await Promise.all(
    exchanges.map((one) => seat.request({ kind: "topology", request: { kind: "declareExchange", ...one } })),
  );
  await Promise.all(bindings.map((one) => seat.request({ kind: "topology", request: { kind: "bind", ...one } })));
}
