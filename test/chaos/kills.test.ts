import { randomInt } from "node:crypto";
import { join } from "node:path";
import type { JetStreamManager } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import type { Servers } from "../support/processes.ts";
import { builtProgram, REPOSITORY } from "../support/program.ts";
import {
  connectTo,
  consume,
  leaderOf,
  managerOf,
  publishSurely,
  startServers,
  untilCurrent,
  untilItWorks,
} from "./clients.ts";

const MESSAGES = 100_000;
const program = builtProgram();

async function killLeader(servers: Servers, manager: JetStreamManager): Promise<void> {
  const leader = await leaderOf(servers, manager, "COURSES");
  await leader.child.kill();
  await untilItWorks(async () => expect(await leaderOf(servers, manager, "COURSES")).not.toBe(leader));
  await leader.start();
}

async function killAll(servers: Servers): Promise<void> {
  await servers.killAll();
  await servers.startAll();
}

test.for([
  { victims: "the leader", strike: killLeader },
  { victims: "all three at once", strike: killAll },
])("every acknowledged message survives kill -9 of $victims", { timeout: 180_000 }, async ({ strike }) => {
  const servers = await startServers([program.millrace, "serve", "-f", join(REPOSITORY, "examples/courses.yaml")], 3);
  const connection = await connectTo(servers);
  const manager = await managerOf(connection);
  await untilItWorks(() => manager.consumers.info("COURSES", "beijing-region"));
  expect((await manager.streams.info("COURSES")).config.num_replicas).toBe(3);

  const strikeAfter = randomInt(MESSAGES / 5, MESSAGES / 2);
  const sequences = await publishSurely(connection, {
    subject: "COURSES.created",
    count: MESSAGES,
    inFlight: 512,
    body: (number) => `course ${number}`,
    midway: { after: strikeAfter, act: () => strike(servers, manager) },
  });
  const context = `killed after ${strikeAfter} acks`;

  // A message that was lost, or stored twice, would leave a sequence that is promised twice or not at all.
  const promised = sequences.map((sequence, number) => ({ sequence, number })).sort((a, b) => a.sequence - b.sequence);
  expect(promised.filter(({ sequence }, position) => sequence !== position + 1).slice(0, 5), context).toEqual([]);
  const { state } = await untilItWorks(() => manager.streams.info("COURSES"));
  expect(state, context).toMatchObject({ messages: MESSAGES, last_seq: MESSAGES });

  const pulled: string[] = [];
  await consume(connection, { stream: "COURSES", consumer: "billing", count: MESSAGES }, (message) =>
    pulled.push(`${message.seq}: ${message.string()}`),
  );
  expectSame(
    pulled,
    promised.map(({ sequence, number }) => `${sequence}: course ${number}`),
    context,
  );

  const pushed: string[] = [];
  for await (const message of connection.subscribe("beijing.course.created", { max: MESSAGES })) {
    pushed.push(
      `${message.headers?.get("Nats-Msg-Id")}, ${message.data.length} of ${message.headers?.get("Nats-Msg-Size")}`,
    );
    message.respond();
  }
  expectSame(
    pushed,
    promised.map(({ number }) => `${number}, 0 of ${`course ${number}`.length}`),
    context,
  );

  await untilCurrent(manager, "COURSES");
});

/** Shows the first difference, not a diff of 100,000 lines. */
function expectSame(actual: string[], expected: string[], context: string): void {
  const first = Math.max(
    0,
    expected.findIndex((line, position) => line !== actual[position]),
  );
  expect(actual.slice(first, first + 5), context).toEqual(expected.slice(first, first + 5));
}
