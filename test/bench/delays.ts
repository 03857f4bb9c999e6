// Measures what a million pending delays add to a broker's resident memory, before and after it is killed. Linux only.
import assert from "node:assert/strict";
import { AckPolicy, jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { Meter } from "../../broker/bench/meter.ts";
import { publishing } from "../../broker/bench/publishing.ts";
import { formatTable } from "../../broker/cli/format.ts";
import type { Server } from "../support/processes.ts";
import { retrying, Site } from "./site.ts";
import { median } from "./statistics.ts";

const MESSAGES = 1_000_000;
const ROUNDS = 3;
const SERVE = [process.execPath, "dist/broker/cli/millrace.cjs", "serve"];

/** Peak MiB until the kill, and after it. The control has a header of the same size, which means nothing. */
async function measure(delayed: boolean): Promise<number[]> {
  const site = await Site.start({ serve: SERVE, directory: "build" }, 1);
  const [server] = site.servers.all;
  const connection = await connect({ servers: server.url, reconnectTimeWait: 50, maxReconnectAttempts: -1 });
  try {
    const manager = await jetstreamManager(connection, { checkAPI: false });
    await retrying(() => manager.streams.add({ name: "S", subjects: ["s.*"] }));
    const header = delayed ? "Millrace-Delay: 1h" : "Example-Header: 1h";
    const traffic = { messages: MESSAGES, bodyBytes: 128, inFlight: 1024, header };
    const fill = await publishing(site.session, { name: "S", subject: "s.a" }, traffic);
    await fill(Meter.untimed());
    await manager.consumers.add("S", { durable_name: "C", ack_policy: AckPolicy.Explicit });
    const consumer = await manager.jetstream().consumers.get("S", "C");
    const expectOnlyNewest = async (): Promise<void> => {
      const { seq } = await manager.jetstream().publish("s.b");
      const message = await consumer.next({ expires: 30_000 });
      assert.equal(message?.seq, seq, "the message behind the delayed ones");
      await message.ackAck();
      assert.equal((await consumer.info()).num_pending, MESSAGES, "pending delays");
    };

    if (delayed) await expectOnlyNewest();
    const before = await peakMib(server);
    await server.child.kill();
    await server.start();
    await retrying(() => consumer.info());
    if (delayed) await expectOnlyNewest();
    return [before, await peakMib(server)];
  } finally {
    await connection.close();
    await site.remove();
  }
}

async function peakMib({ child }: Server): Promise<number> {
  return (await child.usage()).peakBytes / 2 ** 20;
}

// Leaving through `exit` takes the server along.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

const rounds: { control: number[]; delayed: number[] }[] = [];
while (rounds.length < ROUNDS) rounds.push({ control: await measure(false), delayed: await measure(true) });
const rows = ["until the kill", "after the restart"].map((phase, at) => {
  const extras = rounds.map(({ control, delayed }) => delayed[at] - control[at]);
  const peaks = (["control", "delayed"] as const).map((side) => median(rounds.map((round) => round[side][at])));
  return [phase, ...[...peaks, median(extras), Math.max(...extras)].map((mib) => mib.toFixed(0))];
});
console.log(await formatTable([["PEAK MIB", "CONTROL", "DELAYED", "DIFFERENCE", "HIGHEST DIFFERENCE"], ...rows]));
