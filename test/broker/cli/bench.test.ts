import { join } from "node:path";
import { jetstreamManager } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { eventually, startTestBroker, type TestBroker } from "../../support/brokers.ts";
import { TestAuthority } from "../../support/certificates.ts";
import { builtProgram } from "../../support/program.ts";
import { scratchDirectory } from "../../support/scratch.ts";
import { launch } from "./running.ts";

const program = builtProgram();
const FEW = ["--messages", "300"];

function bench(url: string, args: string[]) {
  return launch([program.millrace, "bench", ...args], { env: { NATS_URL: url } });
}

async function streamsOf(broker: TestBroker) {
  const manager = await jetstreamManager(await broker.connect());
  return { manager, names: () => manager.streams.names().next() };
}

test("a run prints a summary or JSON, and leaves only the user's streams, untouched", async () => {
  const broker = await startTestBroker();
  const { manager, names } = await streamsOf(broker);
  await manager.streams.add({ name: "BENCH", subjects: ["bench.>"] });
  await manager.jetstream().publish("bench.mine");
  const [pull, kv] = await Promise.all([
    bench(broker.url, ["pull", ...FEW, "--size", "1KiB"]).ended,
    bench(broker.url, ["kv", "--keys", "20", "--duration", "20ms", "--warm-up", "0", "--json"]).ended,
  ]);
  expect([pull, kv]).toMatchObject([
    { code: 0, stderr: "" },
    { code: 0, stderr: "" },
  ]);
  expect(pull.stdout).toMatch(/bodies of 1 KiB, 1,024 in flight, 1 replica on disk\n\nWORKLOAD .*\npull +300 /);
  expect(JSON.parse(kv.stdout)).toMatchObject({ keys: 20, results: [{ workload: "put" }, { workload: "get" }] });
  expect(await names()).toEqual(["BENCH"]);
  expect((await manager.streams.info("BENCH")).state).toMatchObject({ messages: 1, consumer_count: 0 });
});

test("Ctrl-C removes the stream, even when it comes twice", async () => {
  const broker = await startTestBroker();
  const { manager, names } = await streamsOf(broker);
  const child = bench(broker.url, ["pub", "--duration", "1h", "--in-flight", "1"]);
  await eventually(async () => expect((await manager.streams.list().next())[0].state.messages).toBeGreaterThan(0));
  child.signal("SIGINT");
  expect(await child.kill("SIGINT")).toEqual({ code: 1, stdout: "", stderr: "millrace: Interrupted.\n" });
  expect(await names()).toEqual([]);
});

test("nothing is sent if a user's stream would store it", async () => {
  const broker = await startTestBroker();
  const { manager, names } = await streamsOf(broker);
  await manager.streams.add({ name: "AUDIT", subjects: ["millrace.>"] });
  const outcomes = await Promise.all(["core", "pub"].map((workload) => bench(broker.url, [workload, ...FEW]).ended));
  expect(outcomes).toMatchObject([
    { code: 1, stderr: expect.stringContaining("The stream AUDIT would store") },
    { code: 1, stderr: expect.stringMatching(/overlap.*\(10065\)\.\n$/) },
  ]);
  expect(await names()).toEqual(["AUDIT"]);
  expect((await manager.streams.info("AUDIT")).state.messages).toBe(0);
});

test("the load takes the login and TLS, and core needs no JetStream", async () => {
  const authority = await TestAuthority.create();
  const tls = { ...(await authority.tlsConfig()), required: true, firstWaitMs: 0 };
  const clients = { credentials: { user: "app", password: "secret" }, tls };
  const { url } = await startTestBroker({ streams: false, clients });
  const tlsca = join(await scratchDirectory({ "ca.crt": authority.ca }), "ca.crt");
  const flags = [...FEW, "--user", "app", "--password", "secret", "--tlsca", tlsca];
  const outcomes = await Promise.all(["core", "pub"].map((workload) => bench(url, [workload, ...flags]).ended));
  expect(outcomes).toMatchObject([
    { code: 0, stdout: expect.stringMatching(/\ncore +300 /) },
    { code: 1, stderr: "millrace: The broker does not serve JetStream.\n" },
  ]);
});

test("flags that cannot work are refused by name", async () => {
  const { url } = await startTestBroker();
  const cases: [string[], string][] = [
    [["pub", "--size", "2MiB"], "max_payload"],
    [["pub", "--connections", "8", "--in-flight", "4"], "--in-flight must be at least --connections"],
    [["kv", "--max-bytes", "1MiB"], "--max-bytes must be at least"],
    [["request", "--messages", "5", "--duration", "1s"], "cannot be used with"],
  ];
  const outcomes = await Promise.all(cases.map(([args]) => bench(url, args).ended));
  expect(outcomes).toMatchObject(cases.map(([, text]) => ({ code: 1, stderr: expect.stringContaining(text) })));
});
