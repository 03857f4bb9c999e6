import { RetentionPolicy, StorageType } from "@nats-io/jetstream";
import { readdir, readFile, rm, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { survey } from "../../../broker/backup/archive.ts";
import { Brokers } from "../../../broker/backup/brokers.ts";
import { createBackup } from "../../../broker/backup/create.ts";
import { DirectoryStore } from "../../../broker/backup/directory-store.ts";
import { BackupError, retrying } from "../../../broker/backup/failures.ts";
import { abandonRestore, restoreBackup } from "../../../broker/backup/restore.ts";
import type { Surroundings } from "../../../broker/backup/surroundings.ts";
import { ADMIN_PATHS } from "../../../broker/model/admin-contract.ts";
import { BACKUP_PATHS } from "../../../broker/model/backup-contract.ts";
import { ackAll, Fixture, sequences } from "../../jetstream/fixture.ts";
import { ADMIN_TOKEN, startTestBroker, type TestBroker } from "../../support/brokers.ts";
import { scratchDirectory } from "../../support/scratch.ts";
import { reload } from "../accounts/tenants.ts";

const fixture = new Fixture();
const KEEP = { keep: 7, succeeds: [] };

function brokersOf(running: TestBroker[] = fixture.cluster.brokers): Brokers {
  return new Brokers({ urls: running.map(({ adminUrl }) => new URL(adminUrl)), token: ADMIN_TOKEN });
}

async function surroundings(files = {}): Promise<Surroundings> {
  const store = new DirectoryStore(await scratchDirectory(files));
  return { brokers: brokersOf(), store, retry: retrying(5, () => {}), note: () => {} };
}

async function deleteEverything(): Promise<void> {
  const brokers = brokersOf();
  for (const { account, config } of await brokers.streams()) await brokers.deleteStream(account, config.name);
}

const catalog = async () => (await brokersOf().streams()).map(({ id: _id, ...stream }) => stream);
const names = async ({ store }: Surroundings) => (await survey(store)).map(({ name }) => name);
const publishMegabytes = (count: number) =>
  Promise.all(Array.from({ length: count }, (_, at) => fixture.js.publish("s.big", Buffer.alloc(1e6, at))));

/** Calls `hook` after each request that a broker has answered. */
function afterRequests(around: Surroundings, hook: (path: string) => unknown): Surroundings {
  const brokers = brokersOf();
  const call = brokers.call.bind(brokers);
  brokers.call = async (...request) => {
    const reply = await call<any>(...request);
    await hook(request[1]);
    return reply;
  };
  return { ...around, brokers };
}

/** Streams S and T, backed up and then deleted. */
async function lostStreams(): Promise<Surroundings & { name: string }> {
  const around = await surroundings();
  await fixture.addStream({ num_replicas: 1 });
  await fixture.addStream({ name: "T", subjects: ["t"], num_replicas: 1 });
  await fixture.publish("a", "b");
  await fixture.js.publish("t", "t");
  const { name } = await createBackup(around, KEEP);
  await deleteEverything();
  return { ...around, name };
}

afterEach(deleteEverything);

test("a partitioned stream comes back whole, with its keys and its consumer", async () => {
  const around = await surroundings();
  await fixture.addStream({ metadata: { "millrace.partitions": "3", "millrace.partition_by": "token:2" } });
  await fixture.addConsumer();
  await fixture.publish("a", "c", "g");
  await createBackup(around, KEEP);
  await fixture.jsm.streams.delete("S");
  await restoreBackup(around, {});

  expect(await fixture.js.publish("s.c")).toMatchObject({ stream: "S-2", seq: 2 });
  expect((await fixture.consumer()).num_pending).toBe(4);
  await fixture.jsm.streams.delete("S");
});

test("a backup brings back every account's streams with their settings, messages and consumers", async () => {
  const around = await surroundings();
  await fixture.addStream({
    retention: RetentionPolicy.Workqueue,
    max_age: 365 * 86_400e9,
    metadata: { 2: "b", a: "é" },
  });
  await fixture.addConsumer();
  await fixture.publish("a", "b", "c", "d");
  await ackAll((await fixture.fetch(3)).slice(1));
  await fixture.addStream({ name: "ü%20?", subjects: ["m"], storage: StorageType.Memory, first_seq: 50 });
  await fixture.addStream({ name: "SEALED", subjects: ["sealed"] });
  await fixture.js.publish("sealed", "kept");
  await fixture.jsm.streams.update("SEALED", { sealed: true } as object);
  await reload(fixture.cluster.brokers, "accounts { other { jetstream: true } }", { users: undefined });
  await around.brokers.call(
    "PUT",
    ADMIN_PATHS.stream,
    { account: "other", stream: "S" },
    { subjects: [">"], noAck: true },
  );
  // The stream outlives its account.
  await reload(fixture.cluster.brokers, "");
  const observe = async () => {
    const { ack_floor, delivered, num_pending, num_ack_pending } = await fixture.consumer();
    const position = [ack_floor.stream_seq, delivered.stream_seq, num_pending, num_ack_pending];
    return { catalog: await catalog(), state: await fixture.state(), position };
  };
  const before = await observe();

  const made = await createBackup(around, KEEP);
  await fixture.publish("late");
  await deleteEverything();
  expect(await restoreBackup(around, {})).toMatchObject({ outcome: "restored", name: made.name, streams: 4 });

  expect(await observe()).toEqual(before);
  expect((await fixture.jsm.streams.getMessage("SEALED", { seq: 1 }))?.string()).toBe("kept");
  expect((await fixture.js.publish("m")).seq).toBe(50);
  expect(sequences(await fixture.fetch(1))).toEqual([4]);
});

test("a large stream goes in several files, waits for a slow store, and outlasts changes of leader", async () => {
  const around = await surroundings();
  await fixture.addStream();
  await publishMegabytes(18);
  const before = await fixture.state();
  const moveOnce = (at: string) => {
    const move = vi.fn().mockImplementationOnce(() => fixture.moveLeader());
    return (path: string) => path === at && move();
  };

  const paths: string[] = [];
  const moveInBackup = moveOnce(BACKUP_PATHS.readSnapshot);
  const write = around.store.write.bind(around.store);
  vi.spyOn(around.store, "write").mockImplementationOnce(async (...file) => {
    await fixture.jsm.streams.purge("S");
    await expect.poll(() => paths, { timeout: 20_000 }).toContain(BACKUP_PATHS.holdSnapshot);
    await write(...file);
  });
  const { name } = await createBackup(
    afterRequests(around, (path) => paths.push(path) && moveInBackup(path)),
    KEEP,
  );
  expect(paths.filter((path) => path === BACKUP_PATHS.beginSnapshot).length).toBeGreaterThan(1);
  expect(await readdir(join(around.store.location, name))).toEqual(["1-1", "1-2", "manifest.json"]);

  await deleteEverything();
  const leaderOf = async () => (await fixture.jsm.streams.info("S")).cluster!.leader;
  let writes = 0;
  const restarting = afterRequests(around, async (path) => {
    if (path === BACKUP_PATHS.writeRestore && ++writes === 4) await fixture.cluster.named(await leaderOf()).restart();
  });
  await restoreBackup(restarting, {});
  await fixture.leader();
  expect(await fixture.state()).toEqual(before);
  expect(Buffer.alloc(1e6, 17).equals((await fixture.jsm.streams.getMessage("S", { seq: 18 }))!.data)).toBe(true);
});

test("a restore that is killed after any request that changes something is finished by the next run", async () => {
  const around = await lostStreams();
  const reads: string[] = [BACKUP_PATHS.catalog, ADMIN_PATHS.cluster];
  // The marker, three requests for each stream, and the marker's removal.
  for (let fatal = 1; fatal <= 8; fatal++) {
    let changes = 0;
    const doomed = afterRequests(around, (path) => {
      if (!reads.includes(path) && ++changes === fatal) throw new Error("killed");
    });
    await expect(restoreBackup(doomed, {})).rejects.toThrow("killed");
    expect((await restoreBackup(around, {})).outcome).toBe(fatal < 8 ? "restored" : "skipped");
    expect((await catalog()).map(({ config, restoring }) => [config.name, restoring])).toEqual([
      ["S", false],
      ["T", false],
    ]);
    expect([(await fixture.state()).messages, (await fixture.jsm.streams.info("T")).state.messages]).toEqual([2, 1]);
    await deleteEverything();
  }
});

test("a restore overwrites nothing, whether it came before or during the restore", async () => {
  const around = await lostStreams();
  await fixture.addStream({ name: "OTHER", subjects: ["other"] });
  expect(await restoreBackup(around, {})).toEqual({ outcome: "skipped" });
  await deleteEverything();

  const intrude = vi.fn().mockImplementationOnce(() => fixture.addStream({ name: "T", subjects: ["mine"] }));
  const raced = afterRequests(around, (path) => path === BACKUP_PATHS.endRestore && intrude());
  await expect(restoreBackup(raced, {})).rejects.toThrow(/stream T: stream name already in use/);
  await expect(restoreBackup(around, {})).rejects.toThrow(/Something else has created stream T/);
  expect((await fixture.jsm.streams.info("T")).config.subjects).toEqual(["mine"]);
});

test("an unfinished restore stays with its backup, and can be given up", async () => {
  const around = await lostStreams();
  const newer = await createBackup(around, KEEP);
  await rm(join(around.store.location, around.name, "2-1"));
  await expect(restoreBackup(around, { name: around.name })).rejects.toThrow(/file 2-1 of stream T is missing/);
  await expect(restoreBackup(around, {})).rejects.toThrow(/file 2-1 of stream T is missing/);
  await expect(restoreBackup(around, { name: newer.name })).rejects.toThrow(/streams from an unfinished restore/);
  await expect(createBackup(around, KEEP)).rejects.toThrow(/restore is unfinished/);
  expect(await abandonRestore(around.brokers, around.retry)).toBe(true);
  expect((await catalog()).map(({ config }) => config.name)).toEqual(["S"]);
  expect(await abandonRestore(around.brokers, around.retry)).toBe(false);
});

test.each<[string, string, (text: string) => string, RegExp]>([
  ["a changed file", "1-1", (text) => `${text} `, /damaged: the file 1-1 of stream S does not match its checksum/],
  ["an edited manifest", "manifest.json", (text) => text.replace("s.>", "x.>"), /does not match its checksum/],
  ["a manifest that is cut short", "manifest.json", (text) => text.slice(0, 99), /manifest.json cannot be read/],
  ["a later format", "manifest.json", () => '{"format":3}', /format 3, and needs a newer release/],
])("%s is named, and restores no stream", async (_, file, change, reason) => {
  const around = await lostStreams();
  const path = join(around.store.location, around.name, file);
  await writeFile(path, change(await readFile(path, "latin1")), "latin1");
  await expect(restoreBackup(around, {})).rejects.toThrow(reason);
  expect((await catalog()).filter(({ account, restoring }) => account === "$G" && !restoring)).toEqual([]);
});

test("only finished backups are kept, counted or restored, and other files are left alone", async () => {
  const [dead, running] = ["20200101-000000-000", "29990101-000000-000"];
  const around = await surroundings({ [`${dead}/1-1`]: "x", [`${running}/1-1`]: "x", "notes/manifest.json": "x" });
  await utimes(join(around.store.location, dead, "1-1"), 0, 0);
  await expect(restoreBackup(around, {})).rejects.toThrow(/holds no finished backup\./);
  await fixture.addStream();
  const made: string[] = [];
  for (let count = 0; count < 3; count++) made.unshift((await createBackup(around, { ...KEEP, keep: 2 })).name);
  expect(await names(around)).toEqual([running, made[0], made[1]]);

  const write = around.store.write.bind(around.store);
  vi.spyOn(around.store, "write").mockImplementationOnce(write).mockRejectedValueOnce(new BackupError("No room."));
  await expect(createBackup(around, { ...KEEP, keep: 1 })).rejects.toThrow("No room.");
  expect(await readdir(around.store.location)).toEqual([made[1], made[0], running, "notes"]);

  await deleteEverything();
  await expect(restoreBackup(around, { name: running })).rejects.toThrow(`Its latest is ${made[0]}.`);
  expect(await restoreBackup(around, {})).toMatchObject({ name: made[0] });
});

test("a stream that is deleted during a backup is left out", async () => {
  const around = await surroundings();
  await fixture.addStream();
  const deleting = afterRequests(around, (path) => path === BACKUP_PATHS.beginSnapshot && deleteEverything());
  expect(await createBackup(deleting, KEEP)).toMatchObject({ streams: 0 });
});

test("a new cluster pushes no backup out, asks for the brokers that it lacks, and goes on after its restore", async () => {
  const around = await surroundings();
  await fixture.addStream();
  await fixture.publish("a");
  const { name } = await createBackup(around, KEEP);
  const { clusterId } = await around.brokers.cluster();
  const fresh = { ...around, brokers: brokersOf([await startTestBroker()]) };

  await expect(createBackup(fresh, { ...KEEP, keep: 1 })).rejects.toThrow(`another cluster, ${clusterId}`);
  await expect(restoreBackup(fresh, {})).rejects.toMatchObject({ needed: 3 });
  expect([await names(around), await fresh.brokers.streams()]).toEqual([[name], []]);

  expect(await restoreBackup(fresh, { maxReplicas: 1 })).toMatchObject({ name, succeeds: clusterId });
  await createBackup(fresh, { keep: 2, succeeds: [clusterId] });
  await createBackup(fresh, { keep: 2, succeeds: [] });
  expect(await names(around)).not.toContain(name);
});
