import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Kvm } from "@nats-io/kv";
import { expect, onTestFinished, test } from "vitest";
import { launch, ON_ANY_PORT, serving } from "../broker/cli/running.ts";
import { LOOPBACK } from "../support/ports.ts";
import { builtProgram } from "../support/program.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { FILES, GUARDS, startGuarded } from "./guarded-origins.ts";
import { range, Site, startMillrace, startNatsServer } from "./sites.ts";

const program = builtProgram();
const LOGIN = { user: "mover", pass: "open-sesame" };

async function serve(cwd: string, ...args: string[]) {
  const flags = [...ON_ANY_PORT, "-sd", "data", "--remotes", LOOPBACK, ...args];
  const { child, port } = await serving([program.millrace, "serve", ...flags], { cwd });
  return { child, site: await Site.at(`nats://${LOOPBACK}:${port}`, { reconnect: false }) };
}

function migrate(from: Site, to: Site, ...args: string[]) {
  const env = { NATS_URL: to.url, NATS_FROM_USER: LOGIN.user, NATS_FROM_PASSWORD: LOGIN.pass };
  return launch([program.millrace, "migrate", "--from", from.url, ...args], { env }).ended;
}

/** Its stream has a hole, and its consumer is done with the first 40 messages. */
async function originInUse(): Promise<Site> {
  const [old] = await startNatsServer(LOGIN);
  await old.addStream({ max_msgs: 1e6 });
  await old.addConsumer("C", { max_deliver: 7 });
  await old.publish(200);
  await old.jsm.streams.deleteMessage("S", 20);
  await old.work(39);
  return old;
}

async function expectMoved(old: Site, here: Site, acknowledged: Map<number, string>, floor: number): Promise<void> {
  const copied = await here.contents();
  expect(copied).toEqual(await old.contents());
  expect(new Map(copied.filter(({ seq }) => acknowledged.has(seq)).map(({ seq, body }) => [seq, body]))).toEqual(
    acknowledged,
  );
  const { seq } = await here.js.publish("s.a", "first here");
  expect(seq).toBe(copied.at(-1)!.seq + 1);
  expect(await here.work(seq - floor)).toEqual(range(floor + 1, seq));
}

test("the command moves streams and consumers from nats-server under live publishing", async () => {
  const [old, { site: here }] = await Promise.all([originInUse(), serve(await scratchDirectory())]);
  await (await new Kvm(old.nc).create("settings")).put("colour", "green");
  await old.jsm.streams.add({ name: "ECHO", mirror: { name: "S" } });
  const stopPublishing = old.keepPublishing();

  const copy = await migrate(old, here);
  expect(copy).toMatchObject({ code: 0, stderr: "" });
  expect(copy.stdout).toMatch(/^S: sequence \d+ of \d+ \(100%\), 1 of 1 consumers in place$/m);
  expect(copy.stdout).toContain("ECHO: left out");
  await old.work(25);
  await old.addConsumer("LATE", { deliver_policy: "by_start_sequence", opt_start_seq: 150 });
  const cutOver = await migrate(old, here, "--cut-over");
  const acknowledged = await stopPublishing();

  expect(cutOver).toMatchObject({ code: 0, stderr: "" });
  expect(cutOver.stdout).toContain("S: C goes on after sequence 65\n");
  expect(acknowledged.size).toBeGreaterThan(0);
  await expect(old.js.publish("s.a")).rejects.toThrow("jetstream is not enabled");
  await expectMoved(old, here, acknowledged, 65);
  expect(await here.work(1, "LATE")).toEqual([150]);
  expect((await here.jsm.consumers.info("S", "C")).config.max_deliver).toBe(7);
  const { config } = await here.info();
  expect(config).toMatchObject({ subjects: ["s.>"], max_msgs: 1e6 });
  expect(JSON.stringify(config)).not.toContain("millrace.remote");
  const settings = await new Kvm(here.nc).open("settings");
  expect(await settings.update("colour", "blue", (await settings.get("colour"))!.revision)).toBe(2);
  expect((await migrate(old, here, "S", "--cut-over")).stdout).toBe(
    "S: has moved already\nThere is nothing to move.\n",
  );
});

test("manifests move a stream and a consumer from nats-server under live publishing, through a crash", async () => {
  const old = await originInUse();
  const stream = (mirror: string) => `
apiVersion: millrace.dev/v1
kind: Stream
metadata: { name: s }
spec: { name: S, subjects: ["s.>"]${mirror} }`;
  const cwd = await scratchDirectory({
    "git/stream.yaml": stream(`, mirror: { name: S, remote: { url: "${old.url}", secretName: old } }`),
    "git/rest.yaml": `
apiVersion: millrace.dev/v1
kind: Consumer
metadata: { name: c }
spec: { streamName: S, durableName: C }
---
apiVersion: v1
kind: Secret
metadata: { name: old, labels: { millrace.dev/remote: "true" } }
stringData: { NATS_USER: ${LOGIN.user}, NATS_PASSWORD: ${LOGIN.pass} }`,
  });
  const stopPublishing = old.keepPublishing();
  const first = await serve(cwd, "-f", "git");
  await first.site.expectFloor(40);
  await first.child.kill();
  await old.work(25);
  const second = await serve(cwd, "-f", "git");
  await second.site.expectFloor(65);
  const acknowledged = await stopPublishing();
  await second.site.expectLast((await old.info()).state.last_seq);

  await second.child.kill("SIGTERM");
  await writeFile(join(cwd, "git/stream.yaml"), stream(""));
  const { site: here } = await serve(cwd, "-f", "git");

  expect(acknowledged.size).toBeGreaterThan(0);
  await expectMoved(old, here, acknowledged, 65);
  expect(first.child.stderr + second.child.stderr).not.toContain(LOGIN.pass);
});

test("a cut-over that finds a worker at the origin opens the origin again", async () => {
  const [old, [here]] = await Promise.all([originInUse(), startMillrace()]);
  await old.publish(1000);
  const worker = setInterval(() => void old.work(1).catch(() => {}), 100);
  onTestFinished(() => clearInterval(worker));

  const { code, stdout, stderr } = await migrate(old, here, "--cut-over", "--wait", "1s");

  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining("S is still in use at the origin") });
  expect(stdout).toContain("S: open to publishers at the origin again");
  await here.expectLast((await old.js.publish("s.a")).seq);
});

test("the command names what stops it, and changes nothing", async () => {
  const [old, [taken], [shut]] = await Promise.all([originInUse(), startMillrace(), startMillrace({ streams: {} })]);
  await taken.addStream();
  const outcomes = await Promise.all([migrate(old, taken), migrate(old, shut), migrate(old, shut, "NONE")]);
  expect(outcomes).toMatchObject([
    { code: 1, stderr: expect.stringContaining("has a stream S that this command is not copying") },
    { code: 1, stderr: expect.stringContaining("jetstream.remotes") },
    { code: 1, stderr: expect.stringContaining("no stream named NONE") },
  ]);
  expect((await old.info()).config.subjects).toEqual(["s.>"]);
  expect((await taken.info()).config.mirror).toBeUndefined();
});

test.for(GUARDS)("the command and the brokers reach an origin with $name", async (guard) => {
  const [old, [here], cwd] = await Promise.all([startGuarded(guard), startMillrace(), scratchDirectory(FILES)]);
  const command = [program.millrace, "migrate", "-s", here.url, "--from", old.url, ...guard.flags];
  const outcome = await launch(command, { cwd }).ended;
  expect(outcome).toMatchObject({ code: 0, stderr: "", stdout: expect.stringContaining("5 of 5 (100%), 1 of 1") });
  expect(await here.contents()).toEqual(await old.contents());
});

test("--dial says where the brokers find the origin, and --no-close leaves it as it is", async () => {
  const [old, [here]] = await Promise.all([originInUse(), startMillrace({ streams: { remotes: ["localhost"] } })]);
  const dial = old.url.replace(LOOPBACK, "localhost");
  expect((await migrate(old, here, "--no-close")).stderr).toContain("--no-close needs --cut-over");

  expect(await migrate(old, here, "--dial", dial, "--cut-over", "--no-close")).toMatchObject({ code: 0, stderr: "" });

  await expectMoved(old, here, new Map(), 40);
  expect((await old.js.publish("s.a")).seq).toBe(201);
});
