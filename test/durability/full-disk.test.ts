import { AckPolicy, jetstream, jetstreamManager, RetentionPolicy } from "@nats-io/jetstream";
import { expect, onTestFinished, test, vi } from "vitest";
import { readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { systemDisk } from "../../broker/host/system-disk.ts";
import { eventually, startTestBroker, startTestCluster, type TestBroker } from "../support/brokers.ts";
import { metricsOf } from "../support/metrics.ts";
import { filesOf, logged, Numbered, storeOf } from "./support.ts";

const MIB = 1024 * 1024;
const BODY = Buffer.alloc(50_000, "x");

/** Gives one broker's real files a small volume's limit, since mounting one takes root. */
function confine(broker: TestBroker, totalBytes: number) {
  const root = storeOf(broker);
  const sizeOf = (path: string) => statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  // A deleted file keeps its room for as long as it is open.
  const openSizes = new Map<string, number>();
  const freeBytes = () => {
    const listed = readdirSync(root, { recursive: true, encoding: "utf8" }).map((name) => join(root, name));
    const paths = [...new Set([...listed, ...openSizes.keys()])];
    return paths.reduce((free, path) => free - (sizeOf(path) || (openSizes.get(path) ?? 0)), totalBytes);
  };
  const real = { ...systemDisk };
  vi.spyOn(systemDisk, "space").mockImplementation(async (path) =>
    path === root ? { totalBytes, freeBytes: Math.max(0, freeBytes()) } : real.space(path),
  );
  vi.spyOn(systemDisk, "open").mockImplementation(async (path) => {
    const file = await real.open(path);
    if (!path.startsWith(root)) return file;
    return {
      ...file,
      async write(position, parts) {
        const growth = position + Buffer.concat(parts).length - sizeOf(path);
        if (growth > 0 && growth > freeBytes()) throw Object.assign(new Error("no space left"), { code: "ENOSPC" });
        await file.write(position, parts);
        openSizes.set(path, sizeOf(path));
      },
      close: () => file.close().finally(() => openSizes.delete(path)),
    };
  });
  onTestFinished(() => void vi.restoreAllMocks());
  return freeBytes;
}

async function fill(js: ReturnType<typeof jetstream>): Promise<{ stored: number; refusal: string }> {
  for (let stored = 0; ; stored++) {
    const refusal = await js.publish("S", BODY).then(() => "", String);
    if (refusal !== "") return { stored, refusal };
  }
}

test("a full disk refuses publishes, takes acks, and has room again without a restart", async () => {
  const broker = await startTestBroker();
  confine(broker, 8 * MIB);
  await broker.restart();
  const nc = await broker.connect();
  const js = jetstream(nc);
  const stream = await Numbered.create(nc, { retention: RetentionPolicy.Workqueue });
  await (await jetstreamManager(nc)).consumers.add("S", { durable_name: "C", ack_policy: AckPolicy.Explicit });
  await eventually(async () => expect(await filesOf(broker, /^ballast$/)).toHaveLength(1));
  const { stored, refusal } = await fill(js);
  expect(refusal).toMatch(/the disk of broker .* is full/);
  expect((await stream.info()).state.messages).toBe(stored);
  await eventually(async () =>
    expect(await metricsOf(broker)).toMatchObject({ disk_full: 1, disk_size_bytes: 8 * MIB }),
  );

  for await (const job of await (await js.consumers.get("S", "C")).fetch({ max_messages: stored })) await job.ackAck();
  expect((await eventually(() => js.publish("S", BODY))).seq).toBe(stored + 1);
});

test("a disk that something else has filled to the last byte still takes a purge", async () => {
  const broker = await startTestBroker();
  const freeBytes = confine(broker, 8 * MIB);
  await broker.restart();
  const stream = await Numbered.create(await broker.connect(), {}, 20);
  await eventually(async () => expect(statSync(join(storeOf(broker), "ballast")).size).toBeGreaterThan(0));
  const intruder = join(storeOf(broker), "intruder");
  writeFileSync(intruder, Buffer.alloc(freeBytes()));
  await logged(broker, /The disk is full/);
  expect(await stream.api("PURGE")).toMatchObject({ purged: 20 });
  rmSync(intruder);
  await logged(broker, /The disk has room again/);
  await stream.publish(1);
});

test("a follower's full disk stops publishes before the follower is left behind", async () => {
  const cluster = await startTestCluster(3);
  const nc = await cluster.connect();
  const stream = await Numbered.create(nc, { num_replicas: 3 });
  const [leader, follower] = await stream.holders(3);
  const freeBytes = confine(cluster.named(follower), 8 * MIB);
  await cluster.named(follower).restart();
  await stream.leadFrom(leader);
  await eventually(async () => expect(await filesOf(cluster.named(follower), /^ballast$/)).toHaveLength(1));
  expect((await fill(jetstream(nc))).refusal).toContain(`the disk of broker ${follower} is full`);
  expect(freeBytes()).toBeGreaterThan(0.5 * MIB);
  await stream.api("PURGE");
  await eventually(() => expect(freeBytes()).toBeGreaterThan(7 * MIB));
  await eventually(() => jetstream(nc).publish("S", BODY));
});
