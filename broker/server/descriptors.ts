import { existsSync, readFileSync } from "node:fs";
import type { SocketShares } from "../nats/client-server.ts";

const LIMITS = "/proc/self/limits";

/**
 * How many descriptors clients may take. The rest is kept for streams, since a broker that cannot open a file has to
 * stop. Only Linux tells the limit, which Node has already raised as far as it may.
 */
export function socketShares(): SocketShares {
  const limits = existsSync(LIMITS) ? readFileSync(LIMITS, "utf8") : "";
  const openFiles = Number(/^Max open files +(\d+)/m.exec(limits)?.[1] ?? Infinity);
  return { admitted: Math.floor(openFiles * 0.75), passing: Math.floor(openFiles / 32) };
}
