export const MAX_REPLICAS = 5;

/** The catalog has this many voters before any replicated stream is placed. */
const CATALOG_VOTERS = 3;

export function brokersNeededFor(replicas: number): number {
  return replicas === 1 ? 1 : Math.max(replicas, CATALOG_VOTERS);
}
