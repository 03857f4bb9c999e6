// The README's commands as they stand, in a copy of the working tree. Only the ports are others.
import { cp } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { userEnvironment } from "../support/npm.ts";
import { freePorts } from "../support/ports.ts";
import { Child } from "../support/processes.ts";
import { REPOSITORY } from "../support/program.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { FILES, read } from "./markdown.ts";
import { backup, checkout, install, takeTour, untried } from "./tour.ts";

test("every block of the README is run, here or on Kubernetes, and CI calls its test command", () => {
  expect(untried).toEqual([]);
  expect(checkout).toMatch(/^npm start .*\nnpm test .*$/);
  expect(read(".ci/run")).toMatch(/^npm test$/m);
});

test("a newcomer installs, starts, and takes the tour", { timeout: 300_000 }, async () => {
  const [clone, home, prefix] = await Promise.all([scratchDirectory(), scratchDirectory(), scratchDirectory()]);
  for (const path of FILES) await cp(join(REPOSITORY, path), join(clone, path));
  const [port, adminPort] = await freePorts(2);
  const { PATH, ...rest } = userEnvironment();
  const ports = { MILLRACE_PORT: String(port), NATS_URL: `127.0.0.1:${port}` };
  const env = { ...rest, ...ports, PATH: `${prefix}/bin:${PATH}`, npm_config_prefix: prefix };
  const start = (script: string, cwd: string) => new Child(["bash", "-euo", "pipefail", "-c", script], { cwd, env });
  const shell = async (script: string, cwd = home) => {
    const { code, stdout, stderr } = await start(script, cwd).finish();
    if (code !== 0) throw new Error(`${script} failed:\n${stdout}${stderr}`);
    return stdout;
  };
  const serve = async (command: string, cwd: string) => {
    const broker = start(`exec ${command}`, cwd);
    onTestFinished(async () => {
      await broker.kill("SIGTERM");
    });
    await broker.printed(/Server is ready/);
    const dashboard = `http://127.0.0.1:${adminPort}/`;
    const script = /src="(.*?)"/.exec(await (await fetch(dashboard)).text())![1];
    expect(await (await fetch(new URL(script, dashboard))).text()).toContain("Consumers, by lag");
    return broker;
  };

  const [installing, serving] = install.split("\n");
  await shell(installing, clone);
  const installed = await serve(serving.replace("8222", String(adminPort)), home);
  await takeTour(shell, backup);
  await shell("millrace export > made.yaml; millrace diff -f made.yaml");
  expect(await shell("millrace export")).toContain("durableName: packing");
  await installed.kill("SIGTERM");

  const started = await serve(`npm start -- -m ${adminPort}`, clone);
  await started.printed(new RegExp(`dashboard at http://127.0.0.1:${adminPort}/`));
  expect(await shell("npx --offline millrace stream ls", clone)).toContain("COURSES");
});
