import { jetstream, type JetStreamClient, type JsMsg, type PubAck } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { collect } from "../jetstream/fixture.ts";
import { builtProgram } from "../support/program.ts";
import { connectTo, leaderOf, managerOf, startServers, untilCurrent, untilItWorks } from "./clients.ts";

const KILLS = 4;
const program = builtProgram();

async function start(config: object) {
  const servers = await startServers([program.millrace, "serve"], 3);
  const connection = await connectTo(servers);
  const manager = await managerOf(connection);
  await untilItWorks(() => manager.streams.add({ name: "S", subjects: ["s.>"], num_replicas: 3, ...config }));
  const killLeader = async (stream: string): Promise<void> => {
    const leader = await leaderOf(servers, manager, stream);
    await leader.child.kill();
    await leader.start();
    await untilCurrent(manager, stream);
  };
  return { connection, manager, client: jetstream(connection, { timeout: 1000 }), killLeader };
}

async function readAll(client: JetStreamClient, stream: string): Promise<JsMsg[]> {
  const { state } = await (await client.streams.get(stream)).info();
  return collect((await client.consumers.get(stream)).fetch({ max_messages: state.messages }));
}

test("each schedule fires once while leaders are killed", { timeout: 240_000 }, async () => {
  const { connection, client, killLeader } = await start({ allow_msg_schedules: true });
  const subjects: string[] = [];
  for (let kill = 0; kill < KILLS; kill++) {
    const round = Array.from({ length: 1000 }, (_, position) => `s.timer.${kill}.${position}`);
    const schedule = (subject: string, position: number): Promise<PubAck> => {
      const options = { msgID: subject, schedule: { specification: new Date(Date.now() + position), target: "s.out" } };
      return untilItWorks(() => client.publish(subject, subject, options));
    };
    await Promise.all(round.map(schedule));
    subjects.push(...round);
    await killLeader("S");
  }
  await untilItWorks(async () =>
    expect((await connection.request("$JS.API.STREAM.INFO.S")).json<any>()).toSatisfy(
      (info: any) => info.state && !info.schedules,
    ),
  );
  const fired = await untilItWorks(() => readAll(client, "S"));
  expect(fired.map((message) => `${message.subject} ${message.string()}`).sort()).toEqual(
    subjects.map((subject) => `s.out ${subject}`).sort(),
  );
});

test("each key is in one partition, in order, while their leaders are killed", { timeout: 240_000 }, async () => {
  const { client, killLeader } = await start({ metadata: { "millrace.partitions": "3" } });
  const sent = new Map(Array.from({ length: 12 }, (_, key) => [`s.${key}`, [] as string[]]));
  const killed = new AbortController();
  const writers = [...sent].map(async ([subject, bodies]) => {
    while (!killed.signal.aborted) {
      const body = String(bodies.length);
      await untilItWorks(() => client.publish(subject, body, { msgID: `${subject} ${body}` }));
      bodies.push(body);
    }
  });
  try {
    for (let kill = 0; kill < KILLS; kill++) await killLeader(`S-${kill % 3}`);
  } finally {
    killed.abort();
    await Promise.all(writers);
  }

  const stored = new Map<string, string[]>();
  for (const partition of ["S-0", "S-1", "S-2"]) {
    const messages = await untilItWorks(() => readAll(client, partition));
    for (const subject of new Set(messages.map((message) => message.subject))) {
      expect(stored.has(subject)).toBe(false);
      stored.set(
        subject,
        messages.filter((message) => message.subject === subject).map((message) => message.string()),
      );
    }
  }
  expect(stored).toEqual(sent);
});
