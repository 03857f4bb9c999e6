import { jetstreamManager } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { startTestBroker } from "../../support/brokers.ts";
import { commandsFor } from "./in-process.ts";

test("a stream's info shows its schedules and its partitions", async () => {
  const broker = await startTestBroker();
  const manager = await jetstreamManager(await broker.connect());
  const metadata = { "millrace.partitions": "2", "millrace.partition_by": "token:2" };
  await manager.streams.add({ name: "jobs", subjects: ["jobs.*.*"], allow_msg_schedules: true, metadata });
  const schedule = { specification: new Date("2200-01-01T00:00:00Z"), target: "jobs.a.run" };
  const { stream } = await manager.jetstream().publish("jobs.a.plan", "", { schedule });

  const stdout = await commandsFor(broker.url).succeed("stream info jobs");
  expect(stdout).toMatch(/^Schedules +1, the next at 2200-01-01T00:00:00\S*Z$/m);
  expect(stdout).toMatch(new RegExp(`^Partition +${stream} \\(1 stored, led by \\S+\\)$`, "m"));
  expect(stdout.match(/^Partition /gm)).toHaveLength(2);
});
