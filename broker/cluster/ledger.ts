import { byteLimitOf, claimOf, isLimited, type Quota } from "../catalog/allowance.ts";
import type { Catalog } from "../catalog/catalog.ts";
import { tierOf, type StreamAllowance } from "../model/account.ts";
import type { StreamConfig } from "../model/stream-config.ts";
import type { ClusterParts } from "./parts.ts";
import { isHeard, type Peer } from "./peers.ts";

const SWEEP_TICKS = 600;

/** A stream's replica on this broker. */
export interface LedgerEntry {
  readonly leads: boolean;
  readonly storedBytes: number;
  /** How much one replica may hold before its account is full, as of the last count. */
  ceilingBytes: number;
}

/**
 * Knows what the streams of accounts with limits hold, across the cluster. Leaders tell every broker at each tick what
 * has changed. A stream without a leader counts with what was last said of it.
 */
export class Ledger {
  readonly #parts: ClusterParts;
  readonly #storedBytes = new Map<string, number>();
  /** The peers that have heard all that was reported. */
  readonly #told = new WeakSet<Peer>();
  #unlisted = new Set<string>();
  #reported = new Map<string, number>();
  #limited = new Map<string, StreamAllowance>();
  #ceilings = new Map<string, number>();

  constructor(parts: ClusterParts) {
    const { accounts } = parts.spaces;
    this.#parts = parts;
    parts.calls.serve("ledger", async (report) => {
      for (const [id, bytes] of report) this.#storedBytes.set(id, bytes);
      return { kind: "answered", reply: null };
    });
    const follow = (): void => {
      this.#limited = new Map();
      for (const { name, jetStream } of accounts.definitions())
        if (jetStream && isLimited(jetStream)) this.#limited.set(name, jetStream);
    };
    accounts.observe({ changed: follow });
    follow();
  }

  limits(account: string): boolean {
    return this.#limited.has(account);
  }

  /** Undefined for an account without limits. */
  quotaOf(catalog: Catalog, account: string): Quota | undefined {
    const allowance = this.#limited.get(account);
    if (!allowance) return undefined;
    const held = catalog.streamsOf(account).map(({ id }) => [id, this.#storedBytes.get(id) ?? 0]);
    return { allowance, storedBytes: Object.fromEntries(held) as Quota["storedBytes"] };
  }

  /** Counts anew, and sets the ceilings of this broker's replicas. */
  count(catalog: Catalog, local: ReadonlyMap<string, LedgerEntry>): void {
    this.#forgetDeleted(catalog);
    const led = new Map<string, number>();
    const ceilings = new Map<string, number>();
    for (const [account, allowance] of this.#limited) {
      const streams = catalog.streamsOf(account);
      const claimed = new Map<string, number>();
      const poolOf = ({ storage, replicas }: StreamConfig): string => (allowance.tiers ? storage + replicas : storage);
      for (const { id, definition } of streams) {
        const entry = local.get(id);
        if (entry?.leads) led.set(id, entry.storedBytes);
        if (entry?.leads) this.#storedBytes.set(id, entry.storedBytes);
        const pool = poolOf(definition.config);
        claimed.set(pool, (claimed.get(pool) ?? 0) + claimOf(definition.config, this.#storedBytes.get(id) ?? 0));
      }
      for (const { id, definition } of streams) {
        const { config } = definition;
        const tier = tierOf(allowance, config.replicas);
        const others = (claimed.get(poolOf(config)) ?? 0) - claimOf(config, this.#storedBytes.get(id) ?? 0);
        if (local.has(id)) ceilings.set(id, ((tier ? byteLimitOf(tier, config) : 0) - others) / config.replicas);
      }
    }
    for (const id of [...this.#ceilings.keys(), ...ceilings.keys()]) {
      const entry = local.get(id);
      if (entry) entry.ceilingBytes = ceilings.get(id) ?? Infinity;
    }
    this.#ceilings = ceilings;
    this.#report(led);
  }

  /** A report may come before the catalog here lists its stream, so one is dropped only after a long wait. */
  #forgetDeleted(catalog: Catalog): void {
    if (this.#parts.ticker.ticks % SWEEP_TICKS !== 0) return;
    const unlisted = [...this.#storedBytes.keys()].filter((id) => !catalog.streams.has(id));
    for (const id of unlisted) if (this.#unlisted.has(id)) this.#storedBytes.delete(id);
    this.#unlisted = new Set(unlisted);
  }

  #report(led: Map<string, number>): void {
    const { peers, calls } = this.#parts;
    const changes = [...led].filter(([id, bytes]) => this.#reported.get(id) !== bytes);
    this.#reported = led;
    for (const [id, peer] of peers.connected) {
      const report = this.#told.has(peer) ? changes : [...led];
      if (!isHeard(peer)) {
        this.#told.delete(peer);
        continue;
      }
      this.#told.add(peer);
      if (report.length > 0) void calls.call(id, "ledger", report);
    }
  }
}
