// Loaded into a broker with --import. At a signal that brokers ignore, it prints what /proc cannot tell.
import { subscribe } from "node:diagnostics_channel";
import type { Socket } from "node:net";

export interface Probed {
  /** The heap and the buffers, after a full collection. */
  retainedBytes: number;
  residentBytes: number;
  /** In both directions, on the connections that other brokers have dialled. */
  peerBytes: number;
}

const clusterFlag = process.argv.indexOf("--cluster");
const clusterPort = clusterFlag === -1 ? undefined : Number(new URL(process.argv[clusterFlag + 1]).port);
const peers: Socket[] = [];
subscribe("net.server.socket", (message) => {
  const { socket } = message as { socket: Socket };
  if (socket.localPort === clusterPort) peers.push(socket);
});

process.on("SIGURG", () => {
  // Buffers are freed one collection after their owners.
  gc!();
  gc!();
  const { heapUsed, external, rss } = process.memoryUsage();
  const peerBytes = peers.reduce((sum, socket) => sum + socket.bytesRead + socket.bytesWritten, 0);
  const probed: Probed = { retainedBytes: heapUsed + external, residentBytes: rss, peerBytes };
  console.log(`probed ${JSON.stringify(probed)}`);
});
