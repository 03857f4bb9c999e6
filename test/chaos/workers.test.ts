import { AckPolicy, jetstream, RetentionPolicy, type JsMsg } from "@nats-io/jetstream";
import { nanos } from "@nats-io/transport-node";
import { expect, test } from "vitest";
import type { Server } from "../support/processes.ts";
import { builtProgram } from "../support/program.ts";
import { connectTo, leaderOf, managerOf, publishSurely, startServers, untilCurrent, untilItWorks } from "./clients.ts";

const JOBS_PER_ROUND = 3000;
const program = builtProgram();

/** How the leader goes, and the exit code that follows. */
const ROUNDS = [
  { signal: "SIGKILL", code: null },
  { signal: "SIGTERM", code: 0 },
] as const;

test(
  "a worker gets every job, and none after its ack, while leaders are killed and stopped",
  { timeout: 180_000 },
  async () => {
    const servers = await startServers([program.millrace, "serve"], 3);
    const connection = await connectTo(servers);
    const manager = await managerOf(connection);
    await untilItWorks(() =>
      manager.streams.add({ name: "JOBS", num_replicas: 3, retention: RetentionPolicy.Workqueue }),
    );
    await manager.consumers.add("JOBS", {
      durable_name: "worker",
      ack_policy: AckPolicy.Explicit,
      ack_wait: nanos(2000),
    });

    const received = new Set<string>();
    const confirmed = new Set<number>();
    const afterTheirAck: number[] = [];
    const work = (job: JsMsg) => {
      received.add(job.string());
      if (confirmed.has(job.seq)) afterTheirAck.push(job.seq);
      // An ack that a crash swallowed is made again when the job comes back.
      job.ackAck().then(
        () => confirmed.add(job.seq),
        () => {},
      );
    };
    const worker = await jetstream(connection).consumers.get("JOBS", "worker");
    const working = await worker.consume({ callback: work, max_messages: 200, expires: 2000, idle_heartbeat: 500 });

    const restart = async (server: Server, { signal, code }: (typeof ROUNDS)[number]) => {
      expect((await server.child.kill(signal)).code).toBe(code);
      await server.start();
    };
    for (const round of ROUNDS) {
      await untilCurrent(manager, "JOBS");
      const leader = await leaderOf(servers, manager, "JOBS");
      const body = (number: number) => `${round.signal} ${number}`;
      await publishSurely(connection, {
        subject: "JOBS",
        count: JOBS_PER_ROUND,
        inFlight: 64,
        body,
        id: body,
        midway: { after: JOBS_PER_ROUND / 2, act: () => restart(leader, round) },
      });
    }

    const total = ROUNDS.length * JOBS_PER_ROUND;
    await untilItWorks(async () => {
      expect((await manager.streams.info("JOBS")).state).toMatchObject({ messages: 0, last_seq: total });
    });
    await working.close();
    expect({ received: received.size, afterTheirAck }).toEqual({ received: total, afterTheirAck: [] });
  },
);
