import { Kvm } from "@nats-io/kv";
import { expect, test } from "vitest";
import { startTestBroker } from "../support/brokers.ts";

const KEYS = Array.from({ length: 600 }, (_, key) => `key${key}`);
const valueOf = (key, version) => `${key} ${version} `.padEnd(8000, "x");

test("gets from a bucket far larger than the cache see every put that was sent before them", async () => {
  const broker = await startTestBroker({ streams: { cacheBytes: 1024 * 1024, segmentBytes: 1024 * 1024 } });
  const bucket = await new Kvm(await broker.connect()).create("COLD");
  await Promise.all(KEYS.map((key) => bucket.put(key, valueOf(key, 1))));
  await broker.restart();

  const cold = await new Kvm(await broker.connect()).open("COLD", { allow_direct: true });
  const scattered = KEYS.map((_, position) => KEYS[(position * 151) % KEYS.length]);
  const isRewritten = (position) => position % 3 === 0;
  const puts: Promise<number>[] = [];
  const gets = scattered.map((key, position) => {
    if (isRewritten(position)) puts.push(cold.put(key, valueOf(key, 2)));
    return cold.get(key);
  });
  const values = (await Promise.all(gets)).map((entry) => entry?.string());
  await Promise.all(puts);
  expect(values).toEqual(scattered.map((key, position) => valueOf(key, isRewritten(position) ? 2 : 1)));
  expect(await cold.get("absent")).toBeNull();
});
