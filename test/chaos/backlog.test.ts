import { randomBytes } from "node:crypto";
import { AckPolicy } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { builtProgram } from "../support/program.ts";
import { connectTo, consume, managerOf, publishSurely, startServers, untilItWorks } from "./clients.ts";

const MIB = 1024 * 1024;
const ALLOWANCE_BYTES = 320 * MIB;
const BODY_BYTES = 64 * 1024;
const MESSAGES = (3 * ALLOWANCE_BYTES) / BODY_BYTES;
const FILLER = randomBytes(BODY_BYTES);
const program = builtProgram();

function body(number: number): Buffer {
  const bytes = Buffer.from(FILLER);
  bytes.writeUInt32BE(number);
  return bytes;
}

// Only Linux tells another process's peak memory.
test.runIf(process.platform === "linux")(
  "a backlog of three times the memory allowance lives on disk",
  { timeout: 180_000 },
  async () => {
    const servers = await startServers([program.millrace, "serve"], 1);
    const peakBytes = async () => (await servers.all[0].child.usage()).peakBytes;
    const connection = await connectTo(servers);
    const manager = await managerOf(connection);
    await untilItWorks(() => manager.streams.add({ name: "BACKLOG", subjects: ["backlog"] }));

    const sequences = await publishSurely(connection, { subject: "backlog", count: MESSAGES, inFlight: 32, body });
    expect(await peakBytes(), "while filling").toBeLessThan(ALLOWANCE_BYTES);

    await servers.killAll();
    await servers.startAll();
    expect((await untilItWorks(() => manager.streams.info("BACKLOG"))).state.messages).toBe(MESSAGES);
    expect(await peakBytes(), "while recovering").toBeLessThan(ALLOWANCE_BYTES);

    await manager.consumers.add("BACKLOG", { durable_name: "reader", ack_policy: AckPolicy.Explicit });
    const numbers = new Map(sequences.map((sequence, number) => [sequence, number]));
    await consume(connection, { stream: "BACKLOG", consumer: "reader", count: MESSAGES }, ({ seq, data }) => {
      if (body(numbers.get(seq)!).equals(data)) numbers.delete(seq);
    });
    expect([...numbers.keys()].slice(0, 5), "sequences that were missing or wrong").toEqual([]);
    expect(await peakBytes(), "while draining").toBeLessThan(ALLOWANCE_BYTES);
  },
);
