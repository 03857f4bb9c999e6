import { AckPolicy, jetstream, jetstreamManager } from "@nats-io/jetstream";
import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { eventually, startTestBroker } from "../../support/brokers.ts";
import { builtProgram, REPOSITORY } from "../../support/program.ts";
import { scratchDirectory } from "../../support/scratch.ts";
import { commandsFor } from "./in-process.ts";
import { launch, ON_ANY_PORT, serving } from "./running.ts";

const COURSES = join(REPOSITORY, "examples/courses.yaml");
const program = builtProgram();

async function serveCourses(cwd: string, ...args: string[]) {
  const broker = await serving([program.millrace, "serve", ...ON_ANY_PORT, "-f", COURSES, ...args], { cwd });
  const env = { NATS_URL: `127.0.0.1:${broker.port}` };
  return { ...broker, millrace: (command: string) => launch([program.millrace, ...command.split(" ")], { env }).ended };
}

test("the commands that --hints prints store a message, show it and take it", async () => {
  const { child } = await serveCourses(await scratchDirectory(), "--hints");
  await child.printed(/consumer next/);
  expect(child.stderr).toContain("asks for 3 replicas and gets 1");
  const outputs: string[] = [];
  for (const [, command] of child.stdout.matchAll(/npx millrace (.*)/g)) {
    outputs.push((await launch([program.millrace, ...command.split(" ")]).ended).stdout);
  }
  expect(outputs).toEqual([
    "Stored in COURSES as sequence 1\n",
    expect.stringMatching(/^Stream +COURSES$[^]*^Age limit +365d$[^]*^Messages +1$[^]*^Consumers +2$/m),
    "[sequence 1] COURSES.created\nhello\n\n",
  ]);
});

test("messages and a consumer's position outlast a restart with the same manifests", async () => {
  const cwd = await scratchDirectory();
  const first = await serveCourses(cwd);
  await first.millrace("pub COURSES.created one --ack -H Nats-Msg-Id:1");
  await first.millrace("pub COURSES.created two");
  expect((await first.millrace("consumer next COURSES billing --raw")).stdout).toBe("one\n");
  expect((await first.child.kill("SIGTERM")).code).toBe(0);
  expect(await readdir(cwd)).toEqual(["millrace-data"]);

  const { millrace } = await serveCourses(cwd);
  const [repeated, table, json, next] = await Promise.all([
    millrace("pub COURSES.created one --ack -H Nats-Msg-Id:1"),
    millrace("stream ls"),
    millrace("stream ls --json"),
    millrace("consumer next COURSES billing --raw --no-ack"),
  ]);
  expect(repeated.stdout).toBe("Already stored in COURSES as sequence 1\n");
  expect(table.stdout).toMatch(/^NAME .* CONSUMERS\nCOURSES +COURSES\.\* +file +1 +2 +\d+ B +2\n$/);
  expect(JSON.parse(json.stdout)).toMatchObject([{ config: { name: "COURSES" }, state: { messages: 2 } }]);
  expect(next.stdout).toBe("two\n");
});

test("what the broker refuses is told in one line", async () => {
  const { millrace } = await serveCourses(await scratchDirectory());
  const refusals = {
    "stream info MISSING": "The broker refused: stream not found (10059). List the streams with millrace stream ls.",
    "consumer next COURSES missing":
      "The broker refused: consumer not found (10014). List the consumers with millrace consumer ls.",
    "consumer next COURSES beijing-region":
      "beijing-region is a push consumer; subscribe to beijing.course.created to read it.",
    "consumer next COURSES billing --timeout 1s":
      "No message arrived for billing within 1s. To learn why, run: millrace explain consumer COURSES billing",
    "pub elsewhere hello --ack": "No stream takes the subject elsewhere.",
  };
  expect(await Promise.all(Object.keys(refusals).map(millrace))).toEqual(
    Object.values(refusals).map((sentence) => ({ code: 1, stdout: "", stderr: `millrace: ${sentence}\n` })),
  );
});

test("kv watch prints a bucket's values, and then its changes", async () => {
  const url = (await startTestBroker()).url;
  const { succeed } = commandsFor(url);
  await succeed("kv add B");
  await succeed("kv put B k old");
  const watch = launch([program.millrace, "-s", url, "kv", "watch", "B"]);
  await watch.printed(/old/);
  await succeed("kv put B k new");
  await succeed("kv del B k -f");
  await watch.printed(/DEL/);
  expect(watch.stdout).toMatch(/^\[PUT revision 1 .*\] k\nold\n\n\[PUT revision 2 .*\] k\nnew\n\n\[DEL revision 3 /);
});

test("a second broker on the same data directory is turned away, and the first goes on", async () => {
  const cwd = await scratchDirectory();
  const { millrace } = await serveCourses(cwd);
  expect(await launch([program.millrace, "serve", ...ON_ANY_PORT, "--log_level", "warn"], { cwd }).ended).toEqual({
    code: 1,
    stdout: "",
    stderr: "millrace: The data directory millrace-data is held by another broker.\n",
  });
  expect((await millrace("pub COURSES.created hello --ack")).code).toBe(0);
});

test("a manifest that asks for a forbidden change ends the start, and the data stays", async () => {
  const inMemory =
    "apiVersion: millrace.dev/v1\nkind: Stream\nmetadata: { name: courses }\nspec: { name: COURSES, storage: memory }";
  const cwd = await scratchDirectory({ "memory.yaml": inMemory });
  const first = await serveCourses(cwd);
  await first.millrace("pub COURSES.created hello --ack");
  await first.child.kill("SIGTERM");

  const refused = await launch([program.millrace, "serve", ...ON_ANY_PORT, "-f", "memory.yaml"], { cwd }).ended;
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/^millrace: memory\.yaml:\d+: .*storage/m) });
  const { millrace } = await serveCourses(cwd);
  expect((await millrace("consumer next COURSES billing --raw")).stdout).toBe("hello\n");
});

test("manifests copy a stream and a consumer's position from another broker, and promote it without the mirror", async () => {
  const login = ["--user", "mover", "--pass", "sesame"];
  const origin = await serving([program.millrace, "serve", ...ON_ANY_PORT, ...login], {
    cwd: await scratchDirectory(),
  });
  const there = await origin.connect({ user: "mover", pass: "sesame" });
  const manager = await jetstreamManager(there);
  await manager.streams.add({ name: "INVOICES", subjects: ["invoices.>"] });
  await manager.consumers.add("INVOICES", { durable_name: "accounting", ack_policy: AckPolicy.Explicit });
  for (const text of ["one", "two"]) await jetstream(there).publish("invoices.new", text);
  await (await (await jetstream(there).consumers.get("INVOICES", "accounting")).next())!.ackAck();

  const address = `127.0.0.1:${origin.port}`;
  const example = await readFile(join(REPOSITORY, "examples/migration.yaml"), "utf8");
  const cwd = await scratchDirectory({
    "copy.yaml": example.replaceAll("nats.legacy.svc:4222", address),
    "secret.yaml": JSON.stringify({
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name: "old-nats", labels: { "millrace.dev/remote": "true" } },
      stringData: { NATS_USER: "mover", NATS_PASSWORD: "sesame" },
    }),
  });
  const serve = [program.millrace, "serve", ...ON_ANY_PORT, "-f", "copy.yaml"];
  const copying = await serving([...serve, "-f", "secret.yaml", "--remotes", address], { cwd });
  const { consumers } = await jetstreamManager(await copying.connect());
  await eventually(async () =>
    expect(await consumers.info("INVOICES", "accounting")).toMatchObject({
      ack_floor: { stream_seq: 1 },
      num_pending: 1,
    }),
  );
  await copying.child.kill("SIGTERM");

  await writeFile(join(cwd, "copy.yaml"), example.replace(/^ {2}mirror:.*\n( {4}.*\n)+/m, ""));
  const client = jetstream(await (await serving(serve, { cwd })).connect());
  expect((await client.publish("invoices.new", "three")).seq).toBe(3);
  expect((await (await client.consumers.get("INVOICES", "accounting")).next())?.string()).toBe("two");
});
