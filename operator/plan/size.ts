/** The catalog has this many voters before any replicated stream is placed. */
const CATALOG_VOTERS = 3;

export function brokersNeededFor(replicas: number): number {
  return replicas === 1 ? 1 : Math.max(replicas, CATALOG_VOTERS);
}

export interface SizeInput {
  minBrokers: number;
  maxBrokers: number;
  /** Of each stream that a resource asks this cluster for. */
  replicaCounts: readonly number[];
  /** How many brokers have run, or have a volume. 0 for a new cluster. */
  existing: number;
  /** Whether the brokers run and the cluster's id is not on record yet. */
  founding: boolean;
}

export interface Size {
  brokers: number;
  /** What the bounds and the streams call for. */
  wanted: number;
}

export function planSize({ minBrokers, maxBrokers, replicaCounts, existing, founding }: SizeInput): Size {
  const needed = replicaCounts.reduce((most, replicas) => Math.max(most, brokersNeededFor(replicas)), minBrokers);
  const wanted = Math.min(needed, maxBrokers);
  // Founders must agree on who they are. And a broker that is simply removed would take its replicas and votes along.
  return { wanted, brokers: founding ? existing : Math.max(wanted, existing) };
}

/** How many brokers it takes for each of these claims, named `…-ORDINAL`, to be mounted again. */
export function brokersWithClaims(claimNames: readonly string[]): number {
  return Math.max(0, ...claimNames.map((name) => Number(/-(\d+)$/.exec(name)?.[1] ?? -1) + 1));
}
