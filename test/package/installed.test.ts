// Packs and installs the working tree as a user would, with real npm and the registry.
import { cp, mkdir, mkdtemp, readdir, readFile, rm, stat, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { ApiServer } from "../support/api-server.ts";
import { userEnvironment } from "../support/npm.ts";
import { Child, Servers, type CommandLine } from "../support/processes.ts";
import { REPOSITORY } from "../support/program.ts";
import { scratchDirectory } from "../support/scratch.ts";

const INSTALL_MS = 300_000;
const scratch = await mkdtemp(join(tmpdir(), "millrace-package-"));
const [origin, source, application, global] = ["origin.git", "source", "application", "global"].map((name) =>
  join(scratch, name),
);
const INSTALLS = [
  { from: "npm pack", bin: join(global, "bin"), root: join(global, "lib/node_modules/millrace") },
  { from: "a git URL", bin: join(application, "node_modules/.bin"), root: join(application, "node_modules/millrace") },
];

const readText = (...path: string[]) => readFile(join(...path), "utf8");

/** Resolves to its output. */
async function run(commandLine: CommandLine, cwd = scratch): Promise<string> {
  const { code, stdout, stderr } = await new Child(commandLine, { cwd, env: userEnvironment() }).finish();
  if (code !== 0) throw new Error(`${commandLine.join(" ")} failed:\n${stdout}${stderr}`);
  return stdout;
}

async function filesOf(root: string): Promise<string[]> {
  const files = await run(
    ["find", ".", "-path", "./node_modules", "-prune", "-o", "-type", "f", "-printf", "%P\n"],
    root,
  );
  return files.trim().split("\n").sort();
}

/** From only what .dockerignore lets through, so that the Dockerfile's build is known to lack nothing. */
async function installFromTarball(): Promise<void> {
  for (const [, path] of (await readText(REPOSITORY, ".dockerignore")).matchAll(/^!(.+)$/gm)) {
    await cp(join(REPOSITORY, path), join(source, path), { recursive: true });
  }
  await symlink(join(REPOSITORY, "node_modules"), join(source, "node_modules"));
  await mkdir(join(source, "dist"));
  await writeFile(join(source, "dist/stale.js"), "");
  const tarball = (await run(["npm", "pack", "--silent"], source)).trim();
  await run(["npm", "install", "--global", "--prefix", global, join(source, tarball)]);
}

async function installFromGit(): Promise<void> {
  await run(["git", "init", "--bare", origin]);
  const git = ["git", "--git-dir", origin, "--work-tree", REPOSITORY];
  await run([...git, "add", "--all"], REPOSITORY);
  const author = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false"];
  await run([...git, ...author, "commit", "--message", "The working tree"], REPOSITORY);
  await mkdir(application);
  await writeFile(join(application, "package.json"), JSON.stringify({ type: "module" }));
  await run(["npm", "install", "--save-dev", `git+file://${origin}`], application);
}

beforeAll(() => Promise.all([installFromTarball(), installFromGit()]), INSTALL_MS);
afterAll(() => rm(scratch, { recursive: true, force: true }));

test("the package holds the programs, their types, the manual and the examples, and nothing else", async () => {
  const [packed, cloned] = await Promise.all(INSTALLS.map(({ root }) => filesOf(root)));
  expect(packed).toEqual(cloned);
  expect(packed.filter((path) => !/^(dist\/(broker|crds|dashboard|operator)|docs|examples)\//.test(path))).toEqual([
    "LICENSE",
    "README.md",
    "broker/embedded/millrace.d.ts",
    "package.json",
  ]);
  expect(packed.filter((path) => /^dist\/.*\.(tsx?|map)$/.test(path))).toEqual([]);
  expect(packed).toContain("docs/embedding.md");
});

describe.for(INSTALLS)("installed from $from", ({ bin, root }) => {
  const millrace = join(bin, "millrace");
  const example = join(root, "examples/courses.yaml");

  test("the broker serves the example and the dashboard, and keeps messages and acks across a kill", async () => {
    const servers = await Servers.start([millrace, "serve", "-f", example], 1, { monitored: true });
    onTestFinished(() => servers.remove());
    const [server] = servers.all;
    const command = (...args: string[]) => run([millrace, ...args, "--server", server.url]);
    await command("pub", "COURSES.created", "algebra", "--ack");
    await command("pub", "COURSES.created", "biology", "--ack");
    expect(await command("consumer", "next", "COURSES", "billing")).toContain("algebra");

    await servers.killAll();
    await servers.startAll();
    expect(await command("consumer", "next", "COURSES", "billing")).toContain("biology");
    expect(await (await server.monitor("/metrics")).text()).toMatch(/^millrace_stream_messages\{.*COURSES.*\} 2$/m);
    const script = /<script [^>]*src="\.(.+?)"/.exec(await (await server.monitor("/")).text())![1];
    expect((await server.monitor(script)).headers.get("content-type")).toContain("text/javascript");
  });

  test("the operator answers the example's Stream with a StatefulSet of three brokers", async () => {
    const api = new ApiServer();
    onTestFinished(() => api.close());
    const directory = await scratchDirectory({ kubeconfig: await api.listen() });
    const { clusterDefaults } = parse(await readText(REPOSITORY, "helm/values.yaml"));
    const defaults = JSON.stringify({ ...clusterDefaults, image: "millrace:test", imagePullPolicy: "Never" });
    const env = { KUBECONFIG: join(directory, "kubeconfig") };
    const operator = new Child([join(bin, "millrace-operator"), "--cluster-defaults", defaults], {
      cwd: directory,
      env,
    });
    onTestFinished(() => operator.signal("SIGKILL"));
    await operator.printed(/Leading/);

    const [stream] = parseAllDocuments(await readText(example));
    api.put("streams", "shop", "courses", stream.toJS());

    await expect
      .poll(() => api.get("statefulsets", "shop", "millrace-default")?.spec ?? operator.stdout, { timeout: 30_000 })
      .toMatchObject({ replicas: 3, template: { spec: { containers: [{ image: "millrace:test" }] } } });
    expect(api.get("secrets", "shop", "millrace-default-client")).toBeDefined();
    expect(await operator.kill("SIGTERM")).toMatchObject({ code: 0, stderr: "" });
  });
});

describe("an application", () => {
  async function runProgram(name: string, text: string) {
    await writeFile(join(application, name), text);
    const temporary = await scratchDirectory();
    const outcome = await new Child([process.execPath, name], { cwd: application, env: { TMPDIR: temporary } }).ended;
    expect(await readdir(temporary), outcome.stderr).toEqual([]);
    return outcome;
  }

  test("finds its process untouched and silent, and ends by itself after stop", async () => {
    const program = await readText(import.meta.dirname, "undisturbed.js");
    expect(await runProgram("undisturbed.js", program)).toEqual({ code: 0, stdout: "", stderr: "" });
  });

  test("can require the package, and gets a log by asking for one", async () => {
    const program = `require("millrace").startBroker({ config: { log_level: "info" } }).then(({ stop }) => stop());`;
    const { code, stderr } = await runProgram("logging.cjs", program);
    expect(code).toBe(0);
    expect(stderr).toMatch(/^\{"level":"info".*client connections on 127\.0\.0\.1:\d+/m);
  });

  test("passes the manual's example", async () => {
    const [, example] = /```js\n(.*?)```/s.exec(await readText(REPOSITORY, "docs/embedding.md"))!;
    await cp(join(REPOSITORY, "examples/courses.yaml"), join(application, "deploy/courses.yaml"));
    expect(await runProgram("manual.js", example)).toMatchObject({ code: 0, stdout: expect.stringMatching(/pass 1/) });
  });

  test("type-checks strictly with no other types, and can use await using", async () => {
    const compilerOptions = {
      module: "nodenext",
      target: "es2022",
      lib: ["es2022"],
      types: [],
      strict: true,
      exactOptionalPropertyTypes: true,
      skipLibCheck: false,
    };
    const program = `
      import { startBroker, type Broker, type BrokerOptions } from "millrace";
      const options: BrokerOptions = { amqp: true, manifests: [], config: { max_payload: "2MB" } };
      // @ts-expect-error
      const wrong: BrokerOptions = { port: 4222 };
      await using broker: Broker = await startBroker(options);
      if (!broker.amqpUrl?.startsWith("amqp://")) throw new Error(broker.url);`;
    await writeFile(join(application, "typed.ts"), program);
    await writeFile(join(application, "tsconfig.json"), JSON.stringify({ compilerOptions, files: ["typed.ts"] }));
    await run([join(REPOSITORY, "node_modules/.bin/tsc")], application);
    const compiled = await readText(application, "typed.js");
    expect(await runProgram("typed.js", compiled)).toEqual({ code: 0, stdout: "", stderr: "" });
  });
});

test("npx in a checkout runs the build that is there", async () => {
  const builtMs = async () => (await stat(join(source, "dist/operator/main.js"))).mtimeMs;
  const before = await builtMs();
  const npx = ["npx", "--cache", join(scratch, "npx"), "--offline", "millrace", "--version"];
  expect(await run(npx, source)).toMatch(/^millrace \d/);
  expect(await builtMs()).toBe(before);
});
