import { expect, test } from "vitest";
import { connectTo, leaderOf, managerOf, startServers, untilItWorks } from "../chaos/clients.ts";
import { builtProgram } from "../support/program.ts";
import { headersOf, MILLISECOND } from "./fixture.ts";

const KEYS = 8;
const MESSAGES = 240;
const DELAY_MS = 300;
const program = builtProgram();

test("workers that share a consumer see each key in order through naks, silence and a killed leader", async () => {
  const servers = await startServers([program.millrace, "serve"], 3);
  const connection = await connectTo(servers);
  const manager = await managerOf(connection);
  const client = manager.jetstream();
  await untilItWorks(() => manager.streams.add({ name: "S", subjects: ["s.*"], num_replicas: 3 }));
  const metadata = { "millrace.order_by": "token:2", "millrace.nak_backoff": "5ms" };
  await manager.consumers.add("S", {
    durable_name: "C",
    ack_policy: "explicit",
    ack_wait: 300 * MILLISECOND,
    metadata,
  });
  const isDelayed = (sequence: number) => sequence % 50 === 0;
  const all = Array.from({ length: MESSAGES }, (_, position) => position + 1);
  await Promise.all(
    all.map((sequence) => {
      const headers = headersOf(isDelayed(sequence) ? { "Millrace-Delay": `${DELAY_MS}ms` } : {});
      return client.publish(`s.${sequence % KEYS}`, "", { headers });
    }),
  );

  const acked = new Set<number>();
  const faults: string[] = [];
  let killing: Promise<unknown> | undefined;
  const leader = await leaderOf(servers, manager, "S");
  const workers = await Promise.all(
    [1, 2, 3].map(async () => {
      const consumer = await (await managerOf(await connectTo(servers))).jetstream().consumers.get("S", "C");
      return consumer.consume({
        max_messages: 2,
        expires: 1000,
        callback(message) {
          const { seq, redelivered, time } = message;
          if (seq > KEYS && !acked.has(seq - KEYS)) faults.push(`${seq} came before ${seq - KEYS} was acked`);
          if (isDelayed(seq) && Date.now() < time.getTime() + DELAY_MS) faults.push(`${seq} came early`);
          if (!redelivered && seq % 7 === 0) return message.nak();
          if (!redelivered && seq % 97 === 0) return;
          message.ack();
          if (acked.add(seq).size === MESSAGES / 2) killing ??= leader.child.kill();
        },
      });
    }),
  );
  await untilItWorks(async () => expect((await manager.consumers.info("S", "C")).ack_floor.stream_seq).toBe(MESSAGES));
  await Promise.all([killing, ...workers.map((worker) => worker.close())]);

  expect({ faults, acked: acked.size, alive: leader.child.alive }).toEqual({
    faults: [],
    acked: MESSAGES,
    alive: false,
  });
});
