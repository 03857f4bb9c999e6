import { once } from "node:events";
import { createServer } from "node:net";

export const LOOPBACK = "127.0.0.1";

/**
 * Ports to name before they are listened on. They are below the range that the system hands out to outgoing connections
 * and to port 0, so only another caller's random choice can take one meanwhile.
 */
export async function freePorts(count: number): Promise<number[]> {
  const ports = new Set<number>();
  while (ports.size < count) {
    const port = 10_000 + Math.floor(Math.random() * 20_000);
    const server = createServer().listen(port, LOOPBACK);
    const [listening] = await Promise.allSettled([once(server, "listening")]);
    if (listening.status === "rejected") continue;
    await once(server.close(), "close");
    ports.add(port);
  }
  return [...ports];
}
