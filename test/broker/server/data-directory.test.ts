import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { lockDataDirectory } from "../../../broker/server/data-directory.ts";
import { scratchDirectory } from "../../support/scratch.ts";

test.each(["data", "long".repeat(40)])("a directory named %s has one holder at a time", async (name) => {
  const directory = join(await scratchDirectory(), name);
  const unlock = await lockDataDirectory(directory);
  await expect(lockDataDirectory(directory)).rejects.toThrow(
    `The data directory ${directory} is held by another broker.`,
  );
  await unlock();
  await (
    await lockDataDirectory(directory)
  )();
  expect(await readdir(join(directory, "lock"))).toEqual([]);
});

test("of contenders that start together, no two win", async () => {
  const directory = await scratchDirectory();
  const outcomes = await Promise.allSettled(Array.from({ length: 8 }, () => lockDataDirectory(directory)));
  const winners = outcomes.filter((outcome) => outcome.status === "fulfilled");
  await Promise.all(winners.map(({ value: unlock }) => unlock()));
  expect(winners.length).toBeLessThanOrEqual(1);
});

test("the lock of a process that was killed does not hold", async () => {
  const directory = await scratchDirectory();
  await mkdir(join(directory, "lock"));
  const script = `require("node:net").createServer().listen(process.argv[1], () => console.log("held"))`;
  const holder = spawn(process.execPath, ["-e", script, join(directory, "lock", "other")]);
  onTestFinished(() => void holder.kill());
  await once(holder.stdout, "data");
  await expect(lockDataDirectory(directory)).rejects.toThrow("held by another broker");

  holder.kill("SIGKILL");
  await once(holder, "exit");
  await (
    await lockDataDirectory(directory)
  )();
  expect(await readdir(join(directory, "lock"))).toEqual([]);
});

test("a file in the directory's place is refused in one sentence", async () => {
  const path = join(await scratchDirectory(), "file");
  await writeFile(path, "");
  await expect(lockDataDirectory(path)).rejects.toThrow(`The storage directory is not a directory: ${path}.`);
});

// Permissions do not stop root, and /proc takes a directory from nobody.
test.runIf(process.platform === "linux")("a directory that cannot be made is refused in one sentence", async () => {
  await expect(lockDataDirectory("/proc/millrace/data")).rejects.toThrow(
    "The data directory /proc/millrace/data is not writable",
  );
});
