import { readdir } from "node:fs/promises";
import { expect, test } from "vitest";
import { builtProgram } from "../support/program.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { runComparison } from "./comparison.ts";
import { contendersOf } from "./contenders.ts";
import { ROWS, type Row } from "./rows.ts";

const program = builtProgram();
const MESSAGES = 300;

async function run(rows: readonly Row[], peer?: string) {
  const directory = await scratchDirectory();
  const contenders = await contendersOf([process.execPath, program.millrace, "serve"], peer, directory);
  const results = await runComparison({
    rows,
    rounds: 1,
    bounds: { warmUpMs: 0, durationMs: 20 },
    firstWarmUpMs: 0,
    scale: { fillMs: 60_000, settleMs: 0, bucketKeys: 50, subjects: 50, messages: MESSAGES },
    contenders,
    onRound() {},
    onFailure() {},
  });
  expect((await readdir(directory)).filter((name) => name.startsWith("millrace-servers"))).toEqual([]);
  return { results, contenders };
}

test("every row runs on Millrace and on what it is compared with", { timeout: 180_000 }, async () => {
  const { results, contenders } = await run(ROWS, process.env.NATS_SERVER ?? "nats-server");
  expect(results.flatMap(({ failures }) => failures)).toEqual([]);
  for (const [at, { id, rounds }] of results.entries()) {
    const references = ROWS[at].targets.map(({ against }) => against);
    const sides = ["millrace", ...references.filter((side) => side !== "syncing" || contenders.syncing)];
    expect(Object.keys(rounds[0]), id).toEqual(sides);
    for (const { messages } of Object.values(rounds[0])) expect(messages, id).toBeGreaterThan(0);
  }
});

test("a row that fails is reported, and the next one still runs", async () => {
  const broken = { ...ROWS[0], id: "broken", prepare: () => Promise.reject(new Error("a wrong reply")) };
  const { results } = await run([broken, ROWS[0]]);
  expect(results).toMatchObject([
    { verdict: "failed", failures: ["broken, round 1, millrace: a wrong reply"] },
    { verdict: "not measured", failures: [], rounds: [{ millrace: { messages: expect.any(Number) } }] },
  ]);
});
