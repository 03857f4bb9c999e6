import { Kvm } from "@nats-io/kv";
import { Objm } from "@nats-io/obj";
import { randomBytes } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { builtProgram, REPOSITORY } from "../../support/program.ts";
import { scratchDirectory } from "../../support/scratch.ts";
import { ON_ANY_PORT, serving } from "../cli/running.ts";

const program = builtProgram();

async function serveBuckets(cwd: string, manifest: string) {
  await writeFile(join(cwd, "buckets.yaml"), manifest);
  const broker = await serving([program.millrace, "serve", ...ON_ANY_PORT, "-f", "buckets.yaml"], { cwd });
  const connection = await broker.connect();
  const settings = await new Kvm(connection).open("settings");
  return { child: broker.child, settings, uploads: await new Objm(connection).open("uploads") };
}

test("serve -f makes buckets that the official clients use, and follows an edit without losing their data", async () => {
  const example = await readFile(join(REPOSITORY, "examples/buckets.yaml"), "utf8");
  const cwd = await scratchDirectory();
  const blob = randomBytes(300_000);

  const first = await serveBuckets(cwd, example);
  for (const colour of ["red", "amber", "green"]) await first.settings.put("colour", colour);
  await expect(first.settings.put("large", new Uint8Array(65_537))).rejects.toThrow("message size exceeds");
  await first.uploads.putBlob({ name: "blob" }, blob);
  await first.child.kill("SIGTERM");

  const edited = example.replace("history: 5", "history: 2").replace("maxBytes: 1Gi", "maxBytes: 1Mi");
  const { child, settings, uploads } = await serveBuckets(cwd, edited);
  expect(child.stderr).toContain("Updated stream KV_settings (maxMessagesPerSubject)");
  const history: string[] = [];
  for await (const entry of await settings.history({ key: "colour" })) history.push(entry.string());
  expect(history).toEqual(["amber", "green"]);
  expect(blob.equals((await uploads.getBlob("blob"))!)).toBe(true);
  await expect(uploads.putBlob({ name: "large" }, new Uint8Array(1 << 20))).rejects.toThrow("maximum bytes exceeded");
});
