import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { AckPolicy, jetstream } from "@nats-io/jetstream";
import { connect as connectClient } from "@nats-io/transport-node";
import { expect, onTestFinished, test } from "vitest";
import { LOOPBACK } from "../support/ports.ts";
import type { Server } from "../support/processes.ts";
import { builtProgram } from "../support/program.ts";
import { managerOf, startServers, untilItWorks } from "./clients.ts";

const MIB = 1024 * 1024;
const CONNECTIONS = 10_000;
/** The flood is larger than the heap, so a broker that kept it would not survive. */
const FLOOD_BYTES = 320 * MIB;
const BODY = "x".repeat(4096);
const program = builtProgram();

/** A connection that the broker has admitted, and that reads nothing more. */
async function deafClient({ port }: Server, script: string): Promise<Socket> {
  const socket = connect({ host: LOOPBACK, port });
  socket.write(`CONNECT {"verbose":false}\r\n${script}PING\r\n`);
  await new Promise<void>((resolve, reject) => {
    socket.on("error", reject).on("data", (bytes) => bytes.includes("PONG") && resolve());
  });
  return socket.pause();
}

async function flood(socket: Socket, frame: string): Promise<number> {
  const framesPerWrite = Math.ceil(MIB / frame.length);
  const frames = Buffer.from(frame.repeat(framesPerWrite));
  const writes = Math.ceil(FLOOD_BYTES / frames.length);
  for (let count = 0; count < writes; count++) if (!socket.write(frames)) await once(socket, "drain");
  return writes * framesPerWrite;
}

/** One after another, a message is stored, pulled and acked. No step is tried twice. */
async function behaveWell(server: Server, ended: AbortSignal): Promise<number> {
  const connection = await connectClient({ servers: server.url, reconnect: false });
  const client = jetstream(connection, { timeout: 20_000 });
  const reader = await client.consumers.get("CALM", "reader");
  let rounds = 0;
  while (!ended.aborted) {
    await client.publish("CALM", String(++rounds));
    const message = await reader.next({ expires: 20_000 });
    expect(message?.string()).toBe(String(rounds));
    message!.ack();
    await delay(10);
  }
  await connection.close();
  return rounds;
}

// It needs a limit of 14,000 open files. Node raises its own limit as far as the system allows.
test("a broker with a heap of 256 MiB serves a well-behaved client under overload", { timeout: 180_000 }, async () => {
  const serve = [process.execPath, "--max-old-space-size=256", program.millrace, "serve"];
  const [server] = (await startServers(serve, 1, { monitored: true })).all;
  const varz = async (): Promise<any> => (await server.monitor("/varz")).json();
  const admin = await connectClient({ servers: server.url });
  onTestFinished(() => admin.close());
  const manager = await managerOf(admin);
  await untilItWorks(() => manager.streams.add({ name: "FLOOD", max_bytes: 64 * MIB }));
  await manager.streams.add({ name: "CALM" });
  await manager.consumers.add("CALM", { durable_name: "reader", ack_policy: AckPolicy.Explicit });

  const crowd: Socket[] = [];
  onTestFinished(() => crowd.forEach((socket) => socket.destroy()));
  const join = async (script: string) => crowd[crowd.push(await deafClient(server, script)) - 1];

  async function overload(): Promise<void> {
    while (crowd.length < CONNECTIONS) {
      const first = crowd.length;
      await Promise.all(Array.from({ length: 200 }, (_, offset) => join(`SUB _INBOX.${first + offset}.* 1\r\n`)));
    }
    // Besides, one subscribes to more than the heap could hold.
    await join(Array.from({ length: 3000 }, (_, sid) => `SUB ${sid}${".a".repeat(250)} ${sid}\r\n`).join(""));

    await join("SUB FLOOD 1\r\n");
    // It throws its acks away. If it left them unread, it would be dropped like the subscriber.
    const publisher = (await join("SUB acks 1\r\n")).resume();
    const stored = await flood(publisher, `PUB FLOOD acks ${BODY.length}\r\n${BODY}\r\n`);
    await untilItWorks(async () => expect((await manager.streams.info("FLOOD")).state.last_seq).toBe(stored));
  }

  const ended = new AbortController();
  const [rounds] = await Promise.all([behaveWell(server, ended.signal), overload().finally(() => ended.abort())]);
  expect(rounds).toBeGreaterThan(10);
  const { connections, slow_consumers: slowConsumers } = await varz();
  expect(connections).toBeGreaterThan(CONNECTIONS);
  expect(slowConsumers).toBeGreaterThanOrEqual(1);
  // Buffers lie outside the heap, so its cap alone would not show them growing. Only Linux tells the peak.
  const usage = process.platform === "linux" ? await server.child.usage() : undefined;
  expect(usage?.peakBytes ?? 0).toBeLessThan(640 * MIB);
});
