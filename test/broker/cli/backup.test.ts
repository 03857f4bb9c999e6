import { jetstreamManager } from "@nats-io/jetstream";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ADMIN_TOKEN, startTestBroker } from "../../support/brokers.ts";
import { LOOPBACK } from "../../support/ports.ts";
import { builtProgram } from "../../support/program.ts";
import { scratchDirectory } from "../../support/scratch.ts";
import { run as runInProcess } from "./in-process.ts";
import { launch } from "./running.ts";

const program = builtProgram();
const KEYS = { AWS_ACCESS_KEY_ID: "the-key\n", AWS_SECRET_ACCESS_KEY: "the-secret" };

function backup(args: string[], env = {}) {
  const given = { MILLRACE_ADMIN_TOKEN: ADMIN_TOKEN, AWS_ACCESS_KEY_ID: "", AWS_SECRET_ACCESS_KEY: "", ...env };
  return launch([program.millrace, "backup", ...args], { env: given }).finish();
}

const failure = (text: string) => ({ code: 1, stderr: expect.stringContaining(text) });

test("the commands take a broker's streams to another, and report how they ended", async () => {
  const [old, fresh, directory] = await Promise.all([startTestBroker(), startTestBroker(), scratchDirectory()]);
  const [place, report] = [join(directory, "new/folder"), join(directory, "report")];
  const reported = async () => JSON.parse(await readFile(report, "utf8"));
  const connection = await old.connect();
  await (await jetstreamManager(connection)).streams.add({ name: "S", subjects: ["s"] });
  await connection.request("s", "hello");

  expect(await backup(["create", place, "--admin", old.adminUrl, "--report", report])).toMatchObject({ code: 0 });
  const { name, ...made } = await reported();
  expect(made).toMatchObject({ outcome: "created", streams: 1 });
  expect((await backup(["ls", place])).stdout).toMatch(new RegExp(`^${name} +complete +1 +1 `, "m"));

  const restore = ["restore", place, "--admin", fresh.adminUrl, "--report", report];
  expect(await backup([...restore, "--admin-token", "wrong"])).toMatchObject(failure("token is missing or wrong"));
  expect(await reported()).toEqual({ outcome: "failed", message: expect.stringContaining("token") });
  expect((await backup(restore)).stdout).toContain(`Restored backup ${name}: 1 stream.`);
  const manager = await jetstreamManager(await fresh.connect());
  expect((await manager.streams.getMessage("S", { seq: 1 }))?.string()).toBe("hello");
  expect(await backup(restore)).toMatchObject(failure("has streams already"));
});

test("S3 is asked only at the given endpoint with the given keys, and its refusal is passed on", async () => {
  const requests: string[] = [];
  const server = createServer((request, response) => {
    requests.push(`${request.url} ${request.headers.authorization}`);
    const [status, code] = requests.length === 1 ? [503, "SlowDown"] : [403, "AccessDenied"];
    response.writeHead(status).end(`<Error><Code>${code}</Code><Message>Not for you.</Message></Error>`);
  });
  await once(server.listen(0, LOOPBACK), "listening");
  onTestFinished(() => void server.close());
  const endpoint = `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`;
  const list = ["ls", "s3://bucket/a/b/", "--s3-endpoint", endpoint];

  expect(await backup(list)).toMatchObject(failure("Set AWS_ACCESS_KEY_ID"));
  expect(await backup(list, KEYS)).toMatchObject(failure("Cannot list s3://bucket/a/b: AccessDenied: Not for you."));
  const listing = expect.stringMatching(/^\/bucket\?.*prefix=a%2Fb%2F .*Credential=the-key\/\d+\/us-east-1/);
  expect(requests).toEqual([listing, listing]);
});

test("an empty place is not taken for the working directory", async () => {
  expect((await runInProcess(["backup", "ls", ""])).failure).toContain("must not be empty");
});

test("a token that no header can hold is not printed", async () => {
  const args = ["backup", "abandon-restore", "--admin", "http://127.0.0.1:1", "--admin-token", "top\nsecret"];
  expect(await runInProcess(args)).toMatchObject({ failure: "The admin token has a line break.", stderr: "" });
});
