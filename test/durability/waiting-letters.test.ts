import { jetstreamManager } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { eventually, startTestBroker, type TestBroker } from "../support/brokers.ts";
import { bodyOf, filesOf, Numbered, SMALL_SEGMENTS, spoil } from "./support.ts";

const SENDING = { metadata: { "millrace.dead_letter.subject": "DEAD" }, max_msgs: 1 };

/** Makes the target, and resolves to the bodies that then arrive. */
async function delivered(broker: TestBroker, origin: Numbered): Promise<string[]> {
  const { streams } = await jetstreamManager(await broker.connect());
  await streams.add({ name: "DEAD" });
  await eventually(async () => expect((await origin.info()).dead_letters).toBeUndefined());
  const length = (await streams.info("DEAD")).state.messages;
  const letters = Array.from({ length }, (_, position) => streams.getMessage("DEAD", { seq: position + 1 }));
  return (await Promise.all(letters)).map((letter) => letter!.string());
}

test("compaction keeps the bodies of waiting letters, and frees them once they have left", async () => {
  const broker = await startTestBroker(SMALL_SEGMENTS);
  const origin = await Numbered.create(await broker.connect(), SENDING, 601);
  const segments = await filesOf(broker, /^streams.*\.(segment|packed)$/);
  expect(segments.length).toBeGreaterThan(3);
  await broker.restart();

  expect(await delivered(broker, origin)).toEqual(Array.from({ length: 600 }, (_, position) => bodyOf(position + 1)));
  await eventually(async () => expect(await filesOf(broker, /^streams/)).not.toContain(segments[0]));
});

test("a recovery gives up only the letters whose bodies are damaged", async () => {
  const broker = await startTestBroker(SMALL_SEGMENTS);
  const origin = await Numbered.create(await broker.connect(), SENDING, 601);
  await broker.stop();
  await spoil(broker, 5);
  await broker.start();
  const target = await Numbered.create(await broker.connect(), { name: "DEAD" });
  await eventually(async () => expect((await origin.api("RECOVER")).error).toBeUndefined());

  const bodies = await delivered(broker, origin);
  const lost = Array.from({ length: 600 }, (_, position) => position + 1).filter(
    (each) => !bodies.includes(bodyOf(each)),
  );
  expect(lost).toContain(5);
  expect(lost).toEqual((await origin.info()).state.lost.msgs);
  expect((await target.info()).state.messages).toBe(600 - lost.length);
});
