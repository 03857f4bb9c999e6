import { jetstream } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { eventually, startTestBroker } from "../support/brokers.ts";
import { Numbered, SMALL_SEGMENTS, spoil } from "./support.ts";

test("schedules keep their times through a checkpoint and the recovery of a damaged log", async () => {
  const broker = await startTestBroker(SMALL_SEGMENTS);
  const nc = await broker.connect();
  const stream = await Numbered.create(nc, { subjects: ["S", "timer.*", "out"], allow_msg_schedules: true }, 600);
  const js = jetstream(nc);
  for (const hours of [1, 2, 3])
    await js.publish(`timer.${hours}`, "", { schedule: { specification: `@every ${hours}h`, target: "out" } });
  await js.publish("timer.1", "no longer a schedule");
  const { schedules } = await stream.info();
  expect(schedules.count).toBe(2);

  await broker.restart();
  expect((await stream.info()).schedules).toEqual(schedules);
  await broker.stop();
  await spoil(broker, 5);
  await broker.start();
  await eventually(async () => expect(await stream.missing()).toContain(5));
  await eventually(async () => expect((await stream.api("RECOVER")).error).toBeUndefined());
  expect(await stream.info()).toMatchObject({ schedules, state: { lost: { msgs: expect.arrayContaining([5]) } } });
});
