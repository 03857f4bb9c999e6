import { connect } from "node:net";
import { join } from "node:path";
import { jetstream } from "@nats-io/jetstream";
import { expect, onTestFinished, test } from "vitest";
import { freePorts, LOOPBACK } from "../support/ports.ts";
import { builtProgram } from "../support/program.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { connectTo, managerOf, startServers, untilItWorks } from "./clients.ts";

const OPEN_FILES = 256;
const program = builtProgram();

// Only Linux tells a process its limit.
test.runIf(process.platform === "linux")("connections cannot take the descriptors that streams need", async () => {
  const limited = ["sh", "-c", `ulimit -n ${OPEN_FILES} && exec "$@"`, "sh", program.millrace, "serve"];
  const [websocketPort] = await freePorts(1);
  const directory = await scratchDirectory({
    "ws.conf": `websocket { listen: "${LOOPBACK}:${websocketPort}", no_tls: true, handshake_timeout: 1m }`,
  });
  const servers = await startServers(limited, 1, { args: ["-c", join(directory, "ws.conf")] });
  const connection = await connectTo(servers);
  const manager = await managerOf(connection);

  // The sockets keep their side open, as a refused client may.
  async function besiege(port: number, unanswered: number): Promise<void> {
    const answered = new Set<unknown>();
    const crowd = Array.from({ length: 2 * OPEN_FILES }, () => connect({ host: LOOPBACK, port, allowHalfOpen: true }));
    onTestFinished(() => crowd.forEach((socket) => socket.destroy()));
    for (const socket of crowd)
      for (const event of ["data", "end", "error"]) socket.on(event, () => answered.add(socket));
    await untilItWorks(() => expect(crowd.length - answered.size).toBe(unanswered));
  }
  await besiege(websocketPort, OPEN_FILES / 32);
  await besiege(servers.all[0].port, 0);

  await untilItWorks(() => manager.streams.add({ name: "A" }));
  expect((await jetstream(connection).publish("A")).seq).toBe(1);
  expect(servers.all[0].child.stderr).toContain("Maximum Connections Exceeded");
});
