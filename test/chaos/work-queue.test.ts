import { randomInt } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import { AckPolicy, jetstream, RetentionPolicy } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { builtProgram } from "../support/program.ts";
import { connectTo, consume, managerOf, publishSurely, startServers, untilItWorks } from "./clients.ts";

const MESSAGES = 20_000;
const program = builtProgram();

test("an emptied work queue remembers its place after kill -9", { timeout: 120_000 }, async () => {
  // Small segments, so that the kill can fall amid the removal of those that the acks emptied.
  const servers = await startServers([program.millrace, "serve"], 1, { env: { MILLRACE_SEGMENT_SIZE: "128Ki" } });
  const connection = await connectTo(servers);
  const manager = await managerOf(connection);
  await untilItWorks(() =>
    manager.streams.add({ name: "JOBS", subjects: ["jobs"], retention: RetentionPolicy.Workqueue }),
  );
  await manager.consumers.add("JOBS", { durable_name: "worker", ack_policy: AckPolicy.Explicit });
  await publishSurely(connection, { subject: "jobs", count: MESSAGES, inFlight: 512, body: String });
  await consume(connection, { stream: "JOBS", consumer: "worker", count: MESSAGES }, () => {});

  // Each kill comes at another moment after the last ack, from at once to a second later.
  for (const sequence of [MESSAGES + 1, MESSAGES + 2, MESSAGES + 3]) {
    const pauseMs = 2 ** randomInt(11) - 1;
    const context = `killed ${pauseMs} ms after the ack of ${sequence - 1}`;
    await delay(pauseMs);
    await servers.killAll();
    await servers.startAll();

    const { state } = await untilItWorks(() => manager.streams.info("JOBS"));
    expect(state, context).toMatchObject({ messages: 0, last_seq: sequence - 1 });
    expect((await jetstream(connection).publish("jobs", "one more")).seq, context).toBe(sequence);
    await consume(connection, { stream: "JOBS", consumer: "worker", count: 1 }, (job) =>
      expect([job.seq, job.string(), job.redelivered], context).toEqual([sequence, "one more", false]),
    );
  }
});
