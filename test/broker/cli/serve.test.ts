import { readdir, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { IN_MAINTENANCE } from "../../../broker/model/admin-contract.ts";
import { eventually } from "../../support/brokers.ts";
import { builtProgram } from "../../support/program.ts";
import { scratchDirectory } from "../../support/scratch.ts";
import { launch, ON_ANY_PORT, serving } from "./running.ts";

const program = builtProgram();
const serve = (...args: string[]) => [program.millrace, "serve", "-js=false", ...ON_ANY_PORT, ...args];

function records(log: string): { level: string; time: string; msg: string }[] {
  const lines = log.trimEnd().split("\n");
  return lines.map((line) => JSON.parse(line));
}

test("a broker asks for the login that its flags name, logs JSON to a pipe, and exits 0 on SIGTERM", async () => {
  const { child, connect } = await serving(serve("--user", "app", "--pass", "hunter2", "--server_name", "one", "-DV"));
  await expect(connect({ user: "app", pass: "wrong" })).rejects.toThrow("Authorization Violation");
  const connection = await connect({ user: "app", pass: "hunter2" });
  expect(connection.info?.server_name).toBe("one");

  const { code, stdout, stderr } = await child.kill("SIGTERM");
  await connection.closed();
  expect({ code, stdout }).toEqual({ code: 0, stdout: "" });
  expect(records(stderr).at(-1)).toEqual({ level: "info", time: expect.any(String), msg: "Server stopped" });
  expect(stderr).not.toContain("hunter2");
});

test("a readable log shows a client's control characters escaped", async () => {
  const { child, connect } = await serving(serve("--log_format", "pretty", "-V"));
  (await connect()).publish("red\x1b[31m");
  await child.printed(/^\[[\d:.]+\] TRACE: .*PUB red/m);
  expect(child.stderr).not.toContain("\x1b");
});

test("a log file that was moved away is made again on a signal", async () => {
  const cwd = await scratchDirectory();
  const child = launch(serve("-l", "broker.log", "-P", "broker.pid"), { cwd });
  const logged = (text: string) =>
    eventually(async () => expect(await readFile(join(cwd, "broker.log"), "utf8")).toContain(text));
  await logged("Server is ready");
  await rename(join(cwd, "broker.log"), join(cwd, "old.log"));

  expect((await launch(serve("--signal", "reopen=broker.pid"), { cwd }).ended).code).toBe(0);
  await logged("");
  expect((await launch(serve("--signal", `term=${child.pid}`)).ended).code).toBe(0);
  expect(await child.ended).toEqual({ code: 0, stdout: "", stderr: "" });
  await logged("Server stopped");
});

test("SIGHUP applies an edited config, warns only once, and keeps the old config when the edit is wrong", async () => {
  const cwd = await scratchDirectory({ "js.conf": "prof_port: 1" });
  const { child, connect } = await serving(serve("-c", "js.conf"), { cwd });
  const connection = await connect();
  const reload = async (edit: string, outcome: RegExp) => {
    await writeFile(join(cwd, "js.conf"), `prof_port: 1\n${edit}`);
    child.signal("SIGHUP");
    await child.printed(outcome);
    await connection.flush();
  };

  await reload("max_payload: 2KB", /Reloaded server configuration/);
  await reload("max_payload: 3KB\nport: {", /Failed to reload.*js\.conf:3: Parse error/);
  await reload("max_payload: 4KB\nserver_name: other", /Failed to reload.*server_name needs a restart/);
  await reload("max_payload: 5KB\npid_file: other", /Failed to reload.*pid_file.* needs a restart/);
  expect(connection.info?.max_payload).toBe(2048);
  expect(records(child.stderr).filter(({ level }) => level === "warn")).toMatchObject([
    { msg: expect.stringContaining("js.conf:1: prof_port is ignored") },
  ]);
});

test("SIGUSR2 tells clients to leave, and the broker exits 0 once they have", async () => {
  const { child, connect } = await serving(serve());
  const connection = await connect();
  const statuses = connection.status();
  child.signal("SIGUSR2");
  for await (const { type } of statuses) if (type === "ldm") break;
  await connection.flush();
  await connection.close();
  expect((await child.ended).code).toBe(0);
});

describe("-t", () => {
  test("reports warnings and a verdict, and starts nothing", async () => {
    const cwd = await scratchDirectory({ "js.conf": "syslog: true\njetstream { store_dir: /proc/unused }" });
    const { code, stderr } = await launch([program.millrace, "serve", "-t", "-c", "js.conf"], { cwd }).ended;
    expect(code).toBe(0);
    expect(stderr).toMatch(/^millrace: js\.conf:1: syslog is ignored: .*\nmillrace: .* js\.conf is valid\n$/);
  });

  test("refuses a manifest with its file, line and field", async () => {
    const manifest = "apiVersion: millrace.dev/v1\nkind: Stream\nmetadata: { name: a }\nspec:\n  replicas: many\n";
    const cwd = await scratchDirectory({ "stream.yaml": manifest });
    const outcome = await launch([program.millrace, "serve", "-t", "-f", "stream.yaml"], { cwd }).ended;
    expect(outcome).toMatchObject({ code: 1, stderr: expect.stringMatching(/stream\.yaml:5.*spec\.replicas/) });
  });
});

describe("a start that cannot succeed ends in one sentence", () => {
  async function expectRefusal(args: string[], sentence: string, cwd?: string): Promise<void> {
    const { code, stderr } = await launch(serve("--log_level", "warn", ...args), { cwd }).ended;
    expect(stderr).toMatch(/^millrace: [^\n]+\n$/);
    expect(stderr).toContain(sentence);
    expect(code).toBe(1);
  }

  test.each([
    ["-c missing.conf", "--config: cannot read missing.conf"],
    ["-c mapping.conf", "mapping.conf:1: a.* is an invalid mapping"],
    ["--env_file missing.env", "cannot read missing.env"],
    ["--tls", "--tls needs a cert_file and a key_file"],
    ["-f stream.yaml", "-f needs JetStream"],
    ["-l missing/broker.log", "Cannot open the log file"],
    ["-P missing/broker.pid", "Cannot write the pid file"],
    ["--signal reload", "--signal must be NAME=PID"],
  ])("for %s", async (args, sentence) => {
    const cwd = await scratchDirectory({ "mapping.conf": `mappings { "a.*": "b.$2" }` });
    await expectRefusal(args.split(" "), sentence, cwd);
  });

  test("for a port in use", async () => {
    const { port } = await serving(serve());
    await expectRefusal(["-p", String(port)], `${port} for client connections: the port is already in use.`);
    await expectRefusal(["-m", String(port)], `${port}: the port is already in use.`);
  });
});

const ADMIN_PORT = /Starting http monitor on ([\d.]+:\d+)/;

test("with watch_config an edit is a reload, whose outcome the admin API shows, and SIGTERM can be lame duck", async () => {
  const fixed = "watch_config: true, lame_duck_on_term: true, admin_token: open, http_port: -1";
  const cwd = await scratchDirectory({ "js.conf": `${fixed}, config_revision: one` });
  const { child, connect } = await serving(serve("-c", "js.conf"), { cwd });
  const [, admin] = await child.printed(ADMIN_PORT);
  const headers = { authorization: "Bearer open" };
  const status = () => fetch(`http://${admin}/admin/v1/config`, { headers }).then((reply) => reply.json());

  await writeFile(join(cwd, "js.conf"), `${fixed}, config_revision: two, max_payload: lots`);
  await expect.poll(status).toEqual({ revision: "one", reloadFailure: expect.stringContaining("max_payload must") });
  await writeFile(join(cwd, "js.conf"), `${fixed}, config_revision: three, max_payload: 2KB`);
  await expect.poll(status).toEqual({ revision: "three" });

  const connection = await connect();
  expect(connection.info?.max_payload).toBe(2048);
  const statuses = connection.status();
  child.signal("SIGTERM");
  for await (const { type } of statuses) if (type === "ldm") await connection.close();
  expect(await child.ended).toMatchObject({ code: 0, stderr: expect.stringContaining("Entering lame duck mode") });
});

test("a broker in maintenance is alive, is not ready, and leaves its directory alone", async () => {
  const cwd = await scratchDirectory({ "js.conf": "maintenance: [b0, b1], server_name: b1, http_port: -1" });
  const child = launch(serve("-c", "js.conf", "-sd", "data"), { cwd });
  const [, admin] = await child.printed(/"address":"([\d.]+:\d+)".*Idle for maintenance/);
  expect((await fetch(`http://${admin}/healthz`)).status).toBe(200);
  expect(await (await fetch(`http://${admin}/readyz`)).json()).toMatchObject({ error: IN_MAINTENANCE });
  child.signal("SIGTERM");
  expect((await child.ended).code).toBe(0);
  expect(await readdir(cwd)).toEqual(["js.conf"]);
});
