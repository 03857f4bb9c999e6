import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { builtProgram } from "../../support/program.ts";
import { scratchDirectory } from "../../support/scratch.ts";
import { launch, ON_ANY_PORT, serving } from "./running.ts";

const LOG_LINE = /^\[\d+\] \d{4}\/\d\d\/\d\d \d\d:\d\d:\d\d\.\d{6} \[(TRC|DBG|INF|WRN|ERR|FTL)\] \S/;
const program = builtProgram();

test("under the name nats-server, the program gives that one's version", async () => {
  expect(await launch([program.natsServer, "-v"]).ended).toEqual({
    code: 0,
    stdout: "nats-server: v2.14.5\n",
    stderr: "",
  });
});

test("a launcher finds every port in the ports file, and the files go with a clean exit", async () => {
  const cwd = await scratchDirectory({
    "test.conf": `
      host: 127.0.0.1, port: -1, http: "127.0.0.1:-1", ports_file_dir: ".", pid_file: test.pid, trace: true
      leafnodes { listen: "127.0.0.1:-1" }
      cluster { listen: "127.0.0.1:-1" }
      websocket { host: 127.0.0.1, port: -1, no_tls: true }`,
  });
  const { child, port, connect } = await serving([program.natsServer, "-c", "test.conf"], { cwd });
  const [, websocketUrl] = await child.printed(/Listening for websocket clients on (\S+)/);
  const ports = JSON.parse(await readFile(join(cwd, `nats-server_${child.pid}.ports`), "utf8"));
  const varz: any = await (await fetch(`${ports.monitoring[0]}/varz`)).json();
  expect(ports).toEqual({
    nats: [`nats://127.0.0.1:${port}`],
    monitoring: [`http://127.0.0.1:${varz.http_port}`],
    cluster: [`nats://127.0.0.1:${varz.cluster.cluster_port}`],
    websocket: [websocketUrl],
  });
  expect(await readFile(join(cwd, "test.pid"), "utf8")).toBe(String(child.pid));

  const connection = await connect();
  expect(connection.info?.jetstream).toBeUndefined();
  connection.subscribe("foo");
  await child.printed(/\[TRC\] .*\[SUB foo 1\]/);

  const { code, stderr } = await child.kill("SIGINT");
  expect(code).toBe(0);
  expect(stderr.split("\n").filter((line) => !LOG_LINE.test(line))).toEqual([""]);
  expect(await readdir(cwd)).toEqual(["test.conf"]);
});

test("a failed start has the words that launchers look for", async () => {
  const cwd = await scratchDirectory({ "broken.conf": "jetstream {", file: "" });
  const { port } = await serving([program.natsServer, ...ON_ANY_PORT]);
  const outcomes = await Promise.all(
    [
      ["-c", "broken.conf"],
      ["-a", "127.0.0.1", "-p", String(port)],
      [...ON_ANY_PORT, "-js", "-sd", "file"],
    ].map((args) => launch([program.natsServer, ...args], { cwd }).ended),
  );
  expect(outcomes).toMatchObject([
    { code: 1, stderr: expect.stringContaining("Parse error") },
    { code: 1, stderr: expect.stringContaining("[FTL] Error listening on port") },
    { code: 1, stderr: expect.stringContaining("storage directory is not a directory") },
  ]);
});
