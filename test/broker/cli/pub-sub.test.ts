import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { jetstreamManager } from "@nats-io/jetstream";
import { Kvm } from "@nats-io/kv";
import { expect, test } from "vitest";
import { boundedSubscription } from "../../../broker/client/subscriptions.ts";
import { writeDocuments } from "../../../crds/documents.ts";
import { API_VERSION } from "../../../crds/kind.ts";
import { eventually, startTestBroker } from "../../support/brokers.ts";
import { freePorts } from "../../support/ports.ts";
import { builtProgram } from "../../support/program.ts";
import { scratchDirectory } from "../../support/scratch.ts";
import { launch } from "./running.ts";

const program = builtProgram();

function millrace(url: string, args: string[], env: NodeJS.ProcessEnv = {}) {
  return launch([program.millrace, ...args], { env: { NATS_URL: url, ...env } });
}

test("sub prints what pub sends, from an argument or from standard input", async () => {
  const { url } = await startTestBroker({ streams: false });
  const labelled = millrace(url, ["sub", "greet.*", "--count", "2"]);
  const raw = millrace(url, ["sub", "greet.>", "--count", "2", "--raw"]);
  await Promise.all([labelled.printed(/Listening on/), raw.printed(/Listening on/)]);

  const published = await millrace(url, ["pub", "greet.en", "hello", "-H", "Lang: en", "-H", "Lang:gb"]).ended;
  expect(published).toEqual({ code: 0, stdout: "Published 5 bytes to greet.en\n", stderr: "" });
  await millrace(url, ["pub", "greet.zh"]).finish("你好\x1b");

  expect(await labelled.ended).toMatchObject({
    code: 0,
    stdout: "[#1] greet.en\nLang: en\nLang: gb\nhello\n\n[#2] greet.zh\n你好\x1b\n\n",
  });
  expect(await raw.ended).toMatchObject({ code: 0, stdout: "hello\n你好\x1b\n" });
});

test("the login comes from variables or from the URL, and a wrong one is explained", async () => {
  const { url } = await startTestBroker({ streams: false, clients: { credentials: { user: "app", password: "p@" } } });
  const outcomes = await Promise.all([
    millrace(url, ["pub", "a", "b"], { NATS_USER: "app", NATS_PASSWORD: "p@" }).ended,
    millrace(url.replace("//", "//app:p%40@"), ["pub", "a", "b"]).ended,
    millrace(url.replace("//", "//app:hunter2@"), ["pub", "a", "b"]).ended,
  ]);
  expect(outcomes).toMatchObject([{ code: 0 }, { code: 0 }, { code: 1, stderr: expect.stringContaining("the login") }]);
  expect(outcomes[2].stderr).not.toContain("hunter2");
});

test.each([
  ["pub a.* b", 'Cannot publish to "a.*"'],
  ["pub a", "The input is larger than the broker's max_payload, 16."],
  ["pub a far-more-than-sixteen-bytes", "max_payload"],
  ["pub a b --ack", "No stream takes the subject a."],
  ["sub a..b", 'Cannot subscribe to "a..b"'],
  ["stream ls", "The broker does not serve JetStream."],
  ["stream info a.b", '"a.b" is not a name'],
  ["pub a b --timeout soon", "--timeout must be a duration"],
  ["pub a b -s http://example", "A server must be a URL such as nats://HOST:4222."],
])("%s fails in one sentence", async (command, sentence) => {
  const { url } = await startTestBroker({ streams: false, clients: { maxPayloadBytes: 16 } });
  const { code, stdout, stderr } = await millrace(url, command.split(" ")).finish("x".repeat(17));
  expect(stderr).toMatch(/^millrace: [^\n]+\n$/);
  expect(stderr).toContain(sentence);
  expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
});

test("a broker that is not there is named", async () => {
  const [port] = await freePorts(1);
  expect(await millrace(`127.0.0.1:${port}`, ["pub", "a", "b"]).ended).toMatchObject({
    code: 1,
    stderr: `millrace: Cannot connect to 127.0.0.1:${port}: connection refused; start a broker there, or name another in NATS_URL.\n`,
  });
});

test("a subscription whose reader stands still holds 64 MiB, and then says that it has missed the rest", async () => {
  const connection = await (await startTestBroker({ streams: false })).connect();
  const messages = boundedSubscription(connection, "flood", {});
  for (let sent = 0; sent < 70; sent++) {
    connection.publish("flood", Buffer.alloc(2 ** 20));
    await connection.flush();
  }
  let count = 0;
  const reading = async () => {
    for await (const _ of messages) count++;
  };
  await expect(reading()).rejects.toThrow("later messages were missed");
  expect(count).toBe(64);
});

test("kv watch begins where it is told to, and leaves no consumer behind even when it is killed", async () => {
  const broker = await startTestBroker();
  const connection = await broker.connect();
  const bucket = await new Kvm(connection).create("B", { history: 5 });
  for (const value of ["1", "2", "3"]) await bucket.put("k", value);
  const watches = ["k", "--history", "--updates", "--revision=2", "--no-deletes"].map((word) =>
    millrace(broker.url, ["kv", "watch", "B", "--json", word]),
  );
  await Promise.all(watches.map((watch) => watch.printed(/Watching B/)));
  await bucket.delete("k");
  await bucket.put("k", "5");
  const revisions = watches.map(async (watch) => {
    await watch.printed(/"revision":5/);
    const lines = (await watch.kill()).stdout.trimEnd().split("\n");
    return lines.map((line) => JSON.parse(line).revision).join("");
  });
  expect(await Promise.all(revisions)).toEqual(["345", "12345", "45", "2345", "35"]);
  expect(JSON.parse(watches[2].stdout.split("\n")[0])).toMatchObject({ bucket: "B", key: "k", operation: "DEL" });
  const api = await jetstreamManager(connection);
  await eventually(async () => expect((await api.streams.info("KV_B")).state.consumer_count).toBe(0));
});

test("apply and edit go on to their end when nobody reads their output", async () => {
  const broker = await startTestBroker();
  const file = join(await scratchDirectory(), "streams.yaml");
  const manifestOf = (name: string) => ({
    apiVersion: API_VERSION,
    kind: "Stream",
    metadata: { name },
    spec: { subjects: [name] },
  });
  await writeFile(file, writeDocuments(["a", "b", "c"].map(manifestOf)));
  const script = 'set -e -o pipefail; "$0" apply -f "$1" | true; "$0" stream edit c --max-msgs 5 -f | true';
  const shell = launch(["bash", "-c", script, program.millrace, file], { env: { NATS_URL: broker.url } });
  expect((await shell.ended).code).toBe(0);
  expect((await (await jetstreamManager(await broker.connect())).streams.info("c")).config.max_msgs).toBe(5);
});
