import type { JsMsg } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { restore, takeSnapshot } from "../durability/snapshot-client.ts";
import { CopyFixture } from "../mirrors/copies.ts";
import { eventually } from "../support/brokers.ts";
import { collect } from "./fixture.ts";

const f = new CopyFixture();
const SCHEDULING = { allow_msg_schedules: true };
const FAR = new Date("2200-01-01T00:00:00Z");

function schedule(subject: string, specification: string | Date, target = "s.out"): Promise<unknown> {
  return f.js.publish(subject, subject, { schedule: { specification, target } });
}

async function status(stream = "S"): Promise<{ count: number; next: string } | undefined> {
  return (await f.request(`$JS.API.STREAM.INFO.${stream}`)).schedules;
}

async function firedAtLeast(count: number, subject: string, stream = "S"): Promise<JsMsg[]> {
  const stored = await eventually(async () => {
    const { subjects = {} } = (await f.jsm.streams.info(stream, { subjects_filter: subject })).state;
    expect(subjects[subject]).toBeGreaterThanOrEqual(count);
    return subjects[subject];
  });
  const reader = await f.js.consumers.get(stream, { filter_subjects: subject });
  return collect(reader.fetch({ max_messages: stored }));
}

/** A firing that was repeated would come before the time that the one before it announced. */
function expectEachOnce(ticks: JsMsg[]): void {
  const announced = ticks.map((tick) => Date.parse(tick.headers!.get("Nats-Schedule-Next")));
  const early = ticks.filter((tick, position) => position > 0 && tick.time.getTime() < announced[position - 1]);
  expect(early).toEqual([]);
}

test("every firing is stored once, through changes of leader and a restart of all brokers", async () => {
  await f.addStream(SCHEDULING);
  await schedule("s.cron", "* * * * * *", "s.tick");
  const subjects = Array.from({ length: 200 }, (_, position) => `s.at.${position}`);
  await Promise.all(subjects.map((subject, position) => schedule(subject, new Date(Date.now() + position * 10))));
  await f.moveLeader();
  await firedAtLeast(1, "s.tick");
  await f.restart();
  await f.moveLeader();

  await eventually(async () => expect((await status())?.count).toBe(1));
  expect((await firedAtLeast(200, "s.out")).map((message) => message.string()).sort()).toEqual(subjects.sort());
  expectEachOnce(await firedAtLeast(3, "s.tick"));
  await f.js.publish("s.stop", "", { cancelSchedule: { scheduleSubject: "s.cron" } });
  expect(await status()).toBeUndefined();
});

test("a snapshot keeps each schedule's next time, and revives none that has ended", async () => {
  await f.addStream(SCHEDULING);
  await schedule("s.hourly", "@every 1h");
  await schedule("s.far", FAR);
  await schedule("s.ended", "@every 1m");
  await f.js.publish("s.ended");
  const before = await status();
  const snapshot = await takeSnapshot(f.nc, "S");
  await f.jsm.streams.delete("S");
  await restore(f.nc, snapshot);
  expect(before?.count).toBe(2);
  expect(await status()).toEqual(before);
});

test("a promoted mirror goes on with its origin's schedules, and repeats no firing", async () => {
  await f.addStream(SCHEDULING);
  await f.addCopy({ mirror: { name: "S" } });
  await schedule("s.once", new Date(Date.now() + 300));
  await schedule("s.every", "@every 1s", "s.tick");
  await schedule("s.cancelled", FAR);
  await f.expectCurrent();
  await f.js.publish("s.stop", "", { cancelSchedule: { scheduleSubject: "s.cancelled" } });
  await firedAtLeast(1, "s.out", "M");
  const { length } = await firedAtLeast(1, "s.tick", "M");
  await f.jsm.streams.delete("S");
  const { mirror: _, ...config } = (await f.jsm.streams.info("M")).config;
  await f.request("$JS.API.STREAM.UPDATE.M", { ...config, ...SCHEDULING, subjects: ["s.>"] });

  expectEachOnce(await firedAtLeast(length + 1, "s.tick", "M"));
  expect(await firedAtLeast(1, "s.out", "M")).toHaveLength(1);
  expect((await status("M"))?.count).toBe(1);
});

test("in a partitioned stream, a schedule stays with its key", async () => {
  await f.addStream({ ...SCHEDULING, metadata: { "millrace.partitions": "3", "millrace.partition_by": "token:2" } });
  await expect(schedule("s.a.timer", FAR, "s.c.out")).rejects.toThrow("must have the message's own partition key");
  await schedule("s.c.timer", FAR, "s.c.out");
  await schedule("s.a.timer", new Date(), "s.a.out");
  expect((await firedAtLeast(1, "s.a.out", "S-1"))[0].string()).toBe("s.a.timer");
  expect(await status()).toEqual({ count: 1, next: "2200-01-01T00:00:00Z" });
});
