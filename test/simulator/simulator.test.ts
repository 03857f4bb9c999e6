import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { Child } from "../support/processes.ts";
import { REPOSITORY } from "../support/program.ts";

const OUTPUT = join(REPOSITORY, "build/simulator-test");
const MINUTES = 60_000;

// Compiled, it runs several times as fast as under the test runner's loader.
beforeAll(async () => {
  const compiler = join(REPOSITORY, "node_modules/.bin/tsc");
  const build = await new Child([compiler, "-p", import.meta.dirname, "--outDir", OUTPUT]).ended;
  if (build.code !== 0) throw new Error(`the build failed:\n${build.stdout}`);
});

function simulate(flags: string) {
  return new Child([process.execPath, join(OUTPUT, "test/simulator/main.js"), ...flags.split(" ")]).ended;
}

test("200 simulated clusters keep their promises", { timeout: 6 * MINUTES }, async () => {
  const { stdout, stderr } = await simulate("--seeds 200");
  expect(stdout + stderr).toMatch(/^{"passed":200,"failed":0,"acknowledged":\d{4,}/);
});

test("a seed replays the same life", async () => {
  const [first, second] = await Promise.all([0, 1].map(() => simulate("--from 7 --seeds 2 --trace")));
  expect(first.stdout).toContain("fault: ");
  expect(second.stdout).toBe(first.stdout);
});

const BROKEN_PROMISE =
  /was lost|stream not found|was undone|was read at revision|came back|went back|two swaps|acknowledged twice|differ/;

// Some begin near a seed that shows the symptom, which only saves time.
test.for([
  ["sync", "blackout", /no recovery|was lost/],
  ["majority", "partition kill", BROKEN_PROMISE],
  ["votes", "partition kill", BROKEN_PROMISE],
  ["reads", "partition --from 240", /was read at revision/],
  ["marks", "truncateFile deleteFile partition kill --from 526", BROKEN_PROMISE],
] as const)("without the rule of %s it fails", { timeout: 4 * MINUTES }, async ([rule, faults, symptom]) => {
  const { code, stdout } = await simulate(`--without ${rule} --faults ${faults}`);
  expect(code).toBe(1);
  expect(stdout).toMatch(symptom);
});

test.concurrent("every case of every feature comes up, and its promise is kept", { timeout: 2 * MINUTES }, async () => {
  const { stdout, stderr } = await simulate("--features --seeds 14");
  expect(stdout + stderr).toMatch(/^{"passed":14,"failed":0,/);
  const { checked } = JSON.parse(stdout);
  const cases = [
    ...["rejected", "delivery_limit", "expired", "maxlen"].map((reason) => `${reason} letters`),
    "letters that waited for their target",
    "letters that were redriven and died again",
    "mirrored messages",
    "sourced messages",
    "copies out of a queue",
    "single firings",
    "repeated firings",
    "schedules that were ended in time",
    "delayed messages",
    "redeliveries after a backoff",
    "turns of a key",
    "messages behind a stuck one",
    "messages spread over partitions",
  ];
  for (const each of cases) expect(checked[each], each).toBeGreaterThan(0);
});

test.concurrent.for([
  ["retries", "dead-letters --from 9", /arrived twice|has a copy or a letter too/],
  ["receipts", "dead-letters --from 13", /gone without a letter/],
  ["deaths", "dead-letters", /false reason|arrived twice/],
  ["positions", "sources", /copied twice|has another COPY/],
  ["resumption", "mirrors", /was not copied/],
  ["times", "mirrors --from 3", /differs/],
  ["firings", "schedules", /fired twice|after its end/],
  ["appointments", "schedules", /ms early/],
  ["timetable", "schedules", /never fires|lost track/],
  ["delays", "delays", /ms early/],
  ["holding", "delays", /never delivered/],
  ["backoff", "delays --from 3", /before its backoff ended/],
  ["turns", "order", /in flight/],
  ["keys", "partitions", /reordered|in two partitions/],
] as const)("without the rule of %s a feature fails", { timeout: 2 * MINUTES }, async ([rule, feature, symptom]) => {
  const { code, stdout } = await simulate(`--without ${rule} --features ${feature}`);
  expect(code).toBe(1);
  expect(stdout).toMatch(symptom);
});
