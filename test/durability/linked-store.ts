import { AckPolicy, jetstream, jetstreamManager, RetentionPolicy } from "@nats-io/jetstream";
import { expect } from "vitest";
import { headersOf } from "../jetstream/fixture.ts";
import { eventually, type TestBroker } from "../support/brokers.ts";

const FAR_OFF = "2200-01-01T00:00:00Z";

/** Gives an empty broker the records of dead letters, copies, delays and schedules. */
export async function fillLinkedStore(broker: TestBroker): Promise<void> {
  const nc = await broker.connect();
  const js = jetstream(nc);
  const { streams, consumers } = await jetstreamManager(nc);
  await streams.add({ name: "DEAD", subjects: ["dead"] });
  await streams.add({
    name: "JOBS",
    subjects: ["jobs"],
    retention: RetentionPolicy.Workqueue,
    metadata: { "millrace.dead_letter.subject": "dead" },
  });
  await consumers.add("JOBS", { durable_name: "WORKER", ack_policy: AckPolicy.Explicit });
  const worker = await js.consumers.get("JOBS", "WORKER");
  const reject = async (body: string) => {
    await js.publish("jobs", body);
    (await worker.next())!.term();
    await nc.flush();
  };
  const waiting = async () => ((await streams.info("JOBS")) as any).dead_letters?.waiting ?? 0;

  await js.publish("jobs", "delayed", { headers: headersOf({ "Millrace-Delay": FAR_OFF }) });
  await reject("moved");
  await eventually(async () => expect(await waiting()).toBe(0));
  await streams.update("JOBS", { metadata: { "millrace.dead_letter.subject": "nowhere" } });
  await reject("waiting");
  expect(await waiting()).toBe(1);

  await streams.add({ name: "COPY", mirror: { name: "DEAD" } });
  await eventually(async () => expect((await streams.info("COPY")).state.messages).toBe(1));

  await streams.add({ name: "TIMED", subjects: ["timed.*"], allow_msg_schedules: true });
  const headers = headersOf({ "Nats-Schedule": `@at ${FAR_OFF}`, "Nats-Schedule-Target": "timed.fired" });
  await js.publish("timed.plan", "scheduled", { headers });
}

/** What a broker on that store must show, and that its links go on where they were. */
export async function expectLinkedStore(broker: TestBroker): Promise<void> {
  const nc = await broker.connect();
  const js = jetstream(nc);
  const { streams, consumers } = await jetstreamManager(nc);
  expect(await streams.info("JOBS")).toMatchObject({ state: { messages: 1 }, dead_letters: { waiting: 1 } });
  expect(await streams.info("TIMED")).toMatchObject({ state: { messages: 1 }, schedules: { count: 1 } });
  expect(await consumers.info("JOBS", "WORKER")).toMatchObject({ num_pending: 1, num_ack_pending: 0 });

  await js.publish("jobs", "prompt");
  expect((await (await js.consumers.get("JOBS", "WORKER")).next())?.string()).toBe("prompt");

  await streams.update("JOBS", { metadata: { "millrace.dead_letter.subject": "dead" } });
  await eventually(async () => expect((await streams.info("COPY")).state.messages).toBe(2));
  const copies = [await streams.getMessage("COPY", { seq: 1 }), await streams.getMessage("COPY", { seq: 2 })];
  expect(copies.map((copy) => copy?.string())).toEqual(["moved", "waiting"]);
}
